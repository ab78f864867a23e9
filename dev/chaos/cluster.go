package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/schemas"
)

// joinHosts learns the first host's ID and, in a cluster, adds two more.
func (r *round) joinHosts() (err error) {
	r.hosts = map[schemas.ID]*harness.Rig{}
	for rig := r.rig; err == nil; rig, err = r.cluster.Add() {
		started := rig.Mosaic("daemon", "start", "--json")
		status, unread := harness.Lines[schemas.Status](started)
		if err := errors.Join(started.Err(), unread); err != nil {
			return err
		}
		r.hosts[status[0].Host] = rig
		if r.cluster == nil || len(r.hosts) == 3 {
			return nil
		}
	}
	return err
}

// atWork picks a host and waits until an engine runs there. It returns another too.
func (r *round) atWork() (victim schemas.ID, other *harness.Rig, err error) {
	ids := slices.Sorted(maps.Keys(r.hosts))
	first := r.random.IntN(len(ids))
	victim = ids[first]
	other = r.hosts[ids[(first+1)%len(ids)]]
	if !harness.Eventually(func() bool { return len(r.cohortsOn(victim, other)) > 0 }) {
		err = fmt.Errorf("no engine ran on host %s for minutes", victim)
	}
	return victim, other, err
}

// cohortsOn asks one host for the engines of another that are alive.
func (r *round) cohortsOn(host schemas.ID, asked *harness.Rig) []schemas.Execution {
	// A daemon that is down lists none.
	executions, _ := harness.Lines[schemas.Execution](ask(asked, "execution", "list"))
	return slices.DeleteFunc(executions, func(e schemas.Execution) bool {
		return e.Host != host || e.Cohort == nil || !alive(*e.Cohort)
	})
}

func (r *round) inflictOnCluster(f fault) error {
	victim, other, err := r.atWork()
	rig := r.hosts[victim]
	switch {
	case err != nil:
		return err
	case f == killPostgres:
		r.cluster.Postgres.Crash()
		time.Sleep(r.upTo(6 * time.Second)) // sometimes longer than the hosts' patience
		return r.cluster.Postgres.Start()
	case f == killHost && !rig.Kill():
		return errors.New("the daemon had died by itself")
	case f == partition:
		err = r.cluster.Cut(rig)
	}
	missed := harness.Eventually(func() bool {
		time.Sleep(300 * time.Millisecond)
		hosts, _ := harness.Lines[schemas.Worker](ask(other, "host", "list")) // no answer means that it asks again
		return slices.ContainsFunc(hosts, func(w schemas.Worker) bool { return w.Host == victim && w.Away })
	})
	if !missed {
		return fmt.Errorf("after a %s, host %s was never missed", f, victim)
	}
	if !harness.Eventually(func() bool { return len(r.cohortsOn(victim, other)) == 0 }) {
		return fmt.Errorf("after a %s, host %s left an engine running", f, victim)
	}
	return errors.Join(err, r.cluster.Heal(rig), rig.Mosaic("daemon", "start").Err())
}

// spread checks that every host had work, and that no workspace's commands ran on two.
func (r *round) spread(entries []schemas.Entry) error {
	hostOf := map[schemas.Scope]schemas.ID{}
	for _, entry := range entries {
		if entry.Type == schemas.EntryCommandPermit || entry.Type == schemas.EntryExecutionPermit {
			if earlier := hostOf[entry.Scope]; earlier != "" && earlier != entry.Host {
				return fmt.Errorf("%s had permits on the hosts %s and %s", entry.Scope, earlier, entry.Host)
			}
			hostOf[entry.Scope] = entry.Host
		}
	}
	delete(hostOf, r.client.standing.Scope)
	if used := slices.Compact(slices.Sorted(maps.Values(hostOf))); len(used) != len(r.hosts) {
		return fmt.Errorf("runs went to only %d of %d hosts", len(used), len(r.hosts))
	}
	return nil
}
