package broker

import (
	"cmp"
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/schemas/strict"
)

// composition makes the requests that a larger one consists of, inside its transaction. Each is validated,
// authorized and recorded like any other. The first failure sticks, and fails them all.
type composition struct {
	broker *Broker
	tx     *records.Tx
	caller Caller
	// presented is the delegation that each of them uses.
	presented []schemas.RecordRef
	// sourceOf lends its source to a workspace that is made here.
	sourceOf schemas.ID
	// policyRef narrows its policy.
	policyRef *schemas.RegistryRef
	err       error
}

func (c *call) compose(tx *records.Tx) *composition {
	return &composition{broker: c.Broker, tx: tx, caller: c.Caller, presented: c.Presented()}
}

// part makes one request, and returns the revision that it published, if any.
func (m *composition) part(request schemas.Request, parameters any) schemas.RecordRef {
	return m.partBy(table[request.Operation].handler, request, parameters)
}

// partBy is part with another handler than the operation's own.
func (m *composition) partBy(handle handler, request schemas.Request, parameters any) schemas.RecordRef {
	var published schemas.Published
	if m.err != nil {
		return published.Ref
	}
	request.ExpectedRefs = append(request.ExpectedRefs, m.presented...)
	inner, err := m.broker.partOf(m.tx, m.caller, request, parameters)
	if err != nil {
		m.err = err
		return published.Ref
	}
	inner.Composed = true
	answer, err := handle(context.Background(), inner)
	if err == nil {
		err = json.Unmarshal(answer.(jsontext.Value), &published)
	}
	m.err = err
	return published.Ref
}

// partOf validates a request that is made inside another's transaction.
func (b *Broker) partOf(tx *records.Tx, caller Caller, request schemas.Request, parameters any) (*call, error) {
	frame, err := request.Encode(parameters)
	if err == nil {
		request, err = strict.Decode[schemas.Request](frame)
	}
	inner := b.newCall(caller, request)
	inner.within = tx
	if err == nil {
		inner.Digest, err = schemas.Fingerprint(request)
	}
	if err != nil {
		return nil, refuse.Invalid("the request is not valid: %s", err)
	}
	return inner, nil
}

func in(scope schemas.Scope, operation schemas.Operation, expected ...schemas.RecordRef) schemas.Request {
	return schemas.Request{Operation: operation, Scope: scope, ExpectedRefs: expected}
}

// delegationRef is what a record that is made here names as its delegation.
func (m *composition) delegationRef() *schemas.RecordRef {
	if m.presented == nil {
		return nil
	}
	return &m.presented[0]
}

// taskScope names the workspace that a new task of a project gets.
func taskScope(project schemas.Scope, task schemas.ID) schemas.Scope {
	return schemas.InWorkspace(project.ProjectID, "task-"+task[:min(len(task), 13)])
}

// workspace makes the workspace of a task, with its agents registered in the roles that they have in the project.
func (m *composition) workspace(
	project schemas.Scope, task schemas.ID, purpose schemas.Text, source *schemas.Seed, author, reviewer schemas.ID,
) schemas.Scope {
	scope := taskScope(project, task)
	// The request that this is a part of was admitted in the project, so it exists.
	record, _ := m.tx.Records.Current(schemas.KindProject, project, project.ProjectID)
	m.part(in(project, schemas.OpWorkspaceCreate, record.Ref()), schemas.CreateWorkspace{
		ID:          scope.WorkspaceID,
		DisplayName: schemas.Label(inert.Line(string(purpose), 80)),
		Source:      source,
		SourceOf:    m.sourceOf,
		PolicyRef:   m.policyRef,
	})
	m.enrol(scope, author)
	m.admitReviewer(scope, author, reviewer)
	return scope
}

// enrol registers an agent in a workspace, in the role that it has in the project. It replaces nothing, so it
// never undoes a revocation.
func (m *composition) enrol(scope schemas.Scope, agent schemas.ID) {
	if _, known := m.tx.Records.Current(schemas.KindRegistration, scope, agent); known || m.err != nil {
		return
	}
	member, err := policy.Find[schemas.Registration](m.tx.Records, scope.Project(), agent)
	if err != nil {
		m.err = schemas.NotRegistered(agent, scope.ProjectID)
		return
	}
	m.register(scope, agent, member.Payload.RoleRef.ID, new(member.Ref()))
}

// admitReviewer enrols a run's reviewer, if it has one. One that is new to the project gets the reviewer's role.
func (m *composition) admitReviewer(scope schemas.Scope, author, reviewer schemas.ID) {
	if reviewer == "" || reviewer == author {
		return
	}
	m.registerIfNew(scope.Project(), reviewer, policy.ReviewerRole)
	m.enrol(scope, reviewer)
}

// registerIfNew gives a role to an agent that has never been registered in a project.
func (m *composition) registerIfNew(project schemas.Scope, agent, role schemas.ID) {
	if _, known := m.tx.Records.Current(schemas.KindRegistration, project, agent); !known {
		m.register(project, agent, role, nil)
	}
}

func (m *composition) register(scope schemas.Scope, agent, role schemas.ID, membership *schemas.RecordRef) {
	_, roleRef, undefined := policy.Defined[struct{}](m.tx.Records, schemas.Roles, role)
	m.err = cmp.Or(m.err, undefined)
	p := schemas.NewRegistration(agent, roleRef, membership, m.delegationRef())
	m.part(in(scope, schemas.OpRegistrationManage), p)
}

func (m *composition) approve(scope schemas.Scope, subjects ...schemas.RecordRef) schemas.RecordRef {
	return m.part(in(scope, schemas.OpDecisionIssue), schemas.NewIntent("", subjects...))
}

func (m *composition) delegate(scope schemas.Scope, basis schemas.DelegationBasis) schemas.RecordRef {
	basis.Scopes = []schemas.Scope{scope}
	return m.part(in(scope, schemas.OpDecisionIssue), schemas.IssueDecision{
		ID:           schemas.NewID(),
		DecisionKind: schemas.DecideDelegation,
		Outcome:      schemas.Approved,
		Delegation:   &basis,
	})
}

// submit queues a run, which starts out as seed has it.
func (m *composition) submit(request schemas.Request, p schemas.SubmitRun, seed schemas.Run) {
	queue := func(c *call, tx *records.Tx, p schemas.SubmitRun) (any, error) {
		id, err := newRun(c, tx, p, seed)
		return subject{id}, err
	}
	m.partBy(changes(queue), request, p)
}
