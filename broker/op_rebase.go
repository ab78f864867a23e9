package broker

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/layers"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/files"
)

// rebaseWorkspace makes the new files beside the old, and only then moves the workspace to them, in the one
// transaction that also queues its run. So a failure or a crash leaves all as it was.
func rebaseWorkspace(ctx context.Context, c *call, p schemas.RebaseWorkspace) (any, error) {
	if err := c.preflight(ctx); err != nil {
		return nil, err
	} else if c.Replayed {
		return c.admit(ctx, func(*records.Tx) (any, error) { return nil, nil })
	}
	used, err := records.Get(ctx, c.Journal, func(v *records.View) (bool, error) {
		before, err := rebasable(c.Request, v)
		_, seeded := v.Storages.Get(before.Payload.StorageID)
		return seeded || len(before.Payload.Layers) > 0, err
	})
	own := frozen{unstored: newUnstored(c.Request, c.Journal)}
	if err == nil && used {
		own, err = freeze(ctx, c.Request, c.Journal, c.Supervisor.Workspaces)
	}
	if err == nil && p.Follow {
		err = losesNothing(ctx, c, own)
	}
	if err != nil {
		return nil, err
	}
	if p.Follow && p.Onto == nil {
		return c.admit(ctx, func(tx *records.Tx) (any, error) {
			now, err := rebasable(c.Request, tx.View)
			if err != nil {
				return nil, err
			}
			return schemas.Rebased{Ref: now.Ref(), Commit: now.Payload.Source.Commit}, nil
		})
	}
	next, err := records.Get(ctx, c.Journal, func(v *records.View) (schemas.Workspace, error) {
		return rebased(c.Request, v, p, own)
	})
	if err != nil {
		return nil, err
	}
	if relay := c.Caller.relay; relay != nil && relay.Theirs != nil {
		if next.Layers, err = relay.Theirs.join(own, next.Layers); err != nil {
			return nil, err
		}
	}
	var answer any
	ahead := files.Ahead{Scope: c.Scope, Next: next, Open: own.open}
	if p.Follow {
		ahead.InheritsFrom = own.storageID
	}
	err = c.Supervisor.Workspaces.SeedAhead(ctx, ahead, func(seeded files.Seeded) (err error) {
		answer, err = c.admit(ctx, func(tx *records.Tx) (any, error) {
			return adoptRebase(c, tx, p, own, next, seeded)
		})
		return err
	})
	return answer, err
}

// rebasable returns the revision of the workspace that the request names, if no other work is using it.
func rebasable(req *access.Request, v *records.View) (schemas.Typed[schemas.Workspace], error) {
	before, err := access.Expected[schemas.Workspace](req, v, req.Scope.WorkspaceID)
	runs := v.Runs.List(records.Filter{Scope: req.Scope, Unsettled: true})
	err = cmp.Or(err, v.Hosts.Local(req.Scope))
	switch {
	case err != nil:
		return before, err
	case len(runs) > 0 && runs[0].ID != req.RunID:
		const text = "task %s is still being worked on here; wait for it, or cancel it"
		return before, refuse.Conflict(text, runs[0].TaskRef.ID.Short())
	case before.Payload.Source == nil:
		return before, refuse.Invalid("workspace %s did not start from a commit, so it cannot be rebased", req.Scope)
	}
	return before, nil
}

// rebased works out the workspace's next revision: what its new files are to be made of.
func rebased(req *access.Request, v *records.View, p schemas.RebaseWorkspace, own frozen) (schemas.Workspace, error) {
	before, err := rebasable(req, v)
	if err != nil {
		return schemas.Workspace{}, err
	}
	next := before.Payload
	next.StorageID = schemas.NewID()
	next.Pinned = p.Pin
	next.Conflicts = unresolved(v, req.Scope, own)
	if p.Onto != nil {
		if err := own.addSeed(*p.Onto, &next); err != nil {
			return next, err
		}
	}
	results, err := prerequisiteResults(req, v, before.Payload, p.Merge, next.Source.Landed)
	if err != nil {
		return next, err
	}
	var merged []schemas.Layer
	newest := before.CreatedAt
	for _, result := range results {
		source, since, err := layers.SourceOfResult(v, result.Scope, result.Submission)
		if err != nil {
			return next, err
		}
		if p.Onto == nil && since > newest {
			next.Source = &source
			newest = since
		}
		merged = append(append(merged, result.BuildsOn...), layers.LayerOf(result.Submission, source))
	}
	previous := slices.DeleteFunc(before.Payload.Prerequisites(), func(layer schemas.Layer) bool {
		return stranded(v, *layer.TaskRef, next.Source.Landed)
	})
	if len(own.files) > 0 {
		merged = append(merged, ownLayer(v, before.Payload, previous, own))
	}
	var task *schemas.RecordRef
	for _, run := range v.Runs.List(records.Filter{Scope: req.Scope}) {
		task = &run.TaskRef
	}
	next.Layers, err = layers.Arrange(v, merged, previous, next.Source.Landed, task)
	return next, err
}

// stranded reports whether a task is stale and can never be updated, since it was accepted and then pruned. Work that
// was built on it takes over its changes as its own, and so can still leave the earlier result behind.
func stranded(v *records.View, ref schemas.RecordRef, landed []schemas.Landed) bool {
	task := v.Tasks.OrZero(ref)
	result := v.Tasks.ResultOrZero(ref)
	isStale := v.Tasks.Stale(result.BuildsOn) != nil
	if task.Payload.Status != schemas.WorkAccepted || !isStale || hasLanded(task.ID, result, landed) {
		return false
	}
	_, hasRun := v.Runs.OfTask(ref)
	return !hasRun || v.Storages.OrZero(v.Workspaces.Known(result.Scope).Payload.StorageID).Pruned
}

func hasLanded(task schemas.ID, result schemas.Result, landed []schemas.Landed) bool {
	return slices.Contains(landed, schemas.Landed{TaskID: task, GitTree: result.GitTree})
}

// prerequisiteResults returns the results that the new files are to hold: those asked for, and the latest of
// each task that the workspace was built on, unless that task has been rejected or canceled.
func prerequisiteResults(
	req *access.Request, v *records.View, before schemas.Workspace, asked []schemas.RecordRef, landed []schemas.Landed,
) (results []schemas.Result, err error) {
	var builtOn []schemas.RecordRef
	for _, layer := range before.Prerequisites() {
		builtOn = append(builtOn, *layer.TaskRef)
	}
	for _, run := range v.Runs.List(records.Filter{Scope: req.Scope}) {
		if task := v.Tasks.Known(run.TaskRef); !v.Runs.Unstarted(run) {
			builtOn = append(builtOn, task.Payload.Dependencies...)
		}
	}
	for _, ref := range slices.Concat(builtOn, asked) {
		if err := req.Resolvable(v, ref); err != nil {
			return nil, err
		}
		task := v.Tasks.OrZero(ref)
		result, submitted := v.Tasks.Result(ref)
		run, hasRun := v.Runs.OfTask(ref)
		wasAsked := slices.Contains(asked, ref)
		isLanded := hasLanded(task.ID, result, landed)
		switch stale := v.Tasks.Stale(result.BuildsOn); {
		case wasAsked && !submitted:
			return nil, refuse.Missing("task %s has no result to start from", task.ID.Short())
		case !wasAsked && hasRun && !run.Status.Ended():
			const text = "task %[1]s, which this builds on, is being worked on; " +
				"try again after `mosaic task wait %[1]s`"
			return nil, refuse.Conflict(text, task.ID.Short())
		case !wasAsked && (!submitted || !v.Tasks.Delivered(task) || stranded(v, ref, landed)):
			continue
		case stale != nil && !isLanded:
			const text = "task %[1]s, which this builds on, still holds an earlier result of task %[2]s; " +
				"run `mosaic task update %[1]s` first"
			return nil, schemas.Refuse(schemas.ReasonStaleRevision, text, task.ID.Short(), stale[0].Short())
		}
		if err := req.ReadsFiles(v, result.Scope); err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

func ownLayer(v *records.View, before schemas.Workspace, builtOn []schemas.Layer, own frozen) schemas.Layer {
	layer := schemas.Layer{
		Source: *before.Source, PatchRef: own.patchRef, ObjectsRef: own.objectsRef, GitTree: own.gitTree,
		SubmittedAt: schemas.At(time.Now()), Authors: authorsOf(v, before),
	}
	layer.Source.Landed = nil
	for _, prerequisite := range builtOn {
		layer.After = append(layer.After, prerequisite.GitTree)
	}
	return layer
}

func adoptRebase(
	c *call, tx *records.Tx, p schemas.RebaseWorkspace, own frozen, next schemas.Workspace, seeded files.Seeded,
) (any, error) {
	before, err := rebasable(c.Request, tx.View)
	if err != nil {
		return nil, err
	}
	storage := tx.Storages.OrZero(before.Payload.StorageID)
	if storage.Snapshot != own.snapshot || len(tx.Storages.Ahead(before.Payload.StorageID, "", true)) > 0 {
		const text = "the workspace is in use; try again when its commands have ended"
		return nil, schemas.Refuse(schemas.ReasonStaleRevision, text)
	}
	if p.Follow {
		if err := idle(tx.View, c.Scope); err != nil {
			return nil, err
		}
	}
	if err := own.store(tx); err != nil {
		return nil, err
	}
	holdSources(tx, next)
	answer := schemas.Rebased{Ref: tx.Records.Publish(before.Ref(), next), Commit: next.Source.Commit}
	seeded.Record(tx, c.Principal())
	answer.Conflicts = tx.Workspaces.Conflicts(c.Scope)
	for _, layer := range before.Payload.Prerequisites() {
		if task := tx.Tasks.Known(*layer.TaskRef); !tx.Tasks.Delivered(task) {
			answer.Dropped = values.Union(answer.Dropped, task.ID)
		}
	}
	if p.Retry == nil {
		return answer, nil
	}
	m := c.compose(tx)
	m.part(in(c.Scope, schemas.OpRunRetry), *p.Retry)
	return answer, m.err
}

// holdSources has the next entry publish what a workspace is made of. That keeps it when the workspace that it came
// from is pruned.
func holdSources(tx *records.Tx, workspace schemas.Workspace) {
	for _, ref := range sourceArtifacts(workspace) {
		if !tx.Artifacts.IsPruned(ref) {
			tx.Artifacts.Attach(ref)
		}
	}
}

// sourceArtifacts lists what the sources of a workspace and of its layers are stored in, with its local files.
func sourceArtifacts(workspace schemas.Workspace) []schemas.ArtifactRef {
	refs := workspace.Source.Artifacts()
	if workspace.LocalRef != nil {
		refs = append(refs, *workspace.LocalRef)
	}
	for _, layer := range workspace.Layers {
		refs = values.Union(refs, layer.Source.Artifacts()...)
	}
	return refs
}
