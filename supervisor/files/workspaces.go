package files

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/background"
	"github.com/mosaic-agents/mosaic/supervisor/observe"
)

// Workspaces opens the files of workspaces. It is safe for concurrent use.
type Workspaces struct {
	journal *records.Journal
	disk    *Disk
	jobs    *background.Group
	log     *slog.Logger

	// readying has a lock for each storage, held while its files are readied for use or shelved.
	readying background.Locks

	mu sync.Mutex
	// uses has the requests that have opened files, some of which may have ended.
	uses map[storageUse]bool
	// opened has the storages that this process has used.
	opened map[schemas.ID]*workspace.Workspace
}

// NewWorkspaces has none open yet.
func NewWorkspaces(journal *records.Journal, disk *Disk, jobs *background.Group, log *slog.Logger) *Workspaces {
	return &Workspaces{
		journal: journal,
		disk:    disk,
		jobs:    jobs,
		log:     log,
		uses:    map[storageUse]bool{},
		opened:  map[schemas.ID]*workspace.Workspace{},
	}
}

// Open returns a workspace's files, and the ID of their storage. They are seeded on first use, and repaired
// on first use after a reboot, which may have lost writes that were never flushed. Any that were shelved are put
// back, and stay until ctx ends.
func (w *Workspaces) Open(ctx context.Context, scope schemas.Scope) (*workspace.Workspace, schemas.ID, error) {
	record, err := records.Get(ctx, w.journal, func(v *records.View) (schemas.Typed[schemas.Workspace], error) {
		record, err := policy.Find[schemas.Workspace](v.Records, scope, scope.WorkspaceID)
		return record, cmp.Or(err, v.Hosts.Local(scope))
	})
	if err != nil {
		return nil, "", err
	}
	id := record.Payload.StorageID
	for err == nil {
		if files := w.use(ctx, id); files != nil {
			return files, id, nil
		}
		err = w.jobs.Do(ctx, "open "+string(id), func(ctx context.Context) error { return w.prepare(ctx, record) })
	}
	return nil, id, err
}

// prepare readies a storage for its first use by this process.
func (w *Workspaces) prepare(ctx context.Context, record schemas.Typed[schemas.Workspace]) error {
	defer w.disk.Storing()()
	id := record.Payload.StorageID
	unlock, err := w.readying.Lock(ctx, string(id))
	if err != nil {
		return err
	}
	defer unlock()
	if w.lookUp(id) != nil {
		return nil
	}
	files := w.disk.files(workspacesFolder, id)
	storage, err := StorageOf(ctx, w.journal, id)
	switch {
	case err != nil:
	case storage.Pruned:
		err = schemas.Refuse(schemas.ReasonRetired, "the files of %s were pruned", record.Scope)
	case storage.Host == "":
		err = w.seed(ctx, record, files)
	default:
		err = w.reopen(ctx, record, files, storage)
	}
	if err == nil {
		w.keep(id, files)
	}
	return err
}

func (w *Workspaces) reopen(
	ctx context.Context, record schemas.Typed[schemas.Workspace], files *workspace.Workspace, storage records.Storage,
) error {
	if err := files.Shelf.Unshelve(ctx, string(storage.Snapshot)); err != nil {
		return fmt.Errorf("put back the files of workspace %s: %w", record.Scope, err)
	}
	if storage.BootID != w.disk.bootID {
		return w.repair(ctx, record, files, storage)
	}
	return files.Tidy()
}

// StorageOf reads the recorded state of a workspace's files, which is the zero value before their first use.
func StorageOf(ctx context.Context, journal *records.Journal, id schemas.ID) (records.Storage, error) {
	return records.Get(ctx, journal, func(v *records.View) (records.Storage, error) {
		return v.Storages.OrZero(id), nil
	})
}

func (w *Workspaces) repair(
	ctx context.Context, record schemas.Typed[schemas.Workspace], files *workspace.Workspace, storage records.Storage,
) error {
	restored, err := files.Snapshots.Repair(ctx, string(storage.Snapshot))
	local, unread := Opener(w.journal.Open).localFiles(ctx, record.Payload)
	if err = cmp.Or(err, unread); err == nil {
		err = files.Refurnish(local)
	}
	if err != nil {
		return fmt.Errorf("repair workspace %s after a reboot: %w", record.Scope, err)
	}
	snapshot, err := files.Snapshots.Take(ctx)
	if err != nil {
		return err
	}
	repaired := schemas.WorkspaceRepaired{
		StorageID: record.Payload.StorageID,
		BootID:    w.disk.bootID,
		Restored:  len(restored),
		Snapshot:  schemas.Digest(snapshot),
	}
	return observe.Record(ctx, w.journal, func(tx *records.Tx) error {
		tx.Append(records.Event{
			Type: schemas.EntryWorkspaceRepaired, Scope: record.Scope, Under: record.AuthorizationRef, Body: repaired,
		})
		return nil
	})
}

func (w *Workspaces) lookUp(id schemas.ID) *workspace.Workspace {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.opened[id]
}

func (w *Workspaces) keep(id schemas.ID, files *workspace.Workspace) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.opened[id] = files
}

// remove deletes the files of a storage.
func (w *Workspaces) remove(id schemas.ID) error {
	w.mu.Lock()
	files := w.opened[id]
	delete(w.opened, id)
	w.mu.Unlock()
	return cmp.Or(files, w.disk.files(workspacesFolder, id)).Remove()
}

// forget drops what the open workspaces remember of the store, after objects were removed from it.
func (w *Workspaces) forget() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, files := range w.opened {
		files.Snapshots.Forget()
	}
}
