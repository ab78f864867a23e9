package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/briefing"
	"github.com/mosaic-agents/mosaic/internal/crashpoint"
	"github.com/mosaic-agents/mosaic/internal/inert"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/schemas"
)

const maxInstructionBytes = 256 << 10

func (s *Supervisor) seed(ctx context.Context, record schemas.Typed[schemas.Workspace], files *workspace.Workspace) error {
	source, err := records.Get(ctx, s.Journal, func(v *records.View) (workspace.Source, error) { return sourceOf(v, record.Payload.Source), nil })
	if err != nil {
		return err
	}
	snapshot, err := files.Seed(ctx, source)
	if err != nil {
		return fmt.Errorf("make the files of workspace %s: %w", record.Scope, err)
	}
	// AGENTS.md is taken now, so that no agent can edit what a later one is told.
	var instructions []byte
	path, err := files.Resolve("AGENTS.md")
	if err == nil {
		instructions, _, err = files.Read(path, maxInstructionBytes)
	}
	if errors.Is(err, workspace.ErrTooLarge) {
		instructions = []byte("AGENTS.md is too long to include here. Read the parts that you need.")
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.Log.Warn("AGENTS.md is not a readable file of the repository", "workspace", record.Scope, "error", err)
	}
	seeded := schemas.WorkspaceSeeded{StorageID: record.Payload.StorageID, Snapshot: schemas.Digest(snapshot), BootID: s.bootID}
	if err := s.merge(ctx, record.Payload.Layers, files, &seeded); err != nil {
		return fmt.Errorf("make the files of workspace %s: %w", record.Scope, err)
	}
	err = s.withLocal(ctx, record.Scope, func(local []workspace.LocalFile) error {
		if err := files.Furnish(local); err != nil {
			return err
		}
		furnished, err := files.Snapshot(ctx)
		seeded.Base, seeded.Snapshot = schemas.Digest(snapshot), schemas.Digest(furnished)
		return err
	})
	if err != nil {
		return fmt.Errorf("copy ignored files into workspace %s: %w", record.Scope, err)
	}
	crashpoint.At("workspace.seeded-unrecorded")
	return s.observe(ctx, func(tx *records.Tx) error {
		tx.AuthorizationRef = record.AuthorizationRef
		tx.Append(records.Event{Type: schemas.EntryWorkspaceSeeded, Scope: record.Scope, Body: seeded})
		earlier, _ := policy.Find[schemas.ContextSource](tx, record.Scope, briefing.RepositoryInstructions)
		if len(instructions) == 0 && earlier.Revision > 0 && !earlier.Payload.Withdrawn {
			earlier.Payload.Withdrawn = true
			tx.Publish(earlier.Ref(), earlier.Payload)
		} else if len(instructions) > 0 {
			tx.Publish(schemas.RecordRef{Kind: schemas.KindContextSource, ID: briefing.RepositoryInstructions, Scope: record.Scope, Revision: earlier.Revision}, schemas.ContextSource{
				DisplayName: "AGENTS.md", Category: schemas.ContextProject, Owner: record.CreatedBy,
				ContentRef: tx.PutText(schemas.ArtifactContext, strings.TrimPrefix(string(instructions), "\uFEFF")),
				Scopes:     []schemas.Scope{record.Scope}, Sharing: schemas.SharingScoped,
			})
		}
		return nil
	})
}

func sourceOf(v *records.View, from *schemas.Source) (source workspace.Source) {
	if from != nil {
		source = workspace.Source{
			Bundle: v.Bundle(from.BundleRef), Commit: string(from.Commit), Shallow: texts(from.Shallow),
			Branch: string(from.Branch), AuthorName: string(from.AuthorName), AuthorEmail: string(from.AuthorEmail),
		}
	}
	return source
}

func texts[S ~string](values []S) (plain []string) {
	for _, value := range values {
		plain = append(plain, string(value))
	}
	return plain
}

func (s *Supervisor) merge(ctx context.Context, recorded []schemas.Layer, files *workspace.Workspace, seeded *schemas.WorkspaceSeeded) error {
	layers, err := records.Get(ctx, s.Journal, func(v *records.View) (layers []workspace.Layer, _ error) {
		for _, l := range recorded {
			layer := workspace.Layer{Source: sourceOf(v, &l.Source), Patch: v.Content(l.PatchRef), Tree: string(l.GitTree), After: texts(l.After), Message: "Work so far", Own: l.TaskRef == nil}
			if !layer.Own {
				task, _ := policy.Latest[schemas.Task](v, *l.TaskRef)
				layer.Message = inert.Line(string(task.Payload.Purpose), 72)
			}
			layers = append(layers, layer)
		}
		return layers, nil
	})
	if err != nil || layers == nil {
		return err
	}
	snapshot, conflicts, err := files.Merge(ctx, layers)
	for _, file := range conflicts[:min(len(conflicts), schemas.MaxListItems)] {
		seeded.Conflicts = append(seeded.Conflicts, Printable(file))
	}
	seeded.Base, seeded.Snapshot = seeded.Snapshot, schemas.Digest(snapshot)
	return err
}
