package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/sandbox/egress"
	"github.com/mosaic-agents/mosaic/schemas"
)

// The short commands have no way around the records. These functions issue them.

func label(text string) schemas.Label { return schemas.Label(inert.Line(text, 80)) }

func (a *app) createProject(scope schemas.Scope, name string, policy schemas.ID) (schemas.RecordRef, error) {
	ref, err := a.definition(scope, schemas.ProjectPolicies, policy)
	if err != nil {
		return schemas.RecordRef{}, err
	}
	return a.publish(on(schemas.OpProjectCreate, scope), schemas.CreateProject{Project: schemas.Project{DisplayName: label(name), PolicyRef: ref, Status: schemas.ProjectActive}})
}

// createWorkspace makes a workspace, which is empty if it has no source.
func (a *app) createWorkspace(scope schemas.Scope, name string, source *schemas.Seed) (schemas.RecordRef, error) {
	t := a.together()
	t.addWorkspace(scope, name, source)
	return t.send()
}

func (t *together) addWorkspace(scope schemas.Scope, name string, source *schemas.Seed) {
	project, err := existing[schemas.Project](t.app, scope.Project(), scope.ProjectID)
	t.err = cmp.Or(t.err, err)
	t.add(on(schemas.OpWorkspaceCreate, scope.Project(), project.Ref()), schemas.CreateWorkspace{ID: scope.WorkspaceID, DisplayName: label(name), Source: source})
}

// register gives an agent a role in a scope, in place of any that it has there.
func (a *app) register(scope schemas.Scope, agent, role schemas.ID, restrictions *schemas.Restrictions) (ref schemas.RecordRef, err error) {
	p := schemas.ManageRegistration{Registration: schemas.Registration{AgentID: agent, Restrictions: restrictions, Status: schemas.RegistrationActive}}
	if p.Registration.RoleRef, err = a.definition(scope, schemas.Roles, role); err != nil {
		return ref, err
	}
	if current, err := recordAt[schemas.Registration](a, scope, agent); err != nil {
		return ref, err
	} else if current.Revision > 0 {
		p.Current = new(current.Ref())
	}
	if scope.Kind == schemas.WorkspaceScope {
		member, err := recordAt[schemas.Registration](a, scope.Project(), agent)
		p.Registration.ProjectRegistrationRef = new(member.Ref())
		if err != nil {
			return ref, err
		} else if member.Revision == 0 {
			return ref, notRegistered(agent, scope)
		}
	}
	p.Registration.DelegationRef = a.delegationRef()
	return a.publish(on(schemas.OpRegistrationManage, scope), p)
}

func (a *app) delegationRef() *schemas.RecordRef {
	if a.delegated == nil {
		return nil
	}
	return &a.delegated[0]
}

func notRegistered(agent schemas.ID, scope schemas.Scope) error {
	return schemas.Refuse(schemas.ReasonNotAuthorized, "agent %[1]s is not registered in project %[2]s; `mosaic registration grant %[1]s --role contributor` does that", agent, scope.ProjectID)
}

// enrol registers an agent in a project or workspace, with its role in the project. One that is new to the
// project gets firstRole there. It replaces nothing, so it never undoes a revocation.
func (t *together) enrol(scope schemas.Scope, agent, firstRole schemas.ID) {
	member, err := recordAt[schemas.Registration](t.app, scope.Project(), agent)
	t.err = cmp.Or(t.err, err)
	if member.Revision == 0 {
		t.join(scope.Project(), agent, firstRole, nil)
	}
	if scope.Kind != schemas.WorkspaceScope {
		return
	}
	membership := schemas.RecordRef{Kind: schemas.KindRegistration, ID: agent, Scope: scope.Project(), Revision: max(member.Revision, 1)}
	here, err := recordAt[schemas.Registration](t.app, scope, agent)
	t.err = cmp.Or(t.err, err)
	if here.Revision == 0 {
		t.join(scope, agent, cmp.Or(member.Payload.RoleRef.ID, firstRole), &membership)
	}
}

// join registers an agent that is new to a scope.
func (t *together) join(scope schemas.Scope, agent, role schemas.ID, membership *schemas.RecordRef) {
	roleRef, err := t.definition(scope.Project(), schemas.Roles, role)
	t.err = cmp.Or(t.err, err)
	t.add(on(schemas.OpRegistrationManage, scope), schemas.ManageRegistration{Registration: schemas.Registration{
		AgentID: agent, RoleRef: roleRef, Status: schemas.RegistrationActive, ProjectRegistrationRef: membership, DelegationRef: t.delegationRef(),
	}})
}

// commission proposes a task, approves it and assigns it. It returns the assignment.
func (a *app) commission(scope schemas.Scope, task schemas.Task, agent schemas.ID) (schemas.RecordRef, error) {
	t, ref := a.together(), fresh(schemas.KindTask, scope)
	task.Status = schemas.WorkProposed
	t.add(on(schemas.OpTaskCreate, scope), schemas.PutTask{ID: ref.ID, Task: task})
	ref, intent := t.ready(ref, task, "")
	t.assign(scope, schemas.NewID(), ref, intent, agent)
	return t.send()
}

func criteriaOf(checks, judged []string) (criteria []schemas.Criterion, err error) {
	if slices.ContainsFunc(slices.Concat(checks, judged), func(text string) bool { return strings.TrimSpace(text) == "" }) {
		return nil, usage("a check or criterion is empty; give it text, or leave it out")
	}
	return schemas.Criteria(as[schemas.Text](checks), as[schemas.Text](judged)), nil
}

// endpointsOf expands what --allow-net was given.
func endpointsOf[E ~string](grants []string) (endpoints []E, err error) {
	for _, grant := range grants {
		expanded, err := egress.Expand(grant)
		if err != nil {
			return nil, usage("%s", err)
		}
		for _, endpoint := range expanded {
			if !slices.Contains(endpoints, E(endpoint)) {
				endpoints = append(endpoints, E(endpoint))
			}
		}
	}
	return endpoints, nil
}

const allowNetUsage = "let commands reach HOST, HOST:PORT, or a set such as go, npm, pypi or cargo (repeatable)"
