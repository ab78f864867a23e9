package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) taskWait() *cobra.Command {
	var timeout time.Duration
	cmd := a.onRun("wait", "Wait until a task's run ends or needs you", "wait 3f2a --timeout 10m", func(view schemas.TaskView) error {
		ctx := a.ctx
		if timeout != 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, timeout)
			defer cancel()
		}
		done := a.busy(fmt.Sprintf("Waiting for task %[1]s; `mosaic task log -f %[1]s` shows its work", view.ID.Short()))
		ended, err := a.watch(ctx, view, schemas.WatchRun{Follow: true}, nil)
		done()
		if err == nil {
			return a.conclusion(ended)
		} else if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return err
		}
		if view, err = a.task([]string{string(view.ID)}); err != nil {
			return err
		} else if view.Run.Status.Ended() {
			return a.conclusion(view)
		}
		return errors.Join(a.result(view, func() {}), &exit{exitNeedsPerson, fmt.Sprintf("the run is still %s after %s", view.Run.Status, timeout)})
	})
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "give up after this long, with exit code 4")
	return cmd
}

func (a *app) taskLog() *cobra.Command {
	var follow bool
	cmd := a.onRun("log", "Show what the agent said and did", "log -f 3f2a", func(view schemas.TaskView) error {
		show := (&progress{printer: a.out}).show
		if a.json {
			show = func(line schemas.Progress) error { return a.out.json(line) }
		}
		view, err := a.watch(a.ctx, view, schemas.WatchRun{Follow: follow}, show)
		if a.out.endLine(); err == nil && !a.json && view.Run.Status.Ended() {
			return show(schemas.Progress{Kind: schemas.ProgressState, Text: string(view.Run.Status), Outcome: view.Run.Note})
		}
		return err
	})
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the run ends")
	return cmd
}

func (a *app) taskRetry() *cobra.Command {
	var fresh bool
	var allowNet []string
	var limits budgetFlags
	cmd := a.onRun("retry", "Queue an ended run again, on the same files and conversation", "retry 3f2a", func(view schemas.TaskView) error {
		endpoints, err := endpointsOf[schemas.Endpoint](allowNet)
		budget, badBudget := limits.budget()
		if err := cmp.Or(err, badBudget); err != nil {
			return err
		}
		return a.thenShow(view, on(schemas.OpRunRetry, scopeOf(view)), schemas.RetryRun{TaskID: view.ID, Fresh: fresh, Endpoints: endpoints, Budget: budget})
	})
	limits.declare(cmd)
	cmd.Flags().StringSliceVar(&allowNet, "allow-net", nil, allowNetUsage)
	cmd.Flags().BoolVar(&fresh, "fresh", false, "start a new conversation")
	return cmd
}
