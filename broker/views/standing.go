package views

import (
	"cmp"
	"slices"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// factsOf gathers all that bears on where a task stands. Its run is the zero one if it has none.
func (w Viewer) factsOf(v *records.View, task schemas.Typed[schemas.Task], run schemas.Run) policy.TaskFacts {
	facts := v.Tasks.Facts(task, run)
	facts.Run = StatusOf(v, run)
	if facts.Result != nil && !w.May(v, w.Operation, facts.Result.Scope) {
		facts.Result = nil
	}
	if facts.Result != nil {
		facts.Stale = v.Tasks.Stale(facts.Result.BuildsOn)
	}
	if facts.Result != nil && task.Payload.Status == schemas.WorkActive && (run.ID == "" || run.Status.Ended()) {
		facts.Rejection = rejectionOf(w.reviewsOf(v, task.Ref(), *facts.Result), *facts.Result)
	}
	if mission := missionOf(task, run); mission != nil && (facts.Plans || run.ID == "") {
		facts.MissionStatus = policy.FindOrZero[schemas.Mission](v.Records, mission.Scope, mission.ID).Payload.Status
	}
	if run.ID == "" && !facts.AdHoc {
		facts.Assigned, facts.Conversing = assignmentOf(v, task)
	}
	if run.ID == "" || !w.May(v, w.Operation, run.Scope) {
		return facts
	}
	facts.Note = v.Artifacts.Text(run.NoteRef)
	facts.Hold = w.needOf(v, run, task)
	facts.AwaitsCandidates = v.Runs.AwaitsCandidates(run)
	if run.Status == schemas.RunQueued && v.Runs.Unstarted(run) {
		facts.WaitsFor, _ = v.Tasks.Prerequisites(task.Payload) // one that is stuck is a hold
	}
	if run.Status == schemas.RunRunning && w.Presence.HeartbeatOf(v, run) == "" {
		stop := cmp.Or(v.Executions.OrZero(run.ExecutionID).Stop, &schemas.ExecutionStopping{})
		facts.Interrupted = stop.Reason == schemas.StopInterrupted || stop.Reason == schemas.StopEngineExited
	}
	return facts
}

func (w Viewer) factsOfSummary(v *records.View, summary records.TaskSummary) policy.TaskFacts {
	run, _ := v.Runs.OfTask(summary.Ref()) // the zero one stands for none
	return w.factsOf(v, v.Tasks.Known(summary.Ref()), run)
}

// roughStanding has a task's state and whom it awaits, and reads no more than it must for those.
func (w Viewer) roughStanding(v *records.View, summary records.TaskSummary) schemas.WorkStanding {
	if summary.Idle() || summary.ClosedAs != "" {
		return policy.TaskStanding(policy.TaskFacts{Outline: summary.Outline})
	}
	return policy.TaskStanding(w.factsOfSummary(v, summary))
}

func missionOf(task schemas.Typed[schemas.Task], run schemas.Run) *schemas.RecordRef {
	if run.Planning != nil {
		return &schemas.RecordRef{Kind: schemas.KindMission, ID: run.Planning.MissionID, Scope: task.Scope.Project()}
	}
	return task.Payload.MissionRef
}

// assignmentOf says whether a task is assigned, and whether its agent is live.
func assignmentOf(v *records.View, task schemas.Typed[schemas.Task]) (assigned, conversing bool) {
	if task.Payload.Status != schemas.WorkActive && task.Payload.Status != schemas.WorkBlocked {
		return false, false
	}
	engines := v.Executions.List(records.Filter{Scope: task.Scope, Unsettled: true})
	for _, e := range engines {
		if e.Engine && e.Open() && e.AssignmentRef != nil {
			assignment := policy.FindOrZero[schemas.Assignment](v.Records, e.Scope, e.AssignmentRef.ID)
			if assignment.Payload.TaskRef.SameObject(task.Ref()) {
				return true, true
			}
		}
	}
	selected := records.All[schemas.Assignment](v, records.Filter{Scope: task.Scope, Unsettled: true})
	return slices.ContainsFunc(selected, func(a schemas.Typed[schemas.Assignment]) bool {
		return a.Payload.TaskRef.SameObject(task.Ref())
	}), false
}

// reviewsOf gives the reasons only to a reader of the evidence, of which they are a part.
func (w Viewer) reviewsOf(v *records.View, task schemas.RecordRef, result schemas.Result) []schemas.Review {
	reviews := v.Tasks.Reviews(task)
	if !w.May(v, schemas.OpAuditRead, result.Scope) {
		for i := range reviews {
			reviews[i].Reason = ""
		}
	}
	return reviews
}

// rejectionOf finds the verdict that sent a result back, if that was the last.
func rejectionOf(reviews []schemas.Review, result schemas.Result) *schemas.Review {
	if len(reviews) == 0 {
		return nil
	}
	last := reviews[len(reviews)-1]
	if last.Verdict != schemas.Reject || last.Tree != result.Tree {
		return nil
	}
	return &last
}

// findTasks fills a page with the tasks that a search, a state or a mission picks.
func (w Viewer) findTasks(v *records.View, f records.Filter, p schemas.ReadWork) (found []records.TaskSummary) {
	size, next := f.Limit, f.Next
	f.Parent = p.MissionID
	f.Unsettled = p.Open || p.Awaits == schemas.PartyPerson || p.Awaits == schemas.PartyMosaic || policy.IsOpen(p.State)
	if p.MissionID != "" {
		size = schemas.MaxListItems
	}
	cursor := &f.After
	if f.Latest || f.Before > 0 {
		cursor = &f.Before
	}
	// Each reading may have to look through all tasks, so they grow quickly.
	for f.Limit = 2 * size; ; f.Limit *= 32 {
		for _, summary := range v.Tasks.Summaries(f, records.Search{Words: string(p.Search), State: p.State}) {
			if !w.picks(v, p, summary) {
				continue
			}
			found = append(found, summary)
			if len(found) == size {
				*next = summary.Seq
				return found
			}
		}
		if *cursor = *next; *next == 0 {
			return found
		}
	}
}

func (w Viewer) picks(v *records.View, p schemas.ReadWork, summary records.TaskSummary) bool {
	if p.MissionID != "" && summary.Plans || !w.May(v, w.Operation, summary.Ref().Scope) {
		return false
	}
	if summary.Candidate && p.State != schemas.StateCandidate {
		return false // the task that it competes for stands for it
	}
	if p.State == "" && p.Awaits == "" {
		return true
	}
	standing := w.roughStanding(v, summary)
	return cmp.Or(p.State, standing.State) == standing.State && cmp.Or(p.Awaits, standing.Awaits) == standing.Awaits
}
