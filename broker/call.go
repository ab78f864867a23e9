package broker

import (
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/presence"
	"github.com/mosaic-agents/mosaic/broker/views"
	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// call is one request on its way through the broker. Its methods are the steps of admission, which all
// operations share. A handler passes on only the parts that its helpers need.
type call struct {
	*Broker
	*access.Request
	Caller  Caller
	handler handler
	// frame is the request as it was sent.
	frame []byte
	// within is set for a request that is part of another, and is admitted in that one's transaction.
	within  *records.Tx
	receipt *schemas.Receipt
	// acts is true once a request that is more than a read has been admitted.
	acts bool
}

func (b *Broker) newCall(caller Caller, request schemas.Request) *call {
	row := table[request.Operation]
	return &call{Broker: b, Caller: caller, handler: row.handler, Request: &access.Request{
		Request:      request,
		Identity:     caller.identity(),
		Rule:         access.Rule{Scopes: row.scopes, Needs: row.needs, Concerns: concerns[request.Operation]},
		JournalEpoch: b.Journal.Epoch(),
	}}
}

func (c *call) serve(ctx context.Context) (data any, err error) {
	if c.handler == nil {
		return nil, schemas.Refuse(schemas.ReasonNotAuthorized, "nothing grants %s", c.Operation)
	}
	if err := c.checkFirst(); err != nil {
		return nil, err
	}
	if c.Digest, err = schemas.Fingerprint(c.Request.Request); err != nil {
		return nil, schemas.Refuse(schemas.ReasonInvalidRequest, "the request has no canonical form: %s", err)
	}
	holder, err := c.otherHolder(ctx)
	if err != nil {
		return nil, err
	}
	if holder != "" {
		return c.sendErrand(ctx, holder)
	}
	return c.handler(ctx, c)
}

// preflight authorizes a request without admitting it, before any work is spent on it.
func (c *call) preflight(ctx context.Context) error {
	return c.Journal.Read(ctx, func(v *records.View) error {
		_, err := c.Authorize(v)
		return err
	})
}

// admit authorizes the request, runs write and records the admission, all in one transaction. For a
// request that was admitted before, it runs nothing and returns the answer given then.
func (c *call) admit(ctx context.Context, write func(*records.Tx) (any, error)) (answer jsontext.Value, err error) {
	if c.within != nil {
		admission, err := c.record(c.within, write)
		if err != nil {
			return nil, err
		}
		return answerOf(admission)
	}
	var admission schemas.Entry
	if write == nil && c.Actor.Kind == schemas.Agent {
		ctx = records.Lazily(ctx) // what it reads gets no further than the relay, which flushes
	}
	origin := records.Origin{Actor: c.Actor, Producer: schemas.ByBroker}
	err = c.Journal.Write(ctx, origin, func(tx *records.Tx) (err error) {
		admission, err = c.record(tx, write)
		return err
	})
	if err != nil {
		return nil, err
	}
	c.acts = write != nil
	c.receipt = &schemas.Receipt{Epoch: c.Journal.Epoch(), ID: admission.ID, Seq: admission.Seq, Hash: admission.Hash}
	crashpoint.At("admitted." + string(c.Operation))
	return answerOf(admission)
}

func answerOf(admission schemas.Entry) (jsontext.Value, error) {
	var body schemas.RequestAdmitted
	err := json.Unmarshal(admission.Body, &body)
	return body.Answer, err
}

func (c *call) record(tx *records.Tx, write func(*records.Tx) (any, error)) (admission schemas.Entry, err error) {
	id := schemas.NewID()
	if err := c.admitFirst(tx, id); err != nil {
		return admission, err
	}
	admission, err = c.Authorize(tx.View)
	if err != nil || c.Replayed {
		return admission, err
	}
	body := schemas.RequestAdmitted{
		RequestID: c.RequestID, Operation: c.Operation, RequestDigest: c.Digest, PartOf: tx.AuthorizationRef,
		OnBehalfOf: c.OnBehalfOf, AssignmentRef: c.AssignmentRef, Delegations: c.Delegation.Refs,
	}
	tx.AuthorizationRef = id
	defer func() { tx.AuthorizationRef = body.PartOf }()
	if write != nil {
		result, err := write(tx)
		if err != nil {
			return admission, err
		}
		if c.Caller.relay != nil && c.within == nil {
			c.Caller.relay.Record(tx)
		}
		if body.Answer, err = json.Marshal(result); err != nil {
			return admission, err
		}
		enforce(tx, tx.Revised)
		tx.Revised = nil
	}
	return tx.Append(records.Event{
		ID: tx.AuthorizationRef, Type: schemas.EntryRequestAdmitted, Scope: c.Scope, ExecutionID: c.ExecutionID,
		Quiet: write == nil && c.Actor.Kind == schemas.Human, Body: body,
	}), nil
}

type subject struct {
	ID schemas.ID `json:"id"`
}

// admitted admits a request whose answer is one ID: that of the work that it sets going.
func (c *call) admitted(ctx context.Context, write func(*records.Tx) (schemas.ID, error)) (schemas.ID, error) {
	answer, err := c.admit(ctx, func(tx *records.Tx) (any, error) {
		id, err := write(tx)
		return subject{id}, err
	})
	var s subject
	if err == nil {
		err = json.Unmarshal(answer, &s)
	}
	return s.ID, err
}

// await is [records.Journal.Await] in the request's workspace, given up if that one's host is away.
func (c *call) await(ctx context.Context, done func(*records.View) (bool, error)) error {
	return c.Journal.Await(ctx, c.Scope, func(v *records.View) (bool, error) {
		ok, err := done(v)
		if host := v.Hosts.OfWorkspace(c.Scope); !ok && err == nil && v.Hosts.Away(host) {
			err = &uncertain{Refusal: schemas.Refusal{
				Reason:  schemas.ReasonUnknownEffects,
				Message: "the request is recorded, but " + presence.Absence(v, host) + "; see `mosaic host list`",
			}}
		}
		return ok, err
	})
}

// viewer shows the journal as the request's sender may see it.
func (c *call) viewer() views.Viewer {
	return views.Viewer{
		Request:  c.Request,
		Journal:  c.Journal,
		Settings: c.Settings.Live,
		History:  c.History,
		Presence: c.Presence,
		Drafts:   c.Supervisor.Agents.Drafts,
		Host:     views.Host{Presence: c.Presence, Policy: c.policyLoader()},
	}
}
