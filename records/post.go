package records

import "github.com/mosaic-agents/mosaic/schemas"

// post puts in the outbox whatever an entry sets in motion, so that no writer can forget to.
func (tx *Tx) post(entry schemas.Entry) {
	start := func(workflow Workflow, subject schemas.ID) { tx.mail(Letter{entry.Seq, workflow, subject, false}) }
	wake := func(workflow Workflow, subject schemas.ID) { tx.mail(Letter{entry.Seq, workflow, subject, true}) }
	open := Filter{Scope: entry.Scope, Unsettled: true}
	wakeDeliveries := func() {
		for _, m := range tx.Messages(open) {
			wake(DeliveryWorkflow, m.ID)
		}
	}
	wakeRetirement := func() {
		for _, workspace := range tx.Retirements(entry.Scope) {
			wake(RetirementWorkflow, workspace.Payload.StorageID)
		}
	}
	wakeDependants := func(task schemas.RecordRef) {
		for _, dependant := range dependants.list(tx.View, Filter{Parent: taskKey(task)}) {
			if run, ok := tx.RunOf(dependant); ok && !run.Status.Ended() && tx.Unstarted(run) {
				wake(RunWorkflow, run.ID)
			}
		}
	}
	switch entry.Type {
	case schemas.EntryCallChanged:
		call := BodyOf[schemas.Call](tx.View, entry)
		if entry.Producer == broker || call.Status == schemas.CallWithdrawn {
			wake(CapabilityWorkflow, call.ID)
		}
		if run, _ := tx.Run(call.RunID); call.Status.Settled() && !call.Told {
			if wakeRetirement(); run.Status == schemas.RunWaitingApproval || run.Status == schemas.RunWaitingAnswer {
				wake(RunWorkflow, run.ID)
			}
		}
	case schemas.EntryQuestionChanged:
		if q := BodyOf[schemas.Question](tx.View, entry); q.AnsweredBy != nil && !q.Closed {
			wake(RunWorkflow, q.RunID)
		}
	case schemas.EntryNoticeChanged:
		if n := BodyOf[schemas.Notice](tx.View, entry); n.Status == schemas.NoticePending && n.Problem == "" {
			start(NotificationWorkflow, n.ID)
		}
	case schemas.EntryTriggerChanged:
		start(TemporalSchedule, BodyOf[schemas.Trigger](tx.View, entry).ID)
	case schemas.EntryHostChanged:
		if h := BodyOf[schemas.Host](tx.View, entry); h.Status == schemas.HostWrittenOff {
			tx.exec(`DELETE FROM outbox WHERE host = $1`, h.ID)
			start(Abandonment, h.ID)
		}
	case schemas.EntryWorkspacePruned:
		if host := tx.HostOf(entry.Scope); host != "" && host != entry.Host {
			start(Reclamation, host)
		}
	case schemas.EntryCommandIntent:
		start(CommandWorkflow, entry.CommandID)
	case schemas.EntryExecutionAdmitted:
		if BodyOf[schemas.Launch](tx.View, entry).Engine {
			start(LaunchWorkflow, entry.ExecutionID)
		}
	case schemas.EntryExecutionStarted:
		wakeDeliveries()
	case schemas.EntryExecutionStopping:
		wake(LaunchWorkflow, entry.ExecutionID)
	case schemas.EntryExecutionStopped:
		wakeDeliveries()
		wakeRetirement()
	case schemas.EntryFileFinished:
		wakeRetirement()
	case schemas.EntryTransferRequested:
		wake(TransferWorkflow, entry.ExecutionID)
	case schemas.EntryMessageChanged:
		if m := BodyOf[schemas.Message](tx.View, entry); m.Status.Settled() || entry.Producer == broker {
			wake(DeliveryWorkflow, m.ID)
		}
	case schemas.EntryRecordPublished:
		if record := BodyOf[schemas.RecordPublished](tx.View, entry).Record; record.Kind == schemas.KindWorkspace && record.Revision > 1 {
			wakeDeliveries()
			wakeRetirement()
		} else if record.Kind == schemas.KindTask && record.Revision > 1 {
			wakeDependants(record.Ref())
		}
	case schemas.EntryCommandRecovered:
		wake(CommandWorkflow, entry.CommandID)
		if e, _ := tx.Execution(entry.ExecutionID); e.Phase == schemas.ExecutionIsStopping {
			wake(LaunchWorkflow, e.ID)
		}
		for _, run := range tx.Runs(open) {
			wake(RunWorkflow, run.ID)
		}
	case schemas.EntryRunChanged:
		run := BodyOf[schemas.Run](tx.View, entry)
		if entry.Producer == broker {
			wake(RunWorkflow, run.ID)
		}
		if run.Status.Ended() {
			wakeDependants(run.TaskRef)
		}
	}
}
