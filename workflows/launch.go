package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/mosaic-agents/mosaic/schemas"
)

// LaunchInput names an execution whose admission is in the journal.
type LaunchInput struct {
	ExecutionID schemas.ID `json:"executionId"`
}

// Launch is the life of one execution, from its claim to the proof that releases it.
func Launch(ctx workflow.Context, in LaunchInput) error {
	wake := newWaker(ctx)

	// Build the engine's sandbox, commit the permit, verify the engine, publish the manifest, open the
	// relay. However that ends, the journal has it, and the next activity reads it there.
	_ = wake.do(ctx, once, a.StartEngine, in.ExecutionID, nil)

	// Sleep while the engine runs. Once the execution is stopping, or its engine is no longer
	// supervised, prove it gone, wait for its commands to settle, and release the claim.
	return wake.reconcile(ctx, a.ReconcileExecution, in.ExecutionID)
}
