package commands

import (
	"context"
	"sync"
	"time"

	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/background"
	"github.com/mosaic-agents/mosaic/supervisor/observe"
)

// standbyLife is how long a sandbox waits for a command. After a longer pause, nobody notices the time to make one.
const standbyLife = 10 * time.Second

// Standbys keeps a sandbox ready for the next command of each execution that has just run one. It has its gate shut
// like any other, so it needs no record until a command takes it. The zero value is ready to use.
type Standbys struct{ waiting sync.Map }

// standby offers its sandbox until its job has ended.
type standby struct {
	offered chan *sandbox.Standby
	job     *background.Job
}

// readyNext starts to make a sandbox like a job's. Set-ups and checks are few, and differ from what follows them.
func (s *Commands) readyNext(j *job) {
	if j.Setup != nil || j.execution.CopyOf != "" || j.Background != "" {
		return
	}
	like, execution := j.sandbox, j.execution
	next := &standby{offered: make(chan *sandbox.Standby)}
	listed := make(chan struct{})
	next.job = s.Jobs.Start("standby "+string(j.ID), func(ctx context.Context) error {
		<-listed
		defer s.Builder.Standbys.waiting.CompareAndDelete(execution.ID, next)
		made, _ := s.Builder.Sandbox.StandBy(ctx, like) // a command that makes its own reports what is wrong
		if made == nil {
			return nil
		}
		open, closed := observe.WhileOpen(ctx, s.Journal, execution)
		defer closed()
		select {
		case next.offered <- made:
			return nil
		case <-time.After(standbyLife):
		case <-open.Done():
		}
		made.Dismiss()
		return nil
	})
	s.Builder.Standbys.waiting.Store(execution.ID, next)
	close(listed)
}

// take returns the sandbox that stands by for an execution, if it is what a spec asks for. It waits for one that is
// still being made.
func (s *Standbys) take(execution schemas.ID, spec sandbox.Spec) *sandbox.Cohort {
	stored, exists := s.waiting.LoadAndDelete(execution)
	if !exists {
		return nil
	}
	next := stored.(*standby)
	select {
	case made := <-next.offered:
		return made.Take(spec)
	case <-next.job.Done():
		return nil
	}
}
