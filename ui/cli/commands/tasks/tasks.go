// Package tasks has the commands that start, follow, steer and review tasks: run, task and backlog. It is not API.
package tasks

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/landing"
	"github.com/mosaic-agents/mosaic/ui/cli/lookup"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/cli/show"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

// Task makes the command task.
func Task(f *command.Factory) *cobra.Command {
	cmd := command.Group("task", "Follow, review and manage tasks",
		newList(f), newShow(f), newWait(f), newLog(f), newDiff(f), newLand(f), newBranch(f), newPR(f), newDrop(f),
		newVerdict(f, schemas.Accept), newVerdict(f, schemas.Reject),
		newCancel(f), newRevise(f), newAnswer(f), newAllowNet(f), newUpdate(f), newAttach(f), newRetry(f),
		newSteps(f), newBlame(f), newFork(f), newRewind(f), newCompare(f),
		newCreate(f), newChange(f), newStart(f), newSubmit(f), newPropose(f))
	cmd.Long = cmd.Short + ".\n\nTASK is any unique start of a task's ID. " +
		"Without one, it is the task that you last started by hand in this checkout."
	return cmd
}

// onRun runs a command about a task that has a run.
func onRun(finder lookup.Finder, run func(context.Context, schemas.TaskView) error) command.Run {
	return command.On(finder.TaskArg, func(ctx context.Context, view schemas.TaskView) error {
		if view.Run == nil {
			return schemas.Refuse(schemas.ReasonMissingState,
				"task %[1]s has no run; `mosaic task start %[1]s` gives it one", view.ID.Short())
		}
		return run(ctx, view)
	})
}

// onResult runs a command about a task that has a result.
func onResult(finder lookup.Finder, run func(context.Context, schemas.TaskView) error) command.Run {
	return command.On(finder.TaskArg, func(ctx context.Context, view schemas.TaskView) error {
		if view.Result == nil {
			return schemas.Refuse(schemas.ReasonMissingState,
				"task %[1]s has submitted no result; `mosaic task show %[1]s` says where it stands", view.ID.Short())
		}
		return run(ctx, view)
	})
}

// onText runs a command that takes a task and a text. With one argument, the task is left out.
func onText(finder lookup.Finder, run func(context.Context, schemas.TaskView, schemas.Text) error) command.Run {
	return func(ctx context.Context, args []string) error {
		text := args[len(args)-1]
		if strings.TrimSpace(text) == "" {
			return exit.Usage("the text is empty")
		}
		if len(args) == 1 && len(text) >= 4 {
			// Most texts are no ID, and are refused as one.
			if meant, _ := finder.Tasks(ctx, text); len(meant) == 1 {
				return exit.Usage("that is a task's ID; give the text after it")
			}
		}
		view, err := finder.TaskArg(ctx, args[:len(args)-1])
		if err != nil {
			return err
		}
		return run(ctx, view, schemas.Text(text))
	}
}

type listOptions struct {
	io     *output.Streams
	api    client.Operations
	lander landing.Lander

	all, proposals bool
	state          string
}

func newList(f *command.Factory) *cobra.Command {
	o := &listOptions{io: f.IO, api: f.API, lander: landing.New(f)}
	cmd := command.New(command.Spec{
		Use:     "list [WORD...]",
		Short:   "List tasks, oldest first, or search them",
		More:    "With words, it lists the tasks that have each in their purpose or at the start of their ID.",
		Example: "task list\n  mosaic task list --state needs-you\n  mosaic task list flaky test --state landed",
		Run:     command.In(f.Scopes.Widest, o.run),
	})
	cmd.Flags().StringVar(&o.state, "state", "", "only those that are needs-you, moving, or in one state such as failed")
	cmd.Flags().BoolVar(&o.all, "all", false, "include the standing tasks behind exec and file")
	cmd.Flags().BoolVar(&o.proposals, "proposals", false, "list suggested work instead")
	return cmd
}

func (o *listOptions) run(ctx context.Context, scope schemas.Scope, words []string) error {
	if o.proposals {
		return o.listProposals(ctx, scope)
	}
	p := schemas.ReadWork{Search: schemas.Label(inert.Line(strings.Join(words, " "), 0))}
	if err := flows.FilterByState(&p, o.state); err != nil {
		return exit.Usage("%s", err)
	}
	views, err := client.All(ctx, o.api.ReadTasks, scope, p)
	if err == nil && o.lander.RecordMerged(ctx, flows.MergeablesOf(views...)) {
		views, err = client.All(ctx, o.api.ReadTasks, scope, p)
	}
	if err != nil {
		return err
	}
	if !o.all && p.State != schemas.StateAdHoc {
		views = slices.DeleteFunc(views, lookup.IsAdHoc)
	}
	if scope.Kind != schemas.SystemScope {
		return output.List(o.io, views, show.TaskColumns, show.TaskRow)
	}
	return output.List(o.io, views, "ID PROJECT STATUS RUN CHECKS PURPOSE", func(view schemas.TaskView) []string {
		return slices.Insert(show.TaskRow(view), 1, string(view.Project))
	})
}

func (o *listOptions) listProposals(ctx context.Context, scope schemas.Scope) error {
	found, err := client.All(ctx, o.api.ReadProposals, scope, schemas.ReadWork{})
	if err != nil {
		return err
	}
	return output.List(o.io, found, "ID BY WHERE PROPOSAL", func(p schemas.Proposal) []string {
		return []string{p.ID.Short(), p.Proposer.String(), p.Scope.String(), string(p.Proposal)}
	})
}

func newShow(f *command.Factory) *cobra.Command {
	runs, lander, finder := f.Runs, landing.New(f), f.Finder
	return command.New(command.Spec{
		Use:     "show [TASK]",
		Short:   "Show a task, its run and its result",
		Example: "task show 3f2a",
		Run: command.On(f.Finder.TaskArg, func(ctx context.Context, view schemas.TaskView) (err error) {
			if lander.RecordMerged(ctx, flows.MergeablesOf(view)) {
				if view, err = finder.Task(ctx, string(view.ID)); err != nil {
					return err
				}
			}
			return runs.Show(ctx, view, true)
		}),
	})
}
