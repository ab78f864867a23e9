package tasks

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/lookup"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

// onRunWithText runs a command that takes a task which has a run, and perhaps a text.
func onRunWithText(finder lookup.Finder, run func(context.Context, schemas.TaskView, schemas.Text) error) command.Run {
	return func(ctx context.Context, args []string) error {
		text := schemas.Text(strings.TrimSpace(strings.Join(args[1:], "")))
		withText := func(ctx context.Context, view schemas.TaskView) error { return run(ctx, view, text) }
		return onRun(finder, withText)(ctx, args[:1])
	}
}

func tellNotUndone(io *output.Streams, went schemas.WentBack) {
	if went.NotUndone != nil {
		io.Err.Warn("These effects outside the workspace are not undone:\n  %s", strings.Join(went.NotUndone, "\n  "))
	}
}

type forkOptions struct {
	io     *output.Streams
	api    client.Operations
	finder lookup.Finder
	round  round

	step  int
	model string
}

func newFork(f *command.Factory) *cobra.Command {
	o := &forkOptions{io: f.IO, api: f.API, finder: f.Finder, round: round{runs: f.Runs}}
	cmd := command.New(command.Spec{
		Use:   "fork TASK [TEXT]",
		Short: "Start a new task from the files and the conversation as they stood after a step",
		More: "The agent is told TEXT, and goes on from there. The fork has the same checks and terms, " +
			"and a budget of its own. The task that it comes from is not touched.",
		Example: `task fork 3f2a --at 7 "use a map in place of the list"`,
		Run:     onRunWithText(f.Finder, o.run),
	})
	o.round.declare(cmd)
	cmd.Flags().IntVar(&o.step, "at", 0, "the last step that it keeps")
	cmd.Flags().StringVar(&o.model, "model", "", "go on with this model of the same account")
	return cmd
}

func (o *forkOptions) run(ctx context.Context, view schemas.TaskView, text schemas.Text) error {
	if o.step < 1 {
		return exit.Usage("give --at the number of a step, from 1; `mosaic task steps %s` lists them", view.ID.Short())
	}
	budget, err := o.round.budget.Value()
	if err != nil {
		return err
	}
	went, err := o.api.ForkRun(ctx, client.In(flows.ScopeOf(view)), schemas.ForkRun{
		TaskID: view.ID,
		Step:   o.step,
		Text:   text,
		Model:  schemas.Label(strings.TrimSpace(o.model)),
		Budget: budget,
	})
	if err != nil {
		return err
	}
	tellNotUndone(o.io, went)
	fork, err := o.finder.WholeProject().Task(ctx, string(went.TaskRef.ID))
	if err != nil {
		return err
	}
	return o.round.runs.Queued(ctx, fork, o.round.detach)
}

type rewindOptions struct {
	io    *output.Streams
	api   client.Operations
	round round

	step int
	undo bool
}

func newRewind(f *command.Factory) *cobra.Command {
	o := &rewindOptions{io: f.IO, api: f.API, round: round{runs: f.Runs}}
	cmd := command.New(command.Spec{
		Use:   "rewind TASK [TEXT]",
		Short: "Take a task's files and conversation back to how they stood after a step, and go on from there",
		More: "The agent is told TEXT. Nothing is erased: the later steps keep their numbers, " +
			"and you can rewind to them too.",
		Example: `task rewind 3f2a --to 7 "leave the parser alone"` + "\n  mosaic task rewind 3f2a --undo",
		Run:     onRunWithText(f.Finder, o.run),
	})
	o.round.declare(cmd)
	cmd.Flags().IntVar(&o.step, "to", 0, "the last step that it keeps")
	cmd.Flags().BoolVar(&o.undo, "undo", false, "go to where things stood just before the last rewind")
	return cmd
}

func (o *rewindOptions) run(ctx context.Context, view schemas.TaskView, text schemas.Text) error {
	if o.step < 0 || o.undo == (o.step > 0) {
		const usage = "give --to the number of a step, from 1, or else --undo; `mosaic task steps %s` lists the steps"
		return exit.Usage(usage, view.ID.Short())
	}
	return o.round.start(ctx, view, func(budget schemas.Budget) error {
		went, err := o.api.RewindWorkspace(ctx, client.In(flows.ScopeOf(view)), schemas.RewindWorkspace{
			Thread: schemas.Thread{TaskID: view.ID},
			Step:   o.step,
			Undo:   o.undo,
			Text:   text,
			Budget: budget,
		})
		if err != nil {
			return err
		}
		o.io.Err.Line("Back at step %d. `mosaic task rewind %s --undo` takes that back.", went.Step, view.ID.Short())
		tellNotUndone(o.io, went)
		return nil
	})
}
