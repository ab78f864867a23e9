package broker

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/background"
	"github.com/mosaic-agents/mosaic/supervisor/observe"
)

// pending is the result of a request that was admitted, and whose work goes on.
type pending struct{ data any }

// uncertain is the result of a request whose effects are not known.
type uncertain struct {
	schemas.Refusal
	data any
}

func (u *uncertain) Error() string { return u.Message }

// lookFirst is the advice for a request that may or may not have acted.
const lookFirst = "; look before you ask anew, or repeat it with the same request ID"

func (c *call) respond(ctx context.Context, data any, err error) schemas.Response {
	response := schemas.Response{
		ResponseVersion: schemas.RequestVersion,
		Outcome:         schemas.Succeeded,
		Reason:          schemas.ReasonAllowed,
	}
	unknown, isUnknown := errors.AsType[*uncertain](err)
	interrupted := ctx.Err() != nil || errors.Is(err, background.ErrClosed)
	switch p, isPending := data.(pending); {
	case err == nil && isPending:
		response.Outcome = schemas.Accepted
		data = p.data
	case err == nil:
	case isUnknown:
		response.Outcome = schemas.Unknown
		response.Reason = unknown.Reason
		response.Message = unknown.Message
		data = unknown.data
	case errors.Is(err, records.ErrUnconfirmed) && c.receipt == nil:
		response.Outcome = schemas.Unknown
		response.Reason = schemas.ReasonAuditUnavailable
		data = nil
		response.Message = "the journal was lost as the request was recorded, so it may have been admitted" + lookFirst
	case c.receipt != nil && interrupted:
		response.Outcome = schemas.Accepted
		response.Message = "the daemon stopped before it had the answer; start it again with `mosaic daemon start`"
		data = nil
	case c.acts && observe.Transient(err):
		response.Outcome = schemas.Unknown
		response.Reason = schemas.ReasonAuditUnavailable
		data = nil
		lost := "it was admitted and may go on, but its answer was lost: " + inert.Printable(err.Error())
		response.Message = lost + lookFirst
	default:
		response = refused(err)
		data = nil
		if schemas.ReasonOf(err) == "" && !interrupted {
			c.Log.Error("request failed", "operation", c.Operation, "request", c.RequestID, "error", err)
		}
		if c.receipt == nil {
			c.noteRefusal(ctx, response)
		}
	}
	response.RequestID = &c.RequestID
	response.Receipt = c.receipt
	if execution, ok := data.(schemas.Execution); ok {
		response.ExecutionID = execution.ID
	}
	if data != nil {
		if response.Data, err = json.Marshal(data, jsontext.AllowInvalidUTF8(true)); err != nil {
			return refused(err)
		}
	}
	return response
}

// noteRefusal is best effort: a refusal has no effect, so it stands whether or not it is recorded.
func (c *call) noteRefusal(ctx context.Context, response schemas.Response) {
	body := schemas.RequestRefused{RequestID: c.RequestID, Operation: c.Operation, Reason: response.Reason}
	if response.Reason == schemas.ReasonNotAuthorized { // these speak of rights, and quote no content
		var named struct {
			Path schemas.Path `json:"path"`
		}
		_ = json.Unmarshal(c.Parameters, &named) // most operations name no file
		body.Path = named.Path
		body.Problem = inert.Line(response.Message, 400)
	}
	_ = c.Journal.Write(ctx, records.Origin{Actor: c.Actor, Producer: schemas.ByBroker}, func(tx *records.Tx) error {
		tx.Append(records.Event{
			Type: schemas.EntryRequestRefused, Scope: c.Scope, ExecutionID: c.ExecutionID, Body: body,
		})
		return nil
	})
}

// refused is the response to a request that had no effect.
func refused(err error) schemas.Response {
	response := schemas.Response{
		ResponseVersion: schemas.RequestVersion,
		Outcome:         schemas.Refused,
		Reason:          schemas.ReasonMissingState,
		Message:         inert.Printable(err.Error()),
	}
	if refusal, ok := errors.AsType[*schemas.Refusal](err); ok {
		response.Reason = refusal.Reason
		if refusal.ExecutionID != "" {
			response.Outcome = schemas.AlreadyActive
			response.ExecutionID = refusal.ExecutionID
		}
	} else if observe.Transient(err) || errors.Is(err, records.ErrRejected) {
		response.Reason = schemas.ReasonAuditUnavailable
		response.Message += "; nothing is done unrecorded, so check the disk or the server that holds the journal"
	}
	return response
}
