package broker

import (
	"cmp"
	"context"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

func launchExecution(ctx context.Context, c *call, p schemas.LaunchExecution) (any, error) {
	id, err := c.admitted(ctx, func(tx *records.Tx) (schemas.ID, error) {
		launch, err := c.launchOf(tx.View, p)
		if err != nil {
			return "", err
		}
		return tx.Append(records.Event{Type: schemas.EntryExecutionAdmitted, Scope: c.Scope, ExecutionID: schemas.NewID(), Body: launch}).ExecutionID, nil
	})
	if err != nil {
		return nil, err
	}
	var e schemas.Execution
	err = c.Journal.Await(ctx, c.Scope, func(v *records.View) (bool, error) {
		if e, _ = v.Execution(id); e.Engine && e.Started == nil && !e.Open() {
			return true, stopRefusal(v, e)
		}
		return !e.Engine || e.Started != nil, nil
	})
	return e, err
}

// stopRefusal says why an execution was stopped before it could answer.
func stopRefusal(v *records.View, e schemas.Execution) error {
	return schemas.Refuse(cmp.Or(e.Stop.Code, schemas.ReasonControlConflict), "%s",
		cmp.Or(v.Text(e.Stop.DetailRef), "execution "+e.ID.Short()+" was stopped ("+string(e.Stop.Reason)+")"))
}

func (c *call) launchOf(v *records.View, p schemas.LaunchExecution) (launch schemas.Launch, err error) {
	launch = schemas.Launch{
		AgentID: p.AgentID, Launcher: c.principal(), Engine: p.Mode != schemas.LaunchNoEngine, Generation: 1,
		AssignmentRef: c.AssignmentRef, Restrictions: p.Restrictions, CopyOf: p.CopyOf, RunID: c.RunID,
	}
	if launch.Endpoints, err = c.endpointsOf(v, policy.BindingOf(schemas.Execution{Scope: c.Scope, Launch: launch}), p.Endpoints); err != nil {
		return launch, err
	}
	if !launch.Engine {
		if c.AssignmentRef == nil {
			return launch, forbidden("an execution with no engine only runs commands, so it needs an assignment")
		}
		if result, _ := v.Result(c.assignment.Payload.TaskRef); p.CopyOf != "" && (result.Tree != p.CopyOf || result.Scope != c.Scope) {
			return launch, missing("%s is not the latest submission of this task", p.CopyOf)
		}
		return launch, nil
	}

	// Whoever prompts an agent acts through it, so it reaches no further than they do.
	if c.principal() != policy.Owner {
		reach := append(c.stack, policy.Layer{Limits: *cmp.Or(p.Restrictions, &schemas.Restrictions{})}).Effective()
		launch.Restrictions = &schemas.Restrictions{
			Operations: cmp.Or(p.Restrictions, &schemas.Restrictions{}).Operations,
			Paths:      append([]schemas.PathGrant{}, reach.Paths...), Endpoints: append([]schemas.EndpointCeiling{}, reach.Endpoints...),
		}
	}
	if holder, held := v.Claim(c.Scope, p.AgentID); held && p.Mode == schemas.LaunchFresh {
		return launch, schemas.Refuse(schemas.ReasonUnsafeReplacement, "execution %s is not proven stopped; stop it first", holder.ID.Short())
	} else if held {
		return launch, &schemas.Refusal{
			Reason: schemas.ReasonAlreadyActive, ExecutionID: holder.ID, Message: "agent " + string(p.AgentID) + " is already active here, as execution " + holder.ID.Short(),
		}
	}
	session, resumable := v.CurrentSession(c.Scope, p.AgentID)
	if p.SessionID != "" {
		if session, err = policy.Find[schemas.Session](v, c.Scope, p.SessionID); err != nil || session.Payload.AgentID != p.AgentID {
			return launch, missing("agent %s has no session %s in %s", p.AgentID, p.SessionID, c.Scope)
		}
	}
	if launch.SessionID, launch.Fresh = session.ID, p.Mode == schemas.LaunchFresh; launch.Fresh || !resumable {
		launch.SessionID = schemas.NewID()
	}
	return launch, nil
}

// endpointsOf checks that a binding stands and may be given the endpoints asked for. It returns them
// with those of the project's own that it may use.
func (c *call) endpointsOf(v *records.View, binding policy.Binding, asked []schemas.Endpoint) ([]schemas.Endpoint, error) {
	rights := policy.ForAgent(v, binding, c.Scope, false)
	place, _, err := policy.PlacePolicy(v, c.Scope)
	if err = cmp.Or(err, rights.Broken()); err == nil && len(asked) > 0 {
		err = cmp.Or(c.stack.Check(policy.Action{Operation: c.Operation, Endpoints: asked}),
			rights.Check(policy.Action{Operation: schemas.OpCommandExecute, Endpoints: asked}))
	}
	for _, endpoint := range place.Endpoints {
		if policy.Reaches(rights.Effective().Endpoints, schemas.EndpointCeiling(endpoint)) {
			asked = union(asked, endpoint)
		}
	}
	return asked, err
}

func controlExecution(ctx context.Context, c *call, p schemas.ControlExecution) (any, error) {
	turn, err := c.admitted(ctx, func(tx *records.Tx) (schemas.ID, error) {
		e, err := c.ownExecution(tx.View, p.ExecutionID, p.Generation)
		switch {
		case err != nil:
			return "", err
		case p.Action == schemas.ControlStop:
			tx.Stop(e, schemas.ExecutionStopping{Reason: schemas.StopRequested})
			return "", nil
		case !e.Open():
			return "", stopRefusal(tx.View, e)
		case !e.Engine || e.Phase != schemas.ExecutionIsRunning || !c.controls(e):
			return "", conflict("execution %s has no running engine under your control", e.ID.Short())
		case e.TurnID != "" && e.Turn == nil:
			return "", conflict("execution %s is still answering the last prompt", e.ID.Short())
		}
		return tx.OnExecution(e, schemas.EntryTurnStarted, schemas.TurnStarted{PromptRef: tx.PutText(schemas.ArtifactPrompt, string(p.Text))}).ID, nil
	})
	if err != nil {
		return nil, err
	}
	var answer schemas.Controlled
	err = c.Journal.Await(ctx, c.Scope, func(v *records.View) (bool, error) {
		e, _ := v.Execution(p.ExecutionID)
		switch answer.Execution = e; {
		case turn == "" && e.Phase != schemas.ExecutionIsStopped && v.Undecided(c.Scope) != "" && v.Busy(e.ID):
			return true, &uncertain{data: answer, Refusal: schemas.Refusal{
				Reason: schemas.ReasonUnknownEffects, Message: "it keeps its claim until an interrupted command is settled; see `mosaic recover list`",
			}}
		case turn == "":
			return e.Phase == schemas.ExecutionIsStopped, nil
		case e.TurnID != turn:
			return true, nil // a retry, after a later turn: the reply is in the journal
		case e.Turn != nil:
			answer.Text = v.Text(&e.Turn.TextRef)
			return true, nil
		case !e.Open():
			return true, stopRefusal(v, e)
		}
		return false, nil
	})
	return answer, err
}
