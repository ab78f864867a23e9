// Package commands takes a command from its intent to its accounted end: the sandbox, the one permit, the proof
// that it is gone, and its recovery. It is not API.
package commands

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/background"
	"github.com/mosaic-agents/mosaic/supervisor/files"
	"github.com/mosaic-agents/mosaic/supervisor/observe"
)

// Commands runs this host's commands. It is safe for concurrent use.
type Commands struct {
	Journal    *records.Journal
	Jobs       *background.Group
	Builder    Builder
	Workspaces *files.Workspaces
	Setups     *files.Setups
	Warm       *files.Warm
	Disk       *files.Disk
	Log        *slog.Logger

	// requesters has whoever waits for each command.
	requesters sync.Map
}

func key(id schemas.ID) string { return "command " + string(id) }

// Run takes an admitted command from its intent to its accounted end, or waits for the call
// that is already doing so. It starts nothing unless it wins the command's one permit. It reports
// whether the command is settled; one that is not needs [Commands.Reconcile].
func (s *Commands) Run(ctx context.Context, id schemas.ID) (settled bool, err error) {
	err = s.Jobs.Do(ctx, key(id), func(ctx context.Context) error {
		requester := s.requester(id)
		err := s.run(ctx, id, requester)
		if err != nil && requester != nil {
			requester.Lost(err)
		}
		return err
	})
	if err != nil {
		return false, err
	}
	return s.settled(ctx, id)
}

// find reads a command of this host. One that was never admitted here counts as settled.
func (s *Commands) find(commands records.Commands, id schemas.ID) schemas.Command {
	if c, ok := commands.Get(id); ok && c.Host == s.Journal.Host() {
		return c
	}
	return schemas.Command{Phase: schemas.CommandIsSettled}
}

func (s *Commands) settled(ctx context.Context, id schemas.ID) (bool, error) {
	return records.Get(ctx, s.Journal, func(v *records.View) (bool, error) {
		return s.find(v.Commands, id).Phase == schemas.CommandIsSettled, nil
	})
}

func (s *Commands) run(ctx context.Context, id schemas.ID, requester *Requester) error {
	crashpoint.At("command.intent")
	j := requester.takeJob()
	if j == nil {
		j = s.ready(ctx, id, requester)
	}
	defer j.release()
	switch {
	case j.Phase != schemas.CommandIsWaiting:
		return j.unready
	case j.unready != nil:
		return s.fence(ctx, j.Command, j.unready)
	}
	crashpoint.At("command.built")
	s.readyNext(j)
	if err := s.permit(j.life, j.Command, j.cohort); err != nil {
		unproven := j.dismantle()
		return errors.Join(s.fence(ctx, j.Command, err), unproven)
	}
	crashpoint.At("command.permitted")
	drained := requester.hangUpAfter(j.life, time.Duration(j.Limits.WallTimeMs)*time.Millisecond)
	proof, started, err := s.supervise(ctx, j)
	drained()
	if j.process != nil {
		close(j.process.gone)
	}
	if err != nil || !started || !leavesEffects(j.Command) {
		return err
	}
	crashpoint.At("command.finished")
	return s.account(ctx, j.Command, proof)
}

func (s *Commands) fence(ctx context.Context, c schemas.Command, why error) error {
	return observe.Record(ctx, s.Journal, func(tx *records.Tx) error {
		tx.Commands.Fence(c, observe.Refusal(why))
		return nil
	})
}

// permit commits the one start permit, if all that admitted the command still holds.
func (s *Commands) permit(ctx context.Context, c schemas.Command, cohort *sandbox.Cohort) error {
	return s.Journal.Write(ctx, records.Supervisor, func(tx *records.Tx) error {
		if err := tx.Authority.MayRun(c); err != nil {
			return err
		}
		tx.Commands.Append(c, schemas.EntryCommandPermit, schemas.Permit{Cohort: observe.Cohort(cohort.Identity())})
		return nil
	})
}

// leavesEffects reports whether a command can change files that are kept. A copy or an install is stored under its
// execution's ID.
func leavesEffects(c schemas.Command) bool { return c.Writes && c.StorageID != c.ExecutionID }

// FenceAttached fences the waiting commands whose requesters were connected to an earlier daemon.
func FenceAttached(tx *records.Tx, host schemas.ID) {
	for _, c := range tx.Commands.List(records.Filter{Unsettled: true}) {
		if c.Host == host && c.Attached {
			tx.Commands.Fence(c, requesterLeft)
		}
	}
}

// Await waits until the commands that are under way here have ended, or until ctx ends.
func (s *Commands) Await(ctx context.Context) {
	// If the journal cannot be read, there is nothing to wait for.
	open, _ := records.Get(ctx, s.Journal, func(v *records.View) ([]schemas.Command, error) {
		return v.Commands.List(records.Filter{Unsettled: true}), nil
	})
	for _, c := range open {
		if c.Background != "" {
			continue // it would not end by itself
		}
		_ = s.Journal.Await(ctx, c.Scope, func(v *records.View) (bool, error) {
			phase := s.find(v.Commands, c.ID).Phase
			return phase == schemas.CommandIsSettled || phase == schemas.CommandIsUndecided, nil
		})
	}
}
