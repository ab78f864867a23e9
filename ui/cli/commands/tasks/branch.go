package tasks

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/formats/commitmessage"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/branch"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/connect"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/lookup"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/cli/seen"
	"github.com/mosaic-agents/mosaic/ui/cli/show"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

type branchOptions struct {
	stderr    *output.Printer
	api       client.Operations
	transfers connect.Transfers
	notes     seen.Notes
	finder    lookup.Finder
	maker     branch.Maker

	message     string
	keepCommits bool
}

func newBranch(f *command.Factory) *cobra.Command {
	o := &branchOptions{
		stderr:    f.IO.Err,
		api:       f.API,
		transfers: f.Transfers,
		notes:     f.Notes,
		finder:    f.Finder,
		maker:     branch.Maker{IO: f.IO, Checkout: f.Checkout},
	}
	cmd := command.New(command.Spec{
		Use:     "branch [TASK]",
		Short:   "Make the branch mosaic/TASK in this checkout, with the result as one commit",
		Example: "task branch 3f2a",
		Run:     onResult(f.Finder, o.run),
	})
	o.maker.Declare(cmd)
	cmd.Flags().StringVar(&o.maker.Name, "name", "", "the branch's name, in place of mosaic/TASK")
	cmd.Flags().StringVar(&o.message, "message", "", "the commit's message, in place of the agent's account")
	cmd.Flags().BoolVar(&o.keepCommits, "keep-commits", false, "keep the commits that the agent made")
	return cmd
}

func (o *branchOptions) run(ctx context.Context, view schemas.TaskView) error {
	c, err := o.maker.Checkout.Find(ctx)
	if err != nil {
		return err
	}
	if err := o.checkFlags(ctx, c); err != nil {
		return err
	}
	if len(view.Stale) > 0 && !o.maker.Stale {
		return schemas.Refuse(schemas.ReasonStaleRevision,
			"task %s is stale: %s. --stale makes the branch with that work in it",
			view.ID.Short(), show.Staleness(view))
	}
	shown := o.notes.Of(view.Ref).Tree
	if shown != "" && shown != view.Result.Tree && view.Status != schemas.WorkAccepted {
		return schemas.Refuse(schemas.ReasonStaleRevision,
			"task %[1]s has a newer result than you were shown; read it with `mosaic task diff %[1]s`", view.ID.Short())
	}
	work := branch.Work{ID: view.ID, Update: "task update " + view.ID.Short(), Withdrawn: view.Withdrawn}
	if work.Changes, err = o.changesOf(ctx, c, view); err != nil {
		return err
	}
	if view.Verification == schemas.ChecksFailed || view.Verification == schemas.ChecksPending {
		o.stderr.Warn("This result has not passed its checks.")
	} else if view.Status != schemas.WorkReadyForReview && view.Status != schemas.WorkAccepted {
		o.stderr.Warn("This result was rejected, given up or sent back for more work.")
	}
	return o.maker.Make(ctx, work)
}

func (o *branchOptions) checkFlags(ctx context.Context, c checkout.Checkout) error {
	if o.message != "" && strings.TrimSpace(o.message) == "" {
		return exit.Usage("--message is blank; give it a text, or leave it out")
	}
	o.message = strings.TrimSpace(o.message)
	if o.maker.Name == "" {
		return nil
	}
	if err := c.TaskBranches().CheckName(ctx, o.maker.Name); err != nil {
		return exit.Usage("%s", err)
	}
	return nil
}

// changesOf gives the results that a task builds on, and then its own, each with its message.
func (o *branchOptions) changesOf(
	ctx context.Context, c checkout.Checkout, view schemas.TaskView,
) (changes []checkout.Change, err error) {
	messages := branch.MessagesIn(ctx, c, o.transfers)
	for _, layer := range append(view.Result.BuildsOn, flows.OwnLayer(view)) {
		task := view
		if layer.TaskRef.ID != view.ID {
			if task, err = o.finder.WholeProject().Task(ctx, string(layer.TaskRef.ID)); err != nil {
				return nil, err
			}
		}
		change := flows.Download(o.transfers.Download).Change(ctx, layer)
		if change.Message, err = messages.Of(ctx, task, earlierRound(ctx, c, task)); err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	own := &changes[len(changes)-1]
	if o.keepCommits {
		err = o.addSteps(ctx, view, own)
	}
	if o.message != "" {
		own.Message = o.message
		own.Worded = true
	}
	return changes, err
}

// earlierRound gives the place of the round that HEAD has, which the branch builds on, or -1.
func earlierRound(ctx context.Context, c checkout.Checkout, task schemas.TaskView) int {
	if task.Rounds == nil || c.FoundAt == "" {
		return -1
	}
	arrivals, _ := flows.ArrivalsAt(ctx, c, c.FoundAt, task) // it only narrows the message
	return arrivals.EarlierRound(task)
}

// addSteps puts the agent's own commits before a result's. If the last of them has all of the result, it is that one.
func (o *branchOptions) addSteps(ctx context.Context, view schemas.TaskView, own *checkout.Change) error {
	scope := view.Result.Scope
	diff, err := o.api.DiffWorkspace(ctx, client.In(scope), schemas.DiffWorkspace{Base: own.Base, Commits: true})
	if err != nil {
		return err
	}
	if diff.GitTree != own.Tree {
		const text = "the files of task %s have changed since its result, so its commits may not lead to that; " +
			"leave out --keep-commits"
		return schemas.Refuse(schemas.ReasonStaleRevision, text, view.ID.Short())
	}
	if diff.Commits == nil {
		o.stderr.Warn("The agent made no commits of its own, so the result is one commit.")
	}
	for i, commit := range diff.Commits {
		message := cmp.Or(commitmessage.Inert(commit.Message), own.Message)
		if i == len(diff.Commits)-1 && commit.GitTree == own.Tree {
			own.Message = message
			own.Worded = true
			break
		}
		own.Steps = append(own.Steps, checkout.Change{
			Message: message,
			Tree:    commit.GitTree,
			Patch:   o.transfers.Download(ctx, scope, &commit.PatchRef),
			Objects: o.transfers.Download(ctx, scope, commit.ObjectsRef),
		})
	}
	return nil
}
