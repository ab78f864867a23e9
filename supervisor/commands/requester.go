package commands

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/mosaic-agents/mosaic/schemas"
)

// Requester is whoever waits for a command. When its context ends, the command is cancelled.
type Requester struct {
	Context context.Context
	// The streams are nil unless it wants them. It gets all output, however much is kept as evidence.
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	// Server is set if the command is one.
	Server *Server

	// HangUp, if set, frees a write to those streams that is blocked.
	HangUp func()
	// Lost is called if the command's course could not be recorded.
	Lost func(error)

	mu   sync.Mutex
	left bool
	// ahead yields the job that is being readied, until built is closed. Once it is taken, none is begun.
	ahead <-chan *job
	built <-chan struct{}
	taken bool
}

var requesterLeft = schemas.Refusal{
	Reason: schemas.ReasonControlConflict, Message: "its requester left before it started",
}

// AddRequester registers the requester of a command that is about to be admitted. After leave returns,
// nothing more is written to its streams.
func (s *Commands) AddRequester(command schemas.ID, r *Requester) (leave func()) {
	s.requesters.Store(command, r)
	return func() {
		s.requesters.Delete(command)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.left = true
	}
}

func (s *Commands) requester(command schemas.ID) *Requester {
	if r, waiting := s.requesters.Load(command); waiting {
		return r.(*Requester)
	}
	return nil
}

// drainPatience is how long a requester may go on not reading the output of a command that was ended.
const drainPatience = 5 * time.Second

// hangUpAfter hangs up on a requester that would keep a command's lease past its time limit or its
// cancellation. The caller calls the result when the command's output has been drained.
func (r *Requester) hangUpAfter(life context.Context, limit time.Duration) (drained func()) {
	if r == nil || r.HangUp == nil {
		return func() {}
	}
	done := make(chan struct{})
	go func() {
		select {
		case <-time.After(limit):
		case <-life.Done():
		case <-done:
		}
		select {
		case <-time.After(drainPatience):
			r.HangUp()
		case <-done:
		}
	}()
	return func() { close(done) }
}

// relayed writes to a requester's stream. It never fails, so the evidence does not depend on the requester.
type relayed struct {
	requester *Requester
	to        io.Writer
}

func (w relayed) Write(p []byte) (int, error) {
	w.requester.mu.Lock()
	defer w.requester.mu.Unlock()
	if !w.requester.left {
		_, _ = w.to.Write(p)
	}
	return len(p), nil
}
