package workflows

import "go.temporal.io/sdk/workflow"

// Retirement sees a workspace, named by its storage, from retiring to retired. Its admission has closed
// the workspace and told all work in it to stop. This is woken by each proof and each recovery, and ends
// when nothing is left that could act or whose effects are uncertain.
func Retirement(ctx workflow.Context, storage Subject) error {
	return repeatUntilDone(ctx, Retirement, a.FinishRetirement, storage)
}
