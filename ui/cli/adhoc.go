package cli

import (
	"slices"

	"github.com/mosaic-agents/mosaic/schemas"
)

// standing returns the caller's engine-less execution in a workspace. The first use makes it, with an
// ad-hoc task, and later ones only look it up.
func (a *app) standing(scope schemas.Scope, agent schemas.ID) (schemas.Execution, error) {
	work, err := ask[schemas.Work](a, on(schemas.OpWorkRead, scope), schemas.ReadWork{View: schemas.ViewExecutions, Open: true, Page: schemas.Page{Limit: schemas.MaxListItems}})
	if err != nil {
		return schemas.Execution{}, err
	}
	if i := slices.IndexFunc(work.Executions, func(e schemas.Execution) bool {
		return e.Open() && !e.Engine && e.AgentID == agent && e.Launcher == work.Reader && e.RunID == "" && e.CopyOf == "" && e.Restrictions == nil
	}); i >= 0 {
		return work.Executions[i], nil
	}
	if err := a.remakeMain(scope); err != nil {
		return schemas.Execution{}, err
	}
	assignment, err := a.adHoc(scope, agent)
	if err != nil {
		return schemas.Execution{}, err
	}
	return ask[schemas.Execution](a, under(schemas.OpExecutionLaunch, assignment), schemas.LaunchExecution{AgentID: agent, Mode: schemas.LaunchNoEngine})
}

// adHoc returns an agent's selected ad-hoc assignment in a workspace, making one if there is none.
func (a *app) adHoc(scope schemas.Scope, agent schemas.ID) (ref schemas.RecordRef, err error) {
	if _, err := existing[schemas.Workspace](a, scope, scope.WorkspaceID); err != nil {
		return ref, err
	}
	tasks, err := recordsOf[schemas.Task](a, scope, "")
	if err != nil {
		return ref, err
	}
	assignments, err := recordsOf[schemas.Assignment](a, scope, "")
	if err != nil {
		return ref, err
	}
	for _, assignment := range assignments {
		if p := assignment.Payload; p.AgentID == agent && p.Status == schemas.AssignmentSelected &&
			slices.ContainsFunc(tasks, func(t schemas.Typed[schemas.Task]) bool { return t.Payload.AdHoc && t.ID == p.TaskRef.ID }) {
			return assignment.Ref(), nil
		}
	}
	return a.commission(scope, schemas.Task{
		Purpose: "Ad-hoc work: a person's own commands and conversations", AdHoc: true, Criteria: []schemas.Criterion{{ID: "purpose", Text: schemas.DoesWhatItSays}},
	}, agent)
}

// warnOfAuthorship speaks before someone changes files in a workspace whose task they may want to accept.
func (a *app) warnOfAuthorship(scope schemas.Scope) {
	if a.workspace == "" {
		return // a run never uses the checkout's own workspace
	}
	tasks, _ := recordsOf[schemas.Task](a, scope, "")
	for _, task := range tasks {
		if t := task.Payload; !t.AdHoc && t.Status != schemas.WorkAccepted && t.Status != schemas.WorkCanceled {
			a.err.styled(yellow, "mosaic: if this changes a file you become an author of task %s, and cannot accept its next result.", task.ID.Short())
		}
	}
}
