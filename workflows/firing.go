package workflows

import "go.temporal.io/sdk/workflow"

// Firing is what a Temporal Schedule starts. That only says when to look: the journal and the daemon's clock
// say whether a nominal time is due, so a trigger or a backfill by hand admits nothing.
func Firing(ctx workflow.Context, trigger Subject) error {
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, untilDone), a.FireDue, trigger.ID).Get(ctx, nil)
}
