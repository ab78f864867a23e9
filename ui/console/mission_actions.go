package console

import (
	"fmt"
	"slices"

	"github.com/mosaic-agents/mosaic/schemas"
)

var missionActions = map[string]action{"approve": approvePlan, "accept": acceptMission}

// approvePlan approves the revisions that the page showed, and accepts the task that proposed them.
func approvePlan(v *visit) string {
	m := v.mission()
	m.Revision = schemas.Revision(v.number("revision"))
	_, workspace := v.start()
	p := schemas.ApprovePlan{MissionRef: m.Ref(), SourceOf: workspace, AgentID: schemas.ID(v.field("agent")), Terms: v.terms()}
	for _, task := range m.Tasks {
		if field := fmt.Sprint("task-", task.ID); v.r.PostForm.Has(field) {
			task.Ref.Revision = schemas.Revision(v.number(field))
			p.TaskRefs = append(p.TaskRefs, task.Ref)
		}
	}
	if id := schemas.ID(v.field("planner")); id != "" {
		planner := only(v, "task", v.work(m.Scope, schemas.ReadWork{View: schemas.ViewTasks, ID: id}).Tasks)
		planner.Ref.Revision = schemas.Revision(v.number("planner-revision"))
		v.first(schemas.OpTaskAccept, scopeOf(planner), schemas.AcceptTask{TaskRef: planner.Ref, Tree: schemas.Digest(v.field("tree")), Verdict: schemas.Accept})
	}
	submit[struct{}](v, schemas.OpPlanApprove, m.Scope, p)
	return ""
}

// plannerOf finds the task that proposed a mission, while that waits for a person.
func (v *visit) plannerOf(m missionPage) *schemas.TaskView {
	p := schemas.ReadWork{View: schemas.ViewTasks, Open: true, Before: newest, Page: schemas.Page{Limit: listLength}}
	for p.Before != 0 {
		work := v.work(m.Scope, p)
		if i := slices.IndexFunc(work.Tasks, func(task schemas.TaskView) bool { return task.Run != nil && task.Run.MissionID == m.ID }); i >= 0 {
			return &work.Tasks[i]
		}
		p.Before = work.Next
	}
	return nil
}

// acceptMission makes the revision that the page showed ready for review, if it was not, and accepts it.
func acceptMission(v *visit) string {
	m := v.mission()
	m.Revision = schemas.Revision(v.number("revision"))
	ref := m.Ref()
	if v.field("status") != string(schemas.WorkReadyForReview) {
		m.Payload.Status = schemas.WorkReadyForReview
		v.first(schemas.OpMissionChange, m.Scope, schemas.PutMission{ID: m.ID, Mission: m.Payload}, ref)
		ref.Revision++
	}
	submit[struct{}](v, schemas.OpMissionAccept, m.Scope, schemas.AcceptMission{MissionRef: ref, Verdict: schemas.Accept})
	return ""
}
