package console

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

var missionActions = map[string]action{
	"approve": approvePlan,
	"reject":  rejectPlan,
	"amend":   amendTask,
	"remove":  removeTask,
	"add":     addTask,
	"accept":  acceptMission,
}

// plan reads a mission whose plan waits for approval.
func (v *visit) plan() missionPage {
	m := v.mission()
	if m.Planner == nil {
		v.fail(changedSinceShown("the plan was decided on"))
	}
	return m
}

// planAsShown also requires that nothing in it has changed since the page showed it, and otherwise says what has.
func (v *visit) planAsShown() missionPage {
	m := v.plan()
	var changes []string
	if v.form.shown(m.Ref, "revision") != m.Ref {
		changes = append(changes, "its objective or its limits were changed")
	}
	for _, task := range m.All() {
		field := fmt.Sprint("task-", task.ID)
		switch shown := v.r.PostForm.Has(field); {
		case !shown && !m.IsGivenUp(task.ID):
			changes = append(changes, fmt.Sprintf("“%s” was added", title(task.Purpose)))
		case shown && m.IsGivenUp(task.ID):
			changes = append(changes, fmt.Sprintf("“%s” was removed", title(task.Purpose)))
		case shown && v.form.shown(task.Ref, field) != task.Ref:
			changes = append(changes, fmt.Sprintf("“%s” was amended", title(task.Purpose)))
		}
	}
	if changes != nil {
		v.fail(changedSinceShown("the plan has changed (" + strings.Join(changes, "; ") + ")"))
	}
	return m
}

// approvePlan approves the revisions that the page showed, and accepts the task that proposed them.
func approvePlan(ctx context.Context, v *visit) (string, error) {
	m := v.planAsShown()
	p := schemas.ApprovePlan{MissionRef: m.Ref, AgentID: schemas.ID(v.form.field("agent")), Terms: v.form.terms()}
	for _, task := range m.Tasks {
		p.TaskRefs = append(p.TaskRefs, task.Ref)
		if slices.ContainsFunc(task.After, m.IsGivenUp) {
			const text = "“%s” comes after a task that was given up, so it could never run; amend it, or remove it"
			v.fail(invalid(text, title(task.Purpose)))
		}
	}
	if p.TaskRefs == nil {
		v.fail(invalid("the plan has no task left; add one, or reject the plan"))
	}
	_, p.Source, p.SourceOf = v.start(ctx) // its project is the mission's
	if v.err != nil {
		return "", v.err
	}
	var planner *flows.Planner
	if task := *m.Planner; task.Status == schemas.WorkReadyForReview {
		planner = &flows.Planner{Scope: flows.ScopeOf(task), TaskRef: task.Ref, Tree: task.Result.Tree}
	}
	return "", flows.ApprovePlan(ctx, v.submit, p, planner)
}

func rejectPlan(ctx context.Context, v *visit) (string, error) {
	m := v.planAsShown()
	if v.err != nil {
		return "", v.err
	}
	batch, err := flows.RejectPlan(ctx, v.read.api, m.Ref, m.Mission, append(m.Tasks, *m.Planner))
	if err == nil {
		_, err = batch.Send(ctx, v.submit)
	}
	return "", err
}

// plannedTask returns the task that a form is about, if it is still as the page showed it.
func (v *visit) plannedTask(m missionPage) (task schemas.TaskView) {
	found := first(m.Tasks, hasID(schemas.ID(v.form.field("task"))))
	if found == nil || v.form.shown(found.Ref, "task-revision") != found.Ref {
		v.fail(changedSinceShown("that task has changed"))
		return task
	}
	return *found
}

func amendTask(ctx context.Context, v *visit) (string, error) {
	m := v.plan()
	task := v.plannedTask(m)
	before, err := flows.Revision[schemas.Task](ctx, v.read.api, task.Ref)
	if err != nil {
		return "", err
	}
	p := schemas.PutTask{ID: task.ID, Task: v.form.amended(before, m)}
	_, err = v.submit.ChangeTask(ctx, client.In(task.Ref.Scope, task.Ref), p)
	return "", err
}

func addTask(ctx context.Context, v *visit) (string, error) {
	m := v.plan()
	blank := schemas.Task{MissionRef: &m.Ref, Criteria: schemas.Criteria(nil, nil)}
	p := schemas.PutTask{ID: schemas.NewID(), Task: v.form.amended(blank, m)}
	_, err := v.submit.CreateTask(ctx, client.In(m.Ref.Scope), p)
	return "", err
}

func removeTask(ctx context.Context, v *visit) (string, error) {
	task := v.plannedTask(v.plan())
	var batch client.Batch
	if err := flows.GiveUp(ctx, v.read.api, &batch, task, task.Ref.Revision); err != nil {
		return "", err
	}
	_, err := batch.Send(ctx, v.submit)
	return "", err
}

// amended gives a task of a plan with what the form says. It keeps what the form has no field for.
func (f form) amended(task schemas.Task, m missionPage) schemas.Task {
	task.Status = schemas.WorkProposed
	task.Purpose = f.purpose()
	if f.field("checks") != checkLines(task.Criteria) {
		var judged []schemas.Text
		for _, criterion := range task.Criteria {
			if criterion.Check == "" && criterion.Text != schemas.DoesWhatItSays {
				judged = append(judged, criterion.Text)
			}
		}
		task.Criteria = schemas.Criteria(f.checks(), judged)
	}
	task.Dependencies = slices.DeleteFunc(slices.Clone(task.Dependencies), func(ref schemas.RecordRef) bool {
		return slices.ContainsFunc(m.All(), hasID(ref.ID))
	})
	for _, other := range m.All() {
		if slices.Contains(f.r.PostForm["after"], string(other.ID)) {
			task.Dependencies = append(task.Dependencies, other.Ref)
		}
	}
	return task
}

// acceptMission accepts the revision that the page showed.
func acceptMission(ctx context.Context, v *visit) (string, error) {
	m := v.missionView()
	_, err := flows.AcceptMission(ctx, v.submit, v.form.shown(m.Ref, "revision"), m.Mission, "")
	return "", err
}
