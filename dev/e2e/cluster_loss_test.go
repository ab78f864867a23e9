//go:build cluster

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/internal/outside/notify"
	"github.com/mosaic-agents/mosaic/schemas"
)

// stranded has a run on b whose first command calls a witness and then never ends.
type stranded struct {
	cluster
	a, b    *rig
	lost    schemas.ID
	task    string
	command schemas.CommandReport
	hits    atomic.Int64
}

func strand(t *testing.T) *stranded {
	s := &stranded{}
	var script string
	s.cluster, s.a, s.b = pair(t, func(_ context.Context, request scripted.Request) scripted.Reply {
		if s.hits.Load() == 0 {
			return scripted.Bash(script)
		} else if request.Last().Role == "user" {
			return fix
		}
		return scripted.Say("Fixed.")
	})
	witness := scripted.Serve(s.IP, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { s.hits.Add(1) }))
	t.Cleanup(witness.Close)
	script, s.lost = harness.Fetch(witness.URL)+"; touch called; sleep 500", s.b.hostID()
	s.a.ok("host drain")
	s.task = s.a.detach("greet", "--check", "sh test.sh", "--allow-net", witness.Listener.Addr().String())
	s.b.appears("called")
	s.a.ok("host resume")
	return s
}

// cut partitions b, and waits until its command is gone and a misses it.
func (s *stranded) cut() {
	t := s.a.t
	check(t, s.Cut(s.b.Rig))
	s.a.exits(4, words("task wait --timeout 2m", s.task), "has been silent", "unknown")
	s.command = lines[schemas.CommandReport](s.a, "recover list")[0]
	s.a.eventually("the host that is cut off has stopped its command", func() bool {
		_, err := os.Stat(fmt.Sprint("/proc/", s.command.Cohort.PID))
		return err != nil
	})
	s.a.exits(3, words("recover resolve --keep", string(s.command.ID)), "has been silent")
	equal(t, "executions", len(s.a.entries("--type execution.permitted")), 1)
}

func TestClusterHostThatIsCutOffStopsAndAloneProvesItsWork(t *testing.T) {
	t.Parallel()
	s := strand(t)
	s.Postgres.Crash()
	check(t, s.Postgres.Start())
	s.Temporal.Kill()
	check(t, s.Temporal.Start())
	s.a.exits(3, words("host write-off --note hasty", string(s.lost)), "still heard from")
	s.cut()
	s.b.exits(3, words("task list"), "audit-unavailable")

	check(t, s.Heal(s.b.Rig))
	s.a.eventually("its host has proven the command gone", func() bool {
		return strings.Contains(s.a.ok("recover list"), "needs your decision")
	})
	omits(t, s.a.ok("recover show", string(s.command.ID)), "attested")
	s.a.ok("recover resolve --keep", string(s.command.ID))
	equal(t, "the run's host", s.a.wait(0, s.task).Run.Host, s.lost)
	equal(t, "effects", s.hits.Load(), 1)
	s.a.sound()
}

func TestClusterWriteOffFencesAHostAndStartsNothingAgain(t *testing.T) {
	t.Parallel()
	s := strand(t)
	a, b := s.a, s.b
	a.channel(notify.Webhook, "worker.silent") // only its file: the host cannot reach this process's loopback
	s.cut()
	a.eventually("the owner is being told", func() bool {
		return strings.Contains(a.ok("audit log --system --json --type notice"), "worker.silent")
	})
	a.exits(4, words("execution stop", string(s.command.ExecutionID)), "is recorded", "has been silent")
	a.exits(2, words("host write-off", string(s.lost)), "--note")
	a.ok("host write-off --note burned", s.lost.Short())
	a.exits(0, words("recover show", string(s.command.ID)), "outcome unknown", "the owner attested")
	failed := a.wait(1, s.task)
	equal(t, "why it failed", failed.Run.Reason, schemas.ReasonUnknownEffects)

	check(t, s.Heal(b.Rig))
	a.eventually("its daemon has ended", func() bool { return b.Paths().Holder() == 0 })
	b.exits(1, words("daemon start"), "written off")
	a.exits(3, words("host resume", string(s.lost)), "for ever")

	a.exits(3, words("task retry", s.task), "--fresh")
	a.ok("task retry --fresh", s.task)
	a.exits(4, words("task wait", s.task), "recover show")
	a.ok("recover resolve --keep --note arrived", string(s.command.ID))
	equal(t, "the run's new host", a.wait(0, s.task).Run.Host, a.hostID())
	mentions(t, fmt.Sprint(a.prompts()), "was lost")
	equal(t, "effects", s.hits.Load(), 1)
	equal(t, "the outcome", lines[schemas.CommandReport](a, "recover list")[0].Finished.Outcome, schemas.CommandUnknown)
	a.sound()

	temporal, err := s.Temporal.Connect()
	check(t, err)
	defer temporal.Close()
	check(t, os.RemoveAll(a.Paths().Channels()))
	a.eventually("no workflow is left open", func() bool { return harness.Running(t.Context(), temporal) == 0 })
}
