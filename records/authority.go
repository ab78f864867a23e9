package records

import (
	"cmp"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Authority reads whether what was admitted earlier is still allowed.
type Authority struct{ v *View }

// Standing checks that all that an execution was launched on still holds: its agent's layers, its
// conversation's adoption, and its launcher's right to launch.
func (r Authority) Standing(e schemas.Execution) error {
	if err := policy.ForAgent(r.v.Records, policy.BindingOf(e), e.Scope, false).Broken(); err != nil {
		return err
	}
	if session, err := policy.Find[schemas.Session](r.v.Records, e.Scope, e.SessionID); e.Engine && err == nil {
		if err := policy.Resumable(r.v.Records, session); err != nil {
			return err
		}
	}
	launcher := r.RightsNow(e.AuthorizationRef, e.Scope, time.Time{})
	return launcher.Check(policy.Action{Operation: schemas.OpExecutionLaunch})
}

// RightsNow resolves, as they are now, the rights in a scope of whoever made an earlier request. What an
// agent asked for outlives its assignment, but not its ceiling or its registrations. With a zero time, a
// delegation's expiry does not count.
func (r Authority) RightsNow(admissionID schemas.ID, scope schemas.Scope, now time.Time) (stack policy.Stack) {
	admission := r.v.Entries.Known(admissionID)
	body := BodyOf[schemas.RequestAdmitted](r.v, admission)
	who := *cmp.Or(body.OnBehalfOf, &admission.Actor)
	delegated := len(body.Delegations) > 0
	if delegated {
		delegation, err := policy.Delegate(r.v.Records, body.Delegations[0])
		if err != nil {
			return policy.Stack{{Name: "delegation", Broken: err}}
		}
		stack = delegation.Layers(r.v.Records, who, scope, now)
	}
	if who.Kind == schemas.Agent {
		parent := r.v.Executions.OrZero(admission.ExecutionID)
		binding := policy.Binding{Agent: who.ID, Workspace: parent.Scope, Supposed: true}
		return append(stack, policy.ForAgent(r.v.Records, binding, scope, delegated)...)
	}
	return append(stack, policy.ForPerson(r.v.Records, who, scope, delegated)...)
}

// MayRun checks a command's recorded limits against the rights of its performer and requester now.
func (r Authority) MayRun(c schemas.Command) error {
	e := r.v.Executions.Known(c.ExecutionID)
	if !e.Open() || e.Generation != c.Generation {
		return schemas.Refuse(schemas.ReasonControlConflict, "its execution was stopped first")
	}
	limits := Document[schemas.SandboxLimits](r.v, c.LimitsRef)
	stack, err := r.admittedRights(c.AuthorizationRef, e)
	if err != nil {
		return err
	}
	if c.Background == schemas.BackgroundServer {
		return r.mayServe(e, Document[schemas.CommandSpec](r.v, c.SpecRef).ProfileRef.ID, limits.Paths, stack)
	}
	paths := limits.Paths
	// These write to files of their own, and only read the workspace's.
	if e.CopyOf != "" || c.Setup != nil && c.Setup.Stage == schemas.SetupInstall {
		paths = policy.ReadOnly(paths)
	}
	for _, path := range paths {
		if err := stack.Check(policy.Action{Operation: schemas.OpCommandExecute, Path: &path}); err != nil {
			return err
		}
	}
	agent := policy.DefinedOrZero[schemas.AgentPolicy](r.v.Records, schemas.Agents, e.AgentID)
	profile := Document[schemas.CommandSpec](r.v, c.SpecRef).ProfileRef.ID
	if !slices.Contains(agent.Commands, profile) {
		const text = "agent %s may no longer use the command profile %s"
		return schemas.Refuse(schemas.ReasonNotAuthorized, text, e.AgentID, profile)
	}
	return stack.Check(policy.Action{Operation: schemas.OpCommandExecute, Endpoints: limits.Endpoints})
}

// MayChange does the same for a file change that has waited for its lease.
func (r Authority) MayChange(c schemas.FileChange) error {
	e, bound := r.v.Executions.Get(c.ExecutionID)
	if bound && !e.Open() {
		return schemas.Refuse(schemas.ReasonControlConflict, "its execution was stopped first")
	}
	e.Scope = c.Scope
	stack, err := r.admittedRights(c.AuthorizationRef, e)
	if err != nil {
		return err
	}
	admission := r.v.Entries.Known(c.AuthorizationRef)
	operation := BodyOf[schemas.RequestAdmitted](r.v, admission).Operation
	return stack.Check(policy.OnPath(operation, c.Path, schemas.WriteAccess))
}

// admittedRights resolves, as they are now, the layers that an admission was checked against.
func (r Authority) admittedRights(admissionID schemas.ID, e schemas.Execution) (stack policy.Stack, err error) {
	admission := r.v.Entries.Known(admissionID)
	body := BodyOf[schemas.RequestAdmitted](r.v, admission)
	requester := admission.Actor
	delegated := len(body.Delegations) > 0
	if body.OnBehalfOf != nil {
		requester = *body.OnBehalfOf
	}
	if delegated {
		delegation, err := policy.Delegate(r.v.Records, body.Delegations[0])
		if err != nil {
			return nil, err
		}
		stack = delegation.Limits(r.v.Records, e.Scope)
	}
	if requester.Kind == schemas.Human {
		stack = append(stack, policy.ForPerson(r.v.Records, requester, e.Scope, delegated)...)
	}
	binding := policy.BindingOf(e)
	if e.ID == "" && body.AssignmentRef != nil {
		assignment, err := policy.Latest[schemas.Assignment](r.v.Records, *body.AssignmentRef)
		if err != nil {
			return nil, err
		}
		binding.Agent = assignment.Payload.AgentID
		binding.Assignment = assignment.ID
	}
	if binding.Agent != "" {
		delegatedToAgent := delegated && requester.Kind == schemas.Agent
		stack = append(stack, policy.ForAgent(r.v.Records, binding, e.Scope, delegatedToAgent)...)
	}
	return stack, nil
}

// MayCall checks, as they are now, the rights behind a privileged call: its requester's and, for an agent,
// those of its assignment and of whoever submitted its run.
func (r Authority) MayCall(call schemas.Call, now time.Time) error {
	action := policy.Action{Operation: schemas.OpCapabilityCall, Capability: call.Capability}
	if call.RunID == "" {
		_, _, closed := policy.OpenScope(r.v.Records, call.Scope)
		return cmp.Or(closed, r.RightsNow(call.AuthorizationRef, call.Scope, now).Check(action))
	}
	run := r.v.Runs.Known(call.RunID)
	binding := policy.Binding{Agent: run.AgentID, Workspace: run.Scope, Assignment: run.AssignmentID}
	return r.RunMayCall(run, binding, call.Capability)
}

// RunMayCall checks that a run's task, its agent's grants and its requester's all name a capability.
func (r Authority) RunMayCall(run schemas.Run, binding policy.Binding, capability schemas.ID) error {
	if task := r.v.Tasks.Known(run.TaskRef); !slices.Contains(task.Payload.Capabilities, capability) {
		return schemas.Refuse(schemas.ReasonNotAuthorized, "the task does not name the capability %s", capability)
	}
	requester := policy.ForPerson(r.v.Records, run.Requester, run.Scope, false)
	rights := append(policy.ForAgent(r.v.Records, binding, run.Scope, false), requester...)
	return rights.Check(policy.Action{Operation: schemas.OpCapabilityCall, Capability: capability})
}

// MayControl checks that a person or an agent may give an execution input. Whoever prompts an agent acts
// through it, so it must reach no path or endpoint that they do not.
func (r Authority) MayControl(rights policy.Stack, who schemas.Actor, e schemas.Execution) error {
	if err := rights.Check(policy.Action{Operation: schemas.OpExecutionControl}); err != nil {
		return err
	}
	agent := policy.ForAgent(r.v.Records, policy.BindingOf(e), e.Scope, false)
	reach := append(agent, policy.ForExecution(e)...).Effective()
	reach.Operations = nil
	reach.Capabilities = nil
	if !policy.Within(reach, rights.Effective()) {
		const text = "agent %s reaches paths or endpoints here that %s does not"
		return schemas.Refuse(schemas.ReasonNotAuthorized, text, e.AgentID, who.ID)
	}
	return nil
}
