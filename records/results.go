package records

import (
	"errors"
	"slices"

	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Result finds the latest submission for a task.
func (r Tasks) Result(task schemas.RecordRef) (schemas.Result, bool) {
	return results.get(r.v, join(task.Scope, task.ID))
}

// ResultOrZero is for a task that may have no result yet. The zero result has no tree, files or layers.
func (r Tasks) ResultOrZero(task schemas.RecordRef) schemas.Result {
	result, _ := r.Result(task)
	return result
}

// Rounds lists the submissions of a task, oldest first.
func (r Tasks) Rounds(task schemas.RecordRef) (rounds []schemas.Submission) {
	latest, submitted := r.Result(task)
	if !submitted {
		return nil
	}
	filter := EntryFilter{
		Scope:  latest.Scope,
		Types:  []schemas.EntryType{schemas.EntryResultSubmitted},
		Latest: true,
		Limit:  schemas.MaxListItems,
	}
	for _, entry := range r.v.Entries.List(filter) {
		if round := BodyOf[schemas.Submission](r.v, entry); round.TaskRef.SameObject(task) {
			rounds = append(rounds, round)
		}
	}
	return rounds
}

func resultSubmitted(v *View, entry schemas.Entry, submission schemas.Submission) error {
	name := join(submission.TaskRef.Scope, submission.TaskRef.ID)
	found := row{name: name, id: submission.TaskRef.ID, scope: submission.TaskRef.Scope}
	results.put(v, entry.Seq, found, schemas.Result{
		Scope:      entry.Scope,
		Host:       entry.Host,
		Submission: submission,
	})
	summarize(v, submission.TaskRef)
	return nil
}

// resultChecked takes a verdict only from the journal's own account of a command on that very tree.
func resultChecked(v *View, entry schemas.Entry, checked schemas.ResultChecked) error {
	result, ok := v.Tasks.Result(checked.TaskRef)
	if !ok || result.Tree != checked.Tree {
		return errors.New("that tree is not the task's latest submission")
	}
	if !ranOn(v, checked.Checks, checked.Tree, "") {
		return errors.New("a check does not match a finished command on that tree")
	}
	result.Checks = checked.Checks
	results.put(v, entry.Seq, row{name: join(checked.TaskRef.Scope, checked.TaskRef.ID)}, result)
	return nil
}

// ranOn reports whether each check is the journal's own account of a command on a tree, or on a trial's part of it.
func ranOn(v *View, checks []schemas.CheckResult, tree schemas.Digest, trial schemas.Trial) bool {
	return !slices.ContainsFunc(checks, func(check schemas.CheckResult) bool {
		c := v.Commands.OrZero(check.CommandID)
		e := v.Executions.OrZero(c.ExecutionID)
		passed := c.Finished != nil && c.Finished.Outcome == schemas.CommandSucceeded
		return c.Finished == nil || e.CopyOf != tree || e.Trial != trial || check.Passed != passed
	})
}

func resultTested(v *View, entry schemas.Entry, tested schemas.ResultTested) error {
	result, ok := v.Tasks.Result(tested.TaskRef)
	if !ok || result.Tree != tested.Tree || result.TestChanges == nil {
		return errors.New("that tree is not the task's latest submission, or touches no test")
	}
	for _, tried := range tested.Findings.Trials {
		if !ranOn(v, tried.Checks, tested.Tree, tried.Trial) {
			return errors.New("a check does not match a finished command of that trial")
		}
	}
	result.TestFindings = &tested.Findings
	result.Flags = policy.UnansweredFlags(result, tested.Findings)
	results.put(v, entry.Seq, row{name: join(tested.TaskRef.Scope, tested.TaskRef.ID)}, result)
	return nil
}
