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
	calls table[schemas.Call] = "call"
	// interruptedCalls lists those that were ever unknown.
	interruptedCalls table[schemas.ID] = "interrupted-call"
)

// Calls reads the calls of the privileged helper and of MCP servers. A filter's parent is a run.
type Calls struct{ index[schemas.Call] }

// CallWriter is [Calls] in a transaction that writes.
type CallWriter struct {
	Calls
	tx *Tx
}

// Interrupted lists the calls whose outcome is, or once was, unknown.
func (r Calls) Interrupted(f Filter) []schemas.Call {
	return lookUp(interruptedCalls.list(r.v, f), r.Get)
}

// Move records a call's new status. One that will now never start fails its run, with its outcome as the reason.
func (w CallWriter) Move(call schemas.Call, status schemas.CallStatus) error {
	changed := call.Status != status
	call.Status = status
	reason := map[schemas.CallStatus]schemas.Reason{
		schemas.CallDenied:  schemas.ReasonNotAuthorized,
		schemas.CallRefused: schemas.ReasonNotAuthorized,
		schemas.CallExpired: schemas.ReasonExpired,
	}[status]
	w.tx.Append(Event{Type: schemas.EntryCallChanged, Scope: call.Scope, Under: call.AuthorizationRef, Body: call})
	run, ok := w.tx.Runs.Get(call.RunID)
	if !ok || run.Status.Ended() || !changed || reason == "" {
		return nil
	}
	reasonGiven := w.tx.Artifacts.Text(call.NoteRef)
	note := strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", call.Capability, call.Outcome, reasonGiven), ": ")
	w.tx.AuthorizationRef = cmp.Or(w.tx.AuthorizationRef, call.AuthorizationRef)
	return w.tx.Runs.Fail(run, reason, note)
}

func callChanged(v *View, entry schemas.Entry, call schemas.Call) error {
	before, exists := v.Calls.Get(call.ID)
	moved := call.Status != before.Status
	decisions := []schemas.CallStatus{schemas.CallApproved, schemas.CallDenied, schemas.CallRecovered}
	decided := moved && slices.Contains(decisions, call.Status)
	made := moved && (call.Status == schemas.CallPermitted || call.Status == schemas.CallFinished)
	switch {
	case call.Scope != entry.Scope || exists && (before.Digest != call.Digest || before.TaskID != call.TaskID):
		return errors.New("a call keeps its task and its action")
	case (!exists || decided) && entry.Producer != broker:
		return errors.New("only the broker admits a call, or a decision on it")
	case made && entry.Host != call.Host:
		return fmt.Errorf("only host %s can make it", call.Host)
	case call.Status == schemas.CallRecovered && call.Proof == "":
		return errors.New("it is not proven stopped")
	case call.Status == schemas.CallUnknown:
		interruptedCalls.put(v, entry.Seq, row{name: string(call.ID), id: call.ID, scope: call.Scope}, call.ID)
	}
	calls.put(v, entry.Seq, row{
		name:      string(call.ID),
		id:        call.ID,
		scope:     call.Scope,
		parent:    call.RunID,
		unsettled: !call.Status.Settled(),
	}, call)
	return policy.CallLife.Check(before.Status, call.Status)
}
