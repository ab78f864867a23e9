package calls

import (
	"context"
	"errors"
	"slices"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/outside/privilege"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// WithdrawOvertaken ends each of this host's calls that waits for an approval which the helper would no longer take,
// since its registry has changed. The agent is told, and can ask for what the capability is now.
func (c Calls) WithdrawOvertaken(ctx context.Context) error {
	open, err := records.Get(ctx, c.Journal, func(v *records.View) ([]schemas.Call, error) {
		return v.Calls.List(records.Filter{Unsettled: true}), nil
	})
	for _, call := range open {
		if call.Status != schemas.CallWaiting || call.Host != c.Journal.Host() {
			continue
		}
		change := c.changeSince(ctx, call)
		if change == "" {
			continue
		}
		_, failed := c.move(ctx, call, func(_ *records.Tx, call *schemas.Call) schemas.CallStatus {
			call.Outcome = "the helper's registry changed while it waited for approval: " + change
			return schemas.CallWithdrawn
		})
		if !errors.Is(failed, errMovedOn) {
			err = errors.Join(err, failed)
		}
	}
	return err
}

// finalRefusals are those that a valid registry gives. A helper that is away, or a registry that is being edited,
// ends no call.
var finalRefusals = []privilege.Code{privilege.Unknown, privilege.Prohibited, privilege.BadArgument}

// changeSince says how the registry now differs for a call, or "" if it does not or that cannot be told.
func (c Calls) changeSince(ctx context.Context, call schemas.Call) string {
	ctx, cancel := context.WithTimeout(ctx, helperTimeout)
	defer cancel()
	action, err := c.Helper.Resolve(ctx, AsCall(call))
	refusal, refused := errors.AsType[*privilege.Refusal](err)
	if refused && slices.Contains(finalRefusals, refusal.Code) {
		return inert.Printable(refusal.Error())
	}
	if err == nil && schemas.Digest(action.Digest()) != call.Digest {
		return "it would now do something other than what was asked for"
	}
	return ""
}
