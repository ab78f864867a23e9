package commands

import (
	"context"
	"time"

	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/files"
	"github.com/mosaic-agents/mosaic/supervisor/observe"
)

// Reconcile establishes what became of a command whose activity was lost. It adopts one that is
// still supervised, fences one with no permit, and otherwise records that the outcome is unknown,
// proves the cohort gone and accounts for the files. It never starts anything, and may be repeated.
// It reports whether the command is settled; one that is not waits for a person.
func (s *Commands) Reconcile(ctx context.Context, id schemas.ID) (settled bool, err error) {
	// Whatever is in flight is waited for, and what it left undone is in the journal.
	err = s.Jobs.DoAfter(ctx, key(id), func(ctx context.Context) error { return s.reconcile(ctx, id) })
	if err != nil {
		return false, err
	}
	return s.settled(ctx, id)
}

func (s *Commands) reconcile(ctx context.Context, id schemas.ID) error {
	var c schemas.Command
	err := observe.Record(ctx, s.Journal, func(tx *records.Tx) error {
		c = s.find(tx.View.Commands, id)
		switch c.Phase {
		case schemas.CommandIsWaiting:
			tx.Commands.Fence(c, schemas.Refusal{
				Reason: schemas.ReasonControlConflict, Message: "it was interrupted before it started",
			})
		case schemas.CommandIsPermitted, schemas.CommandIsRunning:
			tx.Commands.MarkUnknown(c)
		}
		c = s.find(tx.View.Commands, id)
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
	proof, err := observe.Prove(ctx, c.Cohort, c.Restored)
	if err != nil {
		return err
	}
	crashpoint.At("recovery.proven")
	return s.account(ctx, c, proof)
}

// account records the file effects of a command that is proven gone, which frees its lease. An unknown
// command is settled with them, under the authority given at launch, unless it may have acted elsewhere.
func (s *Commands) account(ctx context.Context, c schemas.Command, proof schemas.Proof) error {
	if c.Background != "" && leavesEffects(c) {
		if err := files.AwaitLease(context.WithoutCancel(ctx), s.Journal, c.Scope, c.StorageID, c.ID, true); err != nil {
			return err
		}
	}
	ctx = context.WithoutCancel(ctx)
	var found *files.Survey
	if leavesEffects(c) {
		working, _, err := s.Workspaces.Open(ctx, c.Scope)
		if err != nil {
			return err
		}
		defer s.Disk.Storing()()
		if found, err = s.Workspaces.Survey(ctx, working, c.StorageID); err != nil {
			return err
		}
	}
	found.Of(c.ID)
	crashpoint.At("command.surveyed")
	defer crashpoint.At("command.accounted")
	return observe.Record(ctx, s.Journal, func(tx *records.Tx) error {
		c = s.find(tx.View.Commands, c.ID)
		if c.Accounted != nil {
			return nil
		}
		accounted := tx.Commands.Append(c, schemas.EntryCommandAccounted, schemas.CommandAccounted{
			Proof: proof, Effects: found.Record(tx),
		})
		if c.Phase == schemas.CommandIsUnknown && len(tx.Commands.Unrepeatable(c)) == 0 {
			tx.Commands.Append(c, schemas.EntryCommandRecovered, schemas.CommandRecovered{
				PriorEventID:  c.FinishedEventID,
				CheckEventIDs: []schemas.ID{accounted.ID},
				ObservedAt:    schemas.At(time.Now()),
			})
		}
		return nil
	})
}
