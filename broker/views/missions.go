package views

import (
	"slices"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

func isClosed(status schemas.WorkStatus) bool {
	return status == schemas.WorkAccepted || status == schemas.WorkCanceled
}

func (w Viewer) listMissions(v *records.View, f records.Filter) []schemas.MissionView {
	list := func(f records.Filter) []schemas.Typed[schemas.Mission] { return records.All[schemas.Mission](v, f) }
	scope := func(mission schemas.Typed[schemas.Mission]) schemas.Scope { return mission.Scope }
	listed := page(w.Request, v, f, list, scope)
	all := list(records.Filter{Scope: w.Scope})
	return shownAs(listed, func(mission schemas.Typed[schemas.Mission]) schemas.MissionView {
		return w.missionView(v, mission, all)
	})
}

// missionView is given all the missions among which any under this one would be.
func (w Viewer) missionView(
	v *records.View, mission schemas.Typed[schemas.Mission], all []schemas.Typed[schemas.Mission],
) schemas.MissionView {
	facts := policy.MissionFacts{ID: mission.ID, Status: mission.Payload.Status}
	if !isClosed(facts.Status) {
		_, _, closed := policy.OpenScope(v.Records, mission.Scope)
		facts.Retired = schemas.ReasonOf(closed) == schemas.ReasonRetired
		w.countTasks(v, mission.Ref(), &facts)
		for _, child := range all {
			if parent := child.Payload.ParentRef; parent == nil || !parent.SameObject(mission.Ref()) {
				continue
			}
			w.countTasks(v, child.Ref(), &facts)
			if !isClosed(child.Payload.Status) {
				facts.Open++
			}
		}
	}
	return schemas.MissionView{
		ID:        mission.ID,
		Ref:       mission.Ref(),
		Mission:   mission.Payload,
		Standing:  policy.MissionStanding(facts),
		ChangedAt: mission.CreatedAt,
		PlannerID: facts.Planner,
	}
}

func (w Viewer) countTasks(v *records.View, mission schemas.RecordRef, facts *policy.MissionFacts) {
	for _, task := range v.Tasks.Summaries(records.Filter{Scope: mission.Scope, Parent: mission.ID}, records.Search{}) {
		visible := w.May(v, w.Operation, task.Ref().Scope)
		switch {
		case task.Plans && visible:
			facts.Planner = task.ID
		case task.Plans, task.Status == schemas.WorkCanceled:
		case task.Status == schemas.WorkAccepted:
			facts.Accepted++
		default:
			facts.Open++
			if facts.Stuck != "" || !visible {
				continue
			}
			if state := w.roughStanding(v, task).State; policy.IsStuck(state) {
				facts.Stuck = task.ID
				facts.StuckAs = state
			}
		}
	}
}

// surveyMissions finds those that wait for a person. A plan whose planner is listed is left to that.
func (w Viewer) surveyMissions(v *records.View, overview *schemas.Overview, open []records.TaskSummary) {
	all := records.All[schemas.Mission](v, records.Filter{Scope: w.Scope})
	for _, mission := range slices.Backward(all) {
		if isClosed(mission.Payload.Status) {
			continue
		}
		view := w.missionView(v, mission, all)
		isPlanner := func(task records.TaskSummary) bool { return task.ID == view.PlannerID }
		planned := view.Standing.Need == schemas.NeedPlan && slices.ContainsFunc(open, isPlanner)
		if view.Standing.Awaits == schemas.PartyPerson && !planned {
			need := needOfStanding(mission.Scope, mission.ID, mission.Payload.Objective, view.Standing)
			need.MissionID = mission.ID
			overview.Needs = append(overview.Needs, need)
		}
	}
}
