package workers

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

var errWrittenOff = errors.New(
	"this host was written off, which is for ever; " +
		"to use the machine again, move its data root aside and start the daemon")

// join makes this host known to a shared journal. It is seen before it is named, so it never looks away.
func join(ctx context.Context, b *broker.Broker) error {
	journal := b.Journal
	if !journal.Shared() {
		return nil
	}
	if err := journal.Errands.RemoveOwn(ctx); err != nil {
		return err
	}
	if err := b.Presence.Report(ctx); err != nil {
		return err
	}
	machine, _ := os.Hostname() // a host needs no name
	name := schemas.Label(inert.Line(machine, 64))
	return journal.Write(ctx, records.Supervisor, func(tx *records.Tx) error {
		if h := tx.Hosts.Get(journal.Host()); h.Status == schemas.HostWrittenOff {
			return errWrittenOff
		} else if h.Name != name {
			h.Name = name
			tx.Hosts.Save(h)
		}
		return nil
	})
}

// watchHosts reports this host's presence, and reacts to the absence of others, until ctx ends or this one is written
// off.
func (d *dispatcher) watchHosts(ctx context.Context, b *broker.Broker) error {
	away := map[schemas.ID]bool{}
	cutOff := false
	budget := schemas.Budget{}
	for {
		select {
		case <-time.After(b.Settings.JournalPatience / 3):
		case <-ctx.Done():
			return nil
		}
		var gone []records.Presence
		before := budget
		err := b.Presence.Report(ctx)
		if err == nil {
			err = d.journal.Read(ctx, func(v *records.View) error {
				budget = v.Spending.DayBudget(b.Settings.Live.Now().DayBudget)
				for _, h := range v.Hosts.List() {
					if v.Hosts.Away(h.ID) && !away[h.ID] {
						gone = append(gone, v.Hosts.Presence(h.ID))
					}
					away[h.ID] = v.Hosts.Away(h.ID)
				}
				return map[bool]error{true: errWrittenOff}[v.Hosts.WrittenOff(d.journal.Host())]
			})
		}
		switch {
		case errors.Is(err, errWrittenOff):
			return err
		case err != nil && !cutOff && ctx.Err() == nil:
			d.log.Warn("the journal is out of reach; work here stops unless it is back soon", "error", err)
		case err == nil && cutOff:
			d.log.Info("the journal is back")
			err = d.supervisor.Changes.ReconcileAll(ctx)
		}
		cutOff = err != nil
		if len(gone) > 0 {
			d.miss(ctx, gone)
		}
		if budget != before { // another host's setting may have held runs back
			d.wakeRuns(ctx, records.SignalBudget, waitsForQuota)
		}
	}
}

// miss tells whoever waits, and the owner, of hosts that have gone away. It restarts nothing of theirs. Their
// outboxes may hold wakes for runs that have no host yet, so those are woken from here.
func (d *dispatcher) miss(ctx context.Context, gone []records.Presence) {
	d.journal.NudgeAll()
	err := d.journal.Write(ctx, records.Supervisor, func(tx *records.Tx) error {
		for _, host := range gone {
			if !host.Stopped {
				tx.Notices.Queue(schemas.Notice{
					ID:    host.Host + schemas.ID(host.SeenAt),
					Event: "worker.silent",
					Scope: schemas.System(),
					Title: "A host has gone silent, and its work waits",
					Facts: []schemas.Fact{{Name: "host", Value: tx.Hosts.Get(host.Host).String()}},
					Next:  "mosaic host list",
				})
			}
		}
		return nil
	})
	if err != nil && ctx.Err() == nil {
		d.log.Warn("a host has gone away, and no notice could be recorded", "error", err)
	}
	unplaced := func(v *records.View, run schemas.Run) bool { return v.Hosts.OfWorkspace(run.Scope) == "" }
	d.wakeRuns(ctx, records.SignalHostLost, unplaced)
}

// wakeRuns wakes those of the chosen runs that have a step to take, and are not another host's.
func (d *dispatcher) wakeRuns(
	ctx context.Context, signal records.Signal, chosen func(*records.View, schemas.Run) bool,
) {
	letters, err := records.Get(ctx, d.journal, func(v *records.View) (letters []records.Letter, _ error) {
		for _, run := range v.Runs.List(records.Filter{Unsettled: true}) {
			letter := records.Letter{Workflow: records.RunWorkflow, Subject: run.ID, Signal: signal}
			if chosen(v, run) && d.runner.Standing(v, run).Due() && !d.foreign(v, letter) {
				letters = append(letters, letter)
			}
		}
		return letters, nil
	})
	for _, letter := range letters {
		d.dispatch(ctx, letter)
	}
	if err != nil && ctx.Err() == nil {
		d.log.Warn("runs that are due could not be woken, and wait for their timers", "error", err)
	}
}
