package runner

import (
	"context"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

func hostOf(v *records.View, run schemas.ID) schemas.ID {
	return v.Outbox.Keeper(records.Letter{Workflow: records.RunWorkflow, Subject: run})
}

// HasRoom reports whether this host could start on another run now. A run that waits takes up none.
func (r *Runner) HasRoom(v *records.View) bool {
	here := r.Broker.Journal.Host()
	free := r.Broker.Settings.Concurrency
	for _, run := range v.Runs.OnHost(here) {
		if r.Standing(v, run).Due() {
			free--
		}
	}
	active := v.Hosts.Get(here).Status == schemas.HostActive && !r.Broker.Supervisor.Budgets.Draining()
	return free > 0 && active && r.Broker.Presence.Unfit(v) == ""
}

// Place gives a run's workspace to this host, if it has none and this one still has room. A run that could
// only wait is made to do that first, so that it is not tied to a host meanwhile.
func (r *Runner) Place(ctx context.Context, id schemas.ID) error {
	s, err := records.Get(ctx, r.Broker.Journal, func(v *records.View) (*runStep, error) {
		return r.ifPlaceable(v, id), nil
	})
	if s == nil || err != nil {
		return err
	}
	if waits, err := r.postpone(ctx, s); waits || err != nil {
		return s.conclude(ctx, err, r.Broker.Supervisor.Disk.Full())
	}
	origin := records.Origin{Actor: actor, Producer: schemas.BySupervisor}
	return r.Broker.Journal.Write(ctx, origin, func(tx *records.Tx) error {
		if s := r.ifPlaceable(tx.View, id); s != nil {
			placed := schemas.WorkspacePlaced{}
			tx.Append(records.Event{
				Type:  schemas.EntryWorkspacePlaced,
				Scope: s.Scope,
				Under: s.AuthorizationRef,
				Body:  placed,
			})
		}
		return nil
	})
}

// ifPlaceable returns nil unless a run is due and has no host, and this one has room for it.
func (r *Runner) ifPlaceable(v *records.View, id schemas.ID) *runStep {
	run, admitted := v.Runs.Get(id)
	if !admitted || v.Hosts.OfWorkspace(run.Scope) != "" || !r.Standing(v, run).Due() || !r.HasRoom(v) {
		return nil
	}
	return newStep(r.Broker, run, v.Tasks.Known(run.TaskRef))
}
