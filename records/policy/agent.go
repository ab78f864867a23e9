package policy

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/schemas"
)

// Binding says as whom, where and for what an agent acts.
type Binding struct {
	Agent schemas.ID
	// Workspace is where it was launched.
	Workspace schemas.Scope
	// Assignment is its one piece of work there, or "" for none.
	Assignment schemas.ID
	// Supposed stands for an assignment that adds no restriction. Only explanations set it.
	Supposed bool
	Launch   *schemas.Restrictions
}

// BindingOf returns the binding that an execution was admitted with.
func BindingOf(e schemas.Execution) Binding {
	b := Binding{Agent: e.AgentID, Workspace: e.Scope, Launch: e.Restrictions}
	if e.AssignmentRef != nil {
		b.Assignment = e.AssignmentRef.ID
	}
	return b
}

// ForExecution is what an execution adds to its binding: it must be open, and its agent reaches only
// the endpoints that it was launched with.
func ForExecution(e schemas.Execution) Stack {
	if !e.Open() {
		refusal := schemas.Refuse(schemas.ReasonControlConflict, "execution %s is %s", e.ID.Short(), e.Phase)
		return broken("execution", e.ID.Short(), refusal)
	}
	return Stack{opening("execution", e.ID.Short(), e.Endpoints)}
}

// unassigned are the operations left to an agent with no assignment: it inspects, suggests and reviews.
var unassigned = []schemas.Operation{
	schemas.OpWorkRead,
	schemas.OpFileRead,
	schemas.OpAuditRead,
	schemas.OpConversationRead,
	schemas.OpConversationObserve,
	schemas.OpWorkPropose,
	schemas.OpMessageSend,
	schemas.OpTaskAccept,
	schemas.OpMissionAccept,
}

// personal are the operations that no role can give to an agent.
var personal = []schemas.Operation{
	schemas.OpHostChange,
	schemas.OpServerInspect,
	schemas.OpRunAnswer,
	schemas.OpApprovalDecide,
	schemas.OpNoticeTest,
	schemas.OpNoticeResend,
	schemas.OpConsoleOpen,
	schemas.OpRunOrder,
	schemas.OpPlanApprove,
	schemas.OpTriggerChange,
	schemas.OpTriggerFire,
	schemas.OpAccountResume,
	schemas.OpWorkspaceRebase,
	schemas.OpRunSubmit,
	schemas.OpRunRetry,
	schemas.OpRecoveryResolve,
	schemas.OpConfigApply,
	schemas.OpContextChange,
	schemas.OpSessionAdopt,
}

const supposedTask = "supposing a task with no restrictions"

// ForAgent resolves the layers of an agent that acts on target. Under a delegation, which the caller
// adds, its registrations must still stand but their roles do not count.
func ForAgent(w World, b Binding, target schemas.Scope, delegated bool) Stack {
	w = resolving(w)
	stack := ceiling(w, b.Agent)
	stack = append(stack, projectLayers(w, b.Workspace)...)
	members := append(registration(w, b.Agent, b.Workspace.Project()), registration(w, b.Agent, b.Workspace)...)
	switch {
	case delegated:
		for i := range members {
			members[i].Limits = schemas.Restrictions{}
		}
	case target.ProjectID != b.Workspace.ProjectID:
		members = append(members, Layer{
			Name:   "project registration",
			Source: target.String(),
			Broken: notMember(b.Agent, target),
		})
	case target.Kind == schemas.WorkspaceScope && target != b.Workspace:
		members = append(members, registration(w, b.Agent, target)...)
	}
	stack = append(stack, members...)
	if target != b.Workspace && stack.Broken() == nil {
		stack = append(stack, elsewhere(w, b.Workspace, target)...)
	}
	switch {
	case b.Assignment != "":
		stack = append(stack, work(w, b)...)
	case b.Supposed:
		stack = append(stack, narrowing("assignment", supposedTask, nil))
	default:
		stack = append(stack, narrowing("assignment", "none", &schemas.Restrictions{Operations: unassigned}))
	}
	return append(stack, narrowing("launch", "its restrictions", b.Launch))
}

func broken(name, source string, err error) Stack {
	return Stack{{Name: name, Source: source, Broken: err}}
}

func ceiling(w World, id schemas.ID) Stack {
	agent, _, err := Defined[schemas.AgentPolicy](w, schemas.Agents, id)
	if err != nil {
		return broken("agent ceiling", string(id), err)
	}
	role, _, err := Defined[schemas.Role](w, schemas.Roles, agent.Ceiling)
	if err != nil {
		return broken("agent ceiling", string(id), err)
	}
	stack := Stack{ofRole("agent ceiling", "role "+string(agent.Ceiling), role)}
	open := slices.DeleteFunc(slices.Clone(role.Operations), func(o schemas.Operation) bool {
		return slices.Contains(personal, o)
	})
	if len(open) < len(role.Operations) {
		limits := &schemas.Restrictions{Operations: open}
		left := narrowing("agent ceiling", "what is left to people", limits)
		left.Tools = []schemas.Label{anyTool}
		stack = append(stack, left)
	}
	return stack
}

// pinned makes a layer of the definition that a record names, and one of its successor in force. So
// an edit of policy narrows at once, and widens only when the record is revised to name it.
func pinned[T any](w World, name string, ref schemas.RegistryRef, layer func(source string, content T) Layer) Stack {
	source := func(ref schemas.RegistryRef) string {
		return fmt.Sprintf("%s/%s revision %d", ref.Registry, ref.ID, ref.Revision)
	}
	now, current, err := Defined[T](w, ref.Registry, ref.ID)
	if err != nil {
		return broken(name, source(ref), err)
	}
	stack := Stack{layer(source(current), now)}
	if current != ref {
		var then T
		definition, ok := w.DefinitionAt(ref)
		if !ok || json.Unmarshal(definition.Content, &then) != nil {
			refusal := schemas.Refuse(schemas.ReasonMissingState, "%s was never published", source(ref))
			return broken(name, source(ref), refusal)
		}
		earlier := layer(source(ref), then)
		earlier.Tools = []schemas.Label{anyTool} // it is the project's list of servers that keeps these from widening
		stack = append(stack, earlier)
	}
	return stack
}

func projectLayers(w World, scope schemas.Scope) Stack {
	project, workspace, err := OpenScope(w, scope)
	if err != nil {
		return broken("workspace", scope.String(), err)
	}
	ofWorkspace := policyOf(w, "workspace policy", workspace.Payload.PolicyRef)
	return append(policyOf(w, "project policy", &project.Payload.PolicyRef), ofWorkspace...)
}

// elsewhere resolves the policies of a target outside the agent's own workspace. One that does not exist
// yet has none; whether it admits work is for the operation to ask.
func elsewhere(w World, home, target schemas.Scope) (stack Stack) {
	if target.ProjectID != home.ProjectID {
		if project, err := Find[schemas.Project](w, target.Project(), target.ProjectID); err == nil {
			stack = policyOf(w, "project policy", &project.Payload.PolicyRef)
		}
	}
	if target.Kind == schemas.WorkspaceScope {
		workspace := FindOrZero[schemas.Workspace](w, target, target.WorkspaceID)
		stack = append(stack, policyOf(w, "workspace policy", workspace.Payload.PolicyRef)...)
	}
	return stack
}

func policyOf(w World, name string, ref *schemas.RegistryRef) Stack {
	if ref == nil {
		return nil
	}
	return pinned(w, name, *ref, func(source string, p schemas.ProjectPolicy) Layer {
		return narrowing(name, source, p.Restrictions)
	})
}

// OpenScope returns the project, and the workspace if scope is one, provided that both admit work.
func OpenScope(
	w World, scope schemas.Scope,
) (project schemas.Typed[schemas.Project], workspace schemas.Typed[schemas.Workspace], err error) {
	if project, err = Find[schemas.Project](w, scope.Project(), scope.ProjectID); err != nil {
		return project, workspace, err
	}
	if project.Payload.Status != schemas.ProjectActive {
		return project, workspace, schemas.Refuse(schemas.ReasonRetired, "project %s is retired", scope.ProjectID)
	}
	if scope.Kind == schemas.WorkspaceScope {
		workspace, err = Find[schemas.Workspace](w, scope, scope.WorkspaceID)
		if err == nil && workspace.Payload.Status != schemas.WorkspaceActive {
			err = schemas.Refuse(schemas.ReasonRetired, "workspace %s is %s", scope, workspace.Payload.Status)
		}
	}
	return project, workspace, err
}

// notMember reads the same whether or not the scope exists.
func notMember(agent schemas.ID, scope schemas.Scope) error {
	const text = "agent %s has no active registration in %s; `mosaic registration grant` gives one"
	return schemas.Refuse(schemas.ReasonNotAuthorized, text, agent, scope)
}

func registration(w World, agent schemas.ID, scope schemas.Scope) Stack {
	name := string(scope.Kind) + " registration"
	record, err := Find[schemas.Registration](w, scope, agent)
	r := record.Payload
	if err != nil || r.Status != schemas.RegistrationActive || r.AgentID != agent ||
		scope.Kind == schemas.WorkspaceScope && !unbroken(w, r.ProjectRegistrationRef, scope.Project(), agent) {
		return broken(name, scope.String(), notMember(agent, scope))
	}
	if err := standing(w, r.DelegationRef); err != nil {
		return broken(name, scope.String(), err)
	}
	stack := pinned(w, name, r.RoleRef, func(source string, role schemas.Role) Layer {
		return ofRole(name, source, role)
	})
	if r.Restrictions != nil {
		stack = append(stack, narrowing(name, "its restrictions", r.Restrictions))
	}
	return stack
}

// unbroken reports whether a project registration has been active ever since the named revision.
// Granting it again therefore revives no workspace registration.
func unbroken(w World, since *schemas.RecordRef, project schemas.Scope, agent schemas.ID) bool {
	if since == nil || since.Scope != project || since.ID != agent {
		return false
	}
	latest, err := Latest[schemas.Registration](w, *since)
	for ref := *since; err == nil && ref.Revision < latest.Revision; ref.Revision++ {
		earlier, err := Exact[schemas.Registration](w, ref)
		if err != nil || earlier.Payload.Status != schemas.RegistrationActive {
			return false
		}
	}
	return err == nil && since.Revision <= latest.Revision && latest.Payload.Status == schemas.RegistrationActive
}

// ProjectPolicy returns the policy in force for a workspace: its own if it has one, else its project's.
func ProjectPolicy(w World, scope schemas.Scope) (schemas.ProjectPolicy, schemas.RegistryRef, error) {
	project, workspace, err := OpenScope(w, scope)
	if err != nil {
		return schemas.ProjectPolicy{}, schemas.RegistryRef{}, err
	}
	id := project.Payload.PolicyRef.ID
	if own := workspace.Payload.PolicyRef; own != nil {
		id = own.ID
	}
	return Defined[schemas.ProjectPolicy](w, schemas.ProjectPolicies, id)
}

// RestrictionsOf joins what a task and its missions restrict, whether or not those are still open. It is nil if
// nothing does.
func RestrictionsOf(w World, task schemas.Task) *schemas.Restrictions {
	if task.MissionRef == nil {
		return task.Restrictions
	}
	stack := Stack{narrowing("task", "", task.Restrictions)}
	for ref := task.MissionRef; ref != nil; {
		mission := FindOrZero[schemas.Mission](w, ref.Scope, ref.ID).Payload
		stack = append(stack, narrowing("mission", "", mission.Restrictions))
		ref = mission.ParentRef
	}
	grant := stack.Effective()
	joined := &schemas.Restrictions{
		Operations: grant.Operations,
		Paths:      append([]schemas.PathGrant{}, grant.Paths...),
		Endpoints:  append([]schemas.EndpointCeiling{}, grant.Endpoints...),
	}
	if slices.ContainsFunc(stack, func(layer Layer) bool { return layer.Limits.Capabilities != nil }) {
		joined.Capabilities = append([]schemas.ID{}, grant.Capabilities...)
	}
	return joined
}
