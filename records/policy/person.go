package policy

import (
	"slices"

	"github.com/mosaic-agents/mosaic/schemas"
)

// Owner is the person whose account runs the daemon, and from whom all authority derives.
var Owner = schemas.Actor{Kind: schemas.Human, ID: "owner"}

// ForPerson resolves the layers of a person who acts on target. Under a delegation, which the caller
// adds, the person need not be a member there.
func ForPerson(w World, person schemas.Actor, target schemas.Scope, delegated bool) Stack {
	if person == Owner {
		return Stack{narrowing("owner", "the daemon's account", nil)}
	}
	principal, _, err := Defined[schemas.Principal](w, schemas.Principals, person.ID)
	if err != nil || !delegated && !slices.Contains(principal.Projects, target.ProjectID) {
		refusal := schemas.Refuse(schemas.ReasonNotAuthorized, "%s has no rights in %s", person.ID, target)
		return broken("principal", string(person.ID), refusal)
	}
	role, _, err := Defined[schemas.Role](w, schemas.Roles, principal.Role)
	if err != nil {
		return broken("principal", string(person.ID), err)
	}
	return Stack{ofRole("principal", "role "+string(principal.Role), role)}
}

// MayPassOn checks that an actor's reviewed role lets it give a grant to someone else.
func MayPassOn(w World, actor schemas.Actor, grant schemas.Grant) error {
	if actor == Owner {
		return nil
	}
	if !Within(grant, passable(w, actor)) {
		return schemas.Refuse(schemas.ReasonNotAuthorized, "that is more than the role of %s lets it pass on", actor.ID)
	}
	return nil
}

// passable is the most that anyone but the owner may give away. It is empty if the actor has no role.
func passable(w World, actor schemas.Actor) schemas.Grant {
	var id schemas.ID
	switch actor.Kind {
	case schemas.Agent:
		agent := DefinedOrZero[schemas.AgentPolicy](w, schemas.Agents, actor.ID)
		id = agent.Ceiling
	case schemas.Human:
		principal := DefinedOrZero[schemas.Principal](w, schemas.Principals, actor.ID)
		id = principal.Role
	}
	role, _, err := Defined[schemas.Role](w, schemas.Roles, id)
	if err != nil {
		return schemas.Grant{}
	}
	return schemas.Grant{
		Operations:   role.Delegable,
		Paths:        role.Paths,
		Endpoints:    role.Endpoints,
		Capabilities: role.Capabilities,
	}
}

// Member refuses a person or an agent who has no standing of their own in scope.
func Member(w World, actor schemas.Actor, scope schemas.Scope) error {
	if actor.Kind == schemas.Agent {
		return registration(w, actor.ID, scope).Broken()
	}
	return ForPerson(w, actor, scope, false).Broken()
}
