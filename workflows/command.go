package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/mosaic-agents/mosaic/schemas"
)

// CommandInput names a command whose intent is in the journal.
type CommandInput struct {
	CommandID schemas.ID `json:"commandId"`
}

// Command is the life of one command.
func Command(ctx workflow.Context, in CommandInput) error {
	wake := newWaker(ctx)

	// One regular activity with one attempt: wait for the lease, build the sandbox, commit the permit,
	// open the gate, prove the cohort gone, record the files. A local activity would run again after a crash.
	var settled bool
	if err := wake.do(ctx, once, a.RunCommand, in.CommandID, &settled); err == nil && settled {
		return nil
	}

	// The activity was lost, which says nothing about the command. Adopt it if it finished or is still
	// supervised; fence it if it has no permit; else record it as unknown, prove it gone and compare the
	// files. Then wait for the recovery signal, from the supervisor or from a person.
	return wake.reconcile(ctx, a.ReconcileCommand, in.CommandID)
}
