package records

import (
	"errors"
	"fmt"

	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

const (
	runs    table[schemas.Run]    = "run"
	results table[schemas.Result] = "result"
)

// Run finds a run.
func (v *View) Run(id schemas.ID) (schemas.Run, bool) { return runs.get(v, string(id)) }

// RunOf finds the run of a task.
func (v *View) RunOf(task schemas.RecordRef) (schemas.Run, bool) {
	return first(runs.list(v, Filter{Parent: schemas.ID(join(task.Scope, task.ID))}))
}

// Runs lists runs.
func (v *View) Runs(f Filter) []schemas.Run { return runs.list(v, f) }

// SaveRun records a run's new state.
func (tx *Tx) SaveRun(run schemas.Run) {
	tx.Append(Event{Type: schemas.EntryRunChanged, Scope: run.Scope, Body: run})
}

func runChanged(v *View, entry schemas.Entry, run schemas.Run) error {
	before, exists := v.Run(run.ID)
	if run.Scope != entry.Scope || exists && before.Scope != run.Scope {
		return errors.New("a run stays in its workspace")
	}
	if err := policy.RunLife.Check(before.Status, run.Status); err != nil {
		return err
	}
	runs.put(v, entry.Seq, row{name: string(run.ID), id: run.ID, scope: run.Scope, parent: schemas.ID(join(run.TaskRef.Scope, run.TaskRef.ID)), unsettled: !run.Status.Ended()}, run)
	return nil
}

// Result finds the latest submission for a task.
func (v *View) Result(task schemas.RecordRef) (schemas.Result, bool) {
	return results.get(v, join(task.Scope, task.ID))
}

func resultSubmitted(v *View, entry schemas.Entry, submission schemas.Submission) error {
	name := join(submission.TaskRef.Scope, submission.TaskRef.ID)
	results.put(v, entry.Seq, row{name: name, id: submission.TaskRef.ID, scope: submission.TaskRef.Scope}, schemas.Result{Scope: entry.Scope, Submission: submission})
	return nil
}

// resultChecked takes a verdict only from the journal's own account of a command on that very tree.
func resultChecked(v *View, entry schemas.Entry, checked schemas.ResultChecked) error {
	result, ok := v.Result(checked.TaskRef)
	if !ok || result.Tree != checked.Tree {
		return errors.New("that tree is not the task's latest submission")
	}
	for _, check := range checked.Checks {
		c, _ := v.Command(check.CommandID)
		e, _ := v.Execution(c.ExecutionID)
		if c.Finished == nil || e.CopyOf != checked.Tree || check.Passed != (c.Finished.Outcome == schemas.CommandSucceeded) {
			return errors.New("a check does not match a finished command on that tree")
		}
	}
	result.Checks = checked.Checks
	results.put(v, entry.Seq, row{name: join(checked.TaskRef.Scope, checked.TaskRef.ID)}, result)
	return nil
}

// MoveTask gives a task another status, if it does not have it yet.
func (tx *Tx) MoveTask(ref schemas.RecordRef, status schemas.WorkStatus) error {
	task, err := policy.Latest[schemas.Task](tx, ref)
	if err != nil || task.Payload.Status == status {
		return err
	}
	if err := policy.TaskLife.Check(task.Payload.Status, status); err != nil {
		return err
	}
	task.Payload.Status = status
	tx.Publish(task.Ref(), task.Payload)
	return nil
}

// EndRun records a run's end and stops its executions. A task left without a result is blocked.
func (tx *Tx) EndRun(run schemas.Run) error {
	tx.SaveRun(run)
	for _, e := range tx.Executions(Filter{Parent: run.ID, Unsettled: true}) {
		tx.Stop(e, schemas.ExecutionStopping{Reason: schemas.StopRequested})
	}
	task, err := policy.Latest[schemas.Task](tx, run.TaskRef)
	if err != nil || run.Status == schemas.RunCompleted || task.Payload.Status != schemas.WorkActive {
		return err
	}
	return tx.MoveTask(run.TaskRef, schemas.WorkBlocked)
}

// SentBack says, for its agent, why a task that had a result is to be worked on again.
func (v *View) SentBack(task schemas.RecordRef) string {
	message := "The task was queued again. Look over your work, and finish whatever is missing."
	result, _ := v.Result(task)
	for _, decision := range All[schemas.Decision](v, Filter{Scope: result.Scope}) {
		if d := decision.Payload; d.DecisionKind == schemas.DecideAcceptance && d.Outcome == schemas.Rejected && d.Subjects[0].SameObject(task) {
			if basis := Document[schemas.DecisionBasis](v, d.BasisRef); basis.Tree == result.Tree {
				message = fmt.Sprintf("%s reviewed your work and sent it back:\n\n%s\n\nAddress this, then finish as before.", basis.Reviewer.ID, basis.Reason)
			}
		}
	}
	return message
}
