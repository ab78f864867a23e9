package activities

import (
	"context"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Call is how a call of the privileged helper or of an MCP server stands.
type Call struct {
	Status   schemas.CallStatus `json:"status"`
	ExitCode *int               `json:"exitCode,omitzero"`
	// Answered means that a server's tool has answered, and not with an error.
	Answered bool `json:"answered,omitzero"`
	// Ready means that it is approved, and can be carried out now.
	Ready bool `json:"ready,omitzero"`
	// Proven means that its processes are shown to be gone.
	Proven bool `json:"proven,omitzero"`
	// Wait is set if time alone may move it on.
	Wait schemas.Duration `json:"wait,omitzero"`
}

// ExamineCall sees to a call's expiry and recovery, and says when it is ready to start.
func (a *Activities) ExamineCall(ctx context.Context, id schemas.ID) (Call, error) {
	return perform(ctx, a, id, func() (Call, error) {
		progress, err := a.Supervisor.Calls.Advance(ctx, id)
		if err != nil {
			return Call{}, err
		}
		call, err := a.call(ctx, id)
		call.Ready = progress.Ready
		if !call.Ready {
			call.Wait = spelled(progress.Wait)
		}
		return call, err
	})
}

// RunCall carries out a call if it can win its one permit.
func (a *Activities) RunCall(ctx context.Context, id schemas.ID) (Call, error) {
	return perform(ctx, a, id, func() (Call, error) {
		if err := a.Supervisor.Calls.Run(ctx, id); err != nil {
			return Call{}, err
		}
		return a.call(ctx, id)
	})
}

// call reads a call of this host. One that was never admitted here counts as withdrawn.
func (a *Activities) call(ctx context.Context, id schemas.ID) (Call, error) {
	return read(ctx, a, func(v *records.View) Call {
		call := v.Calls.OrZero(id)
		if call.Host != a.Journal.Host() {
			return Call{Status: schemas.CallWithdrawn}
		}
		answered := call.Status == schemas.CallFinished && call.Tool != nil && !call.Tool.Failed
		return Call{Status: call.Status, ExitCode: call.ExitCode, Answered: answered, Proven: call.Proof != ""}
	})
}
