package files

import (
	"context"
	"slices"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Survey is the difference between a storage's last recorded snapshot and its files now.
type Survey struct {
	effects schemas.Effects
	list    schemas.FileEffects
}

// Survey takes a snapshot of a storage's files. The caller has its lease, and holds [Disk.Storing].
func (w *Workspaces) Survey(ctx context.Context, files *workspace.Workspace, id schemas.ID) (*Survey, error) {
	var beside []schemas.ID
	storage, err := records.Get(ctx, w.journal, func(v *records.View) (records.Storage, error) {
		storage := v.Storages.OrZero(id)
		beside = v.Commands.Beside(storage)
		return storage, nil
	})
	if err != nil {
		return nil, err
	}
	if beside != nil {
		files.Snapshots.Unwatch()
	}
	after, err := files.Snapshots.Take(ctx)
	if err != nil {
		return nil, err
	}
	changes, err := w.disk.store.Changes(string(storage.Snapshot), after)
	found := &Survey{effects: schemas.Effects{
		Before:  storage.Snapshot,
		After:   schemas.Digest(after),
		Changed: len(changes),
	}}
	if len(changes) > 0 {
		found.effects.Beside = beside
	}
	for _, c := range changes {
		found.list.Files = append(found.list.Files, schemas.FileEffect{
			Path:    inert.Printable(c.Path),
			Kind:    schemas.ChangeKind(c.Kind),
			Before:  stateOf(c.Before),
			After:   stateOf(c.After),
			Ignored: c.Ignored,
		})
	}
	return found, err
}

// Of says that the survey is for a command, which then did not run beside itself. The survey may be nil.
func (found *Survey) Of(command schemas.ID) {
	if found == nil {
		return
	}
	others := slices.DeleteFunc(found.effects.Beside, func(id schemas.ID) bool { return id == command })
	found.effects.Beside = append([]schemas.ID(nil), others...)
}

// Record stores the list for the next entry. A nil survey has no effects.
func (found *Survey) Record(tx *records.Tx) *schemas.Effects {
	if found == nil {
		return nil
	}
	effects := found.effects
	if len(found.list.Files)+len(found.list.Unrestored) > 0 {
		effects.ListRef = new(tx.Artifacts.PutJSON(schemas.ArtifactFileEffects, found.list))
	}
	return &effects
}

func stateOf(e *workspace.Entry) *schemas.FileState {
	if e == nil {
		return nil
	}
	return &schemas.FileState{
		Type:   e.Type,
		Mode:   e.Mode,
		Size:   e.Size,
		Digest: schemas.Digest(e.Digest),
		Target: inert.Printable(e.Target),
		Stored: e.Stored,
	}
}

// listable returns as many names as a list in the journal holds, each [inert.Printable].
func listable(names []string) (listed []string) {
	for _, name := range names[:min(len(names), schemas.MaxListItems)] {
		listed = append(listed, inert.Printable(name))
	}
	return listed
}
