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
	definitions, _ := recordsOf[schemas.AgentDefinition](v, schemas.System(), schemas.ReadWork{})
	open, projects := v.work(schemas.System(), schemas.ReadWork{View: schemas.ViewExecutions, Open: true}).Executions, v.projects()
	var agents []agent
	for _, definition := range definitions {
		a := agent{Typed: definition, Live: slices.DeleteFunc(slices.Clone(open), func(e schemas.Execution) bool { return !e.Engine || e.AgentID != definition.ID })}
		for _, project := range projects {
			if first := v.registrations(project.Scope, definition.ID); len(first) > 0 {
				a.Memberships = append(a.Memberships, first[0])
			}
		}
		agents = append(agents, a)
	}
	return page{Template: "agents", Title: "Agents", Section: "agents", Data: agents}
}

// registrations gives an agent's first two in a project: the project's own, which the rest rest on, and a workspace's.
func (v *visit) registrations(project schemas.Scope, agent schemas.ID) []schemas.Typed[schemas.Registration] {
	found, _ := recordsOf[schemas.Registration](v, project, schemas.ReadWork{ID: agent, Page: schemas.Page{Limit: 2}})
	return found
}

type agentPage struct {
	Membership schemas.Typed[schemas.Registration]
	Scope      schemas.Scope
	Question   schemas.Explain
	schemas.Explanation
	// Unanswered is what is wrong with the question.
	Unanswered string
	Operations []schemas.Operation
}

func showAgent(v *visit) page {
	project := schemas.ID(v.r.PathValue("project"))
	first := v.registrations(schemas.InProject(project), v.id())
	a := agentPage{Membership: only(v, "registration of", first), Operations: broker.Operations()}
	if v.err != nil {
		return page{}
	}
	a.Scope = schemas.InWorkspace(project, cmp.Or(schemas.ID(v.field("workspace")), first[len(first)-1].Scope.WorkspaceID, "main"))
	a.Question = schemas.Explain{
		AgentID: v.id(), Operation: cmp.Or(schemas.Operation(v.field("operation")), schemas.OpFileChange),
		Path: schemas.Path(v.field("path")), Endpoint: schemas.Endpoint(v.field("endpoint")),
	}
	a.Explanation = ask[schemas.Explanation](v, schemas.OpPolicyExplain, a.Scope, a.Question)
	if schemas.ReasonOf(v.err) == schemas.ReasonInvalidRequest {
		a.Unanswered, v.err = v.err.Error(), nil
	}
	return page{Template: "agent", Title: string(v.id()) + " in " + string(project), Section: "agents", Data: a}
}
