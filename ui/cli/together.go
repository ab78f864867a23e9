package cli

import (
	"cmp"

	"github.com/mosaic-agents/mosaic/schemas"
)

// together collects requests that the broker admits in one transaction, so that a command which is refused or
// killed leaves nothing half done. Its first failure sticks.
type together struct {
	*app
	parts []schemas.Part
	err   error
}

func (a *app) together() *together {
	return &together{app: a, err: a.present(&schemas.Request{})}
}

func (t *together) add(request schemas.Request, parameters any) {
	t.err = cmp.Or(t.err, t.present(&request))
	part, err := request.Part(parameters)
	t.parts, t.err = append(t.parts, part), cmp.Or(t.err, err)
}

// finish sends what was collected with one last request, whose answer it returns.
func finish[A any](t *together, request schemas.Request, parameters any) (answer A, err error) {
	request.First = t.parts
	if t.err != nil {
		return answer, t.err
	}
	return ask[A](t.app, request, parameters)
}

// send sends what was collected, and returns the revision that the last of it made.
func (t *together) send() (schemas.RecordRef, error) {
	if len(t.parts) == 0 || t.err != nil {
		return schemas.RecordRef{}, t.err
	}
	last := t.parts[len(t.parts)-1]
	request := on(last.Operation, last.Scope, last.ExpectedRefs[:len(last.ExpectedRefs)-len(t.delegated)]...)
	t.parts = t.parts[:len(t.parts)-1]
	published, err := finish[schemas.Published](t, request, last.Parameters)
	return published.Ref, err
}

// fresh is the first revision of a record that is yet to be made.
func fresh(kind schemas.RecordKind, scope schemas.Scope) schemas.RecordRef {
	return schemas.RecordRef{Kind: kind, ID: schemas.NewID(), Scope: scope, Revision: 1}
}

// approve issues the intent for exactly this revision of a plan.
func (t *together) approve(plan schemas.RecordRef, reason string) schemas.RecordRef {
	intent := fresh(schemas.KindDecision, plan.Scope)
	t.add(on(schemas.OpDecisionIssue, plan.Scope, plan), schemas.IssueDecision{
		ID: intent.ID, DecisionKind: schemas.DecideIntent, Outcome: schemas.Approved, Subjects: []schemas.RecordRef{plan}, Reason: schemas.Text(reason),
	})
	return intent
}

// ready approves a proposed task, and makes it ready.
func (t *together) ready(ref schemas.RecordRef, task schemas.Task, reason string) (ready, intent schemas.RecordRef) {
	intent = t.approve(ref, reason)
	task.Status, task.IntentRef = schemas.WorkReady, &intent
	t.add(on(schemas.OpTaskChange, ref.Scope, ref), schemas.PutTask{ID: ref.ID, Task: task})
	ref.Revision++
	return ref, intent
}

func (t *together) assign(scope schemas.Scope, id schemas.ID, task, decision schemas.RecordRef, agent schemas.ID) {
	t.add(on(schemas.OpAssignmentChange, scope), schemas.ChangeAssignment{ID: id, Assignment: schemas.Assignment{
		TaskRef: task, AgentID: agent, Status: schemas.AssignmentSelected, DecisionRef: decision, DelegationRef: t.delegationRef(),
	}})
}

// giveUp cancels a task for good, unless it has changed since the view was read.
func (t *together) giveUp(view schemas.TaskView) {
	task, err := revisionOf[schemas.Task](t.app, view.Ref)
	task.Status, t.err = schemas.WorkCanceled, cmp.Or(t.err, err)
	t.add(on(schemas.OpTaskChange, view.Ref.Scope, view.Ref), schemas.PutTask{ID: view.ID, Task: task})
}
