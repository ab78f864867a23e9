package broker

import (
	"cmp"
	"context"
	"slices"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

func submitRun(ctx context.Context, c *call, p schemas.SubmitRun) (any, error) {
	id, err := c.admitted(ctx, func(tx *records.Tx) (schemas.ID, error) {
		if c.AssignmentRef == nil || c.Actor.Kind != schemas.Human {
			return "", forbidden("a run is submitted by a person, for an assignment")
		}
		a := c.assignment.Payload
		if _, exists := tx.RunOf(a.TaskRef); exists {
			return "", conflict("task %s has a run already; `mosaic task retry` queues it again", a.TaskRef.ID)
		}
		run := schemas.Run{
			ID: schemas.NewID(), TaskRef: a.TaskRef, Scope: c.Scope, AssignmentID: c.assignment.ID, AgentID: a.AgentID, ReviewerID: p.ReviewerID,
			Priority: p.Priority, Endpoints: p.Endpoints, MaxAttempts: p.MaxAttempts,
		}
		return a.TaskRef.ID, c.queue(tx, run)
	})
	if err != nil {
		return nil, err
	}
	view, err := records.Get(ctx, c.Journal, func(v *records.View) (schemas.TaskView, error) { return c.runView(v, id) })
	return pending{view}, err
}

// queue checks now all that a run will ask for later, so that its requester hears of a lack at once.
func (c *call) queue(tx *records.Tx, run schemas.Run) error {
	binding := policy.Binding{Agent: run.AgentID, Workspace: c.Scope, Assignment: run.AssignmentID}
	_, err := c.endpointsOf(tx.View, binding, run.Endpoints)
	task, noTask := policy.Latest[schemas.Task](tx, run.TaskRef)
	if err := cmp.Or(noTask, err); err != nil {
		return err
	}
	performed := []schemas.Operation{schemas.OpResultSubmit}
	if policy.Verify(task.Payload.Criteria, nil) != schemas.Unchecked {
		performed = append(performed, schemas.OpCommandExecute)
	}
	for _, operation := range slices.Concat(performed, []schemas.Operation{schemas.OpExecutionLaunch, schemas.OpExecutionControl}) {
		action := policy.Action{Operation: operation}
		if err = policy.ForPerson(tx, c.Actor, c.Scope, false).Check(action); err == nil && slices.Contains(performed, operation) {
			err = policy.ForAgent(tx, binding, c.Scope, false).Check(action)
		}
		if err != nil {
			return err
		}
	}
	if run.ReviewerID == run.AgentID {
		return forbidden("agent %s cannot review its own work", run.AgentID)
	} else if run.ReviewerID != "" {
		if err := policy.ForAgent(tx, policy.Binding{Agent: run.ReviewerID, Workspace: c.Scope}, c.Scope, false).Check(policy.Action{Operation: schemas.OpTaskAccept}); err != nil {
			return err
		}
	}
	run.Requester, run.AuthorizationRef, run.Status, run.Step = c.Actor, tx.AuthorizationRef, schemas.RunQueued, schemas.StepWork
	if err := tx.MoveTask(run.TaskRef, schemas.WorkActive); err != nil {
		return err
	}
	tx.SaveRun(run)
	return nil
}

// run finds the run, in the request's workspace, of a task of that workspace or its project.
func (c *call) run(v *records.View, task schemas.ID) (schemas.Run, error) {
	for _, scope := range []schemas.Scope{c.Scope, c.Scope.Project()} {
		if run, ok := v.RunOf(schemas.RecordRef{ID: task, Scope: scope}); ok && run.Scope == c.Scope {
			return run, nil
		}
	}
	return schemas.Run{}, missing("task %s has no run in %s", task, c.Scope)
}

func (c *call) runView(v *records.View, id schemas.ID) (schemas.TaskView, error) {
	run, err := c.run(v, id)
	if err != nil {
		return schemas.TaskView{}, err
	}
	task, err := policy.Latest[schemas.Task](v, run.TaskRef)
	return c.taskView(v, task), err
}

func cancelRun(c *call, tx *records.Tx, p schemas.CancelRun) (any, error) {
	run, err := c.run(tx.View, p.TaskID)
	if err != nil {
		return nil, err
	} else if run.Status.Ended() {
		return nil, invalid("the run of task %s has ended already: it is %s", p.TaskID.Short(), run.Status)
	}
	run.Status, run.NotBefore, run.NoteRef = schemas.RunCancelled, "", nil
	return struct{}{}, tx.EndRun(run)
}

func retryRun(c *call, tx *records.Tx, p schemas.RetryRun) (any, error) {
	run, err := c.run(tx.View, p.TaskID)
	switch {
	case err != nil:
		return nil, err
	case !run.Status.Ended():
		return nil, conflict("the run of task %s is still %s", p.TaskID.Short(), run.Status)
	case c.Actor.Kind != schemas.Human:
		return nil, forbidden("a run is retried by a person")
	}
	task, err := policy.Latest[schemas.Task](tx, run.TaskRef)
	if err != nil {
		return nil, err
	} else if !policy.SamePlan(tx, run.TaskRef, task.Ref()) {
		run.TaskRef, run.PromptedAt, run.PromptRef = task.Ref(), 0, nil // so that the agent is told the new plan
	} else if run.Status == schemas.RunCompleted || run.Step != schemas.StepWork {
		run.PromptedAt, run.PromptRef = 0, new(tx.PutText(schemas.ArtifactPrompt, tx.SentBack(run.TaskRef)))
	}
	run.Attempts, run.Resumes, run.FalseStarts, run.Fresh, run.ExecutionID, run.NoteRef, run.Reason = 0, 0, 0, p.Fresh, "", nil, ""
	run.Endpoints = union(run.Endpoints, p.Endpoints...)
	return struct{}{}, c.queue(tx, run)
}
