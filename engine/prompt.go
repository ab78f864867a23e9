package engine

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/engine/relay"
	"github.com/mosaic-agents/mosaic/engine/relay/answer"
	"github.com/mosaic-agents/mosaic/internal/formats/picture"
)

// promptGuard goes before every prompt, and the bridge takes it off again
// after Pi has looked for a command at the start of the text.
const promptGuard = ">"

const (
	// abortNotice is how long Pi has to hear of an abort before its work is cut off regardless.
	abortNotice = 2 * time.Second
	// abortGrace is how long Pi and a running tool then have to settle before the engine is killed.
	abortGrace = time.Minute
)

// Turn is how a prompt ended, and the last message that it led to.
type Turn struct {
	Stop        string // StopDone, StopLength, StopError or StopAborted
	Text, Error string
	// Failure is set if Stop is StopError and the relay knows why.
	Failure *relay.Failure
	// Flaw is set if the model ended the turn with something that is no answer.
	Flaw Flaw
}

// Flaw is a way in which a model fails to answer, and from which it may recover if it is told.
type Flaw string

// The flaws of an answer.
const (
	FlawBlank       Flaw = "blank"
	FlawCallAsText  Flaw = "call-as-text"
	FlawGarbledCall Flaw = "garbled-call"
)

// turn is a prompt under way.
type turn struct {
	caller  context.Context // Prompt's own
	work    context.Context // bounds the turn's tool calls and model requests
	settled chan struct{}
	outcome Turn // the event loop's until settled is closed
}

// Prompt adds text to the conversation, exactly as it is, and returns when the
// model has nothing more to do. If ctx ends, the turn is aborted and the engine
// stays usable. Apart from misuse, an error means that the engine has died.
func (e *Engine) Prompt(ctx context.Context, text string, pictures ...picture.Picture) (Turn, error) {
	switch {
	case e.life.Err() != nil:
		return Turn{}, e.death()
	case !e.admitted.Load():
		return Turn{}, errors.New("the engine was prompted before it was started and admitted")
	case ctx.Err() != nil:
		return Turn{Stop: StopAborted}, nil
	}
	work, cutOff := context.WithCancel(context.WithoutCancel(ctx))
	defer cutOff()
	defer context.AfterFunc(e.life, cutOff)()
	t := &turn{caller: ctx, work: work, settled: make(chan struct{})}
	if !e.turn.CompareAndSwap(nil, t) {
		return Turn{}, errors.New("the engine was prompted in the middle of a turn")
	}
	e.relay.Open(work)

	accepted := e.rpc.ask(command{Type: "prompt", Message: promptGuard + text, Images: imagesOf(pictures)})
	cancelled := ctx.Done()
	var overdue <-chan time.Time
	for {
		select {
		case answer := <-accepted:
			if err := e.diskFault(answer.Error); err != nil {
				e.stop(err)
			} else if !answer.Success {
				e.turn.Store(nil)
				return Turn{Stop: StopError, Error: answer.Error}, nil
			}
		case <-cancelled:
			cancelled = nil
			overdue = time.After(abortGrace)
			e.abort()
			cutOff()
		case <-overdue:
			e.stop(errors.New("it did not settle after an abort"))
		case <-e.life.Done():
			return Turn{}, e.death()
		case <-t.settled:
			return e.conclude(t), nil
		}
	}
}

// abort returns when Pi has heard, so that it records an abort and not the
// errors that cutting off its work causes. The cut is still needed: Pi's abort
// does not reach a compaction, or a prompt that it has yet to begin.
func (e *Engine) abort() {
	e.rpc.tell(command{Type: "clear_queue"})
	e.rpc.tell(command{Type: "abort"})
	select {
	case <-e.rpc.ask(command{Type: "clear_queue"}):
	case <-e.life.Done():
	case <-time.After(abortNotice):
	}
}

func (e *Engine) conclude(t *turn) Turn {
	outcome := t.outcome
	switch {
	case outcome.Stop == StopDone || outcome.Stop == StopLength:
	case t.caller.Err() != nil:
		outcome.Stop = StopAborted
		outcome.Error = ""
	default:
		outcome.Stop = StopError
		outcome.Failure = e.relay.Failure()
		outcome.Error = cmp.Or(outcome.Error, "the model's turn ended without an answer")
	}
	outcome.Flaw = e.flawOf(outcome)
	return outcome
}

func (e *Engine) flawOf(t Turn) Flaw {
	switch {
	case t.Failure != nil && t.Failure.Class == relay.ClassGarbled:
		return FlawGarbledCall
	case t.Stop != StopDone:
		return ""
	case strings.TrimSpace(answer.WithoutThoughts(t.Text)) == "":
		return FlawBlank
	case answer.IsCallAsText(t.Text, e.config.toolNames()):
		return FlawCallAsText
	}
	return ""
}
