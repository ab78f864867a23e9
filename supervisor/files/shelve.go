package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/schemas"
)

// ShelveIdle frees the working files of this host's tasks in which nothing has happened for some time, as far as
// their snapshots can give them back. [Workspaces.Open] does that, so nothing is recorded and nothing else changes.
func (w *Workspaces) ShelveIdle(ctx context.Context, idleFor time.Duration) error {
	all, err := records.Get(ctx, w.journal, func(v *records.View) ([]records.Storage, error) {
		return v.Storages.In(schemas.System()), nil
	})
	for _, storage := range all {
		if storage.Pruned || storage.Host != w.journal.Host() || w.disk.files(workspacesFolder, storage.ID).Shelf.Shelved() {
			continue
		}
		if failed := w.shelveIfIdle(ctx, storage.ID, idleFor); failed != nil && ctx.Err() == nil {
			err = errors.Join(err, fmt.Errorf("workspace %s: %w", storage.Scope, failed))
		}
	}
	return err
}

func (w *Workspaces) shelveIfIdle(ctx context.Context, id schemas.ID, idleFor time.Duration) error {
	if snapshot, err := w.idleSnapshot(ctx, id, idleFor); snapshot == "" {
		return err
	}
	defer w.disk.Storing()()
	unlock, err := w.readying.Lock(ctx, string(id))
	if err != nil {
		return err
	}
	defer unlock()
	opened, unused := w.withdraw(id)
	if !unused {
		return nil
	}
	// From here on, Open waits for the lock. A job that opened the files earlier is in the journal by now.
	snapshot, err := w.idleSnapshot(ctx, id, idleFor)
	if snapshot == "" {
		if opened != nil {
			w.keep(id, opened)
		}
		return err
	}
	return cmp.Or(opened, w.disk.files(workspacesFolder, id)).Shelf.Shelve(ctx, string(snapshot))
}

// idleSnapshot returns the last snapshot of a storage whose runs have all ended, and that has been left alone since.
func (w *Workspaces) idleSnapshot(ctx context.Context, id schemas.ID, idleFor time.Duration) (schemas.Digest, error) {
	return records.Get(ctx, w.journal, func(v *records.View) (schemas.Digest, error) {
		storage := v.Storages.OrZero(id)
		hadRun := len(v.Runs.List(records.Filter{Scope: storage.Scope, Limit: 1})) > 0
		if !hadRun || v.Storages.InUse(storage.Scope) || v.Storages.UsedWithin(storage.Scope, idleFor) {
			return "", nil
		}
		return storage.Snapshot, nil
	})
}

// use returns a storage's files if they are open, and notes that they are in use until ctx ends. A job's context
// lasts as long as the daemon, so it is the journal that speaks for a job.
func (w *Workspaces) use(ctx context.Context, id schemas.ID) *workspace.Workspace {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dropEndedUses()
	if done := ctx.Done(); done != nil && done != w.jobs.Closing() {
		w.uses[storageUse{id, done}] = true
	}
	return w.opened[id]
}

// storageUse is a request that may read a storage's files until done is closed.
type storageUse struct {
	storage schemas.ID
	done    <-chan struct{}
}

func (w *Workspaces) dropEndedUses() {
	maps.DeleteFunc(w.uses, func(use storageUse, _ bool) bool {
		select {
		case <-use.done:
			return true
		default:
			return false
		}
	})
}

// withdraw closes a storage unless a request is using it. It returns its files if they were open.
func (w *Workspaces) withdraw(id schemas.ID) (opened *workspace.Workspace, unused bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dropEndedUses()
	for use := range w.uses {
		if use.storage == id {
			return nil, false
		}
	}
	opened = w.opened[id]
	delete(w.opened, id)
	return opened, true
}
