package broker

import (
	"cmp"
	"slices"

	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/broker/work"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// landTask is sent before a branch moves and again afterwards. So all that could forbid a landing is asked while
// the checkout is untouched, and the second request only takes note.
func landTask(c *call, tx *records.Tx, p schemas.LandTask) (any, error) {
	if c.Actor.Kind != schemas.Human {
		return nil, refuse.Forbidden("a result is landed by a person")
	}
	if err := c.Resolvable(tx.View, p.TaskRef); err != nil {
		return nil, err
	}
	task, err := policy.Latest[schemas.Task](tx.Records, p.TaskRef)
	result, submitted := tx.Tasks.Result(p.TaskRef)
	run, hasRun := tx.Runs.OfTask(p.TaskRef)
	stands := task.Payload.Status == schemas.WorkReadyForReview || task.Payload.Status == schemas.WorkAccepted
	if p.Done && p.TaskRef == task.Ref() && task.Payload.Status != schemas.WorkCanceled {
		stands = true // a merge by hand is taken note of, whatever became of the result here
	}
	switch {
	case err != nil:
		return nil, err
	case !submitted || result.Scope != c.Scope:
		return nil, refuse.Missing("task %s has no submitted result in %s", task.ID.Short(), c.Scope)
	case result.Tree != p.Tree || !stands || hasRun && !run.Status.Ended():
		const text = "task %[1]s has moved on from that result; `mosaic task show %[1]s` says where it stands"
		return nil, schemas.Refuse(schemas.ReasonStaleRevision, text, task.ID.Short())
	}
	if !p.Done {
		if err := beginLanding(c, tx, task, result, p); err != nil {
			return nil, err
		}
	}
	landing := tx.Tasks.LandingOrNew(tx.Tasks.Known(p.TaskRef))
	if !p.Done || landing.Commit != p.Commit {
		landing.CheckID = ""
	}
	landing.Status = schemas.LandingDone
	if !p.Done {
		landing.Status = schemas.LandingBegun
		landing.CheckID = p.CheckID
	}
	landing.LandedBy = new(c.Principal())
	landing.Branch = p.Branch
	landing.Commit = p.Commit
	tx.Tasks.SaveLanding(c.Scope, landing)
	return struct{}{}, nil
}

func beginLanding(
	c *call, tx *records.Tx, task schemas.Typed[schemas.Task], result schemas.Result, p schemas.LandTask,
) error {
	verification := policy.Verify(task.Payload.Criteria, &result)
	if verification != schemas.ChecksPassed && verification != schemas.Unchecked {
		return refuse.Missing("the checks of task %s have not passed on this result", task.ID.Short())
	}
	if err := cmp.Or(work.NotStale(tx.View, result), passedIn(tx.View, p.CheckID, task)); err != nil {
		return err
	}
	person := c.Principal()
	if slices.Contains(result.Authors, person) || slices.Contains(tx.Tasks.LandingOrNew(task).AcceptedBy, person) {
		return nil
	}
	// A workspace that is retired, or a mission that is closed, takes no second acceptance, and none is needed.
	_, _, closed := policy.OpenScope(tx.Records, c.Scope)
	closed = cmp.Or(closed, policy.Missions(tx.Records, task.Payload.MissionRef).Broken())
	if task.Payload.Status == schemas.WorkAccepted && closed != nil {
		return nil
	}
	m := c.compose(tx)
	m.part(in(c.Scope, schemas.OpTaskAccept), schemas.AcceptTask{
		TaskRef: p.TaskRef,
		Tree:    p.Tree,
		Verdict: schemas.Accept,
	})
	return m.err
}

// passedIn checks that an entry of checks, if one is named, has no failure and has every check of a task.
func passedIn(v *records.View, id schemas.ID, task schemas.Typed[schemas.Task]) error {
	if id == "" {
		return nil
	}
	entry := v.Entries.OrZero(id)
	if entry.Type != schemas.EntryResultChecked || entry.Scope.ProjectID != task.Scope.ProjectID {
		return refuse.Missing("%s names no checks in project %s", id, task.Scope.ProjectID)
	}
	checks := records.BodyOf[schemas.ResultChecked](v, entry).Checks
	passed := !slices.ContainsFunc(checks, func(check schemas.CheckResult) bool { return !check.Passed })
	for _, criterion := range task.Payload.Criteria {
		isIt := func(check schemas.CheckResult) bool { return check.Script == criterion.Check }
		passed = passed && (criterion.Check == "" || slices.ContainsFunc(checks, isIt))
	}
	if !passed {
		return refuse.Missing("the checks of task %s have not passed on the tree that is to land", task.ID.Short())
	}
	return nil
}
