package schemas

import (
	"errors"
	"fmt"
)

// Refusal is the error for a request that was turned down. Its message may be shown to the requester.
type Refusal struct {
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
	// ExecutionID names the holder of the claim when the reason is already-active.
	ExecutionID ID `json:"executionId,omitzero"`
	// Uncertain means that the outcome was unknown, so the request may have had effects.
	Uncertain bool `json:"-"`
}

func (r *Refusal) Error() string { return r.Message }

// Refuse makes a refusal.
func Refuse(reason Reason, format string, args ...any) error {
	return &Refusal{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// ReasonOf returns the reason of the refusal that err wraps, or "" if it wraps none.
func ReasonOf(err error) Reason {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Reason
	}
	return ""
}

// ErrUnanswered means that a request was admitted, and the daemon stopped before it had the answer.
// The same request, with the same ID, gets it later.
var ErrUnanswered = errors.New("the daemon stopped before it had the answer")
