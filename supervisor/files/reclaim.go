package files

import (
	"context"
	"errors"
	"os"

	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Reclaimer frees the disk space that a prune has given up.
type Reclaimer struct {
	Workspaces *Workspaces
	Copies     *Copies
	Setups     *Setups
}

// Reclaim deletes what the journal's tombstones have given up, and the snapshots that nothing else
// needs. It leaves alone any folder that the journal does not know.
func (r Reclaimer) Reclaim(ctx context.Context) error {
	crashpoint.At("prune.recorded")
	journal, disk := r.Workspaces.journal, r.Workspaces.disk
	disk.storing.Lock()
	defer disk.storing.Unlock()
	var storages, sessions []schemas.ID
	var needed, wanted []string
	err := journal.Read(ctx, func(v *records.View) error {
		storages, sessions = pruned(v)
		needed = v.Storages.Snapshots()
		wanted = v.Storages.PastSnapshots()
		return nil
	})
	if err != nil {
		return err
	}
	r.Copies.each(func(made *workspace.Copy) { needed = append(needed, made.InUse()...) })
	for _, id := range storages {
		err = errors.Join(err, r.Workspaces.remove(id))
	}
	for _, id := range sessions {
		err = errors.Join(err, os.RemoveAll(disk.SessionDir(id)))
	}
	err = errors.Join(err, journal.RemovePruned(ctx), disk.store.Collect(ctx, needed, wanted...), r.Setups.trim(0))
	r.Workspaces.forget()
	r.Copies.each(func(made *workspace.Copy) { made.Snapshots.Forget() })
	return err
}

// ReclaimSoon reclaims in the background, after a prune on another host.
func (r Reclaimer) ReclaimSoon() {
	r.Workspaces.jobs.Start("reclaim "+string(schemas.NewID()), r.Reclaim)
}

// pruned lists the storages and the conversations that were given up.
func pruned(v *records.View) (storages, sessions []schemas.ID) {
	for _, storage := range v.Storages.In(schemas.System()) {
		if !storage.Pruned {
			continue
		}
		storages = append(storages, storage.ID)
		if v.Workspaces.Known(storage.Scope).Payload.StorageID != storage.ID {
			continue // it was reopened since, and has conversations to keep
		}
		for _, e := range v.Executions.List(records.Filter{Scope: storage.Scope}) {
			if e.Engine {
				sessions = append(sessions, e.SessionID)
			}
		}
	}
	return storages, sessions
}
