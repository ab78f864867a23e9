package commands

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/observe"
)

// lookInterval is how soon a command can reach a server that another has begun to serve.
const lookInterval = 200 * time.Millisecond

// Backgrounds keeps what runs in the background of each execution. One that has started nothing there is not in it,
// and pays nothing for it. The zero value is ready to use.
type Backgrounds struct{ byExecution sync.Map }

// backstage is what one execution has in the background.
type backstage struct {
	neighbours sandbox.Neighbours
	processes  sync.Map
	// services is the process that holds the project's, while it runs.
	services atomic.Pointer[Process]
}

func (b *Backgrounds) of(execution schemas.ID) *backstage {
	if found, exists := b.byExecution.Load(execution); exists {
		return found.(*backstage)
	}
	return nil
}

func (b *Backgrounds) servicesOf(execution schemas.ID) *Process {
	if stage := b.of(execution); stage != nil {
		return stage.services.Load()
	}
	return nil
}

// Find returns nil for a command that has not been in the background of an open execution.
func (b *Backgrounds) Find(execution, command schemas.ID) *Process {
	if stage := b.of(execution); stage != nil {
		if found, exists := stage.processes.Load(command); exists {
			return found.(*Process)
		}
	}
	return nil
}

// Look makes the servers that an execution's commands have opened reachable now.
func (b *Backgrounds) Look(execution schemas.ID) {
	if stage := b.of(execution); stage != nil {
		stage.neighbours.Look()
	}
}

// enrol makes a job a process, which stop ends.
func (s *Commands) enrol(j *job, stop func()) {
	backgrounds := &s.Builder.Backgrounds.byExecution
	found, existed := backgrounds.LoadOrStore(j.ExecutionID, &backstage{})
	stage := found.(*backstage)
	j.process = &Process{stop: stop, gone: make(chan struct{}), ended: make(chan struct{}), wrote: make(chan struct{}, 1)}
	stage.processes.Store(j.ID, j.process)
	if existed {
		return
	}
	execution := j.execution
	s.Jobs.Start("background "+string(execution.ID), func(ctx context.Context) error {
		defer backgrounds.Delete(execution.ID)
		open, closed := observe.WhileOpen(ctx, s.Journal, execution)
		defer closed()
		for {
			select {
			case <-open.Done():
				return nil
			case <-time.After(lookInterval):
				stage.neighbours.Look()
			}
		}
	})
}

// join lets a job and its execution's background reach each other, until it calls leave after its end.
func (s *Commands) join(j *job) (leave func()) {
	stage := s.Builder.Backgrounds.of(j.ExecutionID)
	if stage == nil || j.Setup != nil {
		return func() {}
	}
	terms := sandbox.Terms{Private: []uint16{proxyPort}, Hidden: j.Background == schemas.BackgroundServer}
	for _, route := range j.routes {
		terms.Private = append(terms.Private, route.At.Port())
	}
	part := stage.neighbours.Join(j.cohort, terms)
	if j.Background == schemas.BackgroundServices {
		stage.services.Store(j.process)
	}
	return func() {
		part()
		if j.Background == "" {
			passOnFailure(stage.services.Load(), j.stdout)
		}
		stage.services.CompareAndSwap(j.process, nil)
	}
}

// passOnFailure gives a command the words of a service that did not start. Their holder says nothing else. It is then
// ended, so that the next command gets services that try again.
func passOnFailure(services *Process, to io.Writer) {
	if services == nil {
		return
	}
	if words, _ := services.Unread(); len(words) > 0 {
		_, _ = fmt.Fprintf(to, "%sAll the project's services start anew, and empty, at your next command.\n", words)
		services.kill()
		<-services.gone // this command holds the lease, so their account comes after it
	}
}
