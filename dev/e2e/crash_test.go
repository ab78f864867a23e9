package e2e

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

var interrupted = scripted.Steps(scripted.Bash("echo x >> count; sleep 600"), scripted.Say("Carried on."))

func survivesAKillMidCommand(r *rig) {
	t := r.t
	watching := harness.Start(r.CLI("run", "count once", "--check", `[ "$(cat count)" = x ]`))
	r.counted()
	r.Kill()
	result := watching() // it starts the daemon again
	check(t, result.Err())
	mentions(t, result.Stderr, "outcome unknown", "resumed", "Carried on.")

	equal(t, "attempts", decode[schemas.TaskView](t, r.ok("task show --json")).Run.Attempts, 1)
	mentions(t, r.prompts()[1], "echo x >> count", "outcome unknown", "count (created)")
	reports := lines[schemas.CommandReport](r, "recover list")
	equal(t, "interrupted commands", len(reports), 1)
	mentions(t, r.ok("recover show", reports[0].ID.Short()), "settled automatically", "proof", "created", "count")
	var story []string
	for _, entry := range r.entries("--command " + string(reports[0].ID)) {
		if entry.Type != schemas.EntryCommandStarted { // the kill may have come first
			story = append(story, strings.TrimPrefix(string(entry.Type), "command."))
		}
	}
	equal(t, "its entries", fmt.Sprint(story), "[intent permitted finished accounted recovered]")
	r.sound()
}

func TestAKillMidCommandNeverRunsItTwice(t *testing.T) {
	t.Parallel()
	survivesAKillMidCommand(ready(t, greeter, interrupted))
}

// namedPoints finds the crash points in the source, so that a new one cannot go untested.
func namedPoints(t *testing.T) (points []string) {
	literal := regexp.MustCompile(`crashpoint\.At\("([a-z.-]+)"\)`)
	for _, dir := range []string{"activities", "broker", "internal", "records", "supervisor", "ui", "workers"} {
		check(t, filepath.WalkDir(filepath.Join("../..", dir), func(path string, _ fs.DirEntry, err error) error {
			source, _ := os.ReadFile(path)
			for _, match := range literal.FindAllSubmatch(source, -1) {
				points = append(points, string(match[1]))
			}
			return err
		}))
	}
	if len(points) < 25 {
		t.Fatalf("found only %v", points)
	}
	return points
}

// testedApart are the families of crash points that a plain run does not pass. Each has a test that asks pointsOf for
// them.
var testedApart = []string{
	"prune", "transfer", "delivery", "retirement", "call", "rebase", "backup", "upload", "proof",
	"land", "drop", "publish", "signin", "mcp", "migration",
}

func pointsOf(t *testing.T, family string, composed ...string) []string {
	return append(slices.DeleteFunc(namedPoints(t), func(point string) bool {
		return !strings.HasPrefix(point, family+".")
	}), composed...)
}

// composedPoints are those whose names are put together at run time.
var composedPoints = strings.Fields(`admitted.run.order admitted.execution.launch
	admitted.execution.control admitted.command.execute admitted.file.read admitted.file.change admitted.result.submit
	outbox.sent.Run outbox.sent.Launch outbox.sent.Command
	run.baseline.begun run.launch.begun run.turn.begun run.submit.begun run.check.begun run.review.begun`)

// diligent runs one command and one file change, and issues another only when told that one did not happen.
// Each command is different, so a line that appears twice is a command that the runtime ran twice.
func diligent(_ context.Context, request scripted.Request) scripted.Reply {
	var told string
	for _, message := range request.Messages {
		told += message.Text + "\n"
	}
	switch {
	case slices.Contains(request.Tools, "task_accept"):
	case !strings.Contains(told, "counted-ok") && !strings.Contains(told, "count (created)"):
		// A kill between the two halves of `>> count` would leave a file that is created and has no line.
		const count = "{ cat count 2>/dev/null; echo %s; } > next.log; mv next.log count; echo counted-$(echo ok)"
		return scripted.Bash(fmt.Sprintf(count, schemas.NewID()))
	case !strings.Contains(told, "note.txt (created)") && !slices.ContainsFunc(request.Messages, func(m scripted.Message) bool {
		return m.Role == "tool" && !m.IsError && strings.Contains(m.Text, "note.txt")
	}):
		return scripted.Use("write", map[string]any{"path": "note.txt", "content": "noted\n"})
	}
	return scripted.Say("Done.")
}

func TestAKillAtEveryCrashPointLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	points := slices.DeleteFunc(append(namedPoints(t), composedPoints...), func(point string) bool {
		family, _, _ := strings.Cut(point, ".")
		return slices.Contains(testedApart, family)
	})
	for half := range slices.Chunk(points, len(points)/2+1) {
		t.Run("from "+half[0], func(t *testing.T) {
			t.Parallel()
			shared := ready(t, greeter, diligent)
			for _, point := range half {
				t.Run(point, func(t *testing.T) {
					r := shared.with(t)
					check(t, r.Arm(point))
					if strings.HasPrefix(point, "recovery.") {
						check(t, r.Arm("command.started"))
					}
					// The agent learns what happened, so it has no cause to count twice either.
					const counted = `[ "$(wc -l < count)" = 1 ] && [ "$(cat note.txt)" = noted ]`
					// With a check of its own, no task goes by another's baseline.
					args := []string{point, "--check", counted + " # " + point}
					if point == "run.review.begun" {
						args = append(args, "--review", "reviewer")
					}
					// The baseline would take the kill that is meant for the agent's own launch or command.
					if !strings.HasPrefix(point, "run.baseline") {
						args = append(args, "--no-baseline")
					}
					view := r.run(0, args...)
					equal(t, "still armed", r.Armed(point), false)
					equal(t, "attempts", view.Run.Attempts, 1)
				})
			}
			equal(t, "tasks", len(lines[schemas.TaskView](shared, "task list")), len(half))
			shared.sound()
		})
	}
}

func TestACommandThatFinishedUnsavedIsReportedToTheResumedAgent(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, scripted.Steps(scripted.Bash(
		"echo x >> count; echo the-$(echo answer); exit 3"), scripted.Say("Understood.")))
	check(t, r.Arm("tool.answered"))
	r.run(0, "count once", "--check", `[ "$(cat count)" = x ]`)
	mentions(t, r.prompts()[1], "the-answer", "exit 3", "count (created)")
	equal(t, "interrupted commands", r.ok("recover list"), "")
}

func TestNoReplacementStartsUntilTheOldCohortIsProvenGone(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, scripted.Steps(scripted.Say("Done.")))
	check(t, r.Arm("launch.verified"))
	r.run(0, "anything")
	var story []string
	for _, entry := range r.entries("--type execution") {
		story = append(story, strings.TrimPrefix(string(entry.Type), "execution."))
	}
	equal(t, "order", fmt.Sprint(story),
		"[admitted permitted stopping stopped admitted permitted started stopping stopped]")
}

func TestAKilledEngineIsResumed(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, interrupted)
	task := r.detach("count once", "--check", `[ "$(cat count)" = x ]`)
	r.counted()
	check(t, syscall.Kill(lines[schemas.Execution](r, "execution list")[0].Cohort.PID, syscall.SIGKILL))
	equal(t, "attempts", r.wait(0, task).Run.Attempts, 1)
	mentions(t, r.prompts()[1], "cancelled", "count (created)")
	r.sound()
}

func TestAnEngineKilledAsItStartsIsLaunchedAgain(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, scripted.Steps(scripted.Say("Done.")))
	for killed := false; !killed; { // it may have started before the signal arrives
		task := r.detach("anything")
		r.eventually("it has a permit", func() bool {
			for _, e := range lines[schemas.Execution](r, "execution list --all") {
				if string(e.Scope.WorkspaceID) == "task-"+task[:13] && e.Cohort != nil {
					return e.Phase != schemas.ExecutionIsPermitted || syscall.Kill(e.Cohort.PID, syscall.SIGKILL) == nil
				}
			}
			return false
		})
		equal(t, "attempts", r.wait(0, task).Run.Attempts, 1)
		killed = strings.Contains(r.ok("audit log --type execution.stopping"), "launch-failed")
	}
}

func TestAStoppedDaemonResumesItsRunsAndLeavesNothingUnknown(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, interrupted)
	task := r.detach("count once", "--check", `[ "$(cat count)" = x ]`)
	r.counted()
	r.ok("daemon stop")
	equal(t, "attempts", r.wait(0, task).Run.Attempts, 1)
	equal(t, "interrupted commands", r.ok("recover list"), "")
	r.sound()
}

func TestALostConversationFailsTheRunUntilItIsRetriedFresh(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, func(ctx context.Context, request scripted.Request) scripted.Reply {
		if strings.Contains(request.Last().Text, "did happen") {
			return scripted.Say("I see.")
		}
		return interrupted(ctx, request)
	})
	task := r.detach("count once", "--check", `[ "$(cat count)" = x ]`)
	r.counted()
	r.Kill()
	check(t, os.RemoveAll(filepath.Join(r.Paths().Data, "sessions")))
	failed := r.wait(1, task).Run
	equal(t, "reason", failed.Reason, schemas.ReasonMissingState)
	mentions(t, failed.Note, "retry --fresh")
	r.ok("task retry --fresh", task)
	r.wait(0, task)
	mentions(t, r.prompts()[0], "count once", "count (created)")
}

func TestACommandThatReachedOutWaitsForItsOwner(t *testing.T) {
	t.Parallel()
	server := newCounter(t)
	r := ready(t, greeter, scripted.Steps(scripted.Bash(server.fetch()+"; touch half-done; sleep 600"), scripted.Say("Carried on.")))
	task := r.detach("deploy", "--allow-net", server.endpoint(), "--check", "test ! -e half-done")
	r.appears("half-done")
	r.Kill()

	view := r.wait(4, task)
	id := view.Run.BlockedBy.Short()
	mentions(t, r.ok("recover list"), id, "needs your decision")
	mentions(t, r.ok("recover show", id), server.endpoint(), "half-done", "stopped (")
	r.exits(125, words("exec --workspace "+string(view.Workspace)+" -- true"), "unknown-effects", id)
	r.exits(3, words("file read greet.sh --workspace", string(view.Workspace)), "unknown-effects")
	r.ok("exec -- true") // another workspace is not held up
	r.ok("daemon stop")  // and the question outlives a restart
	r.wait(4, task)

	r.exits(2, words("recover resolve", id), "--keep or --undo")
	r.ok("recover resolve --undo --note", "the request did arrive", id)
	r.exits(3, words("recover resolve --keep", id), "settled already")
	equal(t, "attempts", r.wait(0, task).Run.Attempts, 1)
	mentions(t, r.prompts()[1], "the request did arrive", "half-done (deleted)")
	equal(t, "hits", server.hits.Load(), 1)
	r.sound()
}

func TestARetryAcrossACrashGetsTheSameReceipt(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, nil)
	send := r.oneRequest()
	check(t, r.Arm("command.unanswered"))
	equal(t, "the first try's exit", send("echo x >> count; cat count").Code, 1)
	second := decode[schemas.Response](t, send("echo x >> count; cat count").Stdout)
	r.ok("daemon stop")
	third := decode[schemas.Response](t, send("echo x >> count; cat count").Stdout)
	equal(t, "outcome", second.Outcome, schemas.Succeeded)
	equal(t, "receipt", *third.Receipt, *second.Receipt)
	equal(t, "output", string(decode[schemas.CommandReport](t, string(third.Data)).Output), "x\n")
	equal(t, "count", r.ok("file read count"), "x\n")
	equal(t, "other content", decode[schemas.Response](t, send("true").Stdout).Reason, schemas.ReasonRequestIDConflict)
}

// oneRequest returns a function that sends a script as a raw request, always under the same ID.
func (r *rig) oneRequest() func(script string) harness.Result {
	r.ok("exec -- true")
	e := lines[schemas.Execution](r, "execution list")[0]
	request := schemas.Request{Operation: schemas.OpCommandExecute, Scope: e.Scope, AssignmentRef: e.AssignmentRef}
	return func(script string) harness.Result {
		frame, err := request.Encode(schemas.Shell(e, script))
		check(r.t, err)
		cmd := r.CLI("request")
		cmd.Stdin = strings.NewReader(string(frame))
		return harness.Start(cmd)()
	}
}

func TestACommandWhoseFilesARebootLostIsNotCalledASuccess(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, nil)
	send := r.oneRequest()
	check(t, r.Arm("command.finished"))
	equal(t, "the first try's exit", send("touch lost").Code, 1)
	check(t, r.Reboot())
	equal(t, "outcome", decode[schemas.Response](t, send("touch lost").Stdout).Outcome, schemas.Unknown)
	mentions(t, r.ok("recover list"), "exit 0, and a restart lost its changes")
	omits(t, r.ok("file list"), "lost")
}

func TestAnUndoIsRecordedAsAppliedAcrossACrashAndARepair(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, nil)
	r.ok("exec -- bash -c", "touch new; echo whole > cache.log")
	r.ok("daemon stop")
	check(t, os.Truncate(r.appears("cache.log"), 0))
	check(t, r.Reboot())
	check(t, r.Arm("file.published"))
	equal(t, "undone", r.ok("undo"), "deleted\tnew\n")
	r.sound()
}

func TestAnInterruptedCheckThatReachedOutIsNotRepeatedUnasked(t *testing.T) {
	t.Parallel()
	server := newCounter(t)
	r := ready(t, greeter, scripted.Steps(scripted.Say("Done.")))
	check(t, r.Arm("run.checked"))
	view := r.run(1, "anything", "--allow-net", server.endpoint(), "--check", server.fetch())
	mentions(t, view.Run.Note, server.endpoint(), "task retry")
	equal(t, "hits, with the baseline's", server.hits.Load(), 2)
	r.ok("task retry")
	r.wait(0, string(view.ID))
	equal(t, "hits", server.hits.Load(), 3)
}
