package tasks

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/flags"
	"github.com/mosaic-agents/mosaic/ui/cli/lookup"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/cli/show"
	"github.com/mosaic-agents/mosaic/ui/cli/source"
)

type runOptions struct {
	io     *output.Streams
	api    client.Operations
	finder lookup.Finder
	seeder source.Seeder
	runs   show.Runs

	template flags.Template
	from     source.Flags
	attach   flags.Attachments
	after    []string
	bestOf   int
	issue    int64
	detach   bool
}

// Run makes the command run.
func Run(f *command.Factory) *cobra.Command {
	o := &runOptions{io: f.IO, api: f.API, finder: f.Finder, seeder: f.Seeder, runs: f.Runs}
	cmd := command.New(command.Spec{
		Use:   "run OBJECTIVE|-",
		Short: "Have the agent do a task on a private copy of HEAD",
		More: "Each run gets a workspace of its own. Closing the terminal, or Ctrl-C, does not stop it: " +
			"`mosaic task cancel` does.\n" +
			"An OBJECTIVE of - is read from stdin. The agent and each --check start in the current folder.\n" +
			"With --issue, the task is that issue, and the OBJECTIVE, which may then be left out, adds to it.",
		Example: `run "make the failing test pass" --check "go test ./..."`,
		Run:     command.In(f.Scopes.Workspace, o.run),
	})
	counted := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 && cmd.Flags().Changed("issue") {
			args = []string{"the issue"}
		}
		return counted(cmd, args)
	}
	o.template.Declare(cmd)
	cmd.Flags().Int64Var(&o.issue, "issue", 0, "take the task from this issue on the project's forge")
	o.from.Declare(cmd)
	o.attach.Transfers = f.Transfers
	o.attach.Declare(cmd)
	cmd.Flags().IntVar(&o.bestOf, "best-of", 1,
		"have so many candidates do the work under one budget, and go on from the best; --model may then be repeated")
	cmd.Flags().StringArrayVar(&o.after, "after", nil, "wait for this task, and start from its result (repeatable)")
	cmd.Flags().BoolVar(&o.detach, "detach", false, flags.DetachUsage)
	return cmd
}

func (o *runOptions) run(ctx context.Context, scope schemas.Scope, args []string) error {
	if scope.WorkspaceID != lookup.DefaultWorkspace {
		const steps = "`mosaic task create`, `decision approve`, `assignment create` and `task start`"
		return exit.Usage("a run makes a workspace of its own; to work in %s, use %s", scope.WorkspaceID, steps)
	}
	objective, issue, err := o.purposeOf(ctx, scope, args)
	if err != nil {
		return err
	}
	p, err := o.orderFor(objective)
	if err != nil {
		return err
	}
	p.Issue = issue
	if p.Attach, err = o.attach.Upload(ctx); err != nil {
		return err
	}
	var prerequisites []schemas.TaskView
	for _, prefix := range o.after {
		prerequisite, err := o.finder.WholeProject().Task(ctx, prefix) // each lies in a workspace of its own
		if err != nil {
			return err
		}
		if !slices.Contains(p.After, prerequisite.Ref) {
			p.After = append(p.After, prerequisite.Ref)
			prerequisites = append(prerequisites, prerequisite)
		}
	}
	p.Source, err = o.seeder.Seed(ctx, o.from)
	if err != nil {
		return err
	}
	if err := o.startHere(ctx, &p); err != nil {
		return err
	}
	if err := o.seeder.AddLanded(ctx, p.Source, prerequisites...); err != nil {
		return err
	}
	view, err := o.api.OrderRun(ctx, client.In(scope.Project()), p)
	if err != nil {
		return err
	}
	return o.runs.Queued(ctx, view, o.detach)
}

func (o *runOptions) orderFor(objective string) (p schemas.OrderRun, err error) {
	if o.bestOf < 1 || o.bestOf > schemas.MaxCandidates {
		return p, exit.Usage("--best-of goes from 1 to %d", schemas.MaxCandidates)
	}
	if o.bestOf > 1 {
		p.BestOf = o.bestOf
		p.Models = o.template.TakeModels()
	}
	if len(p.Models) > o.bestOf {
		return p, exit.Usage("%d models need --best-of %[1]d or more", len(p.Models))
	}
	p.Template, err = o.template.For(objective)
	return p, err
}

type startOptions struct {
	api    client.Operations
	finder lookup.Finder
	runs   show.Runs

	terms  flags.Terms
	detach bool
}

func newStart(f *command.Factory) *cobra.Command {
	o := &startOptions{api: f.API, finder: f.Finder, runs: f.Runs}
	cmd := command.New(command.Spec{
		Use:     "start TASK",
		Short:   "Run a task that is already approved and assigned",
		Example: "task start 3f2a --review reviewer",
		Run:     o.run,
	})
	o.terms.Declare(cmd)
	cmd.Flags().BoolVar(&o.detach, "detach", false, flags.DetachUsage)
	return cmd
}

func (o *startOptions) run(ctx context.Context, args []string) error {
	terms, err := o.terms.Value()
	if err != nil {
		return err
	}
	assignment, err := o.finder.Assignment(ctx, args[0], "")
	if err != nil {
		return err
	}
	view, err := o.api.SubmitRun(ctx, client.Under(assignment), schemas.SubmitRun{Terms: terms})
	if err != nil {
		return err
	}
	return o.runs.Queued(ctx, view, o.detach)
}

type submitOptions struct {
	api    client.Operations
	finder lookup.Finder
	runs   show.Runs

	summary string
}

func newSubmit(f *command.Factory) *cobra.Command {
	o := &submitOptions{api: f.API, finder: f.Finder, runs: f.Runs}
	cmd := command.New(command.Spec{
		Use:     "submit [TASK]",
		Short:   "Freeze the workspace as the result of a task that has no run",
		Example: "task submit 3f2a",
		Run:     command.On(f.Finder.TaskArg, o.run),
	})
	cmd.Flags().StringVar(&o.summary, "summary", "", "what was done")
	return cmd
}

func (o *submitOptions) run(ctx context.Context, view schemas.TaskView) error {
	assignment, err := o.finder.Assignment(ctx, string(view.ID), "")
	if err != nil {
		return err
	}
	p := schemas.SubmitResult{Summary: schemas.Text(o.summary)}
	if _, err := o.api.SubmitResult(ctx, client.Under(assignment), p); err != nil {
		return err
	}
	return o.runs.Now(ctx, view)
}
