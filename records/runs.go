package records

import (
	"errors"

	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

const runs table[schemas.Run] = "run"

// Runs reads runs.
type Runs struct{ index[schemas.Run] }

// RunWriter is [Runs] in a transaction that writes.
type RunWriter struct {
	Runs
	tx *Tx
}

// Unstarted reports whether a run has yet to assign its task.
func (r Runs) Unstarted(run schemas.Run) bool {
	_, assigned := r.v.Records.Current(schemas.KindAssignment, run.Scope, run.AssignmentID)
	return !assigned
}

// OfTask finds the run of a task.
func (r Runs) OfTask(task schemas.RecordRef) (schemas.Run, bool) {
	return first(runs.list(r.v, Filter{Parent: taskKey(task)}))
}

// save records a run's new state.
func (w RunWriter) save(run schemas.Run) {
	run.Unassigned = run.Status == schemas.RunFailed && w.Unstarted(run)
	w.tx.Append(Event{Type: schemas.EntryRunChanged, Scope: run.Scope, Body: run})
}

func runChanged(v *View, entry schemas.Entry, run schemas.Run) error {
	before, exists := v.Runs.Get(run.ID)
	if run.Scope != entry.Scope || exists && before.Scope != run.Scope {
		return errors.New("a run stays in its workspace")
	}
	if err := policy.RunLife.Check(before.Status, run.Status); err != nil {
		return err
	}
	if !exists && run.Source.Key != "" {
		if _, taken := v.Tasks.Ordered(run.Scope.ProjectID, run.Source); taken {
			return errors.New("its source has a run already")
		}
		ordered.put(v, entry.Seq, row{name: sourceKey(run.Scope.ProjectID, run.Source)}, run.TaskRef)
	}
	if run.Unassigned {
		unassigned.put(v, entry.Seq, row{name: string(run.ID), id: run.ID, scope: run.Scope}, run.TaskRef)
	} else if before.Unassigned {
		unassigned.remove(v, string(run.ID))
	}
	runs.put(v, entry.Seq, row{
		name:      string(run.ID),
		id:        run.ID,
		scope:     run.Scope,
		parent:    taskKey(run.TaskRef),
		unsettled: !run.Status.Ended(),
	}, run)
	if run.Status != before.Status {
		summarize(v, run.TaskRef)
	}
	return nil
}

// Advance records a run as it is after some events.
func (w RunWriter) Advance(run schemas.Run, events ...policy.RunEvent) error {
	run, err := policy.Advance(run, events...)
	if err != nil {
		return err
	}
	return w.Record(run)
}

// Fail ends a run, with a note that tells a person why.
func (w RunWriter) Fail(run schemas.Run, reason schemas.Reason, note string) error {
	return w.Advance(run, policy.Failed{Reason: reason, Note: w.tx.Artifacts.PutText(schemas.ArtifactNote, note)})
}

// Record saves a state that [policy.Advance] gave, and does what its end calls for.
func (w RunWriter) Record(run schemas.Run) error {
	if run.Status.Ended() {
		return w.end(run)
	}
	w.save(run)
	return nil
}

// end records a run's end and stops its executions. A task left without a result is blocked.
func (w RunWriter) end(run schemas.Run) error {
	w.save(run)
	w.withdraw(run)
	if err := w.endContest(run); err != nil {
		return err
	}
	for _, e := range w.tx.Executions.List(Filter{Parent: run.ID, Unsettled: true}) {
		w.tx.Executions.Stop(e, schemas.ExecutionStopping{Reason: schemas.StopRequested})
	}
	task, err := policy.Latest[schemas.Task](w.tx.Records, run.TaskRef)
	if err != nil || run.Status == schemas.RunCompleted || task.Payload.Status != schemas.WorkActive {
		return err
	}
	return w.tx.Tasks.Move(run.TaskRef, schemas.WorkBlocked)
}

// WaitsFor says what a run must wait for before its agent can go on: as the status to wait in, or "".
func (r Runs) WaitsFor(run schemas.ID) schemas.RunStatus {
	if len(r.v.Calls.List(Filter{Parent: run, Unsettled: true, Limit: 1})) > 0 {
		return schemas.RunWaitingApproval
	} else if q, open := r.v.Questions.Get(run); open && q.AnsweredBy == nil {
		return schemas.RunWaitingAnswer
	}
	return ""
}

// withdraw takes back what an ended run was still asking for.
func (w RunWriter) withdraw(run schemas.Run) {
	for _, call := range w.tx.Calls.List(Filter{Parent: run.ID, Unsettled: true}) {
		if call.Status == schemas.CallWaiting || call.Status == schemas.CallApproved {
			call.Outcome = "withdrawn when its run ended"
			_ = w.tx.Calls.Move(call, schemas.CallWithdrawn) // it touches no run
		}
	}
	if q, open := w.tx.Questions.Get(run.ID); open && q.AnsweredBy == nil {
		q.Closed = true
		w.tx.Questions.Save(run.Scope, q)
	}
}

// OnHost lists the runs that have not ended, of the workspaces on a host.
func (r Runs) OnHost(host schemas.ID) []schemas.Run {
	return documents[schemas.Run](r.v, `SELECT r.state FROM projections r
			JOIN projections p ON p.kind = $1 AND p.name = r.project || ' ' || r.workspace
		WHERE r.kind = $2 AND r.unsettled = 1 AND p.parent = $3 ORDER BY r.seq`, string(placements), string(runs), host)
}
