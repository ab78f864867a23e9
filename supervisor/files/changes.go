package files

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/background"
	"github.com/mosaic-agents/mosaic/supervisor/observe"
)

// Changes carries out the file changes that the runtime makes itself: a put, a delete, an undo and a drop.
type Changes struct {
	journal    *records.Journal
	disk       *Disk
	jobs       *background.Group
	workspaces *Workspaces
}

// NewChanges makes changes in these workspaces.
func NewChanges(in *Workspaces) *Changes {
	return &Changes{journal: in.journal, disk: in.disk, jobs: in.jobs, workspaces: in}
}

// action is what is done about a change before its outcome is looked at. It returns the paths that an undo left.
type action func(schemas.FileChange, *workspace.Workspace) (unrestored []string, err error)

// Apply publishes a file change that this process has just admitted, and records the outcome.
// If ctx ends while it waits for the lease, it is given up.
func (ch *Changes) Apply(ctx context.Context, id schemas.ID) error {
	err := ch.jobs.Do(context.WithoutCancel(ctx), changeKey(id), func(life context.Context) error {
		waiting, cancel := context.WithCancel(life)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		return ch.settle(life, id, func(c schemas.FileChange, files *workspace.Workspace) ([]string, error) {
			crashpoint.At("file.intent")
			if err := AwaitLease(waiting, ch.journal, c.Scope, c.StorageID, c.ID, true); err != nil {
				return nil, err
			}
			defer crashpoint.At("file.published")
			return ch.publish(context.WithoutCancel(life), c, files)
		})
	})
	if err != nil {
		ch.reconcile(id)
	}
	return err
}

func changeKey(id schemas.ID) string { return "change " + string(id) }

// ReconcileAll settles, in the background, the file changes that are open and that nothing here is seeing to.
func (ch *Changes) ReconcileAll(ctx context.Context) error {
	open, err := records.Get(ctx, ch.journal, func(v *records.View) ([]schemas.FileChange, error) {
		return v.FileChanges.List(records.Filter{Unsettled: true}), nil
	})
	for _, change := range open {
		ch.reconcile(change.ID)
	}
	return err
}

// reconcile only looks at the files, and keeps trying until it can record what it sees.
func (ch *Changes) reconcile(id schemas.ID) {
	ch.jobs.Start(changeKey(id), func(ctx context.Context) error {
		return background.Persist(ctx, func() error {
			return ch.settle(ctx, id, func(schemas.FileChange, *workspace.Workspace) ([]string, error) {
				return nil, errInterrupted
			})
		})
	})
}

var errInterrupted = schemas.Refuse(schemas.ReasonControlConflict, "it was interrupted before it was complete")

func (ch *Changes) settle(ctx context.Context, id schemas.ID, act action) error {
	ctx = context.WithoutCancel(ctx)
	c, err := records.Get(ctx, ch.journal, func(v *records.View) (schemas.FileChange, error) {
		return v.FileChanges.OrZero(id), nil
	})
	if err != nil || c.Finished != nil || c.Host != ch.journal.Host() {
		return err
	}
	files, _, err := ch.workspaces.Open(ctx, c.Scope)
	if err != nil {
		return err
	}
	unrestored, failure := act(c, files)

	defer ch.disk.Storing()()
	// Only the first in line can have touched the files, and only it may take their snapshot.
	var found *Survey
	leading, err := records.Get(ctx, ch.journal, func(v *records.View) (bool, error) {
		return len(v.Storages.Ahead(c.StorageID, c.ID, true)) == 0, nil
	})
	if err == nil && leading {
		found, err = ch.workspaces.Survey(ctx, files, c.StorageID)
	}
	if err != nil {
		return err
	}
	finished := schemas.FileFinished{ChangeID: c.ID, Applied: failure == nil || found != nil && ch.tookEffect(c, found)}
	if !finished.Applied {
		finished.Refusal = new(observe.Refusal(failure))
	}
	for _, path := range unrestored {
		found.list.Unrestored = append(found.list.Unrestored, inert.Printable(path))
	}
	return observe.Record(ctx, ch.journal, func(tx *records.Tx) error {
		finished.Effects = found.Record(tx)
		tx.Append(records.Event{
			Type:        schemas.EntryFileFinished,
			Scope:       c.Scope,
			ExecutionID: c.ExecutionID,
			Under:       c.AuthorizationRef,
			Body:        finished,
		})
		return nil
	})
}

// tookEffect reports whether a change shows whole in the files. Only an undo can show in part, and
// that is then recorded as not applied, with the effects that it had.
func (ch *Changes) tookEffect(c schemas.FileChange, found *Survey) bool {
	if c.Action == schemas.FileDrop {
		return false // only its own success tells that it is whole
	}
	if c.Action != schemas.FileUndo {
		return slices.ContainsFunc(found.list.Files, func(f schemas.FileEffect) bool {
			return f.Path == inert.Printable(c.Path.Name())
		})
	}
	left, err := ch.disk.store.Changes(string(c.Restore), string(found.effects.After))
	return err == nil && len(left) == 0
}

func (ch *Changes) publish(
	ctx context.Context, c schemas.FileChange, files *workspace.Workspace,
) (unrestored []string, err error) {
	var content []byte
	var storage records.Storage
	err = ch.journal.Read(ctx, func(v *records.View) error {
		storage = v.Storages.OrZero(c.StorageID)
		if c.ContentRef != nil {
			content = v.Artifacts.Content(*c.ContentRef)
		}
		return v.Authority.MayChange(c)
	})
	before := string(values.OrZero(c.Before))
	switch {
	case err != nil:
		return nil, err
	case c.Action == schemas.FilePut:
		return nil, Refusal(files.Paths.Put(c.Path.Name(), content, before))
	case c.Action == schemas.FileDelete:
		return nil, Refusal(files.Paths.Delete(c.Path.Name(), before))
	case storage.Snapshot != *c.Before:
		const text = "the workspace changed again while the %[1]s waited; look, and %[1]s again"
		return nil, schemas.Refuse(schemas.ReasonStaleRevision, text, c.Action)
	case c.Action == schemas.FileDrop:
		return nil, Refusal(trim(ctx, files, before, content))
	}
	return files.Snapshots.Undo(ctx, string(c.Restore), before)
}

func trim(ctx context.Context, files *workspace.Workspace, snapshot string, content []byte) error {
	var trimming schemas.Trimming
	if err := json.Unmarshal(content, &trimming); err != nil {
		return err
	}
	drop := workspace.Drop{Patch: trimming.Patch}
	for _, path := range trimming.Whole {
		drop.Whole = append(drop.Whole, path.Name())
	}
	for _, path := range trimming.Partial {
		drop.Partial = append(drop.Partial, path.Name())
	}
	return files.Results.Drop(ctx, snapshot, drop)
}
