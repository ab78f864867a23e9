package console

import (
	"context"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
)

// orderForm has the choices for work in one project.
type orderForm struct {
	Starts []start
	Agents []schemas.AgentFit
}

func (v *visit) orderForm(project schemas.Scope) orderForm {
	agents := get(v.read, v.read.api.ReadAgents, project, schemas.ReadWork{}).Items
	return orderForm{Starts: v.starts(project), Agents: agents}
}

type orderPage struct {
	orderForm
	Project  schemas.ID
	Projects []schemas.Typed[schemas.Project]
}

func showOrder(v *visit) page {
	data := orderPage{Projects: v.read.projects(), Project: schemas.ID(v.form.field("project"))}
	if data.Project == "" && len(data.Projects) > 0 {
		data.Project = v.busiest(data.Projects)
	}
	if data.Project != "" {
		data.orderForm = v.orderForm(schemas.InProject(data.Project))
	}
	return page{Template: "order", Title: "New task", Section: "new", Data: data}
}

// busiest picks the project that has the latest workspace.
func (v *visit) busiest(projects []schemas.Typed[schemas.Project]) schemas.ID {
	for _, w := range recordsOf[schemas.Workspace](v.read, schemas.System(), schemas.ReadWork{Latest: true}).Items {
		for _, project := range projects {
			if project.ID == w.Scope.ProjectID {
				return project.ID
			}
		}
	}
	return projects[0].ID
}

func order(ctx context.Context, v *visit) (string, error) {
	p := schemas.OrderRun{Template: schemas.Template{
		Purpose:  v.form.purpose(),
		Criteria: schemas.Criteria(v.form.checks(), nil),
		AgentID:  schemas.ID(v.form.field("agent")),
		Terms:    v.form.terms(),
	}}
	p.Attach = v.attachments()
	var project schemas.Scope
	project, p.Source, p.SourceOf = v.start(ctx)
	task, err := v.submit.OrderRun(ctx, client.In(project), p)
	return "tasks/" + string(task.ID), err
}
