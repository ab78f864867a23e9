package conversations

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/connect"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/issue"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

// conversation is one connection to an execution, and to whichever replaces that on the same session.
// It implements [terminal.Conversation].
type conversation struct {
	api, streaming client.Operations
	transfers      connect.Transfers
	issuer         issue.Issuer
	// id is how the execution knows this connection.
	id schemas.ID
	// wantsControl makes it ask for control once it is connected, if need be by seizing it.
	wantsControl, seize bool
	// news is about its workspace, and is shown once, below the history.
	news string
	// rewinding is set once its execution is being stopped for a rewind.
	rewinding atomic.Pointer[schemas.RewindWorkspace]

	mu        sync.Mutex
	execution schemas.Execution
	// generation is the last that was shown. Input names it, so none can slip past a transfer unseen.
	generation int64
}

func newConversation(conn *connect.Connection, issuer issue.Issuer, e schemas.Execution, id schemas.ID) *conversation {
	return &conversation{
		api:       conn.API(),
		streaming: conn.Streaming(),
		transfers: conn.Transfers(),
		issuer:    issuer,
		id:        id,
		execution: e,
	}
}

func (c *conversation) currentExecution() schemas.Execution {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.execution
}

func (c *conversation) current() (schemas.Execution, int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.execution, cmp.Or(c.generation, c.execution.Control.Generation)
}

func (c *conversation) set(e schemas.Execution, generation int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.ID == c.execution.ID {
		generation = max(generation, c.generation)
	}
	c.execution = e
	c.generation = generation
}

// cursor marks a position in a stream of events, of which one entry may give several.
type cursor struct {
	seq        int64
	told, skip int
}

// fresh moves past an event, and reports whether it is new.
func (at *cursor) fresh(event schemas.Event) bool {
	switch {
	case event.Seq == 0:
	case event.Seq != at.seq:
		*at = cursor{seq: event.Seq, told: 1}
	case at.skip > 0:
		at.skip--
		return false
	default:
		at.told++
	}
	return true
}

func (c *conversation) Follow(ctx context.Context, events chan<- schemas.Event) error {
	return c.follow(ctx, cursor{}, func(event schemas.Event) error {
		select {
		case events <- event:
		case <-ctx.Done():
		}
		return ctx.Err()
	})
}

// follow shows events until the execution stops, and goes on with one that replaces it.
func (c *conversation) follow(ctx context.Context, at cursor, show func(schemas.Event) error) error {
	ctx = output.InBackground(ctx)
	for {
		e := c.currentExecution()
		ended, err := c.observe(ctx, e, &at, show)
		if errors.Is(err, schemas.ErrUnanswered) {
			return exit.With(exit.Failed,
				"the daemon was stopped, and the agent with it; `mosaic agent resume %s` goes on", e.AgentID)
		}
		if err != nil || ended.Stop.Reason != schemas.StopReplaced || !c.moveToSuccessor(ctx, ended) {
			return err
		}
	}
}

// observe shows one execution's events, each once, however often the connection is lost.
func (c *conversation) observe(
	ctx context.Context, e schemas.Execution, at *cursor, show func(schemas.Event) error,
) (schemas.Execution, error) {
	receive := func(event schemas.Event) error {
		if event.Standing != nil {
			c.set(e, event.Standing.Generation)
			if c.wantsControl {
				c.wantsControl = false
				if err := c.transfer(ctx, c.id, c.seize); err != nil {
					return err
				}
			}
		}
		if news := c.news; event.Standing != nil && news != "" {
			c.news = ""
			if err := show(schemas.Event{Kind: schemas.EventNotice, Text: "The " + news}); err != nil {
				return err
			}
		}
		if !at.fresh(event) {
			return nil
		}
		return show(event)
	}
	return connect.Persevere(ctx, func() (schemas.Execution, error) {
		at.skip = at.told
		p := schemas.ObserveConversation{ExecutionID: e.ID, ConnectionID: c.id, After: max(at.seq-1, 0)}
		return c.streaming.StreamConversation(ctx, client.In(e.Scope), p, receive)
	})
}

// moveToSuccessor moves on to the execution that replaced one, and reports whether that holds the same conversation.
func (c *conversation) moveToSuccessor(ctx context.Context, old schemas.Execution) bool {
	for range 30 { // its launch is admitted just after the proof
		open, _ := client.All(ctx, c.api.ReadExecutions, old.Scope, schemas.ReadWork{Open: true}) // it is tried again
		for _, e := range open {
			if e.Engine && e.AgentID == old.AgentID {
				c.set(e, 0)
				return e.SessionID == old.SessionID
			}
		}
		time.Sleep(100 * time.Millisecond)
	}
	return false
}

func (c *conversation) Earlier(ctx context.Context, before int64) ([]schemas.Event, error) {
	e := c.currentExecution()
	for {
		p := schemas.ReadConversation{SessionID: e.SessionID, Before: before}
		page, err := c.api.ReadConversation(output.InBackground(ctx), client.In(e.Scope), p)
		if err != nil || len(page.Events) > 0 || page.Next == 0 {
			return page.Events, err
		}
		before = page.Next
	}
}

func (c *conversation) give(ctx context.Context, action schemas.ControlAction, text string) error {
	e, generation := c.current()
	_, err := c.api.ControlExecution(output.InBackground(ctx), client.In(e.Scope), schemas.ControlExecution{
		ExecutionID:       e.ID,
		Generation:        e.Generation,
		ConnectionID:      c.id,
		ControlGeneration: generation,
		Action:            action,
		Text:              schemas.Text(text),
	})
	return err
}

func (c *conversation) Say(ctx context.Context, text string) error {
	return c.give(ctx, schemas.ControlQueue, text)
}

func (c *conversation) Interrupt(ctx context.Context) error {
	return c.give(ctx, schemas.ControlInterrupt, "")
}

func (c *conversation) Stop(ctx context.Context) error { return c.give(ctx, schemas.ControlStop, "") }

// Assign launches the agent anew on the same conversation, since an execution keeps the assignment that it began with.
func (c *conversation) Assign(ctx context.Context) error {
	ctx = output.InBackground(ctx)
	e, generation := c.current()
	assignment, err := c.issuer.AdHoc(ctx, e.Scope, e.AgentID)
	if err != nil {
		return err
	}
	_, err = c.api.LaunchExecution(ctx, client.Under(assignment), schemas.LaunchExecution{
		AgentID:      e.AgentID,
		Mode:         schemas.LaunchResume,
		SessionID:    e.SessionID,
		ConnectionID: c.id,
		Context:      e.Context,
		Replaces:     &schemas.Replaced{ExecutionID: e.ID, ControlGeneration: generation},
	})
	return err
}

func (c *conversation) Transfer(ctx context.Context, to schemas.ID) error {
	return c.transfer(ctx, to, to == c.id)
}

func (c *conversation) transfer(ctx context.Context, to schemas.ID, seize bool) error {
	e, generation := c.current()
	e, err := c.api.TransferExecution(output.InBackground(ctx), client.In(e.Scope), schemas.TransferExecution{
		ExecutionID:        e.ID,
		ToConnectionID:     to,
		ExpectedGeneration: generation,
		Seize:              seize,
	})
	if err == nil {
		c.set(e, e.Control.Generation)
	}
	return err
}
