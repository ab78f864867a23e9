package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
)

// conversation is one connection to an execution, and to whichever replaces that on the same session.
// It implements [terminal.Conversation].
type conversation struct {
	app *app
	id  schemas.ID
	// wantsControl makes it ask for control once it is connected, if need be by seizing it.
	wantsControl, seize bool

	mu        sync.Mutex
	execution schemas.Execution
	// generation is the last that was shown. Input names it, so none can slip past a transfer unseen.
	generation int64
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
	c.execution, c.generation = e, generation
}

// cursor marks a place in a stream of events, of which one entry may give several.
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

func (c *conversation) follow(ctx context.Context, at cursor, show func(schemas.Event) error) error {
	for a := c.app.within(ctx); ; {
		e, _ := c.current()
		receive := func(frame schemas.Frame) error {
			if standing := frame.Event.Standing; standing != nil {
				if c.set(e, standing.Generation); c.wantsControl {
					c.wantsControl = false
					if err := c.transfer(ctx, c.id, c.seize); err != nil {
						return err
					}
				}
			}
			if !at.fresh(*frame.Event) {
				return nil
			}
			return show(*frame.Event)
		}
		ended, err := persevere(a, func() (schemas.Execution, error) {
			request := on(schemas.OpConversationObserve, e.Scope)
			if err := a.present(&request); err != nil {
				return e, err
			}
			at.skip = at.told
			p := schemas.ObserveConversation{ExecutionID: e.ID, ConnectionID: c.id, After: max(at.seq-1, 0)}
			return reach(a, func(daemon *client.Client) (schemas.Execution, error) {
				return client.Stream[schemas.Execution](ctx, daemon, &request, p, nil, receive)
			})
		})
		if errors.Is(err, schemas.ErrUnanswered) {
			return &exit{exitFailed, "the daemon was stopped, and the agent with it; `mosaic agent resume " + string(e.AgentID) + "` goes on"}
		} else if err != nil || ended.Stop.Reason != schemas.StopReplaced || !c.succeed(a, ended) {
			return err
		}
	}
}

// succeed moves on to the execution that replaced one, if that holds the same conversation.
func (c *conversation) succeed(a *app, old schemas.Execution) bool {
	for range 30 { // its launch is admitted just after the proof
		open, _ := readAll(a, old.Scope, schemas.ReadWork{View: schemas.ViewExecutions, Open: true}, func(w schemas.Work) []schemas.Execution { return w.Executions })
		if i := slices.IndexFunc(open, func(e schemas.Execution) bool { return e.Engine && e.AgentID == old.AgentID }); i >= 0 {
			c.set(open[i], 0)
			return open[i].SessionID == old.SessionID
		}
		time.Sleep(100 * time.Millisecond)
	}
	return false
}

func (c *conversation) Earlier(ctx context.Context, before int64) ([]schemas.Event, error) {
	for e, _ := c.current(); ; {
		page, err := ask[schemas.Transcript](c.app.within(ctx), on(schemas.OpConversationRead, e.Scope), schemas.ReadConversation{SessionID: e.SessionID, Before: before})
		before = page.Next
		if err != nil || len(page.Events) > 0 || before == 0 {
			return page.Events, err
		}
	}
}

func (c *conversation) give(ctx context.Context, action schemas.ControlAction, text string) error {
	e, generation := c.current()
	_, err := ask[schemas.Controlled](c.app.within(ctx), on(schemas.OpExecutionControl, e.Scope), schemas.ControlExecution{
		ExecutionID: e.ID, Generation: e.Generation, ConnectionID: c.id, ControlGeneration: generation, Action: action, Text: schemas.Text(text),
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
	a := c.app.within(ctx)
	e, generation := c.current()
	assignment, err := a.adHoc(e.Scope, e.AgentID)
	if err != nil {
		return err
	}
	_, err = ask[schemas.Execution](a, under(schemas.OpExecutionLaunch, assignment), schemas.LaunchExecution{
		AgentID: e.AgentID, Mode: schemas.LaunchResume, SessionID: e.SessionID, ConnectionID: c.id, Context: e.Context,
		Replaces: &schemas.Replaced{ExecutionID: e.ID, ControlGeneration: generation},
	})
	return err
}

func (c *conversation) Transfer(ctx context.Context, to schemas.ID) error {
	return c.transfer(ctx, to, to == c.id)
}

func (c *conversation) transfer(ctx context.Context, to schemas.ID, seize bool) error {
	e, generation := c.current()
	e, err := ask[schemas.Execution](c.app.within(ctx), on(schemas.OpExecutionTransfer, e.Scope), schemas.TransferExecution{
		ExecutionID: e.ID, ToConnectionID: to, ExpectedGeneration: generation, Seize: seize,
	})
	if err == nil {
		c.set(e, e.Control.Generation)
	}
	return err
}
