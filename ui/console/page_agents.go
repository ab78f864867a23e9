package console

import (
	"cmp"
	"slices"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/schemas"
)

type agent struct {
	schemas.Typed[schemas.AgentDefinition]
	// Memberships are its registrations in projects.
	Memberships []schemas.Typed[schemas.Registration]
	Live        []schemas.Execution
}

func showAgents(v *visit) page {
	definitions := recordsOf[schemas.AgentDefinition](v.read, schemas.System(), schemas.ReadWork{}).Items
	open := v.read.executions(schemas.System(), schemas.ReadWork{Open: true})
	projects := v.read.projects()
	var agents []agent
	for _, definition := range definitions {
		a := agent{Typed: definition}
		for _, e := range open {
			if e.Engine && e.AgentID == definition.ID {
				a.Live = append(a.Live, e)
			}
		}
		for _, project := range projects {
			if found := v.read.registrations(project.Scope, definition.ID); len(found) > 0 {
				a.Memberships = append(a.Memberships, found[0])
			}
		}
		agents = append(agents, a)
	}
	return page{Template: "agents", Title: "Agents", Section: "agents", Data: agents}
}

type agentPage struct {
	Membership schemas.Typed[schemas.Registration]
	Scope      schemas.Scope
	Question   schemas.Explain
	schemas.Explanation
	// Unanswered is what is wrong with the question.
	Unanswered string
	Operations []schemas.Operation
	// Tasks are those that can be asked about: the agent's latest, and the one that was.
	Tasks []schemas.TaskView
}

func showAgent(v *visit) page {
	project := schemas.ID(v.r.PathValue("project"))
	found := v.read.registrations(schemas.InProject(project), v.form.id())
	if len(found) == 0 {
		v.takeFault() // what is no ID names nothing
		v.fail(absent("there is no registration of %s", v.form.id()))
		return page{}
	}
	a := agentPage{Membership: found[0], Operations: broker.Operations()}
	workspace := cmp.Or(schemas.ID(v.form.field("workspace")), "main")
	a.Tasks = v.read.tasks(schemas.InProject(project), v.form.listing()).Items
	a.Tasks = slices.DeleteFunc(a.Tasks, func(task schemas.TaskView) bool {
		return task.Run == nil || task.Run.AgentID != v.form.id()
	})
	if typed := schemas.ID(v.form.field("task")); typed != "" {
		task := find(v, "task", typed, v.tasksIn(schemas.InProject(project)))
		workspace = cmp.Or(task.Workspace, workspace)
		if !slices.ContainsFunc(a.Tasks, hasID(task.ID)) {
			a.Tasks = append(a.Tasks, task)
		}
	} else if !v.r.Form.Has("workspace") {
		workspace = cmp.Or(found[len(found)-1].Scope.WorkspaceID, workspace)
	}
	a.Scope = schemas.InWorkspace(project, workspace)
	a.Question = schemas.Explain{
		AgentID:   v.form.id(),
		Operation: cmp.Or(schemas.Operation(v.form.field("operation")), schemas.OpFileChange),
		Path:      schemas.Path(v.form.field("path")),
		Endpoint:  schemas.Endpoint(v.form.field("endpoint")),
	}
	a.Explanation = get(v.read, v.read.api.ExplainPolicy, a.Scope, a.Question)
	a.Unanswered = v.takeFault()
	return page{Template: "agent", Title: string(v.form.id()) + " in " + string(project), Section: "agents", Data: a}
}
