package views

import (
	"cmp"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Explain answers from the layers that the agent's own request would be checked against.
func Explain(req *access.Request, v *records.View, p schemas.Explain) (any, error) {
	action := policy.Action{Operation: p.Operation}
	if p.Path != "" && p.Operation == schemas.OpFileRead {
		action = policy.OnPath(p.Operation, p.Path, schemas.ReadAccess)
	} else if p.Path != "" {
		action = policy.OnPath(p.Operation, p.Path, schemas.WriteAccess)
	}
	if p.Endpoint != "" {
		action.Endpoints = []schemas.Endpoint{p.Endpoint}
	}
	binding := policy.Binding{Agent: p.AgentID, Workspace: req.Scope, Assignment: p.AssignmentID, Supposed: true}
	switch {
	case p.ExecutionID != "" && (p.Bundle != nil || p.AssignmentID != ""):
		return nil, refuse.Invalid("an execution has its own assignment and is in no bundle, so name it alone")
	case p.Bundle != nil:
		return preview(policy.Preview(*p.Bundle), binding, action)
	case p.ExecutionID != "":
		return explainExecution(v, binding, p.ExecutionID, action)
	}
	return explainInWorkspace(v, binding, action), nil
}

func preview(world policy.Preview, binding policy.Binding, action policy.Action) (any, error) {
	if err := world.Coherent(); err != nil {
		return nil, err
	}
	rights := policy.ForAgent(world, binding, binding.Workspace, false)
	opened := policy.LaunchEndpoints(world, binding.Workspace, rights.Effective(), nil)
	explanation := explainWithNetwork(rights, policy.Network(world, binding.Workspace, opened), action)
	explanation.Preview = true
	return explanation, nil
}

func explainExecution(v *records.View, binding policy.Binding, id schemas.ID, action policy.Action) (any, error) {
	e, ok := v.Executions.Get(id)
	if !ok || e.Scope != binding.Workspace || e.AgentID != binding.Agent {
		return nil, refuse.Missing("agent %s has no execution %s in %s", binding.Agent, id, binding.Workspace)
	}
	rights, _ := access.AgentRights(v, policy.BindingOf(e), e.Scope, action.Operation)
	e.Endpoints = policy.CommandEndpoints(v.Records, e.Scope, e.Endpoints)
	return append(rights, policy.ForExecution(e)...).Explain(action), nil
}

// explainInWorkspace answers for the task of the agent's run there, unless another assignment is named.
func explainInWorkspace(v *records.View, binding policy.Binding, action policy.Action) schemas.Explanation {
	scope := binding.Workspace
	var run schemas.Run
	for _, other := range v.Runs.List(records.Filter{Scope: scope}) {
		if other.AgentID == binding.Agent && cmp.Or(binding.Assignment, other.AssignmentID) == other.AssignmentID {
			run = other
		}
	}
	selected := policy.FindOrZero[schemas.Assignment](v.Records, scope, run.AssignmentID).Payload.Status
	var work policy.Stack
	if selected == schemas.AssignmentSelected {
		binding.Assignment = run.AssignmentID
	} else if run.ID != "" {
		binding.Assignment = ""
		work = policy.Unassigned(v.Records, v.Tasks.Known(run.TaskRef), selected != "")
	}
	rights, _ := access.AgentRights(v, binding, scope, action.Operation)
	rights = rights.Supposing(work)
	opened := policy.LaunchEndpoints(v.Records, scope, rights.Unbroken().Effective(), run.Endpoints)
	explanation := explainWithNetwork(rights, policy.Network(v.Records, scope, opened), action)
	explanation.TaskID = run.TaskRef.ID
	return explanation
}

// explainWithNetwork leaves the effective endpoints a ceiling, and puts the network before any layer that is broken.
func explainWithNetwork(rights policy.Stack, network policy.Layer, action policy.Action) schemas.Explanation {
	if action.Endpoints == nil {
		return rights.Explain(action)
	}
	explanation := rights.With(network).Explain(action)
	explanation.Effective = rights.Effective()
	return explanation
}

// agentsFor says what each agent could be given in a project.
func agentsFor(v *records.View, project schemas.Scope) []schemas.AgentFit {
	fits := []schemas.AgentFit{}
	for _, definition := range v.Records.Definitions(schemas.Agents) {
		fits = append(fits, policy.FitOf(v.Records, definition.Ref.ID, project))
	}
	return fits
}
