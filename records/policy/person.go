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
		return Stack{{Name: "owner", Source: "the daemon's account", Limits: schemas.Restrictions{
			Paths: []schemas.PathGrant{{Access: schemas.WriteAccess}}, Endpoints: []schemas.EndpointCeiling{schemas.AnyEndpoint},
		}}}
	}
	principal, _, err := Defined[schemas.Principal](w, schemas.Principals, person.ID)
	if err != nil || !delegated && !slices.Contains(principal.Projects, target.ProjectID) {
		return broken("principal", string(person.ID), schemas.Refuse(schemas.ReasonNotAuthorized, "%s has no rights in %s", person.ID, target))
	}
	role, _, err := Defined[schemas.Role](w, schemas.Roles, principal.Role)
	if err != nil {
		return broken("principal", string(person.ID), err)
	}
	return Stack{granting("principal", "role "+string(principal.Role), role.Grant)}
}

// MayPassOn checks that an actor's reviewed role lets it give a grant to someone else.
func MayPassOn(w World, actor schemas.Actor, grant schemas.Grant) error {
	if actor == Owner {
		return nil
	}
	var id schemas.ID
	if actor.Kind == schemas.Agent {
		agent, _, _ := Defined[schemas.AgentPolicy](w, schemas.Agents, actor.ID)
		id = agent.Ceiling
	} else {
		principal, _, _ := Defined[schemas.Principal](w, schemas.Principals, actor.ID)
		id = principal.Role
	}
	role, _, err := Defined[schemas.Role](w, schemas.Roles, id)
	if err != nil || !Within(grant, schemas.Grant{Operations: role.Delegable, Paths: role.Paths, Endpoints: role.Endpoints}) {
		return schemas.Refuse(schemas.ReasonNotAuthorized, "that is more than the role of %s lets it pass on", actor.ID)
	}
	return nil
}
