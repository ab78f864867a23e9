package cli

import (
	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) taskCancel() *cobra.Command {
	var giveUp bool
	cmd := a.onTask("cancel", "Stop a task's run, which can then be retried", "cancel 3f2a", func(view schemas.TaskView) error {
		switch {
		case view.Status == schemas.WorkCanceled:
			return a.showAfter(view, nil)
		case view.Status == schemas.WorkReadyForReview && (view.Run == nil || view.Run.Status.Ended()):
			// The run may have finished a moment ago, and whoever meant to stop it would lose its result.
			return schemas.Refuse(schemas.ReasonInvalidRequest, "task %[1]s has a result that waits for review; `mosaic task reject %[1]s` first if you do not want it", view.ID.Short())
		case giveUp || view.Run == nil:
			return a.giveUp(view)
		case view.Run.Status.Ended():
			return a.stopped(view)
		}
		_, err := ask[struct{}](a, on(schemas.OpRunCancel, scopeOf(view)), schemas.CancelRun{TaskID: view.ID})
		if schemas.ReasonOf(err) == schemas.ReasonInvalidRequest {
			if now, unread := a.task([]string{string(view.ID)}); unread == nil && now.Run.Status == schemas.RunCancelled {
				return a.stopped(now) // by another cancel, just now
			}
		}
		return a.showAfter(view, err)
	})
	cmd.Long = cmd.Short + ".\n\nA task that never had a run is given up."
	cmd.Flags().BoolVar(&giveUp, "give-up", false, "also give the task up for good")
	return cmd
}

// stopped answers a cancel that finds the run ended, and so has nothing to do.
func (a *app) stopped(view schemas.TaskView) error {
	if view.Status != schemas.WorkAccepted {
		a.err.line("Its run has ended already. `mosaic task cancel --give-up %s` gives the task up for good.", view.ID.Short())
	}
	return a.showAfter(view, nil)
}

func (a *app) giveUp(view schemas.TaskView) error {
	t := a.together()
	t.giveUp(view)
	_, err := t.send()
	return a.showAfter(view, lookAgain(err, "task show "+view.ID.Short()))
}
