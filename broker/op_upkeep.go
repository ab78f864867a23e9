package broker

import (
	"context"
	"errors"

	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/backup"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/files"
)

func backUp(ctx context.Context, c *call, p schemas.Backup) (any, error) {
	if err := c.preflight(ctx); err != nil {
		return nil, err
	} else if c.Actor != policy.Owner {
		return nil, refuse.Forbidden("only the owner makes a backup")
	}
	if _, err := c.admit(ctx, func(*records.Tx) (any, error) { return struct{}{}, nil }); err != nil {
		return nil, err
	}
	c.upkeep.Lock()
	defer c.upkeep.Unlock()
	return backup.Write(ctx, c.Journal, c.Home, string(p.Dir), c.RequestID, files.OpenVerifier)
}

// prune records the tombstones first. Deleting follows, and the next prune finishes it if this one cannot.
func prune(ctx context.Context, c *call, p schemas.Prune) (any, error) {
	if err := c.preflight(ctx); err != nil {
		return nil, err
	}
	c.upkeep.Lock()
	defer c.upkeep.Unlock()
	var held map[schemas.Digest]bool
	if !c.Replayed {
		var err error
		if held, err = heldSnapshots(ctx, c.Request, c.Journal, c.Supervisor.Workspaces, p); err != nil {
			return nil, err
		}
	}
	freed := false
	answer, err := c.admit(ctx, func(tx *records.Tx) (any, error) {
		var pruned schemas.Pruned
		holders := sourceHolders{}
		candidates, err := prunable(c.Request, tx.View, p)
		for _, w := range candidates {
			if h := holdingOf(tx.View, w); !p.Discard && !h.certain && !held[h.storage.Snapshot] {
				pruned.Kept = append(pruned.Kept, w.ID)
				continue
			}
			pruned.Workspaces = append(pruned.Workspaces, w.ID)
			if !p.DryRun {
				giveUp(tx, w, holders)
				freed = true
			}
		}
		return pruned, err
	})
	if err != nil || p.DryRun || p.IdleFor != "" && !freed {
		return answer, err
	}
	// Warm layers serve all of a project's tasks, so they stay when only some workspaces are to go.
	if p.Workspaces == nil && p.IdleFor == "" {
		err = c.Supervisor.Warm.Clear(string(c.Scope.ProjectID))
	}
	return answer, errors.Join(err, c.Supervisor.Reclaimer.Reclaim(ctx))
}

// neededBy counts a workspace's tasks, and refuses if live or unresolved work needs its files.
func neededBy(v *records.View, scope schemas.Scope) (tasks int, err error) {
	if v.Storages.InUse(scope) {
		const text = "%s has work that is running or unsettled; see `mosaic task list` and `mosaic recover list`"
		return 0, schemas.Refuse(schemas.ReasonUnsafeReplacement, text, scope)
	}
	work := records.All[schemas.Task](v, records.Filter{Scope: scope})
	for _, assignment := range records.All[schemas.Assignment](v, records.Filter{Scope: scope}) {
		if task := v.Tasks.Known(assignment.Payload.TaskRef); task.Scope != scope {
			work = append(work, task)
		}
	}
	for _, task := range work {
		// A candidate stays for as long as its task can pick it.
		if run, _ := v.Runs.OfTask(task.Ref()); run.LeadID != "" {
			task = v.Tasks.Known(v.Runs.Known(run.LeadID).TaskRef)
		}
		if v.Tasks.Awaited(task.Ref()) {
			const text = "another task has yet to start from the result of task %s"
			return 0, schemas.Refuse(schemas.ReasonUnsafeReplacement, text, task.ID.Short())
		}
		t := task.Payload
		closed := t.Status == schemas.WorkAccepted || t.Status == schemas.WorkCanceled || v.Tasks.Landing(task).Done()
		if !t.AdHoc && !closed {
			const text = "task %s in %s is %s; accept it or cancel it first"
			return 0, schemas.Refuse(schemas.ReasonUnsafeReplacement, text, task.ID.Short(), scope, t.Status)
		} else if !t.AdHoc {
			tasks++
		}
	}
	return tasks, nil
}

// giveUp retires a workspace, which closes it to all work, and lets go of its files.
func giveUp(tx *records.Tx, w schemas.Typed[schemas.Workspace], holders sourceHolders) {
	for ref := w.Ref(); w.Payload.Status != schemas.WorkspaceRetired; ref = tx.Records.Publish(ref, w.Payload) {
		w.Payload.Status = map[schemas.WorkspaceStatus]schemas.WorkspaceStatus{
			schemas.WorkspaceActive: schemas.WorkspaceRetiring, schemas.WorkspaceRetiring: schemas.WorkspaceRetired,
		}[w.Payload.Status]
	}
	bundles := holders.release(tx.View, w)
	for _, storage := range tx.Storages.In(w.Scope) {
		if storage.ID != w.Payload.StorageID && !storage.Pruned {
			tx.Append(records.Event{
				Type:  schemas.EntryWorkspacePruned,
				Scope: w.Scope,
				Body:  schemas.WorkspacePruned{StorageID: storage.ID},
			})
		}
	}
	tx.Append(records.Event{
		Type:  schemas.EntryWorkspacePruned,
		Scope: w.Scope,
		Body:  schemas.WorkspacePruned{StorageID: w.Payload.StorageID, BundleRefs: bundles},
	})
}
