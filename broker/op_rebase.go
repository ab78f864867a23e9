package broker

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	workfiles "github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/schemas"
)

// rebaseWorkspace records what the new files are to be made of. They are a new storage, so a crash
// leaves either the old files or the recipe for the new ones, and the old ones stay until a prune.
func rebaseWorkspace(ctx context.Context, c *call, p schemas.RebaseWorkspace) (any, error) {
	if err := c.preflight(ctx); err != nil {
		return nil, err
	}
	used, err := records.Get(ctx, c.Journal, func(v *records.View) (bool, error) {
		place, err := policy.Find[schemas.Workspace](v, c.Scope, c.Scope.WorkspaceID)
		_, seeded := v.Storage(place.Payload.StorageID)
		return seeded || len(place.Payload.Layers) > 0, cmp.Or(err, v.Local(c.Scope))
	})
	if err == nil {
		_, err = c.withFrozen(ctx, used, func(tx *records.Tx, _ schemas.ID, snapshot schemas.Digest, frozen workfiles.Submission) (any, error) {
			return c.rebase(tx, p, snapshot, frozen)
		})
	}
	if err == nil {
		_, _, err = c.Supervisor.Workspace(ctx, c.Scope)
	}
	if err != nil {
		return nil, err
	}
	return records.Get(ctx, c.Journal, func(v *records.View) (any, error) {
		place, err := policy.Find[schemas.Workspace](v, c.Scope, c.Scope.WorkspaceID)
		return schemas.Rebased{Ref: place.Ref(), Commit: place.Payload.Source.Commit, Conflicts: Conflicts(v, c.Scope)}, err
	})
}

func (c *call) rebase(tx *records.Tx, p schemas.RebaseWorkspace, snapshot schemas.Digest, frozen workfiles.Submission) (any, error) {
	before, err := expected[schemas.Workspace](c, tx.View, c.Scope.WorkspaceID)
	storage, _ := tx.Storage(before.Payload.StorageID)
	runs := tx.Runs(records.Filter{Scope: c.Scope, Unsettled: true})
	switch {
	case err != nil:
		return nil, err
	case len(runs) > 0 && runs[0].ID != c.RunID:
		return nil, conflict("task %s is still being worked on here; wait for it, or cancel it", runs[0].TaskRef.ID.Short())
	case storage.Snapshot != snapshot || len(tx.Ahead(storage.ID, "", true)) > 0:
		return nil, schemas.Refuse(schemas.ReasonStaleRevision, "the workspace is in use; try again when its commands have ended")
	case before.Payload.Source == nil:
		return nil, invalid("workspace %s did not start from a commit, so it cannot be rebased", c.Scope)
	}
	after, newest := before.Payload, before.CreatedAt
	after.StorageID, after.Layers, after.Conflicts = schemas.NewID(), nil, unresolved(tx.View, storage, frozen.Patch)
	for _, ref := range p.Merge {
		layers, since, err := c.layersOf(tx.View, ref)
		if err != nil {
			return nil, err
		}
		for _, layer := range layers {
			if !slices.ContainsFunc(after.Layers, func(other schemas.Layer) bool { return other.GitTree == layer.GitTree }) {
				after.Layers = append(after.Layers, layer)
			}
		}
		if since > newest {
			after.Source, newest = &layers[len(layers)-1].Source, since
		}
	}
	if p.Onto != nil {
		bundle, err := tx.PutBody(schemas.ArtifactSourceBundle, p.Onto.Bundle, math.MaxInt64)
		if after.Source = (&schemas.Source{Origin: p.Onto.Origin, BundleRef: bundle}); err != nil {
			return nil, err
		}
	}
	if after.LocalRef, err = c.localFilesOf(tx, p.Onto, after.LocalRef); err != nil {
		return nil, err
	}
	if len(frozen.Patch) > 0 {
		own := schemas.Layer{
			Source: *before.Payload.Source, PatchRef: tx.Put(schemas.ArtifactPatch, frozen.Patch), GitTree: schemas.GitObject(frozen.GitTree),
			SubmittedAt: schemas.At(time.Now()), Authors: storage.Authors,
		}
		for _, layer := range before.Payload.Layers {
			own.Authors = union(own.Authors, layer.Authors...)
		}
		after.Layers = append(after.Layers, own)
	}
	// Publishing a bundle here too keeps it when the workspace that it came from is pruned.
	for _, source := range append(sourcesOf(after.Layers), *after.Source) {
		if !tx.IsPruned(source.BundleRef) {
			tx.Attach(source.BundleRef)
		}
	}
	return published(tx, before.Ref(), after)
}

func sourcesOf(layers []schemas.Layer) (sources []schemas.Source) {
	for _, layer := range layers {
		sources = append(sources, layer.Source)
	}
	return sources
}

// layersOf gives a task's result as a layer, after those that it includes. Since is when its workspace got
// its commit, or empty if that commit's bundle is gone.
func (c *call) layersOf(v *records.View, task schemas.RecordRef) (layers []schemas.Layer, since schemas.Time, err error) {
	if err := c.resolvable(v, task); err != nil {
		return nil, "", err
	}
	result, submitted := v.Result(task)
	if !submitted {
		return nil, "", missing("task %s has no result to start from", task.ID.Short())
	} else if err := c.rightsIn(v, result.Scope).Check(policy.OnPath(schemas.OpFileRead, "", schemas.ReadAccess)); err != nil {
		return nil, "", err
	}
	place, _ := policy.Find[schemas.Workspace](v, result.Scope, result.Scope.WorkspaceID)
	layer := schemas.Layer{TaskRef: &result.TaskRef, PatchRef: result.PatchRef, GitTree: result.GitTree, SubmittedAt: result.SubmittedAt, Authors: result.Authors}
	for ref := place.Ref(); ref.Revision > 0; ref.Revision-- {
		if then, _ := policy.Exact[schemas.Workspace](v, ref); then.Payload.Source != nil && then.Payload.Source.Commit == result.Base {
			layer.Source, since = *then.Payload.Source, then.CreatedAt
		}
	}
	if since == "" {
		return nil, "", invalid("task %s did not start from a commit, so its result cannot be merged", task.ID.Short())
	} else if v.IsPruned(layer.Source.BundleRef) {
		since = ""
	}
	for _, earlier := range result.BuildsOn {
		layer.After = append(layer.After, earlier.GitTree)
	}
	return append(slices.Clip(result.BuildsOn), layer), since, nil
}

func diffWorkspace(ctx context.Context, c *call, p schemas.DiffWorkspace) (any, error) {
	if err := c.preflight(ctx); err != nil {
		return nil, err
	} else if err := c.stack.Check(policy.OnPath(schemas.OpFileRead, "", schemas.ReadAccess)); err != nil {
		return nil, err
	}
	return c.withFrozen(ctx, true, func(tx *records.Tx, storage schemas.ID, _ schemas.Digest, frozen workfiles.Submission) (any, error) {
		place, err := policy.Find[schemas.Workspace](tx, c.Scope, c.Scope.WorkspaceID)
		diff := schemas.WorkspaceDiff{
			Base: cmp.Or(place.Payload.Source, &schemas.Source{}).Commit, GitTree: schemas.GitObject(frozen.GitTree),
			PatchRef: tx.Put(schemas.ArtifactPatch, frozen.Patch), FileCount: len(frozen.Files), ChangedAt: place.CreatedAt,
		}
		if place.Payload.StorageID != storage || p.Base != "" && p.Base != diff.Base {
			return nil, schemas.Refuse(schemas.ReasonStaleRevision, "the workspace has been rebased; ask again")
		}
		for _, step := range tx.Steps(records.Filter{Parent: storage, Latest: true, Limit: 1}) {
			diff.ChangedAt = step.Time
		}
		return diff, err
	})
}
