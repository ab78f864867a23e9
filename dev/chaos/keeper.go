package main

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// keeper starts the daemon again when it has died at a trap, which is a crash point that was armed. It also tells
// whether the daemon ever died with no cause.
type keeper struct {
	round *round

	// daemon is held while the daemon is being ended or started on purpose. It guards the next two fields.
	daemon sync.Mutex
	pid    int
	deaths int

	trapping sync.Mutex
	armed    map[string]bool
	sprung   int
}

func (k *keeper) watch(ctx context.Context) {
	for pause(ctx, 50*time.Millisecond) {
		k.daemon.Lock()
		if holder := k.round.rig.Paths().Holder(); holder != k.pid || holder == 0 {
			if k.pid != 0 {
				k.deaths++
			}
			_ = k.start() // a trap may spring in the start too, and the next look tries again
		}
		k.daemon.Unlock()
	}
}

func (k *keeper) start() error {
	err := k.round.rig.Mosaic("daemon", "start").Err()
	k.pid = k.round.rig.Paths().Holder()
	return err
}

// restart has end put an end to a daemon that is running, and starts another.
func (k *keeper) restart(end func() error) error {
	k.daemon.Lock()
	defer k.daemon.Unlock()
	if k.pid != 0 && k.round.rig.Paths().Holder() != k.pid {
		k.deaths++
	}
	if err := k.startSurely(); err != nil {
		return err
	}
	if err := end(); err != nil {
		return err
	}
	return k.startSurely()
}

// startSurely excuses a failure only if a trap has sprung meanwhile.
func (k *keeper) startSurely() error {
	for {
		before := k.countSprung()
		if err := k.start(); err == nil || k.countSprung() == before {
			return err
		}
	}
}

// arm sets a trap. The program that next passes the point dies there.
func (k *keeper) arm(point string) {
	k.trapping.Lock()
	defer k.trapping.Unlock()
	k.collect()
	if k.armed[point] {
		return
	}
	if err := k.round.rig.Arm(point); err != nil {
		k.round.fail(err)
	}
	k.armed[point] = true
}

// disarm takes away the traps that have not sprung.
func (k *keeper) disarm() {
	k.trapping.Lock()
	defer k.trapping.Unlock()
	for point := range k.armed {
		if k.round.rig.Disarm(point) {
			delete(k.armed, point)
		}
	}
	k.collect()
}

func (k *keeper) countSprung() int {
	k.trapping.Lock()
	defer k.trapping.Unlock()
	k.collect()
	return k.sprung
}

func (k *keeper) collect() {
	for point := range k.armed {
		if !k.round.rig.Armed(point) {
			delete(k.armed, point)
			k.sprung++
			k.round.faults.add(string(springTrap), 1)
		}
	}
}

// verdict is for after the watch has ended.
func (k *keeper) verdict() error {
	if sprung := k.countSprung(); k.deaths > sprung {
		return fmt.Errorf("the daemon died %d times by itself, and only %d traps sprang", k.deaths, sprung)
	}
	return nil
}
