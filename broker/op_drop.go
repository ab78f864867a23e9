package broker

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/formats/patchfile"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// dropResult changes the workspace's files, and then queues the run to submit and check them. What is to go is
// taken from the result's own patch, so a drop can bring in nothing new.
func dropResult(ctx context.Context, c *call, p schemas.DropResult) (any, error) {
	if err := c.preflight(ctx); err != nil {
		return nil, err
	}
	var d drop
	if !c.Replayed {
		if err := d.prepare(ctx, c, p); err != nil {
			return nil, err
		}
	}
	outcome, err := changeFiles(ctx, c, func(tx *records.Tx) (schemas.ID, error) { return d.intend(c, tx, p) })
	if err != nil {
		return nil, err
	}
	crashpoint.At("drop.published")
	answer := schemas.Dropped{Interrupted: outcome.(schemas.FileOutcome).ChangeID == ""}
	ctx = context.WithoutCancel(ctx)
	queued, err := records.Get(ctx, c.Journal, func(v *records.View) (bool, error) {
		run, err := c.RunOf(v, p.TaskID)
		return v.Entries.Known(run.AuthorizationRef).Seq > c.receipt.Seq, err
	})
	if err != nil || queued {
		return answer, err
	}
	retry := schemas.RetryRun{TaskID: p.TaskID, CheckOnly: true}
	return answer, c.As(c.Caller).RetryRun(ctx, client.In(c.Scope, c.Presented()...), retry)
}

// drop is what a request takes out, worked out before its admission.
type drop struct {
	files     frozen
	selection patchfile.Selection
}

func (d *drop) prepare(ctx context.Context, c *call, p schemas.DropResult) error {
	result, err := records.Get(ctx, c.Journal, func(v *records.View) (schemas.Result, error) {
		run, err := droppable(c, v, p)
		return v.Tasks.ResultOrZero(run.TaskRef), err
	})
	if err != nil {
		return err
	}
	d.files, err = freeze(ctx, c.Request, c.Journal, c.Supervisor.Workspaces)
	if err != nil || p.Undo {
		return err
	}
	patch, err := c.Journal.Open(ctx, result.PatchRef)
	if err != nil {
		return err
	}
	defer patch.Close()
	var paths []string
	for _, path := range p.Paths {
		paths = append(paths, path.Name())
	}
	hunks := map[string][]int{}
	for _, hunk := range p.Hunks {
		hunks[hunk.Path.Name()] = append(hunks[hunk.Path.Name()], hunk.Number)
	}
	if d.selection, err = patchfile.Select(patch, paths, hunks); err != nil {
		const text = "nothing was dropped: %s; `mosaic task diff %s` shows the result"
		return refuse.Invalid(text, err, p.TaskID.Short())
	}
	return nil
}

// droppable returns the run of a task, if its result can be trimmed and checked again.
func droppable(c *call, v *records.View, p schemas.DropResult) (schemas.Run, error) {
	run, err := c.RunOf(v, p.TaskID)
	writes := c.Stack.Check(policy.OnPath(c.Operation, "", schemas.WriteAccess))
	if err := cmp.Or(writes, c.Stack.Check(policy.Action{Operation: schemas.OpRunRetry}), err); err != nil {
		return run, err
	}
	task := v.Tasks.Known(run.TaskRef)
	id := p.TaskID.Short()
	switch {
	case c.Actor.Kind != schemas.Human:
		return run, refuse.Forbidden("a result is trimmed by a person")
	case p.Undo == (len(p.Paths)+len(p.Hunks) > 0):
		return run, refuse.Invalid("name the paths or hunks to drop, or else ask for an undo")
	case !run.Status.Ended():
		return run, refuse.Conflict("task %[1]s is being worked on; try again after `mosaic task wait %[1]s`", id)
	case task.Payload.Status == schemas.WorkCanceled:
		return run, refuse.Invalid("task %s is canceled", id)
	case v.Tasks.ResultOrZero(run.TaskRef).Tree != p.Tree:
		const text = "task %[1]s has a newer result than you were shown; read it with `mosaic task diff %[1]s`"
		return run, schemas.Refuse(schemas.ReasonStaleRevision, text, id)
	}
	closed := policy.Missions(v.Records, task.Payload.MissionRef).Broken()
	return run, cmp.Or(closed, mayOnlyCheck(v, run, task, schemas.RetryRun{CheckOnly: true}))
}

// intend admits the file change. It admits none if an earlier drop has yet to be checked.
func (d *drop) intend(c *call, tx *records.Tx, p schemas.DropResult) (schemas.ID, error) {
	run, err := droppable(c, tx.View, p)
	if err := cmp.Or(err, d.files.undisturbed(tx.View), unblocked(tx.View, d.files.storageID, true)); err != nil {
		return "", err
	}
	var last schemas.Step
	for _, step := range tx.Storages.Steps(records.Filter{Parent: d.files.storageID, Latest: true, Limit: 1}) {
		last = step
	}
	afterDrop := last.Action == string(schemas.FileDrop)
	asSubmitted := d.files.gitTree == tx.Tasks.ResultOrZero(run.TaskRef).GitTree
	intent := schemas.FileIntent{StorageID: d.files.storageID, Before: &d.files.snapshot}
	switch {
	case p.Undo && !afterDrop:
		return "", refuse.Missing("the last change to the files of task %s was no drop", p.TaskID.Short())
	case p.Undo:
		intent.Action = schemas.FileUndo
		intent.Restore = last.Before
		tx.Remarks.Add(run, schemas.RemarkDrop, c.Principal(), "put back what was last dropped")
		return intendChange(c.Request, tx, intent), nil
	case !asSubmitted && afterDrop:
		return "", nil
	case !asSubmitted:
		const text = "the files of task %[1]s have changed since its result was made; " +
			"`mosaic task update %[1]s` makes a new one"
		return "", schemas.Refuse(schemas.ReasonStaleRevision, text, p.TaskID.Short())
	}
	content, err := json.Marshal(schemas.Trimming{
		Whole:   pathsOf(d.selection.Whole),
		Partial: pathsOf(d.selection.Partial),
		Patch:   d.selection.Reverse,
	})
	if err != nil {
		return "", err
	}
	intent.Action = schemas.FileDrop
	intent.ContentRef = new(tx.Artifacts.Put(schemas.ArtifactFileContent, content))
	tx.Remarks.Add(run, schemas.RemarkDrop, c.Principal(), describeDrop(d.selection))
	return intendChange(c.Request, tx, intent), nil
}

func pathsOf(names []string) (paths []schemas.Path) {
	for _, name := range names {
		paths = append(paths, schemas.PathOf(name))
	}
	return paths
}

func describeDrop(selection patchfile.Selection) string {
	var parts []string
	if selection.Whole != nil {
		parts = append(parts, "the changes to "+inert.Names(selection.Whole))
	}
	if selection.Partial != nil {
		parts = append(parts, "some of the changes to "+inert.Names(selection.Partial))
	}
	return fmt.Sprint("dropped ", strings.Join(parts, ", and "))
}
