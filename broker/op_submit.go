package broker

import (
	"cmp"
	"context"
	"time"

	"github.com/mosaic-agents/mosaic/internal/supervisor"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	workfiles "github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/schemas"
)

// submitResult freezes the workspace's last recorded snapshot. That is stored, so no lease is needed
// to read it; the admission only has to find that no action has followed it.
func submitResult(ctx context.Context, c *call, p schemas.SubmitResult) (any, error) {
	if err := c.preflight(ctx); err != nil {
		return nil, err
	}
	return c.withFrozen(ctx, true, func(tx *records.Tx, storageID schemas.ID, snapshot schemas.Digest, frozen workfiles.Submission) (any, error) {
		task, noTask := policy.Latest[schemas.Task](tx, c.assignment.Payload.TaskRef)
		_, place, noPlace := policy.OpenPlace(tx, c.Scope)
		storage, _ := tx.Storage(storageID)
		run, hasRun := tx.RunOf(task.Ref())
		running := hasRun && !run.Status.Ended()
		switch err := cmp.Or(noTask, noPlace); {
		case err != nil:
			return nil, err
		case task.Payload.Status != schemas.WorkActive:
			return nil, invalid("task %s is %s; only an active task takes a result", task.ID.Short(), task.Payload.Status)
		case running && c.RunID != run.ID:
			return nil, conflict("the task has a run, which submits for itself; cancel it first")
		case storage.Snapshot != snapshot || place.Payload.StorageID != storageID:
			return nil, schemas.Refuse(schemas.ReasonStaleRevision, "the workspace changed while it was being frozen; submit again")
		}
		if files := marked(frozen.Patch, Conflicts(tx.View, c.Scope)); files != nil {
			return nil, invalid("%s still has conflict markers", files[0])
		}
		submission := schemas.Submission{
			TaskRef: task.Ref(), Tree: schemas.Digest(frozen.Tree), GitTree: schemas.GitObject(frozen.GitTree),
			PatchRef: tx.Put(schemas.ArtifactPatch, frozen.Patch), FileCount: len(frozen.Files), Flags: flagsOf(task.Payload, frozen),
			Authors: union(storage.Authors, schemas.Actor{Kind: schemas.Agent, ID: c.assignment.Payload.AgentID}),
		}
		if source := place.Payload.Source; source != nil {
			submission.Base = source.Commit
		}
		submission.SubmittedAt = schemas.At(time.Now())
		for _, layer := range place.Payload.Layers {
			if submission.Authors = union(submission.Authors, layer.Authors...); layer.TaskRef != nil {
				submission.BuildsOn = append(submission.BuildsOn, layer)
			}
		}
		if p.Summary != "" {
			submission.SummaryRef = new(tx.PutText(schemas.ArtifactNote, string(p.Summary)))
		}
		for _, f := range frozen.Files[:min(len(frozen.Files), schemas.MaxListItems)] {
			submission.Files = append(submission.Files, schemas.FileStat{
				Path: supervisor.Printable(f.Path), OldPath: supervisor.Printable(f.OldPath), Kind: schemas.ChangeKind(f.Kind),
				Added: f.Added, Deleted: f.Deleted, Binary: f.Binary,
			})
		}
		tx.Append(records.Event{Type: schemas.EntryResultSubmitted, Scope: c.Scope, ExecutionID: c.ExecutionID, Body: submission})
		answer := schemas.Submitted{Tree: submission.Tree}
		if running {
			return answer, nil // the run checks it first
		}
		return answer, tx.MoveTask(task.Ref(), schemas.WorkReadyForReview)
	})
}

// withFrozen admits a request that rests on the workspace's files as git would carry them. If they are not wanted, write gets zero values.
func (c *call) withFrozen(ctx context.Context, wanted bool, write func(*records.Tx, schemas.ID, schemas.Digest, workfiles.Submission) (any, error)) (any, error) {
	var storageID schemas.ID
	var snapshot schemas.Digest
	var frozen workfiles.Submission
	if wanted && !c.replayed {
		files, id, err := c.Supervisor.Workspace(ctx, c.Scope)
		if err == nil {
			snapshot, err = c.settledSnapshot(ctx, id)
		}
		if err == nil {
			defer c.Supervisor.Storing()()
			frozen, err = files.Freeze(ctx, string(snapshot))
		}
		if storageID = id; err != nil {
			return nil, supervisor.FileRefusal(err)
		}
	}
	return c.admit(ctx, func(tx *records.Tx) (any, error) { return write(tx, storageID, snapshot, frozen) })
}

// settledSnapshot waits until no writer holds or awaits a storage's lease, and returns its snapshot.
func (c *call) settledSnapshot(ctx context.Context, id schemas.ID) (schemas.Digest, error) {
	if err := c.Supervisor.AwaitLease(ctx, c.Scope, id, "", false); err != nil {
		return "", err
	}
	return records.Get(ctx, c.Journal, func(v *records.View) (schemas.Digest, error) {
		storage, _ := v.Storage(id)
		return storage.Snapshot, nil
	})
}
