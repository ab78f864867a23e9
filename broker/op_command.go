package broker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/commands"
)

func executeCommand(ctx context.Context, c *call, p schemas.ExecuteCommand) (any, error) {
	if err := setUpFirst(ctx, c, p); err != nil {
		return nil, err
	}
	// The requester is known before the intent is, so the command cannot start without it.
	id := schemas.NewID()
	connected, left := context.WithCancel(ctx)
	defer left()
	waiting, lost := context.WithCancelCause(ctx)
	defer lost(nil)
	requester := &commands.Requester{
		Context: connected,
		Stdin:   c.Caller.Stdin,
		HangUp:  c.Caller.HangUp,
		Lost: func(err error) {
			if errors.Is(err, records.ErrUnavailable) && c.Actor.Kind == schemas.Human {
				lost(err)
			}
		},
	}
	if c.Caller.Emit != nil {
		requester.Stdout = emitter(func(p []byte) error { return c.Caller.Emit(schemas.Frame{Stdout: p}) })
		requester.Stderr = emitter(func(p []byte) error { return c.Caller.Emit(schemas.Frame{Stderr: p}) })
	}
	defer c.Supervisor.Commands.AddRequester(id, requester)()

	// Nothing starts before the permit, whose commit takes the intent to the disk with it.
	id, err := c.admitted(records.Lazily(ctx), func(tx *records.Tx) (schemas.ID, error) {
		return id, intendCommand(c.Request, c.Caller, c.Supervisor.Agents.Sandbox.Ceilings(), tx, id, p)
	})
	if err != nil {
		return nil, err
	} else if !p.Detach && !p.Background && !c.Replayed {
		c.Supervisor.Commands.BuildAhead(id, requester)
	}
	var report schemas.CommandReport
	err = c.Journal.Await(waiting, c.Scope, func(v *records.View) (bool, error) {
		command := v.Commands.Known(id)
		runs := p.Background && command.Phase == schemas.CommandIsRunning
		if !p.Detach && !runs && command.Phase != schemas.CommandIsSettled && command.Phase != schemas.CommandIsUndecided {
			return false, nil
		}
		report = v.Commands.Report(command)
		return true, nil
	})
	if cause := context.Cause(waiting); errors.Is(cause, records.ErrUnavailable) {
		return nil, &uncertain{Refusal: schemas.Refusal{
			Reason: schemas.ReasonAuditUnavailable,
			Message: "command " + id.Short() +
				" was stopped, because its course could not be recorded: " + cause.Error(),
		}}
	}
	if err != nil && ctx.Err() != nil && c.ToolCallID != "" {
		if cancelled, started := awaitCancelled(ctx, c.Journal, c.Scope, id); started {
			return cancelled, nil
		}
	}
	crashpoint.At("command.unanswered")
	if c.Caller.Emit != nil && !c.Replayed {
		report.Output = nil // it was streamed
	}
	switch {
	case err != nil:
		return nil, err
	case report.Finished == nil:
		return pending{report}, nil
	case report.Fence != nil:
		return nil, schemas.Refuse(report.Fence.Reason, "the command was not started: %s", report.Result.Problem)
	case report.Finished.Outcome == schemas.CommandUnknown, report.RolledBack:
		return nil, &uncertain{data: report, Refusal: schemas.Refusal{
			Reason: schemas.ReasonUnknownEffects,
			Message: "the command did not end whole (" + report.Describe() +
				"); see `mosaic recover show " + id.Short() + "`",
		}}
	}
	return report, nil
}

// cancelPatience is how long a tool call that was interrupted waits for its command's end to be recorded.
const cancelPatience = 10 * time.Second

// awaitCancelled reports on the command of a tool call that was interrupted, if it had started. The call's answer
// stays in the conversation, so it is the agent's one chance to hear what the command had done.
func awaitCancelled(
	ctx context.Context, journal *records.Journal, scope schemas.Scope, id schemas.ID,
) (report schemas.CommandReport, started bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelPatience)
	defer cancel()
	// After an error, the report is the last one that could be read.
	_ = journal.Await(ctx, scope, func(v *records.View) (bool, error) {
		command := v.Commands.Known(id)
		started = command.Cohort != nil
		if started {
			report = v.Commands.Report(command)
		}
		return !started || report.Finished != nil, nil
	})
	return report, started
}

type emitter func([]byte) error

func (emit emitter) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	return len(p), emit(p)
}

// ownExecution returns the execution that a request names, if it is in scope and at that generation.
func ownExecution(req *access.Request, v *records.View, id schemas.ID, generation int64) (schemas.Execution, error) {
	e, ok := v.Executions.Get(id)
	if !ok || e.Scope != req.Scope {
		return e, refuse.Missing("there is no execution %s in %s", id, req.Scope)
	} else if e.Generation != generation {
		return e, refuse.Conflict("execution %s is at generation %d, not %d", id.Short(), e.Generation, generation)
	}
	return e, nil
}

// controls reports whether the requester is the one who gives an execution its input.
func controls(req *access.Request, e schemas.Execution) bool {
	return e.Launcher == req.Principal() && e.RunID == req.RunID
}

func intendCommand(
	req *access.Request,
	caller Caller,
	ceilings sandbox.Ceilings,
	tx *records.Tx,
	id schemas.ID,
	p schemas.ExecuteCommand,
) error {
	step := caller.step
	e, err := ownExecution(req, tx.View, p.ExecutionID, p.Generation)
	err = cmp.Or(err, tx.Hosts.Local(req.Scope))
	switch {
	case err != nil:
		return err
	case e.Phase != schemas.ExecutionIsRunning:
		return refuse.Conflict("execution %s is %s", e.ID.Short(), e.Phase)
	case e.Engine && req.ExecutionID != e.ID, !e.Engine && !controls(req, e):
		return refuse.Conflict("execution %s takes commands only from its own agent or launcher", e.ID.Short())
	case e.AssignmentRef == nil || !e.AssignmentRef.SameObject(*req.AssignmentRef):
		return refuse.Forbidden("execution %s is not bound to that assignment", e.ID.Short())
	case req.Actor.Kind == schemas.Agent && len(p.Endpoints) > 0 && step == nil:
		return refuse.Forbidden("an agent cannot add endpoints to those of its launch")
	case !e.Engine:
		req.Stack = append(req.Stack, req.PerformerRights(tx.View, e.Restrictions)...)
	}
	if err := req.Stack.Check(policy.Action{Operation: req.Operation, Endpoints: p.Endpoints}); err != nil {
		return err
	}
	spec, err := specOf(tx.View, e, p)
	if err != nil {
		return err
	}
	limits, err := limitsOf(req, step, ceilings, tx.View, e, p)
	if err == nil && step != nil {
		err = shapeStep(req, step, tx.View, &spec, &limits)
	}
	if err != nil {
		return err
	}
	intent := schemas.CommandIntent{
		Generation:    e.Generation,
		AssignmentRef: *req.AssignmentRef,
		ToolCallID:    req.ToolCallID,
		StorageID:     e.ID,
		Attached:      !p.Detach,
		Setup:         step,
		Writes:        mayWrite(limits.Paths),
	}
	if p.Background {
		if err := inBackground(tx.View, e, caller.services, &intent); err != nil {
			return err
		}
	}
	if e.CopyOf == "" && (step == nil || step.Stage != schemas.SetupInstall) {
		workspace := tx.Workspaces.Known(req.Scope)
		intent.StorageID = workspace.Payload.StorageID
	}
	if err := unblocked(tx.View, intent.StorageID, intent.Writes); err != nil {
		return err
	}
	recordIntent(tx, e, id, intent, spec, limits)
	return nil
}

func recordIntent(
	tx *records.Tx,
	e schemas.Execution,
	id schemas.ID,
	intent schemas.CommandIntent,
	spec schemas.CommandSpec,
	limits schemas.SandboxLimits,
) {
	intent.SpecRef = tx.Artifacts.PutJSON(schemas.ArtifactCommandSpec, spec)
	intent.LimitsRef = tx.Artifacts.PutJSON(schemas.ArtifactSandboxLimits, limits)
	tx.Append(records.Event{
		Type:        schemas.EntryCommandIntent,
		Scope:       e.Scope,
		ExecutionID: e.ID,
		CommandID:   id,
		Body:        intent,
	})
}

func mayWrite(paths []schemas.PathGrant) bool {
	return slices.ContainsFunc(paths, func(g schemas.PathGrant) bool { return g.Access == schemas.WriteAccess })
}
