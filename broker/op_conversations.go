package broker

import (
	"cmp"
	"context"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/engine/harness"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/agents"
)

func observeConversation(ctx context.Context, c *call, p schemas.ObserveConversation) (any, error) {
	_, err := c.admit(ctx, func(tx *records.Tx) (any, error) {
		e := tx.Executions.OrZero(p.ExecutionID)
		if e.Scope != c.Scope || !e.Engine {
			return nil, refuse.Missing("there is no execution %s with a conversation in %s", p.ExecutionID, c.Scope)
		} else if c.Caller.Emit == nil {
			return nil, refuse.Invalid("a conversation is observed over /v1/streams; conversation.read gives a page")
		}
		compareConfig(c.Supervisor.Agents.Harness, tx, e)
		return struct{}{}, nil
	})
	if err != nil {
		return nil, err
	}
	connection := schemas.Connection{ID: cmp.Or(p.ConnectionID, c.receipt.ID), Actor: c.Principal()}
	leave, err := c.Presence.Connections.Join(p.ExecutionID, connection)
	if err != nil {
		return nil, err
	}
	announce := func() { _ = c.Presence.Report(context.WithoutCancel(ctx), c.Scope) } // the next report makes up for it
	defer announce()
	defer leave()
	announce()
	return c.viewer().Observe(ctx, p, connection.ID, c.Caller.Emit)
}

// compareConfig brings the badge of a running engine up to date.
func compareConfig(engine harness.Choice, tx *records.Tx, e schemas.Execution) {
	if e.Started != nil && e.Open() {
		tx.Executions.Compared(e, agents.Compare(tx.View, engine, e))
	}
}

// compareConfigs follows a publication that may have changed any agent's configuration.
func compareConfigs(req *access.Request, engine harness.Choice, tx *records.Tx) {
	for _, e := range tx.Executions.List(records.Filter{Scope: req.Scope, Unsettled: true}) {
		compareConfig(engine, tx, e)
	}
}

func watchRun(ctx context.Context, c *call, p schemas.WatchRun) (any, error) {
	if _, err := c.admit(ctx, nil); err != nil {
		return nil, err
	}
	view, err := c.viewer().Watch(ctx, p, c.Caller.Emit)
	if err != nil || !p.Follow {
		return view, err
	}
	return followPublishing(ctx, c, view.(schemas.TaskView))
}
