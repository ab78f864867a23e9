package tasks

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
	"github.com/mosaic-agents/mosaic/ui/cli/lookup"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

func timelineOf(view schemas.TaskView) (*schemas.Request, schemas.ReadTimeline) {
	return client.In(flows.ScopeOf(view)), schemas.ReadTimeline{Thread: schemas.Thread{TaskID: view.ID}}
}

type stepsOptions struct {
	io  *output.Streams
	api client.Operations
}

func newSteps(f *command.Factory) *cobra.Command {
	o := &stepsOptions{io: f.IO, api: f.API}
	return command.New(command.Spec{
		Use:     "steps [TASK]",
		Short:   "List the numbered steps that the agent took, with their calls, files, time and cost",
		More:    "A step is one answer of the model, with its calls. `mosaic task diff --step N` shows what one changed.",
		Example: "task steps 3f2a",
		Run:     onRun(f.Finder, o.run),
	})
}

func (o *stepsOptions) run(ctx context.Context, view schemas.TaskView) error {
	request, p := timelineOf(view)
	steps, err := o.api.ReadAgentSteps(ctx, request, p)
	if err != nil {
		return err
	}
	if len(steps) == 0 && !o.io.JSON {
		o.io.Err.Line("The agent has taken no step.")
	}
	return output.List(o.io, steps, "STEP TIME COST FILES DID", func(step schemas.AgentStep) []string {
		number := strconv.Itoa(step.Step)
		if place := flows.Place(step); place != "" {
			number += " (" + place + ")"
		}
		return []string{number, flows.Took(step.DurationMs), output.Spending(step.Usage), filesOf(step), flows.Did(step)}
	})
}

func filesOf(step schemas.AgentStep) string {
	const named = 2
	var names []string
	for _, file := range step.Files[:min(len(step.Files), named)] {
		names = append(names, file.Path)
	}
	if more := step.FileCount - len(names); more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	if step.Beside != nil && names != nil {
		names = append(names, "perhaps by a background process")
	}
	return cmp.Or(strings.Join(names, ", "), "-")
}

type stepDiffResult struct {
	Step  int                `json:"step"`
	Files []schemas.FileStat `json:"files"`
	Patch string             `json:"patch"`
}

// printStep prints what one step changed.
func (o *diffOptions) printStep(ctx context.Context, view schemas.TaskView) error {
	if o.step < 1 {
		return exit.Usage("steps count from 1; `mosaic task steps %s` lists them", view.ID.Short())
	}
	request, p := timelineOf(view)
	p.Step = o.step
	diff, err := o.api.ReadStepDiff(ctx, request, p)
	if err != nil {
		return err
	}
	return o.io.Result(stepDiffResult{diff.Step, diff.Files, string(diff.Patch)}, func() {
		switch {
		case len(diff.Files) == 0:
			o.io.Err.Line("Step %d changed no file that git does not ignore.", diff.Step)
		case o.stat:
			printStats(o.io.Out, diff.Files, len(diff.Files))
		default:
			o.io.Out.Diff(string(diff.Patch))
		}
	})
}

// printStats lists some of a patch's count files, with the lines that each gains and loses.
func printStats(out *output.Printer, files []schemas.FileStat, count int) {
	var rows [][]string
	for _, file := range files {
		name := file.Path
		if file.OldPath != "" {
			name = file.OldPath + " => " + name
		}
		lines := output.Choose(file.Binary, "binary", fmt.Sprintf("+%d -%d", file.Added, file.Deleted))
		rows = append(rows, []string{name, string(file.Kind), lines})
	}
	out.Table("FILE CHANGE LINES", rows)
	if more := count - len(files); more > 0 {
		out.Line("and %d more", more)
	}
}

type blameOptions struct {
	io       *output.Streams
	api      client.Operations
	finder   lookup.Finder
	checkout *local.Checkout
}

func newBlame(f *command.Factory) *cobra.Command {
	o := &blameOptions{io: f.IO, api: f.API, finder: f.Finder, checkout: f.Checkout}
	return command.New(command.Spec{
		Use:   "blame TASK PATH",
		Short: "Show which step wrote each line of a file in the result",
		More: "A line has no step if the agent left it alone, or if a person or a merge brought it. " +
			"Before there is a result, it shows the file as it is.",
		Example: "task blame 3f2a src/parse.go",
		Run: func(ctx context.Context, args []string) error {
			blame := func(ctx context.Context, view schemas.TaskView) error { return o.run(ctx, view, args[1]) }
			return onRun(o.finder, blame)(ctx, args[:1])
		},
	})
}

func (o *blameOptions) run(ctx context.Context, view schemas.TaskView, typed string) error {
	path := pathIn(ctx, o.checkout, view, typed)
	if !path.Valid() {
		return exit.Usage("%q is no file inside the repository", typed)
	}
	request, p := timelineOf(view)
	p.Paths = []schemas.Path{path}
	blamed, err := o.api.ReadBlame(ctx, request, p)
	if err != nil {
		return err
	}
	if problem := blamed[0].Problem; problem != "" {
		const text = "%s %s; `mosaic task steps %s` lists the files that each step changed"
		return schemas.Refuse(schemas.ReasonInvalidRequest, text, path, problem, view.ID.Short())
	}
	for _, line := range blamed[0].Lines {
		if o.io.JSON {
			err = cmp.Or(err, o.io.Out.JSON(line))
		} else if line.Step == 0 {
			o.io.Out.Styled(output.Dim, "%9s %5d  %s", "", line.Line, line.Text)
		} else {
			o.io.Out.Line("%-9s %5d  %s", fmt.Sprint("step ", line.Step), line.Line, line.Text)
		}
	}
	return err
}
