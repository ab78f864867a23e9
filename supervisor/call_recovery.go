package supervisor

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/mosaic-agents/mosaic/internal/outside/privilege"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// AdvanceCall moves a call on in every way but starting it. It gives up one whose time has run out. One that
// has a permit and is no longer supervised becomes unknown; it then gets the helper's proof, and waits for a person.
func (s *Supervisor) AdvanceCall(ctx context.Context, id schemas.ID) (progress CallProgress, err error) {
	for own := new(atomic.Bool); !own.Load(); {
		result := make(chan CallProgress, 1)
		err := s.Do(ctx, callKey(id), func(ctx context.Context) error {
			own.Store(true)
			progress, err := s.advanceCall(ctx, id)
			result <- progress
			return err
		})
		if err != nil && (own.Load() || ctx.Err() != nil || errors.Is(err, ErrClosed)) {
			return progress, err
		} else if own.Load() {
			progress = <-result
		}
	}
	return progress, nil
}

func (s *Supervisor) advanceCall(ctx context.Context, id schemas.ID) (progress CallProgress, err error) {
	call, err := s.call(ctx, id)
	asking, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if err == nil && call.Status == schemas.CallPermitted {
		call, err = s.moveCall(ctx, call, func(_ *records.Tx, call *schemas.Call) schemas.CallStatus {
			call.Outcome = "interrupted; the helper has not yet said what it saw"
			return schemas.CallUnknown
		})
	}
	switch left := time.Until(call.ExpiresAt.Time()); {
	case err != nil || call.Status.Settled():
	case call.Status == schemas.CallUnknown && call.Proof == "":
		if status, err := s.Helper.Settle(asking, string(id)); err != nil || status.State == privilege.Running || status.State == privilege.Unproven {
			progress.Wait = min(max(time.Since(call.RequestedAt.Time())/10, helperPatience), time.Minute)
		} else {
			_, err = s.moveCall(ctx, call, func(tx *records.Tx, call *schemas.Call) schemas.CallStatus {
				observed(tx, call, status)
				call.Outcome = "interrupted; by the helper's account, " + call.Outcome
				return schemas.CallUnknown
			})
			return progress, err
		}
	case call.Status == schemas.CallUnknown:
	case left <= 0:
		call, err = s.moveCall(ctx, call, func(_ *records.Tx, call *schemas.Call) schemas.CallStatus {
			call.Outcome = map[bool]string{true: "its approval timed out: nobody decided within privilege.timeout", false: "the helper did not answer in time"}[call.Status == schemas.CallWaiting]
			return schemas.CallExpired
		})
		_ = s.Helper.Note(asking, AsCall(call), privilege.TimedOut, call.Outcome) // the journal has it either way
	case call.Status == schemas.CallWaiting:
		progress.Wait = left
	default:
		// A helper that is down can be waited for, until a permit makes its silence mean unknown.
		_, silent := s.Helper.List(asking)
		_, refused := errors.AsType[*privilege.Refusal](silent)
		progress.Ready, progress.Wait = silent == nil || refused, helperPatience
	}
	progress.Settled = call.Status.Settled()
	return progress, err
}
