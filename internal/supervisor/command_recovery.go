package supervisor

import (
	"context"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/internal/crashpoint"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// ReconcileCommand establishes what became of a command whose activity was lost. It adopts one that is
// still supervised, fences one with no permit, and otherwise records that the outcome is unknown,
// proves the cohort gone and accounts for the files. It never starts anything, and may be repeated.
// It reports whether the command is settled; one that is not waits for a person.
func (s *Supervisor) ReconcileCommand(ctx context.Context, id schemas.ID) (settled bool, err error) {
	if supervised := s.inFlight(commandKey(id)); supervised != nil {
		_ = supervised.wait(ctx) // whatever it left undone is in the journal
	}
	if err := s.Do(ctx, commandKey(id), func(ctx context.Context) error { return s.reconcileCommand(ctx, id) }); err != nil {
		return false, err
	}
	return s.settled(ctx, id)
}

func (s *Supervisor) reconcileCommand(ctx context.Context, id schemas.ID) error {
	var c schemas.Command
	err := s.observe(ctx, func(tx *records.Tx) error {
		switch c = s.command(tx.View, id); c.Phase {
		case schemas.CommandIsWaiting:
			tx.Fence(c, schemas.Refusal{Reason: schemas.ReasonControlConflict, Message: "it was interrupted before it started"})
		case schemas.CommandIsPermitted, schemas.CommandIsRunning:
			tx.OnCommand(c, schemas.EntryCommandFinished, schemas.CommandFinished{Outcome: schemas.CommandUnknown})
		}
		c = s.command(tx.View, id)
		return nil
	})
	switch {
	case err != nil:
		return err
	case c.Phase == schemas.CommandIsExited:
		return s.account(ctx, c, *c.Finished.Proof)
	case c.Phase != schemas.CommandIsUnknown:
		return nil
	}
	crashpoint.At("recovery.unknown")
	proof, err := prove(ctx, c.Cohort, c.Restored)
	if err != nil {
		return err
	}
	crashpoint.At("recovery.proven")
	return s.account(ctx, c, proof)
}

// account records the file effects of a command that is proven gone, which frees its lease. An unknown
// command is settled with them, under the authority given at launch, unless it may have acted elsewhere.
func (s *Supervisor) account(ctx context.Context, c schemas.Command, proof schemas.Proof) error {
	ctx = context.WithoutCancel(ctx)
	var found *survey
	if onCopy := c.StorageID == c.ExecutionID; c.Writes && !onCopy {
		files, _, err := s.Workspace(ctx, c.Scope)
		if err != nil {
			return err
		}
		defer s.Storing()()
		if found, err = s.survey(ctx, files, c.StorageID); err != nil {
			return err
		}
	}
	crashpoint.At("command.surveyed")
	defer crashpoint.At("command.accounted")
	return s.observe(ctx, func(tx *records.Tx) error {
		if c = s.command(tx.View, c.ID); c.Accounted != nil {
			return nil
		}
		accounted := tx.OnCommand(c, schemas.EntryCommandAccounted, schemas.CommandAccounted{Proof: proof, Effects: found.record(tx)})
		if c.Phase != schemas.CommandIsUnknown {
			return nil
		}
		limits := records.Document[schemas.SandboxLimits](tx.View, c.LimitsRef)
		if c.Restored {
			c.Contacted = limits.Endpoints
		}
		profile, err := profileOf(tx.View, limits)
		if err == nil && !slices.ContainsFunc(c.Contacted, func(e schemas.Endpoint) bool { return !slices.Contains(profile.Repeatable, e) }) {
			tx.OnCommand(c, schemas.EntryCommandRecovered, schemas.CommandRecovered{
				PriorEventID: c.FinishedEventID, CheckEventIDs: []schemas.ID{accounted.ID}, ObservedAt: schemas.At(time.Now()),
			})
		}
		return err
	})
}
