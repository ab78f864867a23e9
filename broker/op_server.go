package broker

import (
	"cmp"
	"context"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/calls"
	"github.com/mosaic-agents/mosaic/supervisor/commands"
)

// startServer runs an MCP server as a command in the background of its agent. It answers with that command's ID.
func startServer(ctx context.Context, c *call, p schemas.CallTool) (any, error) {
	id := schemas.NewID()
	requester := &commands.Requester{Context: ctx, Server: c.Caller.server, Lost: func(error) {}}
	defer c.Supervisor.Commands.AddRequester(id, requester)()
	_, err := c.admitted(records.Lazily(ctx), func(tx *records.Tx) (schemas.ID, error) {
		return id, intendServer(c.Request, c.Supervisor.Agents.Sandbox.Ceilings(), tx, id, p)
	})
	if err != nil {
		return nil, err
	}
	err = c.Journal.Await(ctx, c.Scope, func(v *records.View) (bool, error) {
		command := v.Commands.Known(id)
		if command.Finished != nil && command.Finished.Outcome == schemas.CommandNotStarted {
			return true, refuse.Conflict("%s", v.Commands.Report(command).Result.Problem)
		}
		return command.Phase == schemas.CommandIsRunning || command.Finished != nil, nil
	})
	return schemas.ToolOutcome{Outcome: "started", Text: string(id)}, err
}

func intendServer(
	req *access.Request, ceilings sandbox.Ceilings, tx *records.Tx, id schemas.ID, p schemas.CallTool,
) error {
	r, err := authorizeTool(req, tx.View, p)
	if err = cmp.Or(err, tx.Hosts.Local(req.Scope)); err != nil {
		return err
	}
	_, limits, err := serverLimits(tx.View, req.Scope, ceilings, r.server)
	if err != nil {
		return err
	}
	switch granted := req.Stack.Effective().Paths; r.server.Workspace {
	case schemas.ReadAccess:
		limits.Paths = policy.ReadOnly(granted)
	case schemas.WriteAccess:
		limits.Paths = granted
	}
	intent := schemas.CommandIntent{
		Generation:    r.execution.Generation,
		AssignmentRef: *req.AssignmentRef,
		ToolCallID:    req.ToolCallID,
		StorageID:     r.execution.ID,
		Writes:        mayWrite(limits.Paths),
		Background:    schemas.BackgroundServer,
	}
	if r.execution.CopyOf == "" {
		intent.StorageID = tx.Workspaces.Known(req.Scope).Payload.StorageID
	}
	if err := unblocked(tx.View, intent.StorageID, intent.Writes); err != nil {
		return err
	}
	spec := schemas.CommandSpec{
		ProfileRef:      r.server.Ref,
		ParameterSchema: schemas.DigestOf(nil),
		Parameters:      []byte("{}"),
		Argv:            r.server.Command,
	}
	recordIntent(tx, r.execution, id, intent, spec, limits)
	return nil
}

// serverLimits gives a server the ceilings of a project's commands, its own endpoints and no path.
func serverLimits(
	v *records.View, scope schemas.Scope, ceilings sandbox.Ceilings, server calls.Server,
) (schemas.SandboxProfile, schemas.SandboxLimits, error) {
	profile, limits, err := projectLimits(v, scope, ceilings, schemas.ExecuteCommand{Background: true})
	limits.Endpoints = server.Endpoints
	return profile, limits, err
}

func inspectServer(ctx context.Context, c *call, p schemas.InspectServer) (any, error) {
	if err := c.preflight(ctx); err != nil {
		return nil, err
	}
	definition, err := c.policyLoader().Server(p.Server)
	if err != nil {
		return nil, refuse.Invalid("%s", err)
	}
	server := calls.Server{Ref: schemas.RegistryRef{ID: p.Server}, ToolServer: definition}
	var profile schemas.SandboxProfile
	var limits schemas.SandboxLimits
	_, err = c.admit(ctx, func(tx *records.Tx) (_ any, err error) {
		if server.URL == "" {
			profile, limits, err = serverLimits(tx.View, c.Scope, c.Supervisor.Agents.Sandbox.Ceilings(), server)
		}
		return p, err
	})
	if err != nil {
		return nil, err
	} else if c.Replayed {
		return nil, refuse.Conflict("this request has been answered already; send a new one")
	}
	return c.Supervisor.Calls.Sessions.Inspect(ctx, server, profile, limits)
}
