package files

import (
	"context"
	"sync"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/sandbox/workspace/warm"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/background"
)

// Copies keeps the clean checkouts that checks run on, one for each such execution. It is safe for concurrent use.
type Copies struct {
	journal    *records.Journal
	disk       *Disk
	jobs       *background.Group
	workspaces *Workspaces
	warm       *Warm

	mu   sync.Mutex
	made map[schemas.ID]*workspace.Copy
}

// NewCopies makes copies of these workspaces.
func NewCopies(of *Workspaces, layers *Warm) *Copies {
	return &Copies{
		journal:    of.journal,
		disk:       of.disk,
		jobs:       of.jobs,
		workspaces: of,
		warm:       layers,
		made:       map[schemas.ID]*workspace.Copy{},
	}
}

// Open returns the clean checkout that an execution's commands run on, which is made at its first use.
func (c *Copies) Open(ctx context.Context, e schemas.Execution) (*workspace.Copy, error) {
	if made := c.lookUp(e.ID); made != nil {
		return made, nil
	}
	err := c.jobs.Do(ctx, "copy "+string(e.ID), func(ctx context.Context) error {
		files, _, err := c.workspaces.Open(ctx, e.Scope)
		if err != nil || c.lookUp(e.ID) != nil {
			return err
		}
		defer c.disk.Storing()()
		made, err := c.checkOut(ctx, e, files)
		if err != nil {
			return Refusal(err)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.made[e.ID] = made
		return nil
	})
	made := c.lookUp(e.ID)
	if err == nil && made == nil {
		err = schemas.Refuse(schemas.ReasonControlConflict, "execution %s has stopped", e.ID.Short())
	}
	return made, err
}

func (c *Copies) lookUp(execution schemas.ID) *workspace.Copy {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.made[execution]
}

func (c *Copies) checkOut(
	ctx context.Context, e schemas.Execution, files *workspace.Workspace,
) (*workspace.Copy, error) {
	var record schemas.Typed[schemas.Workspace]
	var result schemas.Result
	err := c.journal.Read(ctx, func(v *records.View) (err error) {
		assignment := records.Known[schemas.Assignment](v, *e.AssignmentRef)
		result = v.Tasks.ResultOrZero(assignment.Payload.TaskRef)
		record, err = policy.Find[schemas.Workspace](v.Records, e.Scope, e.Scope.WorkspaceID)
		return err
	})
	if err != nil {
		return nil, err
	}
	open := Opener(c.journal.Open)
	dir := c.disk.path(copiesFolder, e.ID)
	local, err := open.localFiles(ctx, record.Payload)
	switch {
	case err != nil:
		return nil, err
	case e.Baseline:
		return files.Results.CheckOutFiles(ctx, string(e.CopyOf), dir, local)
	case result.Tree != e.CopyOf || !result.StandsOn(record.Payload) || e.Trial != "" && result.TestChanges == nil:
		const text = "the task has moved on from that result; `mosaic task retry` makes a new one"
		return nil, schemas.Refuse(schemas.ReasonStaleRevision, text)
	}
	whole := open.result(ctx, result.GitTree, result.PatchRef, result.ObjectsRef)
	if e.Trial == "" {
		return files.Results.CheckOut(ctx, whole, dir, local)
	}
	inTrial := func(path string) bool { return policy.InTrial(e.Trial, *result.TestChanges, path) }
	return files.Results.CheckOutPart(ctx, whole, inTrial, dir, local)
}

// Mark notes the state of an execution's copy, before its first check. No command may be running on it.
func (c *Copies) Mark(ctx context.Context, e schemas.Execution) error {
	made, err := c.Open(ctx, e)
	if err != nil {
		return err
	}
	defer c.disk.Storing()()
	return made.Mark(ctx)
}

// Changed lists what has been done since the mark to the files that git does not ignore, and may put them back.
func (c *Copies) Changed(ctx context.Context, e schemas.Execution, putBack bool) (*schemas.ChangedFiles, error) {
	made, err := c.Open(ctx, e)
	if err != nil {
		return nil, err
	}
	defer c.disk.Storing()()
	changed, err := made.Changed(ctx, putBack)
	if err != nil || len(changed) == 0 {
		return nil, err
	}
	return &schemas.ChangedFiles{Paths: listable(changed), Count: len(changed)}, nil
}

// Keep takes a baseline's copy apart, to make a warm layer of what its commands left. None may run on it afterwards.
func (c *Copies) Keep(ctx context.Context, e schemas.Execution, lineage warm.Lineage, baseline warm.Baseline) error {
	made, err := c.Open(ctx, e)
	if err != nil {
		return err
	}
	defer c.disk.Storing()()
	remains := warm.Remains{Lineage: lineage, Baseline: baseline, Files: made.Files(), Home: made.Home()}
	remains.Loan = c.warm.LoanOf(e.ID)
	if remains.Committed, err = made.Start.Untouched(made.Clean); err != nil {
		return err
	}
	if remains.Unignored, err = made.Unignored(ctx); err != nil {
		return err
	}
	if remains.Local, _, err = made.Start.Local(); err != nil {
		return err
	}
	edited, err := made.EditedBeforeMark()
	if err != nil {
		return err
	}
	remains.SetUpDoesMore = remains.SetUpDoesMore || edited
	return c.warm.Keep(remains)
}

// Remove deletes an execution's copy, once nothing runs on it.
func (c *Copies) Remove(execution schemas.ID) error {
	c.mu.Lock()
	made := c.made[execution]
	delete(c.made, execution)
	c.mu.Unlock()
	c.warm.Release(execution)
	// A build leaves thousands of files, and the run need not wait until they are deleted.
	c.warm.Discard(c.disk.path(copiesFolder, execution))
	if made == nil {
		return c.disk.files(copiesFolder, execution).Remove()
	}
	return made.Remove()
}

func (c *Copies) each(visit func(*workspace.Copy)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, made := range c.made {
		visit(made)
	}
}
