package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mosaic-agents/mosaic/engine/relay"
	"github.com/mosaic-agents/mosaic/engine/session"
	"github.com/mosaic-agents/mosaic/sandbox"
)

// ErrKilled is why Start or Prompt fails after Kill.
var ErrKilled = errors.New("it was told to stop")

// ErrKilledFromOutside means that something else on the host sent it SIGKILL, which says nothing of the engine.
var ErrKilledFromOutside = errors.New("it was killed from outside")

// errHungUp means that Pi closed a stream. That proves nothing, but the exit
// that follows explains more.
var errHungUp = errors.New("it closed its connection")

// exitGrace lets a Pi that has hung up exit by itself, since a kill would hide its exit code.
const exitGrace = time.Second

// Engine is one Pi process with one conversation. The order is Prepare, Start,
// Admit, any number of Prompts one after another, Kill and Wait.
type Engine struct {
	config  Config
	model   model
	session *session.File
	cohort  *sandbox.Cohort
	relay   *relay.Relay
	rpc     *rpc
	bridge  *bridge
	stderr  *sandbox.Capture

	life    context.Context // ends, with the first cause, when the engine is to die
	end     context.CancelCauseFunc
	running sync.WaitGroup

	verified, admitted atomic.Bool
	turn               atomic.Pointer[turn]

	gone     chan struct{} // closed once the fields below are set
	done     chan struct{} // closed once every loop has ended too
	exit     sandbox.Exit
	proof    sandbox.Proof
	unproven error
}

// Identity names the engine's cohort. Make it durable before Start.
func (e *Engine) Identity() sandbox.Identity { return e.cohort.Identity() }

// ResultBytes is the most text that one tool result should have, for the model's window.
func (e *Engine) ResultBytes() int { return e.model.shareBytes() }

// Admit lets Prompt run. Until then, and between turns, neither a model request
// nor a tool call gets through. It does nothing unless Start has succeeded.
func (e *Engine) Admit() { e.admitted.Store(e.verified.Load()) }

// Checkpoint syncs the session file and names its complete lines. Inside
// Handler.Message it covers that message and all before it; after Prompt, the
// whole turn. It still works after the engine has died.
func (e *Engine) Checkpoint() (session.Checkpoint, error) { return e.session.Checkpoint() }

// Kill ends the engine, and the context of a running Handler.Call. It does not wait.
func (e *Engine) Kill() { e.stop(ErrKilled) }

// Wait returns when the engine is proven gone and no Handler method is running
// or will run. An error means that there is no proof.
func (e *Engine) Wait() (sandbox.Proof, error) {
	<-e.done
	return e.proof, e.unproven
}

func (e *Engine) stop(cause error) {
	e.end(cause)
	e.cohort.Kill()
}

// spawn runs a loop that the engine cannot live without.
func (e *Engine) spawn(loop func() error) {
	e.running.Go(func() {
		err := loop()
		switch {
		case e.life.Err() != nil:
		case errors.Is(err, errHungUp):
			e.end(err)
			select {
			case <-e.gone:
			case <-time.After(exitGrace):
				e.cohort.Kill()
			}
		default:
			e.stop(err)
		}
	})
}

// supervise outlives everything else of the engine's. Closing the streams
// releases the loops that are blocked on them.
func (e *Engine) supervise(streams ...io.Closer) {
	e.exit, e.proof, e.unproven = e.cohort.Wait()
	close(e.gone)
	e.end(errHungUp)
	for _, stream := range streams {
		stream.Close()
	}
	e.relay.Close()
	e.running.Wait()
	close(e.done)
}

// death waits for the engine's end and explains it.
func (e *Engine) death() error {
	<-e.done
	cause := context.Cause(e.life)
	switch {
	case !errors.Is(cause, errHungUp):
	case e.exit.Limit != "":
		cause = fmt.Errorf("it reached its %s limit", e.exit.Limit)
	case !e.exit.Killed && e.exit.Signal == int(syscall.SIGKILL):
		cause = ErrKilledFromOutside
	case !e.exit.Killed:
		cause = fmt.Errorf("it exited with code %d", e.exit.Code)
	}
	said := e.stderr.Tail()
	if e.stderr.Omitted() == 0 {
		said = append(e.stderr.Head(), said...)
	}
	if text := strings.TrimSpace(strings.ToValidUTF8(string(said), "")); text != "" {
		cause = cmp.Or(e.diskFault(text), cause)
		return fmt.Errorf("the engine stopped: %w; its last words were:\n%s", cause, text)
	}
	return fmt.Errorf("the engine stopped: %w", cause)
}
