//go:build upgrade

package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

// The purposes of the tasks that have a script of their own. The model obeys all others.
const (
	asks    = "ask which greeting"
	notes   = "take a note"
	stalled = "count once"
)

func upgradeModel(ctx context.Context, request scripted.Request) scripted.Reply {
	for purpose, script := range map[string]scripted.Script{
		asks: scripted.Steps(
			scripted.Use("ask_owner", fields{"question": "Which greeting?"}), scripted.Say("Waiting."),
			scripted.Bash("echo Hi > greeting"), scripted.Say("Done.")),
		notes:   scripted.Steps(addNote("a", "to take a note"), scripted.Say("Waiting."), scripted.Say("Done.")),
		stalled: interrupted,
	} {
		if strings.HasPrefix(request.Messages[0].Text, purpose) {
			return script(ctx, request)
		}
	}
	return obedient(ctx, request)
}

// oldHome is a home that the release fills, with what the release said of it.
type oldHome struct {
	privileged
	// The tasks that were finished.
	accepted, binary, revised, stacked, behind string
	// The tasks that were not, and the call that one of them waits for.
	asking, dependant, approving, killed, call string
	// diffs and trees are those of the finished tasks, by ID.
	diffs, trees map[string]string
	// mainDiff is what exec changed in the workspace main.
	mainDiff string
	journal  []schemas.Entry
}

// logo is no text: it has a NUL, a byte that is not UTF-8 and a carriage return.
const logo = "\x00\xff\r\nlogo"

func TestUpgradeKeepsAReleasedHomeWholeAndFinishesItsWork(t *testing.T) {
	t.Parallel()
	content := files{"greet.sh": "echo Helo\n", "old-name": "moved\n", "obsolete": "gone\n", ".gitignore": "*.log\n"}
	onEachJournal(t, content, upgradeModel, keepsHomeWhole)
}

func keepsHomeWhole(r *rig) {
	t := r.t
	h := &oldHome{privileged: startHelper(r, capabilities)}
	check(t, h.Init(h.model.URL).Err())
	h.sh(grantNotes)
	h.finishWork()
	h.changeMain()
	h.leaveWorkUnfinished()
	h.killRelease()

	h.install(bin)
	for _, point := range pointsOf(t, "migration") {
		h.killedAt(point)
	}
	h.upgrade()
	h.helper.Restart()
	// Each step builds on those before it.
	for _, step := range []struct {
		name string
		run  func(*oldHome)
	}{
		{"the journal goes on from the release's entries", (*oldHome).journalIsKept},
		{"results are unchanged", (*oldHome).resultsAreUnchanged},
		{"the killed command is not repeated", (*oldHome).killedRunCompletes},
		{"the question is answered and its dependant starts", (*oldHome).waitingRunsComplete},
		{"the approval acts once", (*oldHome).approvalActsOnce},
		{"main keeps its changes", (*oldHome).mainIsKept},
		{"a new task starts from old results", (*oldHome).newTaskBuildsOnOld},
		{"an old task's steps are blamed and forked", (*oldHome).oldStepsAreKnown},
		{"old results merge", (*oldHome).resultsMerge},
		{"old tasks are revised, updated and accepted", (*oldHome).oldTasksGoOn},
		{"the schedule fires", (*oldHome).scheduleFires},
		{"finished work is pruned", (*oldHome).pruneFreesFinishedWork},
	} {
		passed := t.Run(step.name, func(t *testing.T) {
			own := *h
			own.rig = h.with(t)
			step.run(&own)
		})
		if !passed {
			return
		}
	}
	equal(t, "notes in the end", h.notes(), "a")
	h.sound()
}

func (h *oldHome) finishWork() {
	h.accepted = h.detach("<<echo 'echo Hello' > greet.sh; chmod +x greet.sh; mv old-name new-name; rm obsolete>>",
		"--check", `[ "$(./greet.sh)" = Hello ]`)
	h.binary = h.detach(`<<printf '\0\377\r\nlogo' > logo.bin; ln -s logo.bin link; touch build.log>>`)
	h.revised = h.detach("<<echo one > list>>", "--check", "grep -q one list")
	h.stacked = h.detach("<<cp logo.bin 'copy of logo.bin'>>", "--after", h.binary)
	h.behind = h.detach("<<echo late > late>>", "--after", h.accepted, "--check", "test -e late")
	finished := []string{h.accepted, h.binary, h.revised, h.stacked, h.behind}
	for _, task := range finished {
		h.wait(0, task)
	}
	h.ok("task accept", h.accepted)
	h.ok("task revise", h.revised, "<<echo two >> list>>")

	h.diffs, h.trees = map[string]string{}, map[string]string{}
	for _, task := range finished {
		h.diffs[task] = h.ok("task diff", task)
		name, tree := h.branch(task)
		h.trees[task] = tree
		// Today's programs find one branch made already, and must make the others from the home alone.
		if task != h.revised {
			h.sh("git branch -qD " + name)
		}
	}
	h.sh("git reflog expire --expire=now --all; git gc -q --prune=now")
	mentions(h.t, h.diffs[h.binary], "GIT binary patch")
	mentions(h.t, h.diffs[h.revised], "+one\n+two\n")
}

func (h *oldHome) changeMain() {
	h.ok("exec -- bash -c", "echo first > mine; echo ignored > mine.log")
	h.ok("exec -- bash -c", "echo second >> mine")
	h.mainDiff = h.ok("workspace diff")
	mentions(h.t, h.mainDiff, "+first\n+second\n")
}

func (h *oldHome) leaveWorkUnfinished() {
	h.asking = h.detach(asks, "--check", "grep -q Hi greeting")
	h.dependant = h.detach("<<cp greeting echoed>>", "--after", h.asking, "--check", "grep -q Hi echoed")
	h.approving = h.detach(notes, "--capability", "note.add")
	h.killed = h.detach(stalled, "--check", `[ "$(cat count)" = x ]`)
	h.reaches(h.asking, schemas.RunWaitingAnswer)
	h.call = h.pending(h.approving)
	h.counted()
	equal(h.t, "prerequisites that the dependant waits for", len(h.task(h.dependant).Run.WaitsFor), 1)
	h.journal = h.entries("--system")

	// It comes last, so that its time comes only after the kill.
	line, _ := soon()
	h.ok("schedule add nightly --timezone UTC --cron", line, "<<touch fired>>", "--check", "test -e fired")
	equal(h.t, "runs that the release scheduled", len(h.scheduled()), 0)
}

func (h *oldHome) scheduled() []schemas.TaskView {
	return slices.DeleteFunc(h.tasks(), func(task schemas.TaskView) bool {
		return task.Run == nil || task.Run.Source.Kind != schemas.FromSchedule
	})
}

func (h *oldHome) journalIsKept() {
	h.ok("audit verify")
	now := h.entries("--system")
	if len(now) < len(h.journal) {
		h.t.Fatalf("the journal had %d entries, and has %d", len(h.journal), len(now))
	}
	for i, before := range h.journal {
		equal(h.t, fmt.Sprint("the hash of entry ", before.Seq), now[i].Hash, before.Hash)
	}
}

func (h *oldHome) resultsAreUnchanged() {
	for task, diff := range h.diffs {
		want := schemas.WorkReadyForReview
		if task == h.accepted {
			want = schemas.WorkAccepted
		}
		equal(h.t, "the status of "+task, h.task(task).Status, want)
		equal(h.t, "the diff of "+task, h.ok("task diff", task), diff)
		_, tree := h.branch(task)
		equal(h.t, "the tree of "+task, tree, h.trees[task])
	}
	equal(h.t, "verification", h.task(h.accepted).Verification, schemas.ChecksPassed)
	mentions(h.t, h.ok("task log", h.revised), "echo one > list", "echo two >> list")
}

func (h *oldHome) killedRunCompletes() {
	run := h.wait(0, h.killed).Run
	equal(h.t, "attempts", run.Attempts, 1)
	equal(h.t, "interrupted commands", run.Interrupted, 1)
	equal(h.t, "count", h.onBranch(h.killed, "count"), "x\n")
	mentions(h.t, h.lastToldIn(stalled), "echo x >> count", "outcome unknown")
}

// lastToldIn returns the last prompt that the model was sent in the task with this purpose.
func (h *oldHome) lastToldIn(purpose string) (text string) {
	for _, request := range h.model.Requests() {
		if strings.HasPrefix(request.Messages[0].Text, purpose) && request.Last().Role == "user" {
			text = request.Last().Text
		}
	}
	return text
}

func (h *oldHome) waitingRunsComplete() {
	equal(h.t, "the run that asked", h.task(h.asking).Run.Status, schemas.RunWaitingAnswer)
	equal(h.t, "prerequisites that the dependant waits for", len(h.task(h.dependant).Run.WaitsFor), 1)
	mentions(h.t, h.ok("status --json"), "Which greeting?")
	h.ok("task answer", h.asking, "the short one")
	equal(h.t, "attempts", h.wait(0, h.asking).Run.Attempts, 1)
	mentions(h.t, h.lastToldIn(asks), "the short one")
	equal(h.t, "the dependant's attempts", h.wait(0, h.dependant).Run.Attempts, 1)
	equal(h.t, "the dependant's file", h.onBranch(h.dependant, "echoed"), "Hi\n")
}

func (h *oldHome) approvalActsOnce() {
	equal(h.t, "the pending call", h.pending(h.approving), h.call)
	equal(h.t, "notes before the approval", h.notes(), "")
	approve := words("approval approve --key", h.helper.KeyFile, h.call)
	h.exits(0, approve)
	h.reaches(h.approving, schemas.RunCompleted)
	mentions(h.t, h.lastToldIn(notes), "noted as")
	h.exits(3, approve)
	equal(h.t, "notes", h.notes(), "a")
}

func (h *oldHome) mainIsKept() {
	equal(h.t, "the diff", h.ok("workspace diff"), h.mainDiff)
	equal(h.t, "the files", h.ok("exec --read-only -- cat mine mine.log"), "first\nsecond\nignored\n")
	h.ok("undo")
	equal(h.t, "after undoing the release's last change", h.ok("file read mine"), "first\n")
	h.ok("exec -- bash -c", "echo third >> mine")
	equal(h.t, "the branch", h.sh("git show $(mosaic workspace branch):mine"), "first\nthird\n")
}

func (h *oldHome) newTaskBuildsOnOld() {
	view := h.run(0, "<<cat list 'copy of logo.bin' > both>>", "--after", h.revised, "--after", h.stacked)
	equal(h.t, "its file", h.onBranch(string(view.ID), "both"), "one\ntwo\n"+logo)
}

func (h *oldHome) resultsMerge() {
	for _, task := range []string{h.accepted, h.binary, h.stacked} {
		name, _ := h.branch(task)
		h.sh("git merge -q --no-edit " + name)
	}
	const merged = ".gitignore\ncopy of logo.bin\ngreet.sh\nlink\nlogo.bin\nnew-name\n"
	equal(h.t, "the checkout's files", h.sh("git ls-files"), merged)
	equal(h.t, "their content", h.sh("./greet.sh; cat link 'copy of logo.bin'"), "Hello\n"+logo+logo)
}

func (h *oldHome) oldStepsAreKnown() {
	equal(h.t, "the blame", h.blame(schemas.ID(h.revised), "list"), "1:one 3:two")
	fork := h.goBack(0, "fork --at 2", h.revised, "<<echo other >> list>>")
	equal(h.t, "the fork's", h.blame(fork.ID, "list"), "1:one 3:other")
	h.ok("task reject", string(fork.ID))
	h.ok("task cancel --give-up", string(fork.ID))
}

func (h *oldHome) oldTasksGoOn() {
	// A result that the release froze is accepted as it is.
	h.ok("task accept", h.binary)
	h.ok("task accept", h.stacked)

	// One task is updated straight from the release's result, and the others after a round of today's.
	h.ok("task revise", h.revised, "<<echo three >> list>>")
	for _, task := range []string{h.behind, h.revised, h.killed} {
		h.ok("task update --onto main", task)
		h.ok("task accept", task)
		equal(h.t, "the status", h.task(task).Status, schemas.WorkAccepted)
		name, _ := h.branch(task)
		h.sh("git merge -q --ff-only " + name)
	}
	equal(h.t, "the merged files", h.sh("cat late list count logo.bin"), "late\none\ntwo\nthree\nx\n"+logo)
}

func (h *oldHome) scheduleFires() {
	h.eventually("the schedule fires", func() bool { return len(h.scheduled()) > 0 })
	fired := h.wait(0, string(h.scheduled()[0].ID))
	equal(h.t, "verification", fired.Verification, schemas.ChecksPassed)
	h.ok("schedule fire nightly --due")
	equal(h.t, "scheduled runs", len(h.scheduled()), 1)
}

func (h *oldHome) pruneFreesFinishedWork() {
	pruned := h.ok("prune")
	for _, task := range []string{h.accepted, h.binary, h.stacked} {
		mentions(h.t, pruned, string(h.task(task).Workspace))
		equal(h.t, "the diff of "+task, h.ok("task diff", task), h.diffs[task])
	}
	omits(h.t, pruned, string(h.task(h.dependant).Workspace))
	equal(h.t, "an open task's file", h.ok("exec --read-only --task", h.dependant, "--", "cat", "echoed"), "Hi\n")
	equal(h.t, "main's file", h.ok("file read mine"), "first\nthird\n")
}
