package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/mosaic-agents/mosaic/activities"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// CapabilityInput is a call's intent, which is in the journal before this starts.
type CapabilityInput struct {
	Subject
	Requester schemas.Actor `json:"requester,omitzero"`
	// Action is the digest that an approval binds.
	Action schemas.Digest `json:"action,omitzero"`
	// Tool means that it goes to an MCP server, and so has no approval or helper to wait for.
	Tool bool `json:"tool,omitzero"`
}

// Capability is the life of one call of the privileged helper or of an MCP server: its approval, its one attempt and,
// if that is lost, its recovery.
func Capability(ctx workflow.Context, in CapabilityInput) (activities.Call, error) {
	l := begin(ctx, in.Subject)
	defer l.close()

	if in.Tool {
		call, err := once(l, a.RunCall, "Call the tool, at most once")
		if err == nil && call.Status.Settled() {
			return call, endCall(l, call)
		}
	}
	for {
		// A call that has a permit and no outcome is unknown from here on, and is never ready again.
		call, err := surely(l, a.ExamineCall, "Read its approval, its expiry and any proof")
		if err != nil {
			return call, err
		}
		if call.Status == schemas.CallUnknown {
			l.flag(string(schemas.CallUnknown))
		}
		switch {
		case call.Status.Settled():
			return call, endCall(l, call)
		case l.outgrown():
			return call, workflow.NewContinueAsNewError(ctx, Capability, in)
		case call.Ready:
			// The effect, which starts only with the call's one permit.
			call, err = once(l, a.RunCall, "Make the call, at most once")
			if err == nil && call.Status.Settled() {
				return call, endCall(l, call)
			}
		default:
			l.wait(neededBy(call), min(call.Wait.Duration(), patience))
		}
	}
}

func neededBy(call activities.Call) awaited {
	switch {
	case call.Status == schemas.CallWaiting:
		return awaited{"a person's signature", records.SignalApproval}
	case call.Status != schemas.CallUnknown:
		return awaited{what: "the helper to answer"}
	case !call.Proven:
		return awaited{what: "the proof that it is gone"}
	}
	return personsDecision
}

func endCall(l *life, call activities.Call) error {
	switch {
	case call.Status == schemas.CallWithdrawn:
		return l.cancel(string(call.Status))
	case call.Status == schemas.CallRecovered:
		l.flag(string(schemas.CallUnknown))
		return l.fail(string(schemas.CallUnknown), "settled by "+string(activities.ByPerson))
	case call.Status != schemas.CallFinished:
		return l.fail(string(call.Status))
	case call.Answered:
		return l.succeed("finished")
	case call.ExitCode == nil:
		return l.fail("failed")
	case *call.ExitCode != 0:
		return l.fail("failed", fmt.Sprintf("exit %d", *call.ExitCode))
	}
	return l.succeed("finished: exit 0")
}
