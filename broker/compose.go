package broker

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/internal/inert"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/schemas/strict"
)

// composition makes the requests that a larger one consists of, inside its transaction. Each is validated,
// authorized and recorded like any other. The first failure sticks, and fails them all.
type composition struct {
	outer  *call
	tx     *records.Tx
	caller Caller
	// presented is the delegation that each of them uses.
	presented []schemas.RecordRef
	// sourceOf lends its source to a workspace that is made here.
	sourceOf schemas.ID
	err      error
}

func (c *call) compose(tx *records.Tx) *composition {
	return &composition{outer: c, tx: tx, caller: c.Caller, presented: c.presented()}
}

// part makes one request, and returns the revision that it published, if any.
func part[P any](m *composition, request schemas.Request, handle func(*call, *records.Tx, P) (any, error), parameters P) (ref schemas.RecordRef) {
	if m.err != nil {
		return ref
	}
	request.ExpectedRefs = append(request.ExpectedRefs, m.presented...)
	frame, err := request.Encode(parameters)
	if err == nil {
		request, err = strict.Decode[schemas.Request](frame)
	}
	c := &call{Broker: m.outer.Broker, Caller: m.caller, Request: request, row: table[request.Operation], composed: true}
	if err == nil {
		err = json.Unmarshal(request.Parameters, &parameters)
	}
	if err == nil {
		c.digest, err = schemas.Fingerprint(request)
	}
	if err != nil {
		m.err = invalid("the request is not valid: %s", err)
		return ref
	}
	_, m.err = c.record(m.tx, func(tx *records.Tx) (any, error) {
		answer, err := handle(c, tx, parameters)
		published, _ := answer.(schemas.Published)
		ref = published.Ref
		return answer, err
	})
	return ref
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

// workspace makes the workspace of a task, with its agents registered in the roles that they have in the project.
func (m *composition) workspace(project schemas.Scope, task schemas.ID, purpose schemas.Text, source *schemas.Seed, agents ...schemas.ID) schemas.Scope {
	scope := schemas.InWorkspace(project.ProjectID, "task-"+task[:min(len(task), 13)])
	record, _ := m.tx.Current(schemas.KindProject, project, project.ProjectID)
	part(m, in(project, schemas.OpWorkspaceCreate, record.Ref()), createWorkspace, schemas.CreateWorkspace{
		ID: scope.WorkspaceID, DisplayName: schemas.Label(inert.Line(string(purpose), 80)), Source: source, SourceOf: m.sourceOf,
	})
	for _, agent := range slices.Compact(slices.DeleteFunc(agents, func(agent schemas.ID) bool { return agent == "" })) {
		member, err := policy.Find[schemas.Registration](m.tx, project, agent)
		if err != nil {
			err = forbidden("agent %[1]s is not registered in project %[2]s; `mosaic registration grant %[1]s --role contributor` does that", agent, project.ProjectID)
		}
		_, role, undefined := policy.Defined[struct{}](m.tx, schemas.Roles, member.Payload.RoleRef.ID)
		m.err = cmp.Or(m.err, err, undefined)
		part(m, in(scope, schemas.OpRegistrationManage), manageRegistration, schemas.ManageRegistration{Registration: schemas.Registration{
			AgentID: agent, RoleRef: role, Status: schemas.RegistrationActive, ProjectRegistrationRef: new(member.Ref()), DelegationRef: m.delegationRef(),
		}})
	}
	return scope
}

func (m *composition) approve(scope schemas.Scope, subjects ...schemas.RecordRef) schemas.RecordRef {
	return part(m, in(scope, schemas.OpDecisionIssue), issueDecision, schemas.IssueDecision{
		ID: schemas.NewID(), DecisionKind: schemas.DecideIntent, Outcome: schemas.Approved, Subjects: subjects,
	})
}

func (m *composition) delegate(scope schemas.Scope, basis schemas.DelegationBasis) schemas.RecordRef {
	basis.Scopes = []schemas.Scope{scope}
	return part(m, in(scope, schemas.OpDecisionIssue), issueDecision, schemas.IssueDecision{
		ID: schemas.NewID(), DecisionKind: schemas.DecideDelegation, Outcome: schemas.Approved, Delegation: &basis,
	})
}

// submit queues a run, which starts out as seed has it.
func (m *composition) submit(request schemas.Request, p schemas.SubmitRun, seed schemas.Run) {
	part(m, request, func(c *call, tx *records.Tx, p schemas.SubmitRun) (any, error) {
		id, err := c.newRun(tx, p, seed)
		return subject{id}, err
	}, p)
}
