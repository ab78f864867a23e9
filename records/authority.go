package records

import (
	"cmp"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Standing checks that all that an execution was launched on still holds: its agent's layers, its
// conversation's adoption, and its launcher's right to launch.
func (v *View) Standing(e schemas.Execution) error {
	if err := policy.ForAgent(v, policy.BindingOf(e), e.Scope, false).Broken(); err != nil {
		return err
	}
	if session, err := policy.Find[schemas.Session](v, e.Scope, e.SessionID); e.Engine && err == nil {
		if err := policy.Resumable(v, session); err != nil {
			return err
		}
	}
	return v.RightsNow(e.AuthorizationRef, e.Scope, time.Time{}).Check(policy.Action{Operation: schemas.OpExecutionLaunch})
}

// RightsNow resolves, as they are now, the rights in a scope of whoever made an earlier request. What an
// agent asked for outlives its assignment, but not its ceiling or its registrations. With a zero time, a
// delegation's expiry does not count.
func (v *View) RightsNow(admissionID schemas.ID, scope schemas.Scope, now time.Time) (stack policy.Stack) {
	admission, _ := v.Entry(admissionID)
	body := BodyOf[schemas.RequestAdmitted](v, admission)
	who, delegated := *cmp.Or(body.OnBehalfOf, &admission.Actor), len(body.Delegations) > 0
	if delegated {
		delegation, err := policy.Delegate(v, body.Delegations[0])
		if err != nil {
			return policy.Stack{{Name: "delegation", Broken: err}}
		}
		stack = delegation.Layers(v, who, scope, now)
	}
	if who.Kind == schemas.Agent {
		parent, _ := v.Execution(admission.ExecutionID)
		return append(stack, policy.ForAgent(v, policy.Binding{Agent: who.ID, Workspace: parent.Scope, Supposed: true}, scope, delegated)...)
	}
	return append(stack, policy.ForPerson(v, who, scope, delegated)...)
}

// Permitted checks a command's recorded limits against the rights of its performer and requester now.
func (v *View) Permitted(c schemas.Command) error {
	e, _ := v.Execution(c.ExecutionID)
	if !e.Open() || e.Generation != c.Generation {
		return schemas.Refuse(schemas.ReasonControlConflict, "its execution was stopped first")
	}
	limits := Document[schemas.SandboxLimits](v, c.LimitsRef)
	stack, err := v.admittedRights(c.AuthorizationRef, e)
	if err != nil {
		return err
	}
	for _, path := range limits.Paths {
		if err := stack.Check(policy.Action{Operation: schemas.OpCommandExecute, Path: &path}); err != nil {
			return err
		}
	}
	agent, _, _ := policy.Defined[schemas.AgentPolicy](v, schemas.Agents, e.AgentID)
	if profile := Document[schemas.CommandSpec](v, c.SpecRef).ProfileRef.ID; !slices.Contains(agent.Commands, profile) {
		return schemas.Refuse(schemas.ReasonNotAuthorized, "agent %s may no longer use the command profile %s", e.AgentID, profile)
	}
	return stack.Check(policy.Action{Operation: schemas.OpCommandExecute, Endpoints: limits.Endpoints})
}

// ChangePermitted does the same for a file change that has waited for its lease.
func (v *View) ChangePermitted(c schemas.FileChange) error {
	e, bound := v.Execution(c.ExecutionID)
	if bound && !e.Open() {
		return schemas.Refuse(schemas.ReasonControlConflict, "its execution was stopped first")
	}
	e.Scope = c.Scope
	stack, err := v.admittedRights(c.AuthorizationRef, e)
	if err != nil {
		return err
	}
	admission, _ := v.Entry(c.AuthorizationRef)
	return stack.Check(policy.OnPath(BodyOf[schemas.RequestAdmitted](v, admission).Operation, c.Path, schemas.WriteAccess))
}

// admittedRights resolves, as they are now, the layers that an admission was checked against.
func (v *View) admittedRights(admissionID schemas.ID, e schemas.Execution) (stack policy.Stack, err error) {
	admission, _ := v.Entry(admissionID)
	body := BodyOf[schemas.RequestAdmitted](v, admission)
	requester, delegated := admission.Actor, len(body.Delegations) > 0
	if body.OnBehalfOf != nil {
		requester = *body.OnBehalfOf
	}
	if delegated {
		delegation, err := policy.Delegate(v, body.Delegations[0])
		if err != nil {
			return nil, err
		}
		stack = delegation.Limits(v, e.Scope)
	}
	if requester.Kind == schemas.Human {
		stack = append(stack, policy.ForPerson(v, requester, e.Scope, delegated)...)
	}
	binding := policy.BindingOf(e)
	if e.ID == "" && body.AssignmentRef != nil {
		assignment, err := policy.Latest[schemas.Assignment](v, *body.AssignmentRef)
		if err != nil {
			return nil, err
		}
		binding.Agent, binding.Assignment = assignment.Payload.AgentID, assignment.ID
	}
	if binding.Agent != "" {
		stack = append(stack, policy.ForAgent(v, binding, e.Scope, delegated && requester.Kind == schemas.Agent)...)
	}
	return stack, nil
}

// MayCall checks, as they are now, the rights behind a privileged call: its requester's and, for an agent,
// those of its assignment and of whoever submitted its run.
func (v *View) MayCall(call schemas.Call, now time.Time) error {
	action := policy.Action{Operation: schemas.OpCapabilityCall, Capability: call.Capability}
	if call.RunID == "" {
		_, _, closed := policy.OpenPlace(v, call.Scope)
		return cmp.Or(closed, v.RightsNow(call.AuthorizationRef, call.Scope, now).Check(action))
	}
	run, _ := v.Run(call.RunID)
	return v.RunMayCall(run, policy.Binding{Agent: run.AgentID, Workspace: run.Scope, Assignment: run.AssignmentID}, call.Capability)
}

// RunMayCall checks that a run's task, its agent's grants and its requester's all name a capability.
func (v *View) RunMayCall(run schemas.Run, binding policy.Binding, capability schemas.ID) error {
	if task, _ := policy.Latest[schemas.Task](v, run.TaskRef); !slices.Contains(task.Payload.Capabilities, capability) {
		return schemas.Refuse(schemas.ReasonNotAuthorized, "the task does not name the capability %s", capability)
	}
	rights := append(policy.ForAgent(v, binding, run.Scope, false), policy.ForPerson(v, run.Requester, run.Scope, false)...)
	return rights.Check(policy.Action{Operation: schemas.OpCapabilityCall, Capability: capability})
}
