package access

import (
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Authorize checks all that every operation has in common. The requester's own grant comes first, so
// that no refusal tells an outsider what exists. For a retry it stops there, and returns the admission.
func (r *Request) Authorize(v *records.View) (admission schemas.Entry, err error) {
	if !slices.Contains(r.Rule.Scopes, r.Scope.Kind) {
		const text = "%s takes a scope of kind %v, not %s"
		return admission, refuse.Invalid(text, r.Operation, r.Rule.Scopes, r.Scope.Kind)
	}
	if err := r.identify(v); err != nil {
		return admission, err
	}
	r.Stack = r.rightsIn(v, r.Scope)
	r.allowed = map[rightIn]bool{}
	if err := r.Stack.Check(policy.Action{Operation: r.Operation}); err != nil {
		return admission, err
	}
	onFiles := r.Operation == schemas.OpFileRead || r.Operation == schemas.OpWorkspaceUndo
	if r.Actor.Kind == schemas.Agent && r.Scope != r.Binding.Workspace && onFiles {
		return admission, refuse.Forbidden("an agent reaches only the files of the workspace that it was launched in")
	}
	if r.Operation.ComesWithLaunch() && (r.Actor.Kind != schemas.Agent || r.Scope != r.Binding.Workspace) {
		const text = "only an agent sends %s, in the workspace that it was launched in"
		return admission, refuse.Forbidden(text, r.Operation)
	}
	if r.Epoch != "" && r.Epoch != r.JournalEpoch {
		const text = "the request is for epoch %s, and the journal has since been restored or replaced; " +
			"look at what happened, then ask anew"
		return admission, refuse.Missing(text, r.Epoch)
	}
	admission, r.Replayed = v.Entries.Admission(r.Actor, r.RequestID)
	if r.Replayed {
		if records.BodyOf[schemas.RequestAdmitted](v, admission).RequestDigest != r.Digest {
			const text = "request %s was admitted with other content; give this one a new ID"
			err = schemas.Refuse(schemas.ReasonRequestIDConflict, text, r.RequestID)
		}
		return admission, err
	}
	if err := r.Delegation.Unspent(v.Records); err != nil {
		return admission, err
	}
	for _, ref := range r.ExpectedRefs {
		if !slices.Contains(r.Delegation.Refs, ref) {
			if err := r.Current(v, ref); err != nil {
				return admission, err
			}
		}
	}
	if r.Rule.Needs >= OpenScope {
		if _, _, err := policy.OpenScope(v.Records, r.Scope); err != nil {
			return admission, err
		}
	}
	return admission, r.Bind(v)
}

// identify resolves what the channel vouches for, and the delegation that the request presents.
func (r *Request) identify(v *records.View) error {
	if r.Actor.Kind == schemas.Agent {
		e := v.Executions.OrZero(r.ExecutionID)
		if e.Phase != schemas.ExecutionIsRunning || e.AgentID != r.Actor.ID {
			return refuse.Conflict("this execution has been stopped")
		}
		r.Binding = policy.BindingOf(e)
		r.competes = e.LeadID != ""
	}
	if r.RunID != "" {
		run := v.Runs.OrZero(r.RunID)
		if run.Scope != r.Scope && (r.Operation != schemas.OpTaskChange || run.TaskRef.Scope != r.Scope) ||
			run.Status.Ended() && r.Operation != schemas.OpExecutionControl {
			return refuse.Conflict("the run has ended")
		}
	}
	r.Delegation = policy.Delegation{}
	for _, ref := range r.ExpectedRefs {
		decision, err := policy.Latest[schemas.Decision](v.Records, ref)
		d := decision.Payload
		if err != nil || d.DecisionKind != schemas.DecideDelegation {
			continue
		}
		if v.Records.Delegation(d.BasisRef).Grantee != r.Principal() {
			continue
		}
		if r.Delegation.Ref() != nil {
			return refuse.Invalid("a request may use one delegation, since rights are never pooled")
		}
		if r.Delegation, err = policy.Delegate(v.Records, ref); err != nil {
			return err
		}
	}
	return nil
}

// StillAllowed checks a long request's own grant again.
func (r *Request) StillAllowed(v *records.View) error {
	if err := r.identify(v); err != nil {
		return err
	}
	r.Stack = r.rightsIn(v, r.Scope)
	r.allowed = map[rightIn]bool{}
	return r.Stack.Check(policy.Action{Operation: r.Operation})
}

// rightsIn resolves the requester's layers for one scope.
func (r *Request) rightsIn(v *records.View, scope schemas.Scope) (stack policy.Stack) {
	if r.competes && scope.Kind == schemas.WorkspaceScope && scope != r.Binding.Workspace {
		return policy.Stack{{Name: "candidate", Broken: refuse.Forbidden("a candidate sees no workspace but its own")}}
	}
	delegation := r.Delegation.Layers(v.Records, r.Principal(), scope, time.Now())
	if delegation.Broken() != nil {
		return delegation // the other layers could tell what lies outside it
	}
	delegated := len(delegation) > 0
	switch who := r.Principal(); who.Kind {
	case schemas.Human:
		stack = policy.ForPerson(v.Records, who, scope, delegated)
	case schemas.Agent:
		stack = policy.ForAgent(v.Records, r.Binding, scope, delegated)
	}
	return append(stack, delegation...) // a service has no rights but those delegated to it
}

type rightIn struct {
	operation schemas.Operation
	scope     schemas.Scope
}

// May reports whether the requester holds an operation in a scope, which need not be the request's.
func (r *Request) May(v *records.View, operation schemas.Operation, scope schemas.Scope) bool {
	right := rightIn{operation, scope}
	allowed, known := r.allowed[right]
	if !known {
		allowed = r.rightsIn(v, scope).Check(policy.Action{Operation: operation}) == nil
		r.allowed[right] = allowed
	}
	return allowed
}

// Bind ties the request to its one assignment and, for an action, adds the performer's layers.
func (r *Request) Bind(v *records.View) (err error) {
	if r.AssignmentRef == nil {
		if r.Rule.Needs == Performer {
			return refuse.Forbidden("%s needs an assignment: name one in assignmentRef", r.Operation)
		}
		return nil
	}
	ref := *r.AssignmentRef
	if ref.Scope != r.Scope {
		return refuse.Invalid("the assignment lies in %s, and the request in %s", ref.Scope, r.Scope)
	}
	own := r.Actor.Kind == schemas.Agent && ref.ID == r.Binding.Assignment && ref.Scope == r.Binding.Workspace
	if r.Actor.Kind == schemas.Agent && !own && r.Operation != schemas.OpExecutionLaunch {
		return refuse.Forbidden("this execution is not bound to assignment %s", ref.ID)
	} else if !own && r.RunID == "" {
		if err := r.Visible(v, ref); err != nil {
			return err
		}
	}
	if r.Assignment, err = policy.Fresh[schemas.Assignment](v.Records, ref); err != nil {
		return err
	}
	if r.Actor.Kind != schemas.Agent && (r.Rule.Needs == Performer || r.Operation == schemas.OpFileRead) {
		r.Stack = append(r.Stack, r.PerformerRights(v, nil)...)
	}
	return r.Stack.Check(policy.Action{Operation: r.Operation})
}

// PerformerRights resolves the layers of the request's assignment, under a launch's restrictions.
func (r *Request) PerformerRights(v *records.View, launch *schemas.Restrictions) policy.Stack {
	binding := policy.Binding{
		Agent:      r.Assignment.Payload.AgentID,
		Workspace:  r.Scope,
		Assignment: r.Assignment.ID,
		Launch:     launch,
	}
	return policy.ForAgent(v.Records, binding, r.Scope, false)
}

// MayOverrule reports whether the requester may act against an execution's controller.
func (r *Request) MayOverrule() bool {
	return r.Principal() == policy.Owner || r.Delegation.Ref() != nil
}

// Presented is the delegation that the request uses, as another request would name it.
func (r *Request) Presented() []schemas.RecordRef { return Present(r.Delegation.Ref()) }
