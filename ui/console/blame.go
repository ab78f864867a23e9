package console

import (
	"slices"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

// Only the first maxBlamedFiles of a diff are linked to their steps, and each hunk to its first maxStepsOfHunk.
const (
	maxBlamedFiles = 50
	maxStepsOfHunk = 5
)

// stepLink leads from a hunk to a step behind it.
type stepLink struct {
	Number int
	Path   string
	// Said is the start of the last thing that the agent had said by then.
	Said string
}

// linkToSteps gives each hunk of a result its steps. A reader who may not see those, or whose task was pruned, gets
// the diff without them.
func (v *visit) linkToSteps(task schemas.TaskView, d diff) {
	if task.Run == nil || len(d.Files) == 0 {
		return
	}
	files := d.Files[:min(len(d.Files), maxBlamedFiles)]
	p := timelineOf(task)
	steps, err := v.read.api.ReadAgentSteps(v.r.Context(), client.In(flows.ScopeOf(task)), p)
	if err != nil {
		return
	}
	for _, file := range files {
		path := schemas.Path(file.Path)
		if file.Added > 0 && !slices.Contains(p.Paths, path) {
			p.Paths = append(p.Paths, path)
		}
	}
	blame := map[string][]schemas.BlamedLine{}
	if p.Paths != nil {
		blamed, err := v.read.api.ReadBlame(v.r.Context(), client.In(flows.ScopeOf(task)), p)
		if err != nil {
			return
		}
		for _, file := range blamed {
			blame[string(file.Path)] = file.Lines
		}
	}
	for _, file := range files {
		for i, line := range file.Lines {
			if line.Hunk == 0 {
				continue
			}
			for _, number := range stepsBehind(file.Path, file.Lines[i+1:], blame[file.Path], steps) {
				link := stepLink{Number: number, Path: stepPath(task.ID, number), Said: saidBy(steps, number)}
				file.Lines[i].Steps = append(file.Lines[i].Steps, link)
			}
		}
	}
}

// stepsBehind lists those that wrote the hunk at the start of lines. A hunk that only deletes has no line to go by, so
// it gets all that changed its file.
func stepsBehind(path string, lines []diffLine, blame []schemas.BlamedLine, steps []schemas.AgentStep) (numbers []int) {
	adds := false
	for _, line := range lines {
		if line.Hunk != 0 {
			break
		}
		adds = adds || line.Kind == "added"
		if line.Kind == "added" && line.New <= len(blame) {
			numbers = append(numbers, blame[line.New-1].Step)
		}
	}
	isThis := func(file schemas.StepFile) bool { return file.Path == path }
	for _, step := range steps {
		if !adds && !step.SetAside && slices.ContainsFunc(step.Files, isThis) {
			numbers = append(numbers, step.Step)
		}
	}
	numbers = slices.DeleteFunc(numbers, func(number int) bool { return number == 0 || number > len(steps) })
	slices.Sort(numbers)
	numbers = slices.Compact(numbers)
	return numbers[:min(len(numbers), maxStepsOfHunk)]
}

func saidBy(steps []schemas.AgentStep, number int) string {
	for ; number > 0; number = steps[number-1].Follows {
		if text := steps[number-1].Text; text != "" {
			return inert.Line(text, 160)
		}
	}
	return ""
}
