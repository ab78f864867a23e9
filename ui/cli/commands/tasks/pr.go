package tasks

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/formats/forgetext"
	"github.com/mosaic-agents/mosaic/internal/formats/pulllines"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/cli/seen"
	"github.com/mosaic-agents/mosaic/ui/cli/show"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

type prOptions struct {
	io       *output.Streams
	api      client.Operations
	notes    seen.Notes
	runs     show.Runs
	checkout *local.Checkout
	commits  *branchOptions
}

func newPR(f *command.Factory) *cobra.Command {
	o := &prOptions{
		io:       f.IO,
		api:      f.API,
		notes:    f.Notes,
		runs:     f.Runs,
		checkout: f.Checkout,
		commits:  &branchOptions{transfers: f.Transfers, finder: f.Finder},
	}
	return command.New(command.Spec{
		Use:   "pr [TASK]",
		Short: "Push a task's result and open a draft pull request, which is then followed",
		More: "A result that changes CI's files, or holds what you have not pushed, waits for you first. " +
			"Running this for one that waits publishes it all the same.",
		Example: "task pr 3f2a",
		Run:     onResult(f.Finder, o.run),
	})
}

func (o *prOptions) run(ctx context.Context, view schemas.TaskView) (err error) {
	p := schemas.PublishTask{TaskID: view.ID, Tree: view.Result.Tree}
	if pull := view.PullRequest; pull != nil && pull.Hold != nil {
		if err := asShown(o.notes, view); err != nil {
			return err
		}
		o.io.Err.Warn("Publishing it although it %s.", pulllines.Reasons(*pull.Hold))
		p.Anyway = true
		if pull.Hold.NeedsCheckout() {
			if p.Commit, err = o.commit(ctx, view); err != nil {
				return err
			}
		}
	}
	if err := o.api.PublishTask(ctx, client.In(flows.ScopeOf(view)), p); err != nil {
		return err
	}
	if view, err = o.runs.Watch(ctx, view, schemas.WatchRun{Follow: true}, nil); err != nil {
		return err
	}
	err = o.io.Result(view, func() {
		if view.PullRequest.URL != "" {
			o.io.Out.Line("%s", view.PullRequest.URL)
		}
	})
	if err != nil || show.Unpublished(view) != nil {
		return errors.Join(err, show.Unpublished(view))
	}
	if !view.PullRequest.Current {
		const text = "its latest result is not published yet; `mosaic task show %s` says where it stands"
		return exit.With(exit.NeedsPerson, text, view.ID.Short())
	}
	return nil
}

// commit makes the result's commit as `task branch` would, through the user's filters and without untracked files.
func (o *prOptions) commit(ctx context.Context, view schemas.TaskView) (schemas.GitObject, error) {
	c, err := o.checkout.Find(ctx)
	if err != nil {
		return "", err
	}
	changes, err := o.commits.changesOf(ctx, c, view)
	if err != nil {
		return "", err
	}
	for i := range changes {
		changes[i].Message = forgetext.Plain(changes[i].Message)
		changes[i].Worded = true
	}
	commit, err := c.Commit(ctx, changes, true)
	return schemas.GitObject(commit), err
}
