package commands

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxUnread bounds the output that is held for an agent. The command's evidence has a bound of its own.
	maxUnread = 64 << 10
	// quiet is how long output must pause, to be taken for a whole.
	quiet = 200 * time.Millisecond
)

// Process is a command in the background. It is safe for concurrent use.
type Process struct {
	stop func()
	// askedToStop means that its agent has chosen its end.
	askedToStop atomic.Bool
	// gone is closed once its end is recorded, or cannot be, and ended once its files are accounted for too.
	gone, ended chan struct{}
	wrote       chan struct{}

	mu      sync.Mutex
	unread  []byte
	skipped int64
}

func (p *Process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unread = append(p.unread, text...)
	if over := len(p.unread) - maxUnread; over > 0 {
		p.unread = p.unread[over:]
		p.skipped += int64(over)
	}
	select {
	case p.wrote <- struct{}{}:
	default: // it is announced already
	}
	return len(text), nil
}

// Unread takes the end of what was written since the last call, and counts the bytes before that.
func (p *Process) Unread() (text []byte, skipped int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-p.wrote:
	default: // nothing was announced
	}
	text, skipped = p.unread, p.skipped
	p.unread = nil
	p.skipped = 0
	return text, skipped
}

// Await returns when the process has ended or has paused after new output, or else when ctx ends.
func (p *Process) Await(ctx context.Context) {
	var paused <-chan time.Time
	for {
		select {
		case <-p.wrote:
			paused = time.After(quiet)
			continue
		case <-paused:
		case <-p.ended:
		case <-ctx.Done():
		}
		return
	}
}

// Settle gives the process some time to end by itself.
func (p *Process) Settle(patience time.Duration) {
	select {
	case <-p.ended:
	case <-time.After(patience):
	}
}

// Stop kills the process, and returns when it is gone and accounted for. That takes its workspace's lease.
func (p *Process) Stop() {
	p.kill()
	<-p.ended
}

func (p *Process) kill() {
	p.askedToStop.Store(true)
	p.stop()
}
