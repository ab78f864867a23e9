package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

func TestGoingBackRunsNothingAgainAndNamesWhatItCannotUndo(t *testing.T) {
	t.Parallel()
	server := newCounter(t)
	r := ready(t, notesRepository, following)
	id := r.detach("--allow-net", server.endpoint(), toRun("echo x >> count; sleep 600", server.fetch(), "touch last"))
	r.counted()
	r.Kill()
	task := r.wait(0, id)
	cut := r.steps(task.ID)[0]
	equal(t, "the step that was cut short", fmt.Sprint(cut.Files, cut.Calls[0].Outcome), "[{count created}]")

	const outside = "step 2 contacted "
	fork := r.exits(0, words("task fork --json --at 1", id, toRun("cat count")), outside+server.endpoint())
	mentions(t, r.heard(), "outcome unknown", "count (created)", outside, "tool x\n")
	equal(t, "the fork's files", changedPaths(decode[schemas.TaskView](t, fork.Stdout)), "count")
	omits(t, r.exits(0, words("task rewind --to 2", id, toRun("true"))).Stderr, outside)

	// Until it is recorded, a crash leaves all as it was. From then on, it goes through.
	before := r.ok("task diff", id)
	check(t, r.Arm("rebase.seeded"))
	r.Mosaic("task", "rewind", id, "--to", "3", "--socket", r.Paths().Socket())
	equal(t, "still armed", r.Armed("rebase.seeded"), false)
	equal(t, "the result", r.ok("task diff", id), before)
	equal(t, "the files", r.ok("exec --task", id, "--", "ls"), "count\nnotes\n")
	for operation, line := range map[string]string{"workspace.rewind": "rewind --to 3", "run.fork": "fork --at 3"} {
		check(t, r.Arm("admitted."+operation))
		check(t, r.Reboot())
		r.Mosaic(words("task "+line, id, "--detach", toRun("echo y >> count"))...)
		equal(t, "still armed", r.Armed("admitted."+operation), false)
		r.wait(0, id)
	}
	tasks := lines[schemas.TaskView](r, "task list")
	equal(t, "the tasks", len(tasks), 3)
	for _, went := range []schemas.ID{task.ID, tasks[2].ID} {
		equal(t, "its files", changedPaths(r.wait(0, string(went))), "count last")
		mentions(t, r.ok("task diff", string(went)), "@@ -0,0 +1,2 @@\n+x\n+y\n")
	}
	equal(t, "requests that the server got", server.hits.Load(), 1)
	r.sound()
}

func TestAForkGoesOnFromEitherSideOfASummary(t *testing.T) {
	t.Parallel()
	var taken atomic.Int64
	r := bare(t, notesRepository, func(_ context.Context, request scripted.Request) scripted.Reply {
		switch n := taken.Load(); {
		case len(request.Tools) == 0:
			return scripted.Say("Work goes on.")
		case n >= 8:
			return scripted.Say("Done.")
		}
		return scripted.Bash(fmt.Sprintf("echo %d > count; seq %[1]d 90000", taken.Add(1)))
	})
	check(t, r.Init(r.model.URL).Err())
	r.appendTo("policy/settings/repo.yaml", "contextWindow: 16000\n")
	r.ok("config apply")
	task := r.run(0, "count, and never touch x.cfg")
	id := string(task.ID)
	if task.Run.Usage.Compactions == 0 {
		t.Fatal("it was never compacted")
	}
	r.ok("task revise", id, "keep y.cfg")
	r.ok("task revise", id, "keep z.cfg")
	equal(t, "the steps", len(r.steps(task.ID)), 11)

	early := r.goBack(0, "fork --at 1", id, "stop here")
	omits(t, r.heard(), "Work goes on.", "y.cfg")
	equal(t, "the early fork's file", r.blame(early.ID, "count"), "1:1")
	for _, line := range []string{"fork --at 10", "rewind --to 10"} {
		late := r.goBack(0, line, id, "stop here")
		mentions(t, r.lastRequest().Messages[0].Text, "Work goes on.", "never touch x.cfg", "keep y.cfg")
		omits(t, r.heard(), "z.cfg")
		equal(t, "the file", r.blame(late.ID, "count"), "8:8")
	}
}

func TestTheTerminalShowsChangesAndRewinds(t *testing.T) {
	t.Parallel()
	r := ready(t, notesRepository, echo)
	screen := r.terminal("agent resume coder --write")
	screen.shows("first conversation")
	for _, word := range []string{"one", "two"} {
		screen.press("!echo " + word + " >> notes; echo wrote-" + word + "\r")
		screen.shows("It said: wrote-" + word)
	}
	screen.press("/diff\r")
	screen.shows("+two")
	screen.press("/rewind\r")
	screen.shows("step 4")
	screen.press("/rewind 9\r")
	screen.shows("there is no step 9")
	screen.press("/rewind 2\r")
	screen.shows("back at step 2")
	screen.press("!echo last-$(tail -1 notes)\r")
	screen.shows("It said: last-one")
	mentions(t, r.heard(), "wrote-one", "taken back to this point")
	omits(t, r.heard(), "wrote-two")

	screen.press("/rewind undo\r")
	screen.shows("back at step 4")
	screen.press("!echo last-$(tail -1 notes)\r")
	screen.shows("It said: last-two")
	equal(t, "what it has heard of the rewound work", strings.Contains(r.heard(), "last-one"), false)
	screen.press("/stop\r")
	check(t, screen.wait())
	r.sound()
}
