package tasks

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/cli/seen"
	"github.com/mosaic-agents/mosaic/ui/cli/show"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

type taskDiffResult struct {
	schemas.Result
	Patch string `json:"patch"`
}

type diffOptions struct {
	io      *output.Streams
	api     client.Operations
	notes   seen.Notes
	patches show.Patches
	runs    show.Runs

	onlyNew, stat bool
	step          int
}

func newDiff(f *command.Factory) *cobra.Command {
	o := &diffOptions{io: f.IO, notes: f.Notes, patches: show.Patches{IO: f.IO, Transfers: f.Transfers}}
	o.runs = f.Runs
	o.api = f.API
	var cmd *cobra.Command
	cmd = command.New(command.Spec{
		Use:     "diff [TASK]",
		Short:   "Print a task's result as a patch for git apply",
		Example: "task diff 3f2a | git apply",
		Run: func(ctx context.Context, args []string) error {
			if cmd.Flags().Changed("step") {
				return onRun(f.Finder, o.printStep)(ctx, args)
			}
			return onResult(f.Finder, o.run)(ctx, args)
		},
	})
	cmd.Flags().IntVar(&o.step, "step", 0, "print only what this step changed")
	cmd.Flags().BoolVar(&o.stat, "stat", false, "list the files, with the lines that each gains and loses")
	cmd.Flags().BoolVar(&o.onlyNew, "new", false, "print only what has changed since the round that you last read")
	cmd.MarkFlagsMutuallyExclusive("new", "step")
	cmd.MarkFlagsMutuallyExclusive("new", "stat")
	return cmd
}

func (o *diffOptions) printNew(ctx context.Context, view schemas.TaskView, round schemas.Round) error {
	news, err := o.runs.Since(ctx, view, round)
	if err != nil {
		return err
	}
	return o.io.Result(taskDiffResult{*view.Result, news}, func() {
		if news == "" {
			o.io.Err.Line("The result makes the same changes as the round that you last read.")
		}
		o.io.Out.Diff(news)
	})
}

func (o *diffOptions) run(ctx context.Context, view schemas.TaskView) error {
	result := *view.Result
	if o.stat {
		o.notes.SawTask(view)
		return o.io.Result(result, func() { printStats(o.io.Out, result.Files, result.FileCount) })
	}
	o.notes.Saw(view.Ref, seen.Shown{Tree: result.Tree, Read: result.Tree})
	if round, read := flows.RoundOf(view, o.notes.Of(view.Ref).Earlier); o.onlyNew && read {
		return o.printNew(ctx, view, round)
	} else if o.onlyNew {
		o.io.Err.Line("You have read no earlier round, so all of the result is new.")
	}
	if result.FileCount == 0 && !o.io.JSON {
		o.io.Err.Line("The result changes no file.")
	}
	return o.patches.Print(ctx, result.Scope, result.PatchRef, func(patch string) error {
		return o.io.Out.JSON(taskDiffResult{result, patch})
	})
}

type verdictOptions struct {
	api   client.Operations
	notes seen.Notes
	runs  show.Runs

	verdict      schemas.Judgement
	reason, tree string
}

func newVerdict(f *command.Factory, verdict schemas.Judgement) *cobra.Command {
	o := &verdictOptions{api: f.API, notes: f.Notes, runs: f.Runs, verdict: verdict}
	spec := command.Spec{
		Use:     string(verdict) + " [TASK]",
		Short:   "Accept a task's result",
		Example: "task accept 3f2a",
		Run:     onResult(f.Finder, o.run),
	}
	if verdict == schemas.Reject {
		spec.Short = "Send a task's result back; retry then tells the agent why"
		spec.Example = `task reject 3f2a --reason "handle the empty list too"`
	}
	cmd := command.New(spec)
	cmd.Flags().StringVar(&o.reason, "reason", "", "why, for the record and for the agent")
	cmd.Flags().StringVar(&o.tree, "tree", "",
		"refuse unless the result is this tree digest, in place of the one that you were last shown")
	return cmd
}

func (o *verdictOptions) run(ctx context.Context, view schemas.TaskView) error {
	p := schemas.AcceptTask{
		TaskRef: view.Ref,
		Tree:    schemas.Digest(o.tree),
		Verdict: o.verdict,
		Reason:  schemas.Text(o.reason),
	}
	if o.verdict == schemas.Reject && strings.TrimSpace(o.reason) == "" {
		p.Reason = "No reason was given. Look over the work for what it lacks."
	}
	if o.tree == "" {
		shown, err := seen.AsShown[schemas.Task](ctx, o.api, o.notes, view.Ref)
		if err != nil {
			return err
		}
		p.TaskRef = shown
		p.Tree = cmp.Or(o.notes.Of(view.Ref).Tree, view.Result.Tree)
	}
	_, err := o.api.AcceptTask(ctx, client.In(view.Result.Scope), p)
	if err == nil {
		return o.runs.Now(ctx, view)
	}
	if p.TaskRef != view.Ref {
		return seen.LookAgain(err, "task show "+view.ID.Short())
	}
	return err
}
