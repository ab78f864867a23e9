package supervisor

import (
	"context"
	"errors"
)

// ErrClosed is returned for work that is asked for during shutdown.
var ErrClosed = errors.New("the daemon is stopping")

type flight struct {
	done chan struct{}
	err  error
}

// Do runs fn unless it is already running under this key, and waits for whichever it is. If ctx ends
// first, fn goes on: only shutdown cancels it.
func (s *Supervisor) Do(ctx context.Context, key string, fn func(context.Context) error) error {
	return s.begin(key, fn).wait(ctx)
}

func (s *Supervisor) begin(key string, fn func(context.Context) error) *flight {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := s.flights[key]; f != nil {
		return f
	}
	f := &flight{done: make(chan struct{})}
	if s.life.Err() != nil {
		f.err = ErrClosed
		close(f.done)
		return f
	}
	s.flights[key] = f
	s.working.Go(func() {
		f.err = fn(s.life)
		if f.err != nil && s.life.Err() == nil {
			s.Log.Warn("supervised work failed", "work", key, "error", f.err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.flights, key)
		close(f.done)
	})
	return f
}

func (f *flight) wait(ctx context.Context) error {
	select {
	case <-f.done:
		return f.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Supervisor) inFlight(key string) *flight {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.flights[key]
}
