package broker

import (
	"context"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/outside/privilege"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/calls"
)

// automaticLife is how long a call that needs no approval waits for a helper that is down.
const automaticLife = 2 * time.Minute

// callCapability has the helper resolve the action and its class, at this call and not before.
func callCapability(ctx context.Context, c *call, p schemas.CallCapability) (any, error) {
	call := schemas.Call{
		ID:         schemas.NewID(),
		Scope:      c.Scope,
		Requester:  c.Actor,
		Host:       c.Journal.Host(),
		Capability: p.Capability,
		Arguments:  p.Arguments,
	}
	err := c.Journal.Read(ctx, func(v *records.View) error {
		if _, err := c.Authorize(v); err != nil || c.Replayed {
			return err
		}
		return bindCall(c.Request, v, &call)
	})
	var registry privilege.Registry
	var action privilege.Action
	var refused error
	if err == nil && !c.Replayed {
		registry, err = askHelper(ctx, c.Supervisor.Calls.Helper.List)
		if err == nil {
			action, refused = askHelper(ctx, func(ctx context.Context) (privilege.Action, error) {
				return c.Supervisor.Calls.Helper.Resolve(ctx, calls.AsCall(call))
			})
		}
	}
	if err != nil {
		return nil, err
	}
	id, err := c.admitted(ctx, func(tx *records.Tx) (schemas.ID, error) {
		if err := bindCall(c.Request, tx.View, &call); err != nil {
			return "", err
		}
		learnRegistry(c.Request, tx, registry)
		return intendCall(c.Request, c.Settings.ApprovalTimeout, tx, call, action, refused, p.Rationale)
	})
	if err != nil {
		return nil, err
	}
	return awaitCall(ctx, c.Journal, c.Scope, id, c.Actor)
}

// awaitCall answers once a call has ended, or waits for a person.
func awaitCall(
	ctx context.Context, journal *records.Journal, scope schemas.Scope, id schemas.ID, requester schemas.Actor,
) (any, error) {
	var view schemas.CallView
	err := journal.Await(ctx, scope, func(v *records.View) (bool, error) {
		call := v.Calls.Known(id)
		view = schemas.CallView{
			Call:   call,
			Output: v.Artifacts.Text(call.OutputRef),
			Note:   v.Artifacts.Text(call.NoteRef),
		}
		return call.Status != schemas.CallApproved && call.Status != schemas.CallPermitted, nil
	})
	ended := view.Status == schemas.CallFinished || view.Status == schemas.CallRecovered
	if err == nil && ended && requester.Kind == schemas.Agent {
		// This answer tells the agent, so its run need not.
		view.Told = true
		err = journal.Write(ctx, records.Supervisor, func(tx *records.Tx) error {
			return tx.Calls.Move(view.Call, view.Status)
		})
	}
	switch {
	case err != nil || view.Status == schemas.CallFinished:
		return view, err
	case view.Status == schemas.CallWaiting:
		return pending{view}, nil
	case view.Status == schemas.CallUnknown || view.Status == schemas.CallRecovered:
		return nil, &uncertain{
			data: view,
			Refusal: schemas.Refusal{
				Reason:  schemas.ReasonUnknownEffects,
				Message: "the call was interrupted; see `mosaic recover show " + id.Short() + "`",
			},
		}
	}
	return nil, refuse.Forbidden("%s: %s", view.Capability, view.Outcome)
}

// bindCall ties an agent's call to its run, and checks that all who stand behind the call name its capability.
func bindCall(req *access.Request, v *records.View, call *schemas.Call) error {
	call.TaskID = "by-hand"
	if req.Actor.Kind == schemas.Agent {
		e := v.Executions.Known(req.ExecutionID)
		run := v.Runs.OrZero(e.RunID)
		call.RunID = run.ID
		call.TaskID = run.TaskRef.ID
		if run.AgentID != req.Actor.ID || run.Scope != req.Scope {
			return refuse.Forbidden("an agent makes privileged calls only for the task of its run")
		} else if err := v.Authority.RunMayCall(run, req.Binding, call.Capability); err != nil {
			return err
		}
	}
	return req.Stack.Check(policy.Action{Operation: req.Operation, Capability: call.Capability})
}

// maxOpenCalls bounds what one run can put before a person at once.
const maxOpenCalls = 8

// intendCall records a new call. Until its agent has been told how an action ended, asking for that action
// again, in whatever words, is the same call.
func intendCall(
	req *access.Request,
	approvalTimeout time.Duration,
	tx *records.Tx,
	call schemas.Call,
	action privilege.Action,
	refused error,
	rationale schemas.Text,
) (schemas.ID, error) {
	now, status := time.Now(), schemas.CallApproved
	call.AuthorizationRef = tx.AuthorizationRef
	call.RequestedAt = schemas.At(now)
	call.ExpiresAt = schemas.At(now.Add(automaticLife))
	if schemas.ReasonOf(refused) == schemas.ReasonNotAuthorized {
		call.Outcome = refused.Error()
		return call.ID, tx.Calls.Move(call, schemas.CallRefused)
	} else if refused != nil {
		return "", refused
	}
	call.Digest = schemas.Digest(action.Digest())
	call.Action = &schemas.CallAction{
		Host:           action.Host,
		Capability:     action.Capability,
		Class:          string(action.Class),
		Argv:           action.Argv,
		User:           action.User,
		UID:            action.UID,
		GID:            action.GID,
		Cwd:            action.Cwd,
		Env:            action.Env,
		TimeoutSeconds: action.TimeoutSeconds,
	}
	if call.RunID != "" {
		untold := slices.DeleteFunc(tx.Calls.List(records.Filter{Parent: call.RunID}), func(earlier schemas.Call) bool {
			return earlier.Told
		})
		i := slices.IndexFunc(untold, func(earlier schemas.Call) bool { return earlier.Digest == call.Digest })
		if i >= 0 {
			return untold[i].ID, nil
		} else if len(untold) >= maxOpenCalls {
			const text = "%d of your calls are open already; end your turn, and you will be told how they went"
			return "", refuse.Conflict(text, maxOpenCalls)
		}
	}
	if action.Class == privilege.NeedsApproval {
		status = schemas.CallWaiting
		call.ExpiresAt = schemas.At(now.Add(approvalTimeout))
	}
	if rationale != "" {
		call.RationaleRef = new(tx.Artifacts.PutText(schemas.ArtifactPrompt, inert.Clip(string(rationale), 4000)))
	}
	return call.ID, tx.Calls.Move(call, status)
}
