package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

// holds is an objective whose command runs until release is called.
const holds = "<<touch held; until [ -e go ]; do sleep 0.05; done; rm held go; echo x >> count>>"

func (r *rig) release() {
	r.t.Helper()
	check(r.t, os.WriteFile(filepath.Join(filepath.Dir(r.appears("held")), "go"), nil, 0o644))
}

func TestTheQueueGoesByPriorityThenAge(t *testing.T) {
	t.Parallel()
	r := bare(t, greeter, obedient)
	r.write("config.yaml", "runs: {concurrency: 1}\n")
	check(t, r.Init(r.model.URL).Err())
	r.detach(holds)
	r.appears("held")
	last := r.detach("apple", "--priority", "4")
	r.detach("banana")
	cancelled := r.detach("elder", "--priority", "0")
	r.detach("cherry")
	r.detach("damson", "--priority", "1")
	r.ok("task cancel", cancelled)
	mentions(t, r.ok("status"), "4 queued", "1 running", "heartbeat", "1 of 1 slots busy")
	mentions(t, r.ok("backlog view"), "## Running", "## Waiting", "## Needs you", "banana")
	r.release()
	r.wait(0, last)
	var order []string
	for _, request := range r.model.Requests()[2:] {
		order = append(order, slices.DeleteFunc(words("apple banana cherry damson elder"), func(w string) bool {
			return !strings.Contains(request.Last().Text, w)
		})...)
	}
	equal(t, "order", fmt.Sprint(order), "[damson banana cherry apple]")
}

func TestSIGTERMDrainsAndExitsZero(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, obedient)
	r.ok("daemon stop")
	r.Env = append(r.Env, "MOSAIC_RUNS_DRAIN=2m")
	daemon := r.Command(filepath.Join(bin, "mosaicd"))
	exited := harness.Start(daemon)
	r.eventually("it holds the lock", func() bool { return r.Paths().Holder() != 0 })
	task := r.detach(holds, "--check", `[ "$(cat count)" = x ]`)
	r.appears("held")
	check(t, daemon.Process.Signal(syscall.SIGTERM))
	time.Sleep(300 * time.Millisecond) // a command that is not waited for would be dead by now
	r.release()
	check(t, exited().Err())

	view := r.wait(0, task)
	equal(t, "attempts and interrupted commands", fmt.Sprint(view.Run.Attempts, view.Run.Interrupted), "1 0")
	r.sound()
}

func TestLowDiskHoldsRunsBackUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	r := bare(t, greeter, obedient)
	r.Env = []string{"MOSAIC_DISK_RESERVE=900000G"}
	check(t, r.Init(r.model.URL).Err())
	task := r.detach("anything")
	r.reaches(task, schemas.RunWaitingDisk)
	equal(t, "the first need", r.overview().Needs[0].Kind, schemas.NeedDisk)
	equal(t, "requests", len(r.model.Requests()), 0)
	r.Env = nil
	r.ok("daemon stop")
	r.wait(0, task)
}

func TestFinishedWorkspacesAreFreedIfTheOwnerAsks(t *testing.T) {
	t.Parallel()
	r := bare(t, greeter, obedient)
	r.write("config.yaml", "disk: {keep: 1s}\nsweep: {interval: 200ms}\n")
	check(t, r.Init(r.model.URL).Err())
	r.run(0, "<<touch undecided>>")
	done := r.run(0, "<<touch finished>>")
	path := r.appears("finished")
	r.ok("task accept")
	r.eventually("it is freed", func() bool { _, err := os.Stat(path); return err != nil })
	r.appears("undecided")
	mentions(t, r.ok("task diff", string(done.ID)), "finished")
}

func TestFiftyTasksFinishAcrossKillsAndAQuotaWindow(t *testing.T) {
	t.Parallel()
	var asked, reset atomic.Int64
	r := ready(t, greeter, func(ctx context.Context, request scripted.Request) scripted.Reply {
		if asked.Add(1) == 60 {
			reset.Store(time.Now().Add(12 * time.Second).Unix())
		}
		if left := reset.Load() - time.Now().Unix(); left > 0 {
			return scripted.Reply{
				Status: http.StatusTooManyRequests,
				Header: http.Header{"Retry-After": {fmt.Sprint(left)}},
			}
		}
		return diligent(ctx, request)
	})
	var tasks []string
	for i := range 50 {
		tasks = append(tasks, r.detach(fmt.Sprint("count ", i), "--no-baseline", "--check",
			`[ "$(wc -l < count)" = 1 ] && [ "$(cat note.txt)" = noted ]`))
	}
	for i, task := range tasks {
		view := r.wait(0, task)
		equal(t, "attempts", view.Run.Attempts, 1)
		equal(t, "checks passed", view.Status, schemas.WorkReadyForReview)
		if i%8 == 7 {
			r.Kill()
		}
	}
	if len(r.entries("--system --type account.")) < 2 || len(r.entries("--type execution.permitted")) <= 50 {
		t.Error("no run met the quota, or none was interrupted")
	}
	r.ok("audit verify")
}
