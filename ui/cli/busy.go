package cli

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

// slow says what the daemon is doing during the requests that can take long, and that tell nothing meanwhile.
func slow(operation schemas.Operation) string {
	switch operation {
	case schemas.OpAuditVerify:
		return "Verifying the journal"
	case schemas.OpStorageBackup:
		return "Copying the backup"
	case schemas.OpStoragePrune:
		return "Pruning"
	case schemas.OpWorkspaceCreate, schemas.OpRunOrder, schemas.OpPlanApprove, schemas.OpTriggerFire:
		return "Making the workspace"
	case schemas.OpWorkspaceRebase:
		return "Rebasing"
	case schemas.OpWorkspaceDiff, schemas.OpResultSubmit:
		return "Comparing the files"
	case schemas.OpWorkspaceUndo, schemas.OpRecoveryResolve:
		return "Settling the files"
	case schemas.OpWorkspaceRetire, schemas.OpExecutionControl:
		return "Waiting for the work to stop"
	case schemas.OpExecutionLaunch:
		return "Launching"
	case schemas.OpCapabilityCall:
		return "Waiting for the call"
	case schemas.OpNoticeTest:
		return "Sending the notice"
	}
	return ""
}

// statusLine is a terminal's last line, which says what is being waited for and is erased afterwards.
type statusLine struct {
	mu    sync.Mutex
	label string
	drawn bool
}

// tick is how long work may take unannounced, and how often its line is drawn again.
const tick = time.Second

// busy names the work in hand until done is called. Calls may nest. Only a terminal is told.
func (a *app) busy(label string) (done func()) {
	p, s := a.err, &a.err.status
	if !p.terminal || a.background || label == "" {
		return func() {}
	}
	outer, began := s.set(label), time.Now()
	if outer != "" {
		return func() { s.set(outer) }
	}
	stop := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(tick):
				s.draw(p.file, p.width, time.Since(began))
			}
		}
	})
	return func() {
		close(stop)
		drawing.Wait()
		s.set("")
		s.above(p.file, "")
	}
}

func (s *statusLine) set(label string) (before string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before, s.label = s.label, label
	return before
}

const eraseLine = "\r\x1b[K"

func (s *statusLine) draw(w io.Writer, width int, elapsed time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A line that wraps cannot be erased.
	_, _ = io.WriteString(w, eraseLine+inert.Line(fmt.Sprintf("%s (%s)", s.label, elapsed.Round(time.Second)), max(width-2, 0)))
	s.drawn = true
}

// above writes text in the line's place. The next tick draws the line below it.
func (s *statusLine) above(w io.Writer, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drawn {
		text, s.drawn = eraseLine+text, false
	}
	if text != "" {
		_, _ = io.WriteString(w, text) // a closed pipe ends the process by itself
	}
}
