package records

import "github.com/mosaic-agents/mosaic/schemas"

// CutAfter finds the first thing after an entry that cut an execution's work short. It is nil if nothing has.
func (r Executions) CutAfter(e schemas.Execution, seq int64) *schemas.Cut {
	entry, found := first(r.v.Entries.List(EntryFilter{
		Scope:       e.Scope,
		After:       seq,
		ExecutionID: e.ID,
		Types:       []schemas.EntryType{schemas.EntryTurnInterrupted, schemas.EntryExecutionStopping},
		Limit:       1,
	}))
	if !found {
		return nil
	}
	return r.CutBy(entry)
}

// CutBy reads the cause from an entry that interrupts a turn or stops an execution. It is nil for a stop that the
// runtime makes in the ordinary course of things.
func (r Executions) CutBy(entry schemas.Entry) *schemas.Cut {
	if entry.Type == schemas.EntryTurnInterrupted {
		return &schemas.Cut{Kind: schemas.CutByInterrupt, By: entry.Actor.ID}
	}
	switch stop := BodyOf[schemas.ExecutionStopping](r.v, entry); {
	case stop.Reason == schemas.StopRevoked:
		return &schemas.Cut{Kind: schemas.CutByRevoking}
	case stop.Reason == schemas.StopEngineExited:
		return &schemas.Cut{Kind: schemas.CutByEngine}
	case stop.Reason == schemas.StopInterrupted:
		return &schemas.Cut{Kind: interruptionOf(r.OrZero(entry.ExecutionID), stop)}
	case entry.Actor.Kind == schemas.Service:
		return nil
	}
	cut := schemas.Cut{Kind: schemas.CutByStop, By: entry.Actor.ID}
	admission, admitted := r.v.Entries.Get(entry.AuthorizationRef)
	if admitted && BodyOf[schemas.RequestAdmitted](r.v, admission).Operation == schemas.OpRunCancel {
		cut.Kind = schemas.CutByCancel
	}
	return &cut
}

func interruptionOf(e schemas.Execution, stop schemas.ExecutionStopping) schemas.CutKind {
	switch {
	case e.Restored:
		return schemas.CutByRestore
	case stop.Code == schemas.ReasonExpired:
		return schemas.CutByTimeLimit
	case stop.Code == schemas.ReasonAuditUnavailable:
		return schemas.CutByJournal
	}
	return schemas.CutByDaemon
}

// cutOf says what ended a command that neither came to an end of its own nor hit a limit.
func (r Commands) cutOf(c schemas.Command) *schemas.Cut {
	end := c.Finished
	if end == nil || c.FilesLost() {
		return nil
	}
	lost := end.Outcome == schemas.CommandUnknown && end.Cutoff == ""
	if !lost && end.Cutoff != schemas.CutoffCancelled {
		return nil
	}
	cut := r.v.Executions.CutAfter(r.v.Executions.OrZero(c.ExecutionID), c.Seq)
	if lost && cut != nil && cut.By != "" { // that came later, and is not why it was lost
		return nil
	}
	return cut
}
