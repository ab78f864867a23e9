package records

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/schemas"
)

const tombstones table[schemas.ArtifactRef] = "tombstone"

func workspacePruned(v *View, entry schemas.Entry, pruned schemas.WorkspacePruned) error {
	storage := v.Storages.OrZero(pruned.StorageID)
	if storage.Pruned || len(v.Storages.Ahead(pruned.StorageID, "", true)) > 0 {
		return errors.New("the workspace is pruned already, or still in use")
	}
	storages.put(v, entry.Seq, row{name: string(pruned.StorageID), id: pruned.StorageID, scope: entry.Scope}, Storage{
		ID: pruned.StorageID, Scope: entry.Scope, Host: storage.Host, Authors: storage.Authors, Pruned: true,
		From: storage.From,
	})
	for _, ref := range pruned.BundleRefs {
		tombstones.put(v, entry.Seq, row{name: string(ref.Digest), id: schemas.ID(ref.Digest)}, ref)
	}
	return nil
}

// InUse reports whether work that is running or unsettled needs a workspace's files.
func (r Storages) InUse(scope schemas.Scope) bool {
	v, open := r.v, Filter{Scope: scope, Unsettled: true}
	holdsFiles := func(e schemas.Execution) bool { return e.Engine || e.CopyOf != "" }
	return len(v.Commands.List(open))+len(v.FileChanges.List(open))+len(v.Runs.List(open))+len(v.Calls.List(open)) > 0 ||
		slices.ContainsFunc(v.Executions.List(open), holdsFiles)
}

// UsedWithin reports whether a workspace's records or files changed within a time.
func (r Storages) UsedWithin(scope schemas.Scope, within time.Duration) bool {
	changes := []schemas.EntryType{
		schemas.EntryRecordPublished, schemas.EntryCommandIntent, schemas.EntryFileIntent, schemas.EntryTurnStarted,
	}
	last := r.v.Entries.List(EntryFilter{Scope: scope, Types: changes, Latest: true, Limit: 1})
	return len(last) > 0 && time.Since(last[0].Time.Time()) < within
}

// Snapshots lists every snapshot that a workspace on this host may still need.
func (r Storages) Snapshots() (all []string) {
	live := map[schemas.Scope]bool{}
	for _, storage := range r.In(schemas.System()) {
		if storage.Host != r.v.journal.host {
			continue
		}
		live[storage.Scope] = !storage.Pruned
		if !storage.Pruned {
			all = append(all, string(storage.Seed), string(storage.Snapshot))
			for _, step := range r.Steps(Filter{Parent: storage.ID}) {
				all = append(all, string(step.Before), string(step.After))
			}
		}
	}
	for _, change := range r.v.FileChanges.List(Filter{Unsettled: true}) {
		if live[change.Scope] {
			all = append(all, string(change.Restore))
		}
	}
	return all
}

// BeginEpoch turns a journal that was copied from a backup into a new one. Nothing that was unfinished
// at the backup is resumed, since it may have gone on since: commands become unknown, runs fail,
// and triggers are paused.
// Open the journal again afterwards.
func (j *Journal) BeginEpoch(ctx context.Context) (epoch schemas.ID, err error) {
	epoch = schemas.NewID()
	err = j.Write(ctx, Supervisor, func(tx *Tx) error {
		tx.exec(`INSERT INTO meta VALUES ('first-epoch', $1) ON CONFLICT (name) DO NOTHING`, j.epoch)
		tx.exec(`UPDATE meta SET value = $1 WHERE name = 'epoch'`, epoch)
		tx.exec(`DELETE FROM outbox`)
		tx.Append(Event{
			Type:  schemas.EntryJournalRestored,
			Scope: schemas.System(),
			Body:  schemas.JournalRestored{From: j.epoch, To: epoch},
		})
		open := Filter{Unsettled: true}
		for _, c := range tx.Commands.List(open) {
			if c.Finished == nil {
				tx.Commands.MarkUnknown(c)
			}
		}
		for _, e := range tx.Executions.List(open) {
			tx.Executions.Stop(e, schemas.ExecutionStopping{Reason: schemas.StopInterrupted})
		}
		for _, m := range tx.Messages.List(open) {
			if m.Status == schemas.MessageHanded {
				tx.Messages.Move(m, schemas.MessageUnknown)
			} else {
				const why = "it was undelivered in the backup that was restored, and may have been read since"
				tx.Messages.Refuse(m, errors.New(why))
			}
		}
		for _, call := range tx.Calls.List(open) {
			call.Outcome = "it was open in the backup that was restored"
			if call.Status != schemas.CallUnknown {
				// The helper knows whether it ran since, so each is made unknown and settled there.
				call.Proof = ""
				_ = tx.Calls.Move(call, schemas.CallUnknown) // it touches no run
			}
		}
		for _, t := range tx.Triggers.List(open) {
			delegation := Known[schemas.Decision](tx.View, t.DelegationRef)
			tx.AuthorizationRef = delegation.AuthorizationRef
			t.Status = schemas.TriggerPaused
			tx.Triggers.Save(t.Trigger)
		}
		for _, run := range tx.Runs.List(open) {
			tx.AuthorizationRef = run.AuthorizationRef
			const note = "it was unfinished in the backup that was restored, and may have gone on since; " +
				"`mosaic task retry` resumes it from the backup"
			if err := tx.Runs.Fail(run, schemas.ReasonUnknownEffects, note); err != nil {
				return err
			}
		}
		return nil
	})
	return epoch, err
}

func journalRestored(v *View, entry schemas.Entry, _ schemas.JournalRestored) error {
	for _, c := range v.Commands.List(Filter{Unsettled: true}) {
		c.Restored = true
		putCommand(v, entry.Seq, c)
	}
	for _, e := range v.Executions.List(Filter{Unsettled: true}) {
		e.Restored = true
		putExecution(v, entry.Seq, e)
	}
	// A backup holds snapshots and no files, so each workspace is made again from its last one.
	for _, storage := range v.Storages.In(schemas.System()) {
		storage.BootID = ""
		storages.put(v, entry.Seq, row{name: string(storage.ID)}, storage)
	}
	return nil
}

// firstEpoch is the one that the chain starts from.
func firstEpoch(v *View) schemas.ID {
	epoch := v.journal.epoch
	v.each(`SELECT value FROM meta WHERE name = 'first-epoch'`, nil, []any{&epoch}, func() {})
	return epoch
}
