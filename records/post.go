package records

import (
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// post puts in the outbox whatever an entry sets in motion, so that no writer can forget to. If the entry is a
// request's change to a run, was is the status that the run had before.
func (w OutboxWriter) post(entry schemas.Entry, was schemas.RunStatus) {
	wake := func(workflow Workflow, subject schemas.ID, signal Signal) {
		w.mail(Letter{entry.Seq, workflow, subject, signal})
	}
	start := func(workflow Workflow, subject schemas.ID) { wake(workflow, subject, "") }
	open := Filter{Scope: entry.Scope, Unsettled: true}
	wakeDeliveries := func(signal Signal) {
		for _, m := range w.tx.Messages.List(open) {
			wake(DeliveryWorkflow, m.ID, signal)
		}
	}
	wakeRetirement := func(signal Signal) {
		for _, workspace := range w.tx.Workspaces.Retirements(entry.Scope) {
			wake(RetirementWorkflow, workspace.Payload.StorageID, signal)
		}
	}
	wakeDependants := func(task schemas.RecordRef) {
		for _, dependant := range dependants.list(w.tx.View, Filter{Parent: taskKey(task)}) {
			if run, ok := w.tx.Runs.OfTask(dependant); ok && !run.Status.Ended() && w.tx.Runs.Unstarted(run) {
				wake(RunWorkflow, run.ID, SignalPrerequisite)
			}
		}
	}
	switch entry.Type {
	case schemas.EntryCallChanged:
		call := BodyOf[schemas.Call](w.tx.View, entry)
		if entry.Producer == broker || call.Status == schemas.CallWithdrawn {
			wake(CapabilityWorkflow, call.ID, signalOfCall(call.Status))
		}
		if run := w.tx.Runs.OrZero(call.RunID); call.Status.Settled() && !call.Told {
			wakeRetirement(SignalSettlement)
			if policy.WaitsForPerson(run.Status) {
				wake(RunWorkflow, run.ID, signalOfCall(call.Status))
			}
		}
	case schemas.EntryQuestionChanged:
		if q := BodyOf[schemas.Question](w.tx.View, entry); q.AnsweredBy != nil && !q.Closed {
			wake(RunWorkflow, q.RunID, SignalAnswer)
		}
	case schemas.EntryNoticeChanged:
		if n := BodyOf[schemas.Notice](w.tx.View, entry); n.Status == schemas.NoticePending && n.Problem == "" {
			start(NotificationWorkflow, n.ID)
		}
	case schemas.EntryTriggerChanged:
		start(TemporalSchedule, BodyOf[schemas.Trigger](w.tx.View, entry).ID)
	case schemas.EntryHostChanged:
		if h := BodyOf[schemas.Host](w.tx.View, entry); h.Status == schemas.HostWrittenOff {
			w.tx.exec(`DELETE FROM outbox WHERE host = $1`, h.ID)
			start(Abandonment, h.ID)
		}
	case schemas.EntryWorkspacePruned:
		if host := w.tx.Hosts.OfWorkspace(entry.Scope); host != "" && host != entry.Host {
			start(Reclamation, host)
		}
	case schemas.EntryCommandIntent:
		start(CommandWorkflow, entry.CommandID)
	case schemas.EntryExecutionAdmitted:
		if BodyOf[schemas.Launch](w.tx.View, entry).Engine {
			start(LaunchWorkflow, entry.ExecutionID)
		}
	case schemas.EntryExecutionStarted:
		wakeDeliveries(SignalReceiver)
	case schemas.EntryExecutionStopping:
		wake(LaunchWorkflow, entry.ExecutionID, SignalStop)
	case schemas.EntryExecutionStopped:
		wakeDeliveries(SignalReceiver)
		wakeRetirement(SignalSettlement)
	case schemas.EntryFileFinished:
		wakeRetirement(SignalSettlement)
	case schemas.EntryTransferRequested:
		wake(TransferWorkflow, entry.ExecutionID, SignalTransfer)
	case schemas.EntryMessageChanged:
		if m := BodyOf[schemas.Message](w.tx.View, entry); m.Status.Settled() || entry.Producer == broker {
			wake(DeliveryWorkflow, m.ID, SignalMessage)
		}
	case schemas.EntryRecordPublished:
		record := BodyOf[schemas.RecordPublished](w.tx.View, entry).Record
		if record.Kind == schemas.KindWorkspace && record.Revision > 1 {
			wakeDeliveries(SignalWorkspace)
			wakeRetirement(SignalWorkspace)
		} else if record.Kind == schemas.KindTask && record.Revision > 1 {
			wakeDependants(record.Ref())
		}
	case schemas.EntryCommandRecovered:
		if entry.Producer == broker { // otherwise its own workflow has settled it
			wake(CommandWorkflow, entry.CommandID, SignalRecovery)
		}
		if e := w.tx.Executions.OrZero(entry.ExecutionID); e.Phase == schemas.ExecutionIsStopping {
			wake(LaunchWorkflow, e.ID, SignalRecovery)
		}
		for _, run := range w.tx.Runs.List(open) {
			wake(RunWorkflow, run.ID, SignalRecovery)
		}
	case schemas.EntryRunChanged:
		run := BodyOf[schemas.Run](w.tx.View, entry)
		if entry.Producer == broker {
			wake(RunWorkflow, run.ID, signalOfRun(was, run.Status))
		}
		if run.Status.Ended() {
			wakeDependants(run.TaskRef)
		}
		if run.Status.Ended() && run.LeadID != "" && !w.tx.Runs.OrZero(run.LeadID).Status.Ended() {
			wake(RunWorkflow, run.LeadID, SignalCandidate)
		}
	}
}

// statusBefore is to be asked before an entry is projected. It is empty unless a request changes a run with it.
func statusBefore(v *View, entry schemas.Entry) schemas.RunStatus {
	if entry.Type != schemas.EntryRunChanged || entry.Producer != broker {
		return ""
	}
	return v.Runs.OrZero(BodyOf[schemas.Run](v, entry).ID).Status
}

// signalOfRun names what a request has done to a run. A new run needs no signal, only its workflow.
func signalOfRun(was, is schemas.RunStatus) Signal {
	switch {
	case was == "":
		return ""
	case is == schemas.RunCancelled:
		return SignalCancel
	case is.Ended():
		return SignalFailure
	case was.Ended():
		return SignalRetry
	}
	return SignalResume
}

// signalOfCall names what has become of a call. One that waits for its approval needs no signal, only its workflow.
func signalOfCall(is schemas.CallStatus) Signal {
	switch is {
	case schemas.CallWaiting:
		return ""
	case schemas.CallWithdrawn:
		return SignalWithdrawal
	case schemas.CallRecovered:
		return SignalRecovery
	}
	return SignalApproval
}
