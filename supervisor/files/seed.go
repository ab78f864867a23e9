package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/briefing"
	"github.com/mosaic-agents/mosaic/supervisor/observe"
)

// Seeded is a storage whose files are made, and not yet recorded.
type Seeded struct {
	scope    schemas.Scope
	entry    schemas.WorkspaceSeeded
	guidance schemas.Guidance
}

// seed makes and records the files of a workspace that is in the journal already.
func (w *Workspaces) seed(
	ctx context.Context, record schemas.Typed[schemas.Workspace], files *workspace.Workspace,
) error {
	seeded, err := w.makeFiles(ctx, record.Scope, record.Payload, files, w.journal.Open)
	if err != nil {
		return err
	}
	crashpoint.At("workspace.seeded-unrecorded")
	return observe.Record(ctx, w.journal, func(tx *records.Tx) error {
		tx.AuthorizationRef = record.AuthorizationRef
		seeded.Record(tx, record.CreatedBy)
		return nil
	})
}

// Ahead describes a workspace's next storage.
type Ahead struct {
	Scope schemas.Scope
	Next  schemas.Workspace
	Open  Opener
	// InheritsFrom, if set, is the storage whose ignored files and homes it takes over. That one's files are deleted
	// once this is adopted.
	InheritsFrom schemas.ID
	// From, if set, is what its files are to be, in place of a checkout.
	From *Past
}

// SeedAhead makes the files of a workspace's next storage, and then calls adopt, which may record them together
// with the revision that names them. If it does not, or the daemon dies first, they are thrown away.
func (w *Workspaces) SeedAhead(ctx context.Context, ahead Ahead, adopt func(Seeded) error) error {
	next := ahead.Next
	defer w.disk.Storing()()
	if err := os.WriteFile(w.disk.path(unadoptedFolder, next.StorageID), nil, 0o600); err != nil {
		return err
	}
	files := w.disk.files(workspacesFolder, next.StorageID)
	old := w.lookUp(ahead.InheritsFrom)
	seeded, err := w.makeAhead(ctx, ahead, files, old)
	if err == nil {
		w.keep(next.StorageID, files)
		crashpoint.At("rebase.seeded")
		err = adopt(seeded)
	}
	if err == nil && old != nil {
		if left := old.Vacate(); left != nil {
			w.log.Warn("a workspace's earlier files could not be removed", "storage", ahead.InheritsFrom, "error", left)
		}
	}
	if unsettled := w.settleAhead(context.WithoutCancel(ctx), next.StorageID); unsettled != nil {
		w.log.Warn("files that were made ahead could not be cleared away",
			"storage", next.StorageID, "error", unsettled)
	}
	return err
}

func (w *Workspaces) makeAhead(ctx context.Context, ahead Ahead, files, old *workspace.Workspace) (Seeded, error) {
	if ahead.From != nil {
		return w.remakeFiles(ctx, ahead, files, old)
	}
	seeded, err := w.makeFiles(ctx, ahead.Scope, ahead.Next, files, ahead.Open)
	if err == nil && old != nil {
		err = seeded.inherit(ctx, files, old)
	}
	return seeded, err
}

func (seeded *Seeded) inherit(ctx context.Context, files, old *workspace.Workspace) error {
	if err := files.Inherit(ctx, old); err != nil {
		return fmt.Errorf("its ignored files could not be carried over: %w", err)
	}
	snapshot, err := files.Snapshots.Take(ctx)
	seeded.entry.Base = seeded.entry.Seed()
	seeded.entry.Snapshot = schemas.Digest(snapshot)
	return err
}

// settleAhead removes the files that SeedAhead made, unless the journal has them.
func (w *Workspaces) settleAhead(ctx context.Context, id schemas.ID) error {
	storage, err := StorageOf(ctx, w.journal, id)
	if err == nil && storage.ID == "" {
		err = w.remove(id)
	}
	if err != nil {
		return err
	}
	return os.Remove(w.disk.path(unadoptedFolder, id))
}

// ClearUnadopted removes the files that an earlier daemon made ahead and never recorded.
func (w *Workspaces) ClearUnadopted(ctx context.Context) {
	left, err := os.ReadDir(w.disk.path(unadoptedFolder, ""))
	for _, marker := range left {
		err = errors.Join(err, w.settleAhead(ctx, schemas.ID(marker.Name())))
	}
	if err != nil {
		w.log.Warn("files that were made ahead could not be cleared away", "error", err)
	}
}

func (w *Workspaces) makeFiles(
	ctx context.Context, scope schemas.Scope, record schemas.Workspace, files *workspace.Workspace, open Opener,
) (Seeded, error) {
	seeded := Seeded{scope: scope, entry: schemas.WorkspaceSeeded{StorageID: record.StorageID, BootID: w.disk.bootID}}
	layers, err := w.layersOf(ctx, record, open)
	if err != nil {
		return seeded, err
	}
	snapshot, conflicts, err := files.Seed(ctx, open.source(ctx, record.Source), layers...)
	if err != nil {
		return seeded, fmt.Errorf("make the files of workspace %s: %w", scope, err)
	}
	seeded.entry.Snapshot = schemas.Digest(snapshot)
	seeded.entry.Conflicts = listable(conflicts)
	// Instructions are the commit's, so that no agent can edit what a later one is told.
	if seeded.guidance, err = files.Start.Guidance(ctx); err != nil {
		return seeded, fmt.Errorf("read the instructions of workspace %s: %w", scope, err)
	}
	local, err := open.localFiles(ctx, record)
	if err != nil || local == nil {
		return seeded, err
	}
	if err := files.Furnish(local); err != nil {
		return seeded, fmt.Errorf("copy ignored files into workspace %s: %w", scope, err)
	}
	furnished, err := files.Snapshots.Take(ctx)
	seeded.entry.Base = schemas.Digest(snapshot)
	seeded.entry.Snapshot = schemas.Digest(furnished)
	return seeded, err
}

func (w *Workspaces) layersOf(ctx context.Context, record schemas.Workspace, open Opener) ([]workspace.Layer, error) {
	return records.Get(ctx, w.journal, func(v *records.View) (layers []workspace.Layer, _ error) {
		for _, l := range record.Layers {
			layer := workspace.Layer{
				Result: open.result(ctx, l.GitTree, l.PatchRef, l.ObjectsRef), Source: open.source(ctx, &l.Source),
				After: values.Strings(l.After), Message: "Work so far", Part: partOf(l),
			}
			if l.TaskRef != nil {
				task := v.Tasks.Known(*l.TaskRef)
				layer.Message = inert.Line(string(task.Payload.Purpose), 72)
			}
			layers = append(layers, layer)
		}
		return layers, nil
	})
}

func partOf(layer schemas.Layer) workspace.Part {
	switch {
	case layer.Excluded == schemas.ExcludedLanded:
		return workspace.Landed
	case layer.Excluded == schemas.ExcludedWithdrawn:
		return workspace.Withdrawn
	case layer.TaskRef == nil:
		return workspace.Own
	}
	return workspace.Prerequisite
}

// Record appends the storage's first entry, and publishes its commit's instructions in the name of owner.
func (seeded Seeded) Record(tx *records.Tx, owner schemas.Actor) {
	scope := seeded.scope
	var root []schemas.InstructionFile
	if folders := seeded.guidance.Folders; folders != nil {
		seeded.entry.GuidanceRef = new(tx.Artifacts.PutJSON(schemas.ArtifactGuidance, seeded.guidance))
		if folders[0].Path == "" {
			root = folders[0].Files
		}
	}
	tx.Append(records.Event{Type: schemas.EntryWorkspaceSeeded, Scope: scope, Body: seeded.entry})
	earlier := policy.FindOrZero[schemas.ContextSource](tx.Records, scope, briefing.RepositoryInstructions)
	if root == nil && earlier.Revision > 0 && !earlier.Payload.Withdrawn {
		earlier.Payload.Withdrawn = true
		tx.Records.Publish(earlier.Ref(), earlier.Payload)
	} else if root != nil {
		ref := schemas.RecordRef{
			Kind:     schemas.KindContextSource,
			ID:       briefing.RepositoryInstructions,
			Scope:    scope,
			Revision: earlier.Revision,
		}
		text := cmp.Or(root[0].Text, "The file is too long to include.")
		tx.Records.Publish(ref, schemas.ContextSource{
			DisplayName: schemas.Label(root[0].Path), Category: schemas.ContextProject, Owner: owner,
			ContentRef: tx.Artifacts.PutText(schemas.ArtifactContext, text),
			Scopes:     []schemas.Scope{scope}, Sharing: schemas.SharingScoped,
		})
	}
}
