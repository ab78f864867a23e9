package console

import "github.com/mosaic-agents/mosaic/schemas"

type missionList struct {
	Missions []schemas.Typed[schemas.Mission]
	Earlier  string
}

func showMissions(v *visit) page {
	missions, next := recordsOf[schemas.Mission](v, schemas.System(), schemas.ReadWork{Before: v.before(), Page: schemas.Page{Limit: listLength}})
	return page{Template: "missions", Title: "Missions", Section: "missions", Live: liveIn(schemas.System()), Data: missionList{missions, v.earlier("missions", next)}}
}

type missionPage struct {
	schemas.Typed[schemas.Mission]
	Tasks    []schemas.TaskView
	Graph    graph
	Accepted int
	Spent    schemas.Usage
	// Finished means that it could be accepted now.
	Finished bool
	// Planner proposed it, and is set while the plan waits for approval. The form then has its choices.
	Planner *schemas.TaskView
	orderForm
}

func (v *visit) mission() missionPage {
	found, _ := recordsOf[schemas.Mission](v, schemas.System(), schemas.ReadWork{ID: v.id()})
	m := missionPage{Typed: only(v, "mission", found)}
	m.Tasks = v.work(m.Scope, schemas.ReadWork{View: schemas.ViewTasks, MissionID: m.ID}).Tasks
	return m
}

func showMission(v *visit) page {
	m, open := v.mission(), 0
	m.Graph = graphOf(m.Tasks)
	for _, task := range m.Tasks {
		if task.Status == schemas.WorkAccepted {
			m.Accepted++
		} else if task.Status != schemas.WorkCanceled {
			open++
		}
		if task.Run != nil {
			m.Spent = m.Spent.Plus(task.Run.Usage)
		}
	}
	switch m.Payload.Status {
	case schemas.WorkProposed:
		m.Planner = v.plannerOf(m)
		if m.Planner != nil {
			m.orderForm = v.orderForm(m.Scope)
		}
	case schemas.WorkActive, schemas.WorkBlocked, schemas.WorkReadyForReview:
		m.Finished = m.Accepted > 0 && open == 0
	}
	return page{Template: "mission", Title: title(m.Payload.Objective), Section: "missions", Live: liveIn(schemas.System()), Data: m}
}
