package calls

import (
	"context"
	"errors"
	"time"

	"github.com/mosaic-agents/mosaic/internal/outside/privilege"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/background"
)

// Progress is what a call's workflow should do.
type Progress struct {
	background.Progress
	// Ready means that it is approved, and can be carried out now.
	Ready bool `json:"ready,omitzero"`
}

const (
	// helperInterval is how often a helper that does not answer, or has no proof yet, is asked again.
	helperInterval = 2 * time.Second
	helperTimeout  = 10 * time.Second
)

// Advance moves a call on in every way but starting it. It gives up one whose time has run out. One that has a
// permit and is no longer supervised becomes unknown; it then gets the helper's proof, and waits for a person.
func (c Calls) Advance(ctx context.Context, id schemas.ID) (Progress, error) {
	result := make(chan Progress, 1)
	err := c.Jobs.DoAfter(ctx, key(id), func(ctx context.Context) error {
		progress, err := c.advance(ctx, id)
		result <- progress
		return err
	})
	if err != nil {
		return Progress{}, err
	}
	return <-result, nil
}

func (c Calls) advance(ctx context.Context, id schemas.ID) (progress Progress, err error) {
	call, err := c.find(ctx, id)
	if err == nil && call.Tool != nil {
		return c.advanceTool(ctx, call)
	}
	if err == nil && call.Status == schemas.CallPermitted {
		call, err = c.move(ctx, call, func(_ *records.Tx, call *schemas.Call) schemas.CallStatus {
			call.Outcome = "interrupted; the helper has not yet said what it saw"
			return schemas.CallUnknown
		})
	}
	ctx, cancel := context.WithTimeout(ctx, helperTimeout)
	defer cancel()
	left := time.Until(call.ExpiresAt.Time())
	switch {
	case err != nil || call.Status.Settled():
	case call.Status == schemas.CallUnknown && call.Proof == "":
		progress.Wait, err = c.prove(ctx, call)
	case call.Status == schemas.CallUnknown: // it waits for a person
	case left <= 0:
		call, err = c.expire(ctx, call)
	case call.Status == schemas.CallWaiting:
		progress.Wait = left
	default:
		// A helper that is down can be waited for, until a permit makes its silence mean unknown.
		_, silence := c.Helper.List(ctx)
		_, refused := errors.AsType[*privilege.Refusal](silence)
		progress.Ready = silence == nil || refused
		progress.Wait = helperInterval
	}
	progress.Settled = call.Status.Settled()
	return progress, err
}

// prove records the helper's account of an interrupted call. If it has none yet, it says when to ask again.
func (c Calls) prove(ctx context.Context, call schemas.Call) (wait time.Duration, err error) {
	status, silence := c.Helper.Settle(ctx, string(call.ID))
	if silence != nil || status.State == privilege.Running || status.State == privilege.Unproven {
		age := time.Since(call.RequestedAt.Time())
		return min(max(age/10, helperInterval), time.Minute), nil
	}
	_, err = c.move(ctx, call, func(tx *records.Tx, call *schemas.Call) schemas.CallStatus {
		observed(tx, call, status)
		call.Outcome = "interrupted; by the helper's account, " + call.Outcome
		return schemas.CallUnknown
	})
	return 0, err
}

func (c Calls) expire(ctx context.Context, call schemas.Call) (schemas.Call, error) {
	call, err := c.move(ctx, call, func(_ *records.Tx, call *schemas.Call) schemas.CallStatus {
		call.Outcome = "the helper did not answer in time"
		if call.Status == schemas.CallWaiting {
			call.Outcome = "its approval timed out: nobody decided within privilege.timeout"
		}
		return schemas.CallExpired
	})
	_ = c.Helper.Note(ctx, AsCall(call), privilege.TimedOut, call.Outcome) // the journal has it either way
	return call, err
}
