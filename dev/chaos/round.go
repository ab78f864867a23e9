package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mosaic-agents/mosaic/dev/chaos/witness"
	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/schemas"
)

// round is one home under a series of faults.
type round struct {
	*campaign
	plan plan
	// ctx ends at the first broken promise, which is given to fail.
	ctx  context.Context
	fail context.CancelCauseFunc
	// undo takes the round apart, last first.
	undo []func() error

	rig      *harness.Rig
	disk     *harness.Disk
	temporal *harness.DevServer // nil when it is embedded
	// cluster is nil for one machine. Otherwise the rig is its first host. Hosts has each by its ID.
	cluster *harness.Cluster
	hosts   map[schemas.ID]*harness.Rig

	witness  *witness.Witness
	forge    *forge // nil in a cluster
	checkout *checkout
	keeper   *keeper
	client   client

	// jobs, told and steps count the jobs and the stories that the owners have begun, and the steps that they have done.
	jobs, told, steps atomic.Int64
	// ordered has the ID of each task that the daemon said it had.
	ordered sync.Map
}

// play keeps the round's files if it fails.
func (c *campaign) play(bin string, p plan) error {
	r := &round{campaign: c, plan: p}
	r.ctx, r.fail = context.WithCancelCause(context.Background())
	defer r.fail(nil)
	err := r.setUp(bin)
	if err == nil {
		err = r.endure()
	}
	if err == nil {
		err = r.judge()
	}
	for _, undo := range slices.Backward(r.undo) {
		err = errors.Join(err, undo())
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(r.rig.Dir)
}

// endure inflicts the faults while work goes on, and waits for that work to end.
func (r *round) endure() error {
	busy, enough := context.WithCancel(r.ctx)
	settling, settled := context.WithCancel(r.ctx)
	var load, upkeep sync.WaitGroup
	for range len(r.hosts) + 1 {
		o := &owner{round: r, random: rand.New(rand.NewPCG(r.random.Uint64(), 0))}
		load.Go(func() { o.live(busy) })
	}
	load.Go(func() { r.client.sendCommands(busy, r.rig, r.witness) })
	upkeep.Go(func() { r.settleInterruptions(settling) })
	if r.cluster == nil {
		upkeep.Go(func() { r.keeper.watch(settling) })
	}

	if err := r.inflictAll(); err != nil {
		r.fail(err)
	}
	enough()
	load.Wait()
	r.keeper.disarm()
	if err := r.drain(); err != nil {
		r.fail(err)
	}
	settled()
	upkeep.Wait()
	return context.Cause(r.ctx)
}

func (r *round) inflictAll() error {
	progress := func() int { return r.witness.Counts().Requests + int(r.steps.Load()) }
	for i, f := range r.plan.faults {
		// Every other fault waits until work has gone on, or on a slow machine all would land in start-up.
		before := progress()
		if i%2 == 0 && !r.eventually(func() bool { return progress() > before }) {
			return r.stuck("no work was done for minutes")
		}
		if !pause(r.ctx, r.upTo(time.Second)) {
			return nil
		}
		if err := r.inflict(f); err != nil {
			return fmt.Errorf("at a %s: %w", f, err)
		}
	}
	return nil
}

// drain waits for every run to end, every engine to be proven stopped and every workflow to close.
func (r *round) drain() error {
	quiet := r.eventually(func() bool {
		time.Sleep(300 * time.Millisecond)
		tasks, err := list[schemas.TaskView](r.ask("task", "list"))
		going := slices.ContainsFunc(tasks, func(t schemas.TaskView) bool { return t.Run != nil && !t.Run.Status.Ended() })
		engines := strings.Contains(r.ask("execution", "list").Stdout, `"engine":true`)
		return err == nil && !going && !engines && r.workflowsRunning() == 0
	})
	if !quiet {
		return r.stuck(fmt.Sprint(r.workflowsRunning(), " workflows go on running"))
	}
	return nil
}

// workflowsRunning returns -1 if Temporal does not answer.
func (r *round) workflowsRunning() int {
	connect := r.rig.Temporal
	if r.temporal != nil {
		connect = r.temporal.Connect
	}
	temporal, err := connect()
	if err != nil {
		return -1
	}
	defer temporal.Close()
	return harness.Running(context.Background(), temporal)
}

func (r *round) stuck(what string) error {
	state := r.rig.Shell("mosaic status; mosaic task list; mosaic execution list; mosaic recover list | grep -v settled")
	return fmt.Errorf("work is stuck: %s\n%s", what, state)
}

// eventually gives up waiting, with no complaint of its own, once the round has failed.
func (r *round) eventually(condition func() bool) bool {
	return harness.Eventually(func() bool { return r.ctx.Err() != nil || condition() })
}

func (r *round) upTo(limit time.Duration) time.Duration {
	return time.Duration(r.random.Int64N(int64(limit)))
}

// pause reports whether ctx has outlasted it.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// ask runs the CLI so that it cannot start a daemon.
func ask(rig *harness.Rig, args ...string) harness.Result {
	return rig.Mosaic(append([]string{"--json", "--socket", rig.Paths().Socket(), "--project", "repo"}, args...)...)
}

func (r *round) ask(args ...string) harness.Result { return ask(r.rig, args...) }

// list reads the JSON Lines of a command that has succeeded.
func list[T any](result harness.Result) ([]T, error) {
	if err := result.Err(); err != nil {
		return nil, err
	}
	return harness.Lines[T](result)
}
