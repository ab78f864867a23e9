package records

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

const (
	calls     table[schemas.Call]     = "call"
	questions table[schemas.Question] = "question"
	// interruptedCalls lists those that were ever unknown.
	interruptedCalls table[schemas.ID] = "interrupted-call"
)

// Call finds a privileged call.
func (v *View) Call(id schemas.ID) (schemas.Call, bool) { return calls.get(v, string(id)) }

// Calls lists privileged calls. The filter's parent is a run.
func (v *View) Calls(f Filter) []schemas.Call { return calls.list(v, f) }

// InterruptedCalls lists the calls whose outcome is, or once was, unknown.
func (v *View) InterruptedCalls(f Filter) []schemas.Call {
	return lookUp(interruptedCalls.list(v, f), v.Call)
}

// MoveCall records a call's new status. One that will now never start fails its run, with its outcome as the reason.
func (tx *Tx) MoveCall(call schemas.Call, status schemas.CallStatus) error {
	changed := call.Status != status
	call.Status = status
	reason := map[schemas.CallStatus]schemas.Reason{
		schemas.CallDenied: schemas.ReasonNotAuthorized, schemas.CallRefused: schemas.ReasonNotAuthorized, schemas.CallExpired: schemas.ReasonExpired,
	}[status]
	tx.Append(Event{Type: schemas.EntryCallChanged, Scope: call.Scope, Under: call.AuthorizationRef, Body: call})
	run, ok := tx.Run(call.RunID)
	if !ok || run.Status.Ended() || !changed || reason == "" {
		return nil
	}
	note := strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", call.Capability, call.Outcome, tx.Text(call.NoteRef)), ": ")
	run.Status, run.Reason, run.NotBefore, run.NoteRef = schemas.RunFailed, reason, "", new(tx.PutText(schemas.ArtifactNote, note))
	tx.AuthorizationRef = cmp.Or(tx.AuthorizationRef, call.AuthorizationRef)
	return tx.EndRun(run)
}

func callChanged(v *View, entry schemas.Entry, call schemas.Call) error {
	before, exists := v.Call(call.ID)
	decided := call.Status != before.Status && slices.Contains([]schemas.CallStatus{schemas.CallApproved, schemas.CallDenied, schemas.CallRecovered}, call.Status)
	switch {
	case call.Scope != entry.Scope || exists && (before.Digest != call.Digest || before.TaskID != call.TaskID):
		return errors.New("a call keeps its task and its action")
	case (!exists || decided) && entry.Producer != broker:
		return errors.New("only the broker admits a call, or a decision on it")
	case call.Status != before.Status && (call.Status == schemas.CallPermitted || call.Status == schemas.CallFinished) && entry.Host != call.Host:
		return fmt.Errorf("only host %s can make it", call.Host)
	case call.Status == schemas.CallRecovered && call.Proof == "":
		return errors.New("it is not proven stopped")
	case call.Status == schemas.CallUnknown:
		interruptedCalls.put(v, entry.Seq, row{name: string(call.ID), id: call.ID, scope: call.Scope}, call.ID)
	}
	calls.put(v, entry.Seq, row{name: string(call.ID), id: call.ID, scope: call.Scope, parent: call.RunID, unsettled: !call.Status.Settled()}, call)
	return policy.CallLife.Check(before.Status, call.Status)
}

// Question returns a run's question, or its answer, until the agent has been told.
func (v *View) Question(run schemas.ID) (schemas.Question, bool) {
	return questions.get(v, string(run))
}

// SaveQuestion records a question's new state.
func (tx *Tx) SaveQuestion(scope schemas.Scope, q schemas.Question) {
	tx.Append(Event{Type: schemas.EntryQuestionChanged, Scope: scope, Body: q})
}

func questionChanged(v *View, entry schemas.Entry, q schemas.Question) error {
	if run, _ := v.Run(q.RunID); run.Scope != entry.Scope || !q.Closed && entry.Producer != broker {
		return errors.New("only the broker admits a question or an answer, in the run's workspace")
	} else if q.Closed {
		questions.remove(v, string(q.RunID))
	} else {
		questions.put(v, entry.Seq, row{name: string(q.RunID)}, q)
	}
	return nil
}

// Awaited says what a run must wait for before its agent can go on: as the status to wait in, or "".
func (v *View) Awaited(run schemas.ID) schemas.RunStatus {
	if len(v.Calls(Filter{Parent: run, Unsettled: true, Limit: 1})) > 0 {
		return schemas.RunWaitingApproval
	} else if q, open := v.Question(run); open && q.AnsweredBy == nil {
		return schemas.RunWaitingAnswer
	}
	return ""
}

// withdraw takes back what an ended run was still asking for.
func (tx *Tx) withdraw(run schemas.Run) {
	for _, call := range tx.Calls(Filter{Parent: run.ID, Unsettled: true}) {
		if call.Status == schemas.CallWaiting || call.Status == schemas.CallApproved {
			call.Outcome = "withdrawn when its run ended"
			_ = tx.MoveCall(call, schemas.CallWithdrawn) // it touches no run
		}
	}
	if q, open := tx.Question(run.ID); open && q.AnsweredBy == nil {
		q.Closed = true
		tx.SaveQuestion(run.Scope, q)
	}
}
