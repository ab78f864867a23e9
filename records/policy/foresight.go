package policy

import (
	"slices"

	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/schemas"
)

// LaunchEndpoints adds to the endpoints that a launch asks for those of the project's own that its grant reaches.
func LaunchEndpoints(w World, scope schemas.Scope, grant schemas.Grant, asked []schemas.Endpoint) []schemas.Endpoint {
	for _, endpoint := range ProjectPolicyOrZero(w, scope).Endpoints {
		if Reaches(grant.Endpoints, schemas.EndpointCeiling(endpoint)) {
			asked = values.Union(asked, endpoint)
		}
	}
	return asked
}

// CommandEndpoints adds to a launch's endpoints those that its sandbox profile forwards to.
func CommandEndpoints(w World, scope schemas.Scope, launched []schemas.Endpoint) []schemas.Endpoint {
	profile := DefinedOrZero[schemas.SandboxProfile](w, schemas.SandboxProfiles, ProjectPolicyOrZero(w, scope).Sandbox)
	return WithForwards(profile, launched)
}

// WithForwards does so for a profile that is at hand.
func WithForwards(profile schemas.SandboxProfile, launched []schemas.Endpoint) []schemas.Endpoint {
	for _, forward := range profile.Forwards {
		launched = values.Union(launched, forward.To)
	}
	return launched
}

// Network is the layer that a launch with these endpoints would put on its commands.
func Network(w World, scope schemas.Scope, launched []schemas.Endpoint) Layer {
	return opening("network grant", "what the task and the project open", CommandEndpoints(w, scope, launched))
}

func opening(name, source string, endpoints []schemas.Endpoint) Layer {
	opened := []schemas.EndpointCeiling{}
	for _, endpoint := range endpoints {
		opened = append(opened, schemas.EndpointCeiling(endpoint))
	}
	return narrowing(name, source, &schemas.Restrictions{Endpoints: opened})
}

// Unassigned resolves the layers of a task that its run has yet to assign or, if it is over, no longer has assigned.
// Its restrictions come first, since they say what was refused while it was.
func Unassigned(w World, task schemas.Typed[schemas.Task], over bool) (stack Stack) {
	for ref, depth := task.Payload.MissionRef, 0; ref != nil && depth < 2; depth++ {
		mission := FindOrZero[schemas.Mission](w, ref.Scope, ref.ID).Payload
		layer := narrowing(string(ref.Scope.Kind)+" mission", ref.ID.Short(), mission.Restrictions)
		stack = slices.Insert(stack, 0, layer)
		ref = mission.ParentRef
	}
	stack = append(stack, narrowing("task", task.ID.Short(), task.Payload.Restrictions))
	if over {
		const text = "the task is %s and no longer assigned, so its agent may do nothing more in it"
		refusal := schemas.Refuse(schemas.ReasonNotAuthorized, text, task.Payload.Status)
		stack = append(stack, broken("assignment", "none", refusal)...)
	}
	return stack
}

// Supposing puts a task's layers in the place of the assignment that was only supposed. With none, it changes nothing.
func (s Stack) Supposing(work Stack) Stack {
	if work == nil {
		return s
	}
	isSupposed := func(l Layer) bool { return l.Source == supposedTask }
	return append(slices.DeleteFunc(slices.Clone(s), isSupposed), work...)
}

// With adds a layer, before the last one if that is broken.
func (s Stack) With(layer Layer) Stack {
	place := len(s)
	if place > 0 && s[place-1].Broken != nil {
		place--
	}
	return slices.Insert(slices.Clone(s), place, layer)
}

// Unbroken leaves out the layers that are broken.
func (s Stack) Unbroken() Stack {
	return slices.DeleteFunc(slices.Clone(s), func(l Layer) bool { return l.Broken != nil })
}

// ReviewerRole is what a reviewer that is new to a project is registered as.
const ReviewerRole schemas.ID = "reviewer"

// FitOf says what an agent could be given in a new workspace of a project, where it would have its role of the project.
func FitOf(w World, agent schemas.ID, project schemas.Scope) schemas.AgentFit {
	bounds := append(ceiling(w, agent), projectLayers(w, project)...)
	member := slices.Concat(bounds, registration(w, agent, project))
	reviewer := member
	if _, registered := w.Current(schemas.KindRegistration, project, agent); !registered {
		role := DefinedOrZero[schemas.Role](w, schemas.Roles, ReviewerRole)
		reviewer = append(bounds, granting("project registration", "role reviewer", role.Grant))
	}
	may := func(rights Stack, operation schemas.Operation) bool {
		return rights.Check(Action{Operation: operation}) == nil
	}
	changes := may(member, schemas.OpFileChange) || may(member, schemas.OpCommandExecute)
	return schemas.AgentFit{
		ID:      agent,
		Works:   changes && may(member, schemas.OpResultSubmit),
		Reviews: may(reviewer, schemas.OpTaskAccept),
	}
}
