package workflows

import "go.temporal.io/sdk/workflow"

// Notification takes one notice to one channel, and tries again until it is delivered, is refused for good,
// or is a week old. No work waits for it. It may deliver twice, under the same ID.
func Notification(ctx workflow.Context, notice Subject) error {
	return repeatUntilDone(ctx, Notification, a.Notify, notice)
}
