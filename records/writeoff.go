package records

import (
	"errors"
	"fmt"
	"time"

	"github.com/mosaic-agents/mosaic/schemas"
)

// WriteOff fences a host for ever, and releases what it held on the owner's word. Whatever it had a permit
// for stays unknown and waits for a person, and its runs fail: nothing is started again.
func (tx *Tx) WriteOff(h schemas.Host) (err error) {
	h.Status = schemas.HostWrittenOff
	tx.SaveHost(h)
	open, lost := Filter{Unsettled: true}, fmt.Sprintf("host %s was written off", h)
	attested := schemas.Proof{Method: schemas.ProofAttested, ObservedAt: schemas.At(time.Now())}
	defer func(producer schemas.Producer) { tx.Producer = producer }(tx.Producer)
	tx.Producer = supervisor

	for _, c := range tx.Commands(open) {
		if c.Host != h.ID || c.Accounted != nil || tx.Fence(c, schemas.Refusal{Reason: schemas.ReasonControlConflict, Message: lost}) {
			continue
		} else if c.Finished == nil {
			tx.OnCommand(c, schemas.EntryCommandFinished, schemas.CommandFinished{Outcome: schemas.CommandUnknown})
		}
		tx.OnCommand(c, schemas.EntryCommandAccounted, schemas.CommandAccounted{Proof: attested})
	}
	for _, c := range tx.FileChanges(open) {
		if c.Host == h.ID {
			tx.Append(Event{Type: schemas.EntryFileFinished, Scope: c.Scope, ExecutionID: c.ExecutionID, Body: schemas.FileFinished{
				ChangeID: c.ID, Refusal: &schemas.Refusal{Reason: schemas.ReasonUnknownEffects, Message: lost + ", and its files with it"},
			}})
		}
	}
	for _, call := range tx.Calls(open) {
		if call.Host != h.ID || call.Proof != "" {
			continue
		}
		call.Outcome = lost
		if call.Status == schemas.CallWaiting || call.Status == schemas.CallApproved {
			err = errors.Join(err, tx.MoveCall(call, schemas.CallWithdrawn))
		} else {
			call.Proof = string(schemas.ProofAttested)
			err = errors.Join(err, tx.MoveCall(call, schemas.CallUnknown))
		}
	}
	for _, e := range tx.Executions(open) {
		if e.Host == h.ID {
			if e.Control.Transfer != nil {
				tx.OnExecution(e, schemas.EntryTransferSettled, schemas.TransferSettled{Holder: e.Control.Holder, Refusal: &schemas.Refusal{Reason: schemas.ReasonControlConflict, Message: lost}})
			}
			tx.Stop(e, schemas.ExecutionStopping{Reason: schemas.StopRevoked, Code: schemas.ReasonUnknownEffects, DetailRef: new(tx.PutText(schemas.ArtifactNote, lost))})
			tx.OnExecution(e, schemas.EntryExecutionStopped, schemas.ExecutionStopped{Proof: attested})
		}
	}
	for _, run := range tx.RunsOn(h.ID) {
		run.Status, run.Reason, run.NotBefore = schemas.RunFailed, schemas.ReasonUnknownEffects, ""
		run.NoteRef = new(tx.PutText(schemas.ArtifactNote, lost+", and its workspace with it; `mosaic task retry --fresh` starts it again on another"))
		err = errors.Join(err, tx.EndRun(run))
	}
	for _, t := range tx.Triggers(open) {
		if t.Host == h.ID && t.Status == schemas.TriggerActive {
			t.Status = schemas.TriggerPaused
			tx.SaveTrigger(t.Trigger)
		}
	}
	return err
}
