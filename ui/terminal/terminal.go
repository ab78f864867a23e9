// Package terminal is the full-screen view of a conversation. It shows what a
// Conversation tells it and decides nothing: every key that acts is a request
// that may be refused. It is not API.
package terminal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	tea "charm.land/bubbletea/v2"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Conversation is one connection to an execution. Its methods are called
// concurrently, and must return when ctx ends. An error from Follow ends the
// terminal; any other is shown, and the terminal goes on.
type Conversation interface {
	// Follow sends the latest history, a standing, then live events, until ctx
	// ends or the execution has stopped (nil). It reconnects from its cursor by
	// itself, and does not close events.
	Follow(ctx context.Context, events chan<- schemas.Event) error
	// Earlier returns the page of events before a cursor, oldest first; none at the start.
	Earlier(ctx context.Context, before int64) ([]schemas.Event, error)
	// Say admits input. It queues if a turn is running, and comes back as a prompt event when its turn starts.
	Say(ctx context.Context, text string) error
	// Interrupt aborts the turn and drops queued input.
	Interrupt(ctx context.Context) error
	// Assign gives a read-only agent an ad-hoc task, so that it can write and run commands.
	Assign(ctx context.Context) error
	// Transfer hands control to a connection. The viewer's own ID takes control.
	Transfer(ctx context.Context, to schemas.ID) error
	// Steps lists the agent's steps. Diff gives the patch of one, or for 0 that of all the workspace's changes.
	Steps(ctx context.Context) ([]schemas.AgentStep, error)
	Diff(ctx context.Context, step int) (string, error)
	// Rewind stops the execution, so that its caller can go back to a step, or for 0 to before the last rewind.
	Rewind(ctx context.Context, step int) error
	// Stop stops the execution.
	Stop(ctx context.Context) error
}

// Ending says why the terminal closed.
type Ending int

const (
	// Detached means that the viewer left, or that ctx ended. The execution goes on.
	Detached Ending = iota
	// Stopped means that the execution has stopped.
	Stopped
)

// eventBatch bounds the events taken in between two frames, so that keys are heard during a flood.
const eventBatch = 1024

type (
	arrived     []schemas.Event
	followEnded struct{ err error }
)

// Run shows c until the viewer leaves or the execution stops, and restores the
// terminal. It returns only after Follow has.
func Run(ctx context.Context, c Conversation, in, out *os.File) (Ending, error) {
	calls, cancel := context.WithCancel(ctx)
	m := &model{ctx: calls, conversation: c, requests: requestQueue{ctx: calls, conversation: c}}
	program := tea.NewProgram(m, tea.WithInput(in), tea.WithOutput(out))

	var background sync.WaitGroup
	events := make(chan schemas.Event, eventBatch)
	var followErr error
	background.Go(func() {
		followErr = c.Follow(calls, events)
		close(events)
	})
	background.Go(func() {
		for first := range events {
			batch := arrived{first}
			for range min(len(events), eventBatch) {
				batch = append(batch, <-events)
			}
			program.Send(batch)
		}
		program.Send(followEnded{followErr})
	})
	_, err := program.Run()
	cancel()
	background.Wait()

	switch {
	case ctx.Err() != nil, errors.Is(err, tea.ErrInterrupted):
		return Detached, nil
	case err != nil:
		return Detached, fmt.Errorf("the terminal failed: %w", err)
	case m.ended == nil:
		return Detached, nil
	case m.ended.err != nil:
		return Detached, m.ended.err
	}
	// The screen is gone, and with it the reason for the stop.
	if words := m.transcript.lastWords(); words != "" {
		fmt.Fprintln(out, inert.Text(words))
	}
	return Stopped, nil
}
