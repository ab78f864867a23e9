package commands

import (
	"time"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/observe"
)

// asRecorded returns the end to record for a command. If Mosaic itself ended one that may have acted elsewhere,
// nobody chose that moment, any more than that of a crash. So its outcome is unknown, and waits for a person.
func asRecorded(tx *records.Tx, j *job, finished schemas.CommandFinished, shuttingDown bool) schemas.CommandFinished {
	if finished.Cutoff != schemas.CutoffCancelled && finished.Cutoff != schemas.CutoffWallTime {
		return finished
	}
	c := tx.Commands.Known(j.ID)
	switch {
	case len(tx.Commands.Unrepeatable(c)) == 0:
		return finished
	case finished.Cutoff == schemas.CutoffCancelled && j.endedByItsAgent(tx.View):
		return finished
	case finished.Cutoff == schemas.CutoffCancelled && endWasAskedFor(tx.View, c, shuttingDown):
		return finished
	case finished.Cutoff == schemas.CutoffWallTime && !j.unattendedAtProfileLimit():
		return finished
	case finished.Cutoff == schemas.CutoffWallTime:
		e := tx.Executions.Known(c.ExecutionID)
		tx.Executions.Stop(e, schemas.ExecutionStopping{Reason: schemas.StopInterrupted, Code: schemas.ReasonExpired})
	}
	return schemas.CommandFinished{Outcome: schemas.CommandUnknown, Cutoff: finished.Cutoff}
}

// unattendedAtProfileLimit reports whether a job is that of a run's agent, with a time limit that is its profile's
// and not one that the agent set. For a check, a time limit is a verdict, and a person's own command has them at hand.
func (j *job) unattendedAtProfileLimit() bool {
	limit := time.Duration(j.Limits.WallTimeMs) * time.Millisecond
	profile := j.profile.Limits
	ofProfile := limit == profile.Time.Duration() || limit == profile.MaxTime.Duration()
	return ofProfile && j.execution.Engine && j.execution.RunID != ""
}

// endedByItsAgent reports whether a job is in the background, and its agent has stopped it, or has finished its turn in
// the knowledge that this ends it.
func (j *job) endedByItsAgent(v *records.View) bool {
	if j.process == nil {
		return false
	}
	e := v.Executions.Known(j.ExecutionID)
	finished := e.Turn != nil && e.Stop != nil && e.Stop.Reason == schemas.StopRequested
	return finished || j.process.askedToStop.Load()
}

// endWasAskedFor reports whether a person or an agent interrupted a command, stopped its execution or left it.
func endWasAskedFor(v *records.View, c schemas.Command, shuttingDown bool) bool {
	e := v.Executions.Known(c.ExecutionID)
	if e.Interrupting || e.Stop != nil {
		return observe.AskedToStop(v, e, c.Seq)
	}
	requesterLeft := !e.Engine && e.RunID == "" && !shuttingDown
	return requesterLeft
}
