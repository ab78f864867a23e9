package console

import (
	"slices"

	"github.com/mosaic-agents/mosaic/schemas"
)

type missionList struct {
	Missions []schemas.MissionView
	Earlier  string
}

func showMissions(v *visit) page {
	found := v.read.missions(v.form.listing())
	list := missionList{Missions: found.Items, Earlier: v.form.earlier("missions", found.Next)}
	return page{
		Template: "missions",
		Title:    "Missions",
		Section:  "missions",
		Live:     liveIn(schemas.System()),
		Data:     list,
	}
}

type missionPage struct {
	schemas.MissionView
	// Tasks leaves out those that were given up, which GivenUp has.
	Tasks, GivenUp []schemas.TaskView
	Graph          graph
	Accepted       int
	Spent          schemas.Usage
	// Planner proposed it, and is set while the plan waits for approval. The form then has its choices.
	Planner *schemas.TaskView
	orderForm
}

func (v *visit) mission() missionPage {
	m := missionPage{MissionView: v.missionView()}
	for _, task := range v.read.tasks(m.Ref.Scope, schemas.ReadWork{MissionID: m.ID}).Items {
		if task.Status == schemas.WorkCanceled {
			m.GivenUp = append(m.GivenUp, task)
		} else {
			m.Tasks = append(m.Tasks, task)
		}
	}
	if m.Standing.State == schemas.StateProposed && m.PlannerID != "" {
		m.Planner = new(find(v, "task", m.PlannerID, v.tasksIn(m.Ref.Scope)))
	}
	return m
}

func showMission(v *visit) page {
	m := v.mission()
	m.Graph = graphOf(m.Tasks)
	for _, task := range m.All() {
		if task.Status == schemas.WorkAccepted {
			m.Accepted++
		}
		if task.Run != nil {
			m.Spent = m.Spent.Plus(task.Run.Usage)
		}
	}
	if m.Planner != nil {
		m.orderForm = v.orderForm(m.Ref.Scope)
	}
	return page{
		Template: "mission",
		Title:    title(m.Mission.Objective),
		Section:  "missions",
		Live:     liveIn(schemas.System()),
		Data:     m,
	}
}

// All lists its tasks, with those that were given up last.
func (m missionPage) All() []schemas.TaskView { return slices.Concat(m.Tasks, m.GivenUp) }

// IsGivenUp reports that of one of its tasks.
func (m missionPage) IsGivenUp(id schemas.ID) bool { return slices.ContainsFunc(m.GivenUp, hasID(id)) }

func hasID(id schemas.ID) func(schemas.TaskView) bool {
	return func(task schemas.TaskView) bool { return task.ID == id }
}

// amendment is the form that changes a task of a plan or, with the zero one, adds one.
type amendment struct {
	Task schemas.TaskView
	// Purpose and Checks are what its fields start with.
	Purpose, Checks string
	Others          []prerequisite
}

// prerequisite is a task that another could start from.
type prerequisite struct {
	schemas.TaskView
	Chosen bool
}

// Amendment makes the form for the task with an ID, or with "" for a new one.
func (m missionPage) Amendment(id schemas.ID) (a amendment) {
	if task := first(m.Tasks, hasID(id)); task != nil {
		a.Task = *task
	}
	a.Purpose = string(a.Task.Purpose)
	a.Checks = checkLines(a.Task.Criteria)
	for _, other := range m.All() {
		chosen := slices.Contains(a.Task.After, other.ID)
		if other.ID != id && (chosen || other.Status != schemas.WorkCanceled) {
			a.Others = append(a.Others, prerequisite{other, chosen})
		}
	}
	return a
}
