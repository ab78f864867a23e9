package records

import (
	"cmp"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// ServerFor gives an MCP server that an execution's project lists.
func (r Authority) ServerFor(e schemas.Execution, id schemas.ID) (schemas.ToolServer, schemas.RegistryRef, error) {
	if !slices.Contains(policy.ProjectPolicyOrZero(r.v.Records, e.Scope).MCP, id) {
		const text = "the project's policy does not list the MCP server %s"
		return schemas.ToolServer{}, schemas.RegistryRef{}, schemas.Refuse(schemas.ReasonNotAuthorized, text, id)
	}
	return policy.Defined[schemas.ToolServer](r.v.Records, schemas.ToolServers, id)
}

// MayCallTool checks that an execution's project lists a server, that the tool is pinned there, and that its agent and
// whoever launched that may call the tool.
func (r Authority) MayCallTool(e schemas.Execution, id schemas.ID, tool schemas.Label) error {
	server, _, err := r.ServerFor(e, id)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(server.Tools, func(pinned schemas.ServedTool) bool { return pinned.Name == tool }) {
		return schemas.Refuse(schemas.ReasonNotAuthorized, "the MCP server %s has no pinned tool %q", id, tool)
	}
	return r.ToolRights(e).Check(ToolAction(id, tool))
}

// ToolRights are the layers that decide on an execution's use of MCP servers.
func (r Authority) ToolRights(e schemas.Execution) policy.Stack {
	rights := policy.ForAgent(r.v.Records, policy.BindingOf(e), e.Scope, false)
	if e.Launcher == policy.Owner {
		return rights
	}
	return append(rights, r.RightsNow(e.AuthorizationRef, e.Scope, time.Time{})...)
}

// ToolAction is the call of a server's tool.
func ToolAction(server schemas.ID, tool schemas.Label) policy.Action {
	return policy.Action{Operation: schemas.OpToolCall, Tool: schemas.Label(server) + "/" + tool}
}

// mayServe checks that a server may still run for an execution, on these paths.
func (r Authority) mayServe(e schemas.Execution, id schemas.ID, paths []schemas.PathGrant, rights policy.Stack) error {
	_, _, err := r.ServerFor(e, id)
	for _, path := range paths {
		err = cmp.Or(err, rights.Check(policy.Action{Operation: schemas.OpToolCall, Path: &path}))
	}
	return err
}
