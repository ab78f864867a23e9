package console

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

// stepsAround is how many steps are listed on each side of the one that is shown.
const stepsAround = 100

// stepsTab shows one step of a run, among its neighbours.
type stepsTab struct {
	Listed []schemas.AgentStep
	Total  int
	// Step is nil if the run has taken none. Previous and Next are 0 at the ends.
	Step           *schemas.AgentStep
	Previous, Next int
	Diff           diff
	// Unshown says why the diff is missing.
	Unshown string
	// Outside lists what later steps did beyond the workspace.
	Outside []string
}

func timelineOf(task schemas.TaskView) schemas.ReadTimeline {
	return schemas.ReadTimeline{Thread: schemas.Thread{TaskID: task.ID}}
}

func stepPath(task schemas.ID, step int) string {
	return fmt.Sprintf("tasks/%s/steps?step=%d", task, step)
}

// steps shows the step that the query names, or else the latest.
func (v *visit) steps(task schemas.TaskView) (tab stepsTab) {
	all := get(v.read, v.read.api.ReadAgentSteps, flows.ScopeOf(task), timelineOf(task))
	tab.Total = len(all)
	number := cmp.Or(int(v.form.number("step")), len(all))
	if number > len(all) {
		v.fail(absent("task %s has no step %d; it has taken %d", task.ID.Short(), number, len(all)))
	}
	if number == 0 || v.err != nil {
		return tab
	}
	tab.Step = &all[number-1]
	tab.Listed = all[max(0, number-1-stepsAround):min(len(all), number+stepsAround)]
	tab.Previous = number - 1
	if number < len(all) {
		tab.Next = number + 1
	}
	for _, later := range all[number:] {
		tab.Outside = append(tab.Outside, later.Outside...)
	}
	if tab.Step.FileCount == 0 {
		return tab
	}
	p := timelineOf(task)
	p.Step = number
	changed, err := v.read.api.ReadStepDiff(v.r.Context(), client.In(flows.ScopeOf(task)), p)
	if err != nil {
		tab.Unshown = err.Error() // the rest of the step is still worth reading
		return tab
	}
	tab.Diff = parseDiff(string(changed.Patch))
	tab.Diff.showPictures(task, number)
	return tab
}

func fork(ctx context.Context, v *visit) (string, error) {
	task := v.task()
	went, err := v.submit.ForkRun(ctx, client.In(flows.ScopeOf(task)), schemas.ForkRun{
		TaskID: task.ID,
		Step:   int(v.form.number("at")),
		Text:   schemas.Text(v.form.field("text")),
		Model:  schemas.Label(v.form.field("model")),
	})
	if err != nil {
		return "", err
	}
	return "tasks/" + string(went.TaskRef.ID), nil
}

func rewind(ctx context.Context, v *visit) (string, error) {
	if v.form.field("model") != "" {
		return "", invalid("a rewind keeps the task's model; empty the Model field, or fork")
	}
	return v.goBack(ctx, schemas.RewindWorkspace{
		Step: int(v.form.number("at")),
		Text: schemas.Text(v.form.field("text")),
	})
}

// pick goes on from another of a task's candidates.
func pick(ctx context.Context, v *visit) (string, error) {
	return v.goBack(ctx, schemas.RewindWorkspace{Candidate: schemas.ID(v.form.field("candidate"))})
}

func (v *visit) goBack(ctx context.Context, p schemas.RewindWorkspace) (string, error) {
	task := v.task()
	p.TaskID = task.ID
	_, err := v.submit.RewindWorkspace(ctx, client.In(flows.ScopeOf(task)), p)
	return "tasks/" + string(task.ID), err
}

// candidate is one column of a comparison.
type candidate struct {
	schemas.Candidate
	Words   flows.Standpoint
	Summary string
	Diff    diff
}

// maxComparedPatch bounds each of the patches that stand side by side.
const maxComparedPatch = 256 << 10

func (v *visit) candidates(task schemas.TaskView) (columns []candidate) {
	for _, c := range get(v.read, v.read.api.ReadCandidates, flows.ScopeOf(task), timelineOf(task)) {
		column := candidate{Candidate: c, Words: flows.StandpointOf(c)}
		for _, own := range v.read.tasks(schemas.InProject(task.Project), schemas.ReadWork{ID: c.TaskID}).Items {
			column.Summary = strings.TrimSpace(own.Summary)
			if own.Result != nil && own.Result.PatchRef.Bytes <= maxComparedPatch {
				column.Diff = parseDiff(string(v.read.artifact(own.Result.Scope, own.Result.PatchRef)))
				column.Diff.showPictures(own, 0)
			}
		}
		columns = append(columns, column)
	}
	return columns
}
