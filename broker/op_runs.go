package broker

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/internal/config/settings"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

func submitRun(ctx context.Context, c *call, p schemas.SubmitRun) (any, error) {
	id, err := c.admitted(ctx, func(tx *records.Tx) (schemas.ID, error) {
		m := c.compose(tx)
		m.admitReviewer(c.Scope, c.Assignment.Payload.AgentID, p.ReviewerID)
		if m.err != nil {
			return "", m.err
		}
		return newRun(c, tx, p, schemas.Run{Source: schemas.RunSource{Kind: schemas.FromPerson}})
	})
	if err != nil {
		return nil, err
	}
	view, err := records.Get(ctx, c.Journal, func(v *records.View) (schemas.TaskView, error) {
		return c.viewer().RunView(v, id)
	})
	return pending{view}, err
}

// newRun completes and queues a run, and returns the ID of its task.
func newRun(c *call, tx *records.Tx, p schemas.SubmitRun, run schemas.Run) (schemas.ID, error) {
	if (c.AssignmentRef == nil) == (p.Deferred == nil) || c.Principal().Kind != schemas.Human {
		return "", refuse.Forbidden("a run is submitted by a person, for an assignment or else for a deferred task")
	}
	run.ID = cmp.Or(run.ID, schemas.NewID())
	run.Scope = c.Scope
	run.Terms = p.Terms
	run.TaskRef = c.Assignment.Payload.TaskRef
	run.AssignmentID = c.Assignment.ID
	run.AgentID = c.Assignment.Payload.AgentID
	if d := p.Deferred; d != nil {
		run.TaskRef = d.TaskRef
		run.AssignmentID = schemas.NewID()
		run.AgentID = d.AgentID
		run.IntentRef = &d.IntentRef
		approved := policy.Approves(tx.Records, &d.IntentRef, d.TaskRef)
		if err := cmp.Or(c.Current(tx.View, d.TaskRef), c.Visible(tx.View, d.IntentRef), approved); err != nil {
			return "", err
		} else if d.TaskRef.Kind != schemas.KindTask || !d.TaskRef.Scope.Contains(c.Scope) {
			return "", refuse.Invalid("the task must be one of this workspace or of its project")
		}
	}
	if _, exists := tx.Runs.OfTask(run.TaskRef); exists {
		return "", refuse.Conflict("task %s has a run already; `mosaic task retry` queues it again", run.TaskRef.ID)
	}
	if tx.Hosts.WrittenOff(tx.Hosts.OfWorkspace(c.Scope)) {
		return "", tx.Hosts.Local(c.Scope)
	}
	if err := setBudget(c.Request, c.Settings.Live, &run, p.Budget); err != nil {
		return "", err
	}
	if limit := c.Settings.Stretch; run.Stretch == "" && limit > 0 {
		run.Stretch = schemas.DurationOf(limit)
	}
	submitted := policy.Submitted{Requester: c.Principal(), AuthorizationRef: tx.AuthorizationRef}
	if err := queueRun(c.Request, tx, run, submitted); err != nil {
		return "", err
	}
	return run.TaskRef.ID, publishWhenDone(c, tx, run.ID)
}

// setBudget gives a run that is being queued the budget that was asked for, now or before, and the settings' for the
// rest.
func setBudget(req *access.Request, live *settings.Live, run *schemas.Run, asked schemas.Budget) error {
	own := asked.Or(*cmp.Or(run.OwnBudget, &run.Budget))
	run.OwnBudget = &own
	run.Budget = own.Or(live.Now().TaskBudget)
	return settingsUsable(req, live)
}

// queueRun puts a run in the queue, and makes its task active if that is assigned already.
func queueRun(req *access.Request, tx *records.Tx, run schemas.Run, event policy.RunEvent) error {
	run, err := policy.Advance(run, event)
	if err != nil {
		return err
	}
	task, err := policy.Latest[schemas.Task](tx.Records, run.TaskRef)
	if err != nil {
		return err
	}
	if err := mayRun(req, tx.View, run, task.Payload); err != nil {
		return err
	}
	switch {
	case !tx.Runs.Unstarted(run):
		err = tx.Tasks.Move(run.TaskRef, schemas.WorkActive)
	case task.Payload.Status == schemas.WorkCanceled:
		err = refuse.Invalid("task %s is canceled", task.ID.Short())
	default:
		err = policy.Missions(tx.Records, task.Payload.MissionRef).Broken()
	}
	if err != nil {
		return err
	}
	return tx.Runs.Record(run)
}

// mayRun checks now all that a run will ask for later, so that its requester hears of a lack at once.
func mayRun(req *access.Request, v *records.View, run schemas.Run, task schemas.Task) error {
	binding := policy.Binding{Agent: run.AgentID, Workspace: run.Scope, Assignment: run.AssignmentID}
	// The requester must hold all of these, and the agent those that are performed in its name.
	performed := []schemas.Operation{schemas.OpResultSubmit}
	asked := []schemas.Operation{schemas.OpExecutionLaunch, schemas.OpExecutionControl}
	if policy.Verify(task.Criteria, nil) != schemas.Unchecked {
		performed = append(performed, schemas.OpCommandExecute)
	}
	if run.Contest.Undecided() {
		asked = append(asked, schemas.OpWorkspaceRewind, schemas.OpConversationRead)
	}
	if v.Runs.Unstarted(run) {
		binding.Assignment = ""
		binding.Supposed = true
		asked = append(asked, schemas.OpWorkspaceRebase, schemas.OpTaskChange, schemas.OpAssignmentChange)
	}
	if _, err := endpointsOf(req, v, binding, run.Endpoints); err != nil {
		return err
	}
	requester := policy.ForPerson(v.Records, run.Requester, run.Scope, false)
	agent := policy.ForAgent(v.Records, binding, run.Scope, false)
	for _, operation := range slices.Concat(performed, asked) {
		action := policy.Action{Operation: operation}
		err := requester.Check(action)
		if err == nil && slices.Contains(performed, operation) {
			err = agent.Check(action)
		}
		if err != nil {
			return err
		}
	}
	for _, capability := range task.Capabilities {
		if err := v.Authority.RunMayCall(run, binding, capability); err != nil {
			const text = "%w; list it under capabilities in that role, run `mosaic config apply`, " +
				"and then `mosaic registration grant %s --role ROLE`"
			return fmt.Errorf(text, err, run.AgentID)
		}
	}
	return mayReview(v.Records, run)
}

// mayReview checks a run's reviewer, if it has one.
func mayReview(world policy.World, run schemas.Run) error {
	switch run.ReviewerID {
	case run.AgentID:
		return refuse.Forbidden("agent %s cannot review its own work", run.AgentID)
	case "":
		return nil
	}
	reviewer := policy.Binding{Agent: run.ReviewerID, Workspace: run.Scope}
	return policy.ForAgent(world, reviewer, run.Scope, false).Check(policy.Action{Operation: schemas.OpTaskAccept})
}

// settingsUsable keeps a person from starting to spend under limits other than those in the file. What goes
// on unattended has nobody to tell, and keeps the last limits that were valid.
func settingsUsable(req *access.Request, live *settings.Live) error {
	problem := live.Now().Problem
	if problem == nil || req.Actor.Kind != schemas.Human {
		return nil
	} else if req.Actor != policy.Owner {
		const text = "the daemon's settings cannot be used, so no work was started; " +
			"`mosaic status` tells its owner why"
		return refuse.Invalid(text)
	}
	return refuse.Invalid("the daemon's settings cannot be used, so no work was started: %s", problem)
}
