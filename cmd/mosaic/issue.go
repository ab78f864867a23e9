package main

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/inert"
	"github.com/mosaic-agents/mosaic/sandbox/egress"
	"github.com/mosaic-agents/mosaic/schemas"
)

// The short commands have no way around the records. These functions issue them, one request at a time.

func label(text string) schemas.Label { return schemas.Label(inert.Line(text, 80)) }

func (a *app) createProject(scope schemas.Scope, name string, policy schemas.ID) (schemas.RecordRef, error) {
	ref, err := a.definition(scope, schemas.ProjectPolicies, policy)
	if err != nil {
		return schemas.RecordRef{}, err
	}
	return a.publish(on(schemas.OpProjectCreate, scope), schemas.CreateProject{Project: schemas.Project{DisplayName: label(name), PolicyRef: ref, Status: schemas.ProjectActive}})
}

// createWorkspace makes a workspace, which is empty if it has no source.
func (a *app) createWorkspace(scope schemas.Scope, name string, source *schemas.Seed) (ref schemas.RecordRef, err error) {
	project, err := existing[schemas.Project](a, scope.Project(), scope.ProjectID)
	if err != nil {
		return ref, err
	}
	return a.publish(on(schemas.OpWorkspaceCreate, scope.Project(), project.Ref()), schemas.CreateWorkspace{ID: scope.WorkspaceID, DisplayName: label(name), Source: source})
}

func (a *app) upload(write func(io.Writer) error) (schemas.Upload, error) {
	if _, err := a.status(); err != nil {
		return schemas.Upload{}, err
	}
	defer a.busy("Sending the files to the daemon")()
	reader, writer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := write(writer)
		written <- err
		writer.CloseWithError(err)
	}()
	upload, err := a.connection().Upload(a.ctx, reader)
	if reader.Close(); errors.Is(err, client.ErrLost) {
		err = cmp.Or(<-written, err)
	}
	return upload, err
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
		if p.Registration.ProjectRegistrationRef = new(member.Ref()); err != nil {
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

// enrol registers an agent in a workspace with its role in the project. One that is new to the project
// gets firstRole there, if that is set. It replaces nothing, so it never undoes a revocation.
func (a *app) enrol(scope schemas.Scope, agent, firstRole schemas.ID) error {
	member, err := recordAt[schemas.Registration](a, scope.Project(), agent)
	if err == nil && member.Revision == 0 && firstRole != "" {
		_, err = a.register(scope.Project(), agent, firstRole, nil)
	} else if err == nil && member.Revision == 0 {
		err = notRegistered(agent, scope)
	}
	if err != nil {
		return err
	}
	if here, err := recordAt[schemas.Registration](a, scope, agent); err != nil || here.Revision > 0 {
		return err
	}
	_, err = a.register(scope, agent, cmp.Or(member.Payload.RoleRef.ID, firstRole), nil)
	return err
}

// approve issues the intent for exactly this revision of a plan.
func (a *app) approve(plan schemas.RecordRef, reason string) (schemas.RecordRef, error) {
	return a.publish(on(schemas.OpDecisionIssue, plan.Scope), schemas.IssueDecision{
		ID: schemas.NewID(), DecisionKind: schemas.DecideIntent, Outcome: schemas.Approved, Subjects: []schemas.RecordRef{plan}, Reason: schemas.Text(reason),
	})
}

// ready approves a proposed task, and makes it ready.
func (a *app) ready(ref schemas.RecordRef, task schemas.Task, reason string) (ready, intent schemas.RecordRef, err error) {
	if intent, err = a.approve(ref, reason); err != nil {
		return ready, intent, err
	}
	task.Status, task.IntentRef = schemas.WorkReady, &intent
	ready, err = a.publish(on(schemas.OpTaskChange, ref.Scope, ref), schemas.PutTask{ID: ref.ID, Task: task})
	return ready, intent, err
}

// commission proposes a task, approves it and assigns it. It returns the assignment.
func (a *app) commission(scope schemas.Scope, id schemas.ID, task schemas.Task, agent schemas.ID) (schemas.RecordRef, error) {
	task.Status = schemas.WorkProposed
	ref, err := a.publish(on(schemas.OpTaskCreate, scope), schemas.PutTask{ID: id, Task: task})
	if err != nil {
		return ref, err
	}
	ref, intent, err := a.ready(ref, task, "")
	if err != nil {
		return ref, err
	}
	return a.assign(scope, schemas.NewID(), ref, intent, agent)
}

func (a *app) assign(scope schemas.Scope, id schemas.ID, task, decision schemas.RecordRef, agent schemas.ID) (schemas.RecordRef, error) {
	return a.publish(on(schemas.OpAssignmentChange, scope), schemas.ChangeAssignment{ID: id, Assignment: schemas.Assignment{
		TaskRef: task, AgentID: agent, Status: schemas.AssignmentSelected, DecisionRef: decision, DelegationRef: a.delegationRef(),
	}})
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
