package workflows

import "go.temporal.io/sdk/workflow"

// Transfer hands over the control of an execution. Its admission has raised the generation and dropped
// the queued input, so nobody can give any until this has checked the target's rights again and named
// the holder.
func Transfer(ctx workflow.Context, execution Subject) error {
	return repeatUntilDone(ctx, Transfer, a.CompleteTransfer, execution)
}
