package console

import (
	"slices"

	"github.com/mosaic-agents/mosaic/schemas"
)

const listLength = 50

type taskList struct {
	Tasks    []schemas.TaskView
	Projects []schemas.Typed[schemas.Project]
	Earlier  string
	Filtered bool
}

func showTasks(v *visit) page {
	scope, p := v.chosenProject(), schemas.ReadWork{View: schemas.ViewTasks, Open: v.field("show") == "waiting", Before: v.before(), Page: schemas.Page{Limit: listLength}}
	work := v.work(scope, p)
	list := taskList{
		Tasks:    slices.DeleteFunc(work.Tasks, func(task schemas.TaskView) bool { return task.AdHoc }),
		Projects: v.projects(), Earlier: v.earlier("tasks", work.Next), Filtered: p.Open || scope != schemas.System() || p.Before != newest,
	}
	return page{Template: "tasks", Title: "Tasks", Section: "tasks", Live: liveIn(scope), Data: list}
}

// chosenProject is the scope of a listing: the project in its query, or else everything.
func (v *visit) chosenProject() schemas.Scope {
	if project := v.field("project"); project != "" {
		return schemas.InProject(schemas.ID(project))
	}
	return schemas.System()
}

// projects lists those that are active.
func (v *visit) projects() []schemas.Typed[schemas.Project] {
	all, _ := recordsOf[schemas.Project](v, schemas.System(), schemas.ReadWork{})
	return slices.DeleteFunc(all, func(p schemas.Typed[schemas.Project]) bool { return p.Payload.Status != schemas.ProjectActive })
}

func (v *visit) task() schemas.TaskView {
	return only(v, "task", v.work(schemas.System(), schemas.ReadWork{View: schemas.ViewTasks, ID: v.id()}).Tasks)
}

// scopeOf is where a task's work is done: its workspace, once it has one.
func scopeOf(task schemas.TaskView) schemas.Scope {
	if task.Workspace == "" {
		return schemas.InProject(task.Project)
	}
	return schemas.InWorkspace(task.Project, task.Workspace)
}
