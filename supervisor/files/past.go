package files

import (
	"context"
	"errors"
	"fmt"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Past is an earlier state of some storage's files.
type Past struct {
	// Start is that storage, or any other on this host that started from the same files.
	Start    records.Storage
	Snapshot schemas.Digest
}

// remakeFiles makes a storage from the past. If it replaces another, that one's ignored files come along.
func (w *Workspaces) remakeFiles(
	ctx context.Context, ahead Ahead, files, replaced *workspace.Workspace,
) (Seeded, error) {
	start := ahead.From.Start
	seeded := Seeded{scope: ahead.Scope, entry: schemas.WorkspaceSeeded{
		StorageID: ahead.Next.StorageID,
		BootID:    w.disk.bootID,
		Base:      start.Seed,
		Conflicts: start.Conflicts,
	}}
	past := workspace.Past{
		Of:       w.disk.files(workspacesFolder, start.ID),
		Snapshot: string(ahead.From.Snapshot),
		Replaces: replaced,
	}
	err := w.journal.Read(ctx, func(v *records.View) error {
		past.Replaced = string(v.Storages.OrZero(ahead.InheritsFrom).Snapshot)
		if start.GuidanceRef != nil {
			seeded.guidance = records.Document[schemas.Guidance](v, *start.GuidanceRef)
		}
		return nil
	})
	if err != nil {
		return seeded, err
	}
	local, err := ahead.Open.localFiles(ctx, ahead.Next)
	if err != nil {
		return seeded, err
	}
	snapshot, err := files.SeedFrom(ctx, past, local)
	if err != nil {
		return seeded, pastRefusal(fmt.Errorf("the files cannot be put as they were: %w", err))
	}
	seeded.entry.Snapshot = schemas.Digest(snapshot)
	return seeded, nil
}

// Continuing marks the files as going on from the past.
func (seeded Seeded) Continuing(from schemas.Continuation) Seeded {
	seeded.entry.From = &from
	return seeded
}

// pastRefusal explains a failure to read an old snapshot.
func pastRefusal(err error) error {
	switch {
	case errors.Is(err, workspace.ErrNotStored):
		return schemas.Refuse(schemas.ReasonInvalidRequest, "%s", inert.Printable(err.Error()))
	case errors.Is(err, workspace.ErrCorrupt):
		const text = "the files of that step are no longer stored whole; choose one that changed a file (%s)"
		return schemas.Refuse(schemas.ReasonMissingState, text, inert.Printable(err.Error()))
	}
	return err
}
