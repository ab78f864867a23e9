package broker

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/engine/tools"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/calls"
	"github.com/mosaic-agents/mosaic/supervisor/commands"
)

// servedTo lists the pinned tools of MCP servers that an execution's agent may call.
func servedTo(v *records.View, e schemas.Execution) (served []tools.OfServer) {
	for _, id := range policy.ProjectPolicyOrZero(v.Records, e.Scope).MCP {
		rights := v.Authority.ToolRights(e)
		for _, tool := range policy.DefinedOrZero[schemas.ToolServer](v.Records, schemas.ToolServers, id).Tools {
			if e.AssignmentRef != nil && rights.Check(records.ToolAction(id, tool.Name)) == nil {
				served = append(served, tools.OfServer{Server: id, ServedTool: tool})
			}
		}
	}
	return served
}

// toolRequest is a call that its agent may make.
type toolRequest struct {
	execution schemas.Execution
	server    calls.Server
	pinned    schemas.ServedTool
}

func authorizeTool(req *access.Request, v *records.View, p schemas.CallTool) (r toolRequest, err error) {
	r.execution = v.Executions.Known(req.ExecutionID)
	if r.execution.Scope != req.Scope || p.Arguments.Kind() != '{' {
		return r, refuse.Invalid("a tool is called in its agent's own workspace, with an object as its arguments")
	}
	if err := v.Authority.MayCallTool(r.execution, p.Server, p.Tool); err != nil {
		return r, err
	}
	r.server.ToolServer, r.server.Ref, err = v.Authority.ServerFor(r.execution, p.Server)
	isCalled := func(tool schemas.ServedTool) bool { return tool.Name == p.Tool }
	r.pinned = r.server.Tools[slices.IndexFunc(r.server.Tools, isCalled)]
	return r, err
}

// callTool reaches the server first, so that a call is recorded only if it can be made.
func callTool(ctx context.Context, c *call, p schemas.CallTool) (any, error) {
	if c.Caller.server != nil {
		return startServer(ctx, c, p)
	}
	var r toolRequest
	err := c.Journal.Read(ctx, func(v *records.View) (err error) {
		if _, err := c.Authorize(v); err != nil || c.Replayed {
			return err
		}
		r, err = authorizeTool(c.Request, v, p)
		return err
	})
	if err != nil {
		return nil, err
	}
	id := schemas.NewID()
	var session *calls.Session
	if !c.Replayed {
		sessions := c.Supervisor.Calls.Sessions
		if session, err = sessions.For(ctx, r.execution, r.server, r.pinned, starterFor(c, p)); err != nil {
			return nil, err
		}
		defer sessions.Expect(ctx, id, session, p.Arguments)()
	}
	// Nothing is sent before the permit, whose commit takes the intent to the disk with it.
	id, err = c.admitted(records.Lazily(ctx), func(tx *records.Tx) (schemas.ID, error) {
		return id, intendToolCall(c.Request, tx, id, session, p)
	})
	if err != nil {
		return nil, err
	}
	return awaitTool(ctx, c, id)
}

// starterFor has a server's command admitted by a request of its own, with the rights that the call has.
func starterFor(c *call, p schemas.CallTool) calls.Starter {
	return func(ctx context.Context, server *commands.Server) (schemas.ID, error) {
		caller := c.Caller
		caller.server = server
		envelope := client.In(c.Scope)
		envelope.AssignmentRef = c.AssignmentRef
		p.Arguments = []byte("{}")
		started, err := c.Broker.As(caller).CallTool(ctx, envelope, p)
		return schemas.ID(started.Text), err
	}
}

func intendToolCall(
	req *access.Request, tx *records.Tx, id schemas.ID, session *calls.Session, p schemas.CallTool,
) error {
	r, err := authorizeTool(req, tx.View, p)
	if err != nil {
		return err
	}
	run := tx.Runs.OrZero(r.execution.RunID)
	now := time.Now()
	return tx.Calls.Move(schemas.Call{
		ID:               id,
		Scope:            req.Scope,
		TaskID:           cmp.Or(run.TaskRef.ID, "by-hand"),
		RunID:            run.ID,
		Requester:        req.Actor,
		AuthorizationRef: tx.AuthorizationRef,
		Host:             r.execution.Host,
		Capability:       p.Server,
		RequestedAt:      schemas.At(now),
		ExpiresAt:        schemas.At(now.Add(automaticLife)),
		Tool: &schemas.ToolUse{
			Name:         p.Tool,
			ArgumentsRef: tx.Artifacts.Put(schemas.ArtifactPrompt, p.Arguments),
			ExecutionID:  r.execution.ID,
			CommandID:    session.CommandID,
			Repeatable:   slices.Contains(r.server.Repeatable, p.Tool),
		},
	}, schemas.CallApproved)
}

// awaitTool answers once a call has ended. One that is interrupted gets a moment for that to be recorded, since this
// answer stays in the conversation.
func awaitTool(ctx context.Context, c *call, id schemas.ID) (any, error) {
	waiting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(cancelPatience, cancel) })()

	var call schemas.Call
	var outcome schemas.ToolOutcome
	err := c.Journal.Await(waiting, c.Scope, func(v *records.View) (bool, error) {
		call = v.Calls.Known(id)
		if call.Status == schemas.CallApproved || call.Status == schemas.CallPermitted {
			return false, nil
		}
		outcome = schemas.ToolOutcome{
			Outcome: call.Outcome,
			Failed:  call.Tool.Failed || call.Status != schemas.CallFinished,
			Text:    call.Outcome,
		}
		if call.OutputRef != nil {
			outcome.Text = v.Artifacts.Text(call.OutputRef)
		}
		for _, ref := range call.Tool.Pictures {
			outcome.Pictures = append(outcome.Pictures, []byte(v.Artifacts.Text(&ref)))
		}
		return true, nil
	})
	if err == nil && call.Status == schemas.CallUnknown {
		return nil, &uncertain{Refusal: schemas.Refusal{
			Reason:  schemas.ReasonUnknownEffects,
			Message: "the call was interrupted; see `mosaic recover show " + id.Short() + "`",
		}}
	}
	return outcome, err
}
