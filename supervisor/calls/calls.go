// Package calls supervises the calls of the privileged helper and of MCP servers: their one permit, their expiry and
// their recovery. It is not API.
package calls

import (
	"context"
	"errors"
	"time"

	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/outside/privilege"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/background"
	"github.com/mosaic-agents/mosaic/supervisor/observe"
)

// Calls carries out this host's calls. It is safe for concurrent use.
type Calls struct {
	Journal  *records.Journal
	Jobs     *background.Group
	Helper   privilege.Client
	Sessions *Sessions
}

func key(id schemas.ID) string { return "call " + string(id) }

// find reads a call of this host. One that was never admitted here counts as withdrawn.
func (c Calls) find(ctx context.Context, id schemas.ID) (schemas.Call, error) {
	return records.Get(ctx, c.Journal, func(v *records.View) (schemas.Call, error) {
		if call, ok := v.Calls.Get(id); ok && call.Host == c.Journal.Host() {
			return call, nil
		}
		return schemas.Call{Status: schemas.CallWithdrawn}, nil
	})
}

var errMovedOn = errors.New("the call has moved on")

// change edits a call, and returns its next status.
type change func(*records.Tx, *schemas.Call) schemas.CallStatus

// move applies a change to a call, if it still has the status that it was read with.
func (c Calls) move(ctx context.Context, call schemas.Call, apply change) (moved schemas.Call, err error) {
	err = observe.Record(ctx, c.Journal, func(tx *records.Tx) error {
		moved = tx.Calls.Known(call.ID)
		if moved.Status != call.Status {
			return errMovedOn
		}
		status := apply(tx, &moved)
		err := tx.Calls.Move(moved, status)
		moved.Status = status
		return err
	})
	return moved, err
}

// Run carries out an approved call, if it can win its one permit.
func (c Calls) Run(ctx context.Context, id schemas.ID) error {
	return c.Jobs.Do(ctx, key(id), func(ctx context.Context) error {
		call, err := c.find(ctx, id)
		if err != nil || call.Status != schemas.CallApproved {
			return err
		}
		if call.Tool != nil {
			return c.runTool(ctx, call)
		}
		call, err = c.permit(ctx, call)
		if err != nil || call.Status != schemas.CallPermitted {
			return err
		}
		crashpoint.At("call.permitted")
		return c.carryOut(ctx, call)
	})
}

// permit commits the one permit, or refuses the call if the rights behind it are gone.
func (c Calls) permit(ctx context.Context, call schemas.Call) (schemas.Call, error) {
	signer := signerOf(ctx, c.Helper, call)
	return c.move(ctx, call, func(tx *records.Tx, call *schemas.Call) schemas.CallStatus {
		call.Signer = signer
		if err := tx.Authority.MayCall(*call, time.Now()); err != nil {
			call.Outcome = "refused: " + err.Error()
			return schemas.CallRefused
		}
		return schemas.CallPermitted
	})
}

func (c Calls) carryOut(ctx context.Context, call schemas.Call) error {
	var approval *privilege.Approval
	if call.Signature != nil {
		approval = AsApproval(call, *call.Signature)
	}
	status, failure := c.Helper.Run(ctx, AsCall(call), privilege.Digest(call.Digest), approval)
	crashpoint.At("call.ended")
	refusal, refused := errors.AsType[*privilege.Refusal](failure)
	refused = refused && refusal.Code != privilege.Spent
	if !refused && status.State != privilege.Finished {
		return failure // it is reconciled next
	}
	_, err := c.move(ctx, call, func(tx *records.Tx, call *schemas.Call) schemas.CallStatus {
		if refused {
			call.Outcome = "the helper refused it: " + inert.Printable(refusal.Error())
			return schemas.CallRefused
		}
		observed(tx, call, status)
		return schemas.CallFinished
	})
	return err
}
