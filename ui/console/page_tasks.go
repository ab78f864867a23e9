package console

import (
	"slices"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

const listLength = 50

type taskList struct {
	Tasks    []schemas.TaskView
	Projects []schemas.Typed[schemas.Project]
	States   []schemas.WorkState
	Earlier  string
	Filtered bool
	// Unsearched is what is wrong with the search.
	Unsearched string
}

func showTasks(v *visit) page {
	scope := v.form.project()
	isAdHoc := func(state schemas.WorkState) bool { return state == schemas.StateAdHoc }
	list := taskList{
		Projects: v.read.projects(),
		States:   slices.DeleteFunc(schemas.WorkStates(), isAdHoc),
	}
	p := v.form.listing()
	p.Search = schemas.Label(inert.Line(v.form.field("q"), 0))
	if err := flows.FilterByState(&p, v.form.field("state")); err != nil {
		v.fail(invalid("%s", err))
	}
	found := v.read.tasks(scope, p)
	if v.recordMerged(flows.MergeablesOf(found.Items...)) {
		found = v.read.tasks(scope, p)
	}
	list.Unsearched = v.takeFault()
	list.Tasks = slices.DeleteFunc(found.Items, func(task schemas.TaskView) bool { return task.AdHoc })
	list.Earlier = v.form.earlier("tasks", found.Next)
	list.Filtered = p.Search != "" || v.form.field("state") != "" || scope != schemas.System() || p.Before != newest
	return page{Template: "tasks", Title: "Tasks", Section: "tasks", Live: liveIn(scope), Data: list}
}
