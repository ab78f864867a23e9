package work

import (
	"slices"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

var outcomeOf = map[schemas.Judgement]schemas.DecisionOutcome{
	schemas.Accept: schemas.Approved, schemas.Reject: schemas.Rejected,
}

// recordVerdict records an acceptance or a rejection, and returns the status that its subject now takes.
func recordVerdict(
	req *access.Request, tx *records.Tx, verdict schemas.Judgement, basis schemas.DecisionBasis,
) (schemas.Published, schemas.WorkStatus) {
	return recordVerdictOf(req.Principal(), req.Scope, tx, verdict, basis)
}

func recordVerdictOf(
	reviewer schemas.Actor, scope schemas.Scope, tx *records.Tx, verdict schemas.Judgement, basis schemas.DecisionBasis,
) (schemas.Published, schemas.WorkStatus) {
	basis.Reviewer = reviewer
	ref := tx.Records.Publish(schemas.RecordRef{ID: schemas.NewID(), Scope: scope}, schemas.Decision{
		DecisionKind: schemas.DecideAcceptance, Outcome: outcomeOf[verdict], Subjects: basis.Subjects,
		BasisRef: tx.Artifacts.PutJSON(schemas.ArtifactDecisionBasis, basis),
	})
	if verdict == schemas.Accept {
		return schemas.Published{Ref: ref}, schemas.WorkAccepted
	}
	return schemas.Published{Ref: ref}, schemas.WorkActive
}

func AcceptTask(req *access.Request, tx *records.Tx, p schemas.AcceptTask) (any, error) {
	if err := req.Current(tx.View, p.TaskRef); err != nil {
		return nil, err
	}
	task, err := policy.Exact[schemas.Task](tx.Records, p.TaskRef)
	if err != nil {
		return nil, err
	}
	result, submitted := tx.Tasks.Result(p.TaskRef)
	if !submitted || result.Scope != req.Scope {
		return nil, refuse.Missing("task %s has no submitted result in %s", task.ID.Short(), req.Scope)
	}
	if err := policy.MayJudge(tx.Records, task, result, req.Principal(), p); err != nil {
		return nil, err
	}
	if err := NotStale(tx.View, result); err != nil && p.Verdict == schemas.Accept {
		return nil, err
	}
	landing := tx.Tasks.LandingOrNew(task)
	if err := mayJudgeAgain(req, tx.View, task, landing, p.Verdict); err != nil {
		return nil, err
	}
	answer, status := recordVerdict(req, tx, p.Verdict, schemas.DecisionBasis{
		Subjects: []schemas.RecordRef{p.TaskRef},
		Reason:   p.Reason,
		Criteria: task.Payload.Criteria,
		Tree:     result.Tree,
		Checks:   result.Checks,
		Evidence: []schemas.ArtifactRef{result.PatchRef},
		Authors:  result.Authors,
	})
	if status == schemas.WorkAccepted {
		endAssignments(tx, p.TaskRef, schemas.EndCompleted)
	} else if run, ok := tx.Runs.OfTask(p.TaskRef); ok {
		tx.Remarks.Add(run, schemas.RemarkRejection, req.Principal(), string(p.Reason))
	}
	if err := tx.Tasks.Move(p.TaskRef, status); err != nil || status != schemas.WorkAccepted {
		return answer, err
	}
	landing.AcceptedBy = append(landing.AcceptedBy, req.Principal())
	if result.FileCount == 0 && req.Principal().Kind == schemas.Human {
		landing.Status = schemas.LandingDone // nothing is left to bring, or to overrule
	}
	tx.Tasks.SaveLanding(req.Scope, landing)
	return answer, nil
}

// NotStale refuses a result that holds one which no longer stands.
func NotStale(v *records.View, result schemas.Result) error {
	stale := v.Tasks.Stale(result.BuildsOn)
	if stale == nil {
		return nil
	}
	const text = "task %[1]s is stale: it holds a result of task %[2]s that no longer stands; " +
		"`mosaic task update %[1]s` takes that out"
	return schemas.Refuse(schemas.ReasonStaleRevision, text, result.TaskRef.ID.Short(), stale[0].Short())
}

// mayJudgeAgain guards a verdict on a result that is accepted already, or has landed.
func mayJudgeAgain(
	req *access.Request,
	v *records.View,
	task schemas.Typed[schemas.Task],
	landing schemas.Landing,
	verdict schemas.Judgement,
) error {
	run, hasRun := v.Runs.OfTask(task.Ref())
	id := task.ID.Short()
	switch {
	case verdict == schemas.Accept && slices.Contains(landing.AcceptedBy, req.Principal()):
		return refuse.Invalid("task %[1]s is accepted already; `mosaic task land %[1]s` lands it", id)
	case verdict == schemas.Accept:
		return nil
	case landing.Done() && landing.Commit != "":
		const text = "task %[1]s has landed; `git revert` takes it back, and `mosaic task revise %[1]s` changes it"
		return refuse.Invalid(text, id)
	case task.Payload.Status == schemas.WorkAccepted && hasRun && !run.Status.Ended():
		return refuse.Conflict("the review of task %[1]s is just ending; try again after `mosaic task wait %[1]s`", id)
	}
	return nil
}

// TasksOf lists the tasks of a mission, and of the missions under it.
func TasksOf(v *records.View, mission schemas.RecordRef) []schemas.Typed[schemas.Task] {
	all := records.All[schemas.Task](v, records.Filter{Scope: mission.Scope})
	return slices.DeleteFunc(all, func(task schemas.Typed[schemas.Task]) bool {
		return !serves(v, task.Payload.MissionRef, mission)
	})
}

func acceptedTasks(v *records.View, mission schemas.RecordRef) []schemas.Typed[schemas.Task] {
	return slices.DeleteFunc(TasksOf(v, mission), func(task schemas.Typed[schemas.Task]) bool {
		return task.Payload.Status != schemas.WorkAccepted
	})
}

func AcceptMission(req *access.Request, tx *records.Tx, p schemas.AcceptMission) (any, error) {
	if p.MissionRef.Scope != req.Scope {
		return nil, refuse.Invalid("the mission lies in %s, and the request in %s", p.MissionRef.Scope, req.Scope)
	}
	mission, err := policy.Fresh[schemas.Mission](tx.Records, p.MissionRef)
	if err != nil {
		return nil, err
	} else if mission.Payload.Status != schemas.WorkReadyForReview {
		return nil, refuse.Invalid("mission %s is %s, not ready for review", mission.ID, mission.Payload.Status)
	}
	basis := schemas.DecisionBasis{
		Subjects: []schemas.RecordRef{p.MissionRef},
		Reason:   p.Reason,
		Criteria: mission.Payload.Criteria,
	}
	for _, task := range TasksOf(tx.View, p.MissionRef) {
		result, submitted := tx.Tasks.Result(task.Ref())
		if status := task.Payload.Status; p.Verdict == schemas.Accept && !isClosed(status) {
			return nil, refuse.Missing("the mission still has a task that is neither accepted nor canceled")
		} else if status == schemas.WorkCanceled || !submitted {
			continue
		}
		basis.Evidence = values.Union(basis.Evidence, result.PatchRef)
		basis.Authors = values.Union(basis.Authors, result.Authors...)
	}
	if slices.Contains(basis.Authors, req.Principal()) {
		const text = "%s changed files in this work, so someone else must review it"
		return nil, refuse.Forbidden(text, req.Principal().ID)
	}
	// A mission under an accepted one could never be accepted itself.
	for _, child := range records.All[schemas.Mission](tx.View, records.Filter{Scope: req.Scope}) {
		m := child.Payload
		if p.Verdict == schemas.Accept && SameOwner(m.ParentRef, &p.MissionRef) && !isClosed(m.Status) {
			return nil, refuse.Missing("the mission still has a mission under it that is neither accepted nor canceled")
		}
	}
	if err := policy.Missions(tx.Records, &p.MissionRef).Broken(); err != nil {
		return nil, err
	}
	answer, status := recordVerdict(req, tx, p.Verdict, basis)
	mission.Payload.Status = status
	tx.Records.Publish(mission.Ref(), mission.Payload)
	return answer, nil
}

func isClosed(status schemas.WorkStatus) bool {
	return status == schemas.WorkAccepted || status == schemas.WorkCanceled
}
