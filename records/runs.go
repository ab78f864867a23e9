package records

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

const (
	runs    table[schemas.Run]    = "run"
	results table[schemas.Result] = "result"
	// dependants lists, under each task, those that have ever named it as a prerequisite.
	dependants table[schemas.RecordRef] = "dependant"
	// ordered names the task that was made for each keyed source.
	ordered table[schemas.RecordRef] = "ordered"
	// unassigned lists the tasks whose runs have failed before assigning them.
	unassigned table[schemas.RecordRef] = "unassigned"
)

func taskKey(task schemas.RecordRef) schemas.ID { return schemas.ID(join(task.Scope, task.ID)) }

func sourceKey(project schemas.ID, source schemas.RunSource) string {
	return fmt.Sprintf("%s %s %q %q", project, source.Kind, source.Name, source.Key)
}

// Ordered finds the task that a project has for a keyed source.
func (v *View) Ordered(project schemas.ID, source schemas.RunSource) (schemas.RecordRef, bool) {
	return ordered.get(v, sourceKey(project, source))
}

// HasResult reports whether a task has a result that others may start from.
func (v *View) HasResult(task schemas.Typed[schemas.Task]) bool {
	result, _ := v.Result(task.Ref())
	return v.Delivered(task) && v.Stale(result.BuildsOn) == nil
}

// Delivered reports whether a task stands by its latest result. One that is only ready for review counts
// if its run, should it have one, has seen the review through.
func (v *View) Delivered(task schemas.Typed[schemas.Task]) bool {
	run, hasRun := v.RunOf(task.Ref())
	if task.Payload.Status == schemas.WorkAccepted {
		return !hasRun || run.Status.Ended()
	}
	return task.Payload.Status == schemas.WorkReadyForReview && (!hasRun || run.Status == schemas.RunCompleted)
}

// Stale lists the tasks that no longer stand by the results in these layers.
func (v *View) Stale(layers []schemas.Layer) (tasks []schemas.ID) {
	for _, layer := range layers {
		task, _ := policy.Latest[schemas.Task](v, *layer.TaskRef)
		result, _ := v.Result(*layer.TaskRef)
		stands := v.Delivered(task) && result.GitTree == layer.GitTree
		if !stands && !slices.Contains(tasks, task.ID) {
			tasks = append(tasks, task.ID)
		}
	}
	return tasks
}

// Prerequisites lists those of a task's that have no result to start from yet. If one of them, or one
// that they wait for in turn, will have none until a person acts, that is stuck.
func (v *View) Prerequisites(task schemas.Task) (waiting []schemas.ID, stuck schemas.ID) {
	seen := map[schemas.ID]bool{}
	for queue, direct := task.Dependencies, len(task.Dependencies); len(queue) > 0 && stuck == ""; queue, direct = queue[1:], direct-1 {
		prerequisite, _ := policy.Latest[schemas.Task](v, queue[0])
		if seen[taskKey(queue[0])] || v.HasResult(prerequisite) {
			continue
		}
		seen[taskKey(queue[0])] = true
		if direct > 0 {
			waiting = append(waiting, prerequisite.ID)
		}
		if run, _ := v.RunOf(queue[0]); run.Status.Ended() || prerequisite.Payload.Status == schemas.WorkCanceled {
			stuck = prerequisite.ID
		}
		queue = append(slices.Clip(queue), prerequisite.Payload.Dependencies...)
	}
	return waiting, stuck
}

// Awaits reports whether a run has yet to start from a task's result.
func (v *View) Awaits(task schemas.RecordRef) bool {
	return slices.ContainsFunc(dependants.list(v, Filter{Parent: taskKey(task)}), func(dependant schemas.RecordRef) bool {
		run, ok := v.RunOf(dependant)
		return ok && !run.Status.Ended() && v.Unstarted(run)
	})
}

// Unstarted reports whether a run has yet to assign its task.
func (v *View) Unstarted(run schemas.Run) bool {
	_, assigned := v.Current(schemas.KindAssignment, run.Scope, run.AssignmentID)
	return !assigned
}

// Unassigned lists the tasks whose runs have failed before assigning them.
func (v *View) Unassigned(f Filter) []schemas.RecordRef { return unassigned.list(v, f) }

// Run finds a run.
func (v *View) Run(id schemas.ID) (schemas.Run, bool) { return runs.get(v, string(id)) }

// RunOf finds the run of a task.
func (v *View) RunOf(task schemas.RecordRef) (schemas.Run, bool) {
	return first(runs.list(v, Filter{Parent: taskKey(task)}))
}

// Runs lists runs.
func (v *View) Runs(f Filter) []schemas.Run { return runs.list(v, f) }

// SaveRun records a run's new state.
func (tx *Tx) SaveRun(run schemas.Run) {
	run.Unassigned = run.Status == schemas.RunFailed && tx.Unstarted(run)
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
	if !exists && run.Source.Key != "" {
		if _, taken := v.Ordered(run.Scope.ProjectID, run.Source); taken {
			return errors.New("its source has a run already")
		}
		ordered.put(v, entry.Seq, row{name: sourceKey(run.Scope.ProjectID, run.Source)}, run.TaskRef)
	}
	if run.Unassigned {
		unassigned.put(v, entry.Seq, row{name: string(run.ID), id: run.ID, scope: run.Scope}, run.TaskRef)
	} else if before.Unassigned {
		unassigned.remove(v, string(run.ID))
	}
	runs.put(v, entry.Seq, row{name: string(run.ID), id: run.ID, scope: run.Scope, parent: taskKey(run.TaskRef), unsettled: !run.Status.Ended()}, run)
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
	tx.withdraw(run)
	for _, e := range tx.Executions(Filter{Parent: run.ID, Unsettled: true}) {
		tx.Stop(e, schemas.ExecutionStopping{Reason: schemas.StopRequested})
	}
	task, err := policy.Latest[schemas.Task](tx, run.TaskRef)
	if err != nil || run.Status == schemas.RunCompleted || task.Payload.Status != schemas.WorkActive {
		return err
	}
	return tx.MoveTask(run.TaskRef, schemas.WorkBlocked)
}

// SentBack says, for its agent, why a task that had a result is to be worked on again. Remarks speak for
// themselves, but a rejection that was stored in format 1 has none.
func (v *View) SentBack(task schemas.RecordRef) string {
	run, _ := v.RunOf(task)
	basis, rejected := v.rejection(task)
	remarked := slices.ContainsFunc(v.Remarks(run.ID), func(r schemas.Remark) bool {
		return r.Kind == schemas.RemarkRejection
	})
	if !rejected || remarked {
		if len(v.UnreadRemarks(run.ID)) > 0 {
			return "There is more to do on your task."
		}
		return "The task was queued again. Look over your work, and finish whatever is missing."
	}
	const message = "%s reviewed your work and sent it back:\n\n%s\n\nAddress this, then finish as before."
	return fmt.Sprintf(message, basis.Reviewer.ID, basis.Reason)
}

// rejection finds the last rejection of the tree that is a task's latest result.
func (v *View) rejection(task schemas.RecordRef) (last schemas.DecisionBasis, found bool) {
	result, _ := v.Result(task)
	for _, decision := range All[schemas.Decision](v, Filter{Scope: result.Scope}) {
		d := decision.Payload
		if d.DecisionKind != schemas.DecideAcceptance || d.Outcome != schemas.Rejected {
			continue
		}
		basis := Document[schemas.DecisionBasis](v, d.BasisRef)
		if d.Subjects[0].SameObject(task) && basis.Tree == result.Tree {
			last, found = basis, true
		}
	}
	return last, found
}
