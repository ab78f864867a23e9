package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

// byModel has each model run its own script once, and from then on do as it is told.
func byModel(scripts map[string]string) scripted.Script {
	return func(ctx context.Context, request scripted.Request) scripted.Reply {
		if request.Turn() == 0 {
			return scripted.Bash(scripts[request.Model])
		}
		return following(ctx, request)
	}
}

func (r *rig) candidates(task schemas.ID) []schemas.Candidate {
	r.t.Helper()
	return lines[schemas.Candidate](r, "task compare", string(task))
}

func TestBestOfPresentsOneTaskAndCanPickAnother(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, byModel(map[string]string{
		"idle":  "true",
		"wrong": "echo echo Hi > greet.sh",
		"wordy": "echo echo Hello > greet.sh; seq 9 > extra",
		"neat":  "echo echo Hello > greet.sh",
	}))
	task := r.run(0, words("--best-of 4 --model idle --model wrong --model wordy --model neat --max-attempts 1 --cold",
		"--check", "sh test.sh", "Greet properly")...)
	id := string(task.ID)
	equal(t, "the winner's files", changedPaths(task), "greet.sh")
	equal(t, "its checks", task.Verification, schemas.ChecksPassed)
	equal(t, "the spending of all", task.Run.Usage.Turns, 8)
	equal(t, "the tasks listed", len(lines[schemas.TaskView](r, "task list")), 1)
	equal(t, "the blame", r.blame(task.ID, "greet.sh"), "1:echo Hello")
	var ranks []string
	for _, c := range r.candidates(task.ID) {
		ranks = append(ranks, fmt.Sprint(c.Model, " ", c.Rank, " ", c.Verification, " ", c.Chosen))
		omits(t, r.ok("status"), c.TaskID.Short())
		equal(t, "a candidate's baseline", decode[schemas.TaskView](t, r.ok("task show --json", string(c.TaskID))).
			Run.Baseline.Checks[0].CommandID, task.Run.Baseline.Checks[0].CommandID)
	}
	equal(t, "the ranks", strings.Join(ranks, ", "), "idle 0 failed false, wrong 3 failed false, wordy 2 passed false, neat 1 passed true")
	mentions(t, r.ok("task compare", id), "4 (chosen)", "no change", "2 files, +10 -1")
	r.exits(3, words("task compare --pick 1", id), "no result that changes anything")
	r.exits(2, words("task compare --pick 5", id), "from 1 to 4")
	r.ok("prune")

	picked := r.goBack(0, "compare --pick 3", id)
	equal(t, "the picked files", changedPaths(picked), "extra greet.sh")
	equal(t, "model requests so far", len(r.model.Requests()), 8)
	r.goBack(0, "revise", id, toRun("echo 10 >> extra"))
	mentions(t, r.heard(), "seq 9", "chosen among several")
	equal(t, "the model that goes on", r.model.Requests()[8].Model, "wordy")
	r.ok("task land", id)
	equal(t, "what landed", r.sh("wc -l < extra; sh greet.sh"), "10\nHello\n")
	equal(t, "the workspaces pruned with it", strings.Count(r.ok("prune"), "task-"), 5)
	r.sound()
}

func TestCandidatesShareOneBudgetAndEndWithTheirTask(t *testing.T) {
	t.Parallel()
	r := ready(t, notesRepository, following)
	r.exits(2, words("run --best-of 9 work"), "from 1 to 8")
	r.exits(2, words("run --model a --model b work"), "--best-of")
	work := toRun("echo 1 >> notes", "echo 2 >> notes", "echo 3 >> notes", "echo 4 >> notes")
	task := r.run(1, "--best-of", "3", "--budget-turns", "4", work)
	mentions(t, task.Run.Note, "no candidate has a result", "its budget is spent", "task retry "+task.ID.Short())
	equal(t, "model requests", len(r.model.Requests()), 4)
	r.ok("task retry --budget-turns 30", string(task.ID))
	equal(t, "the files after a retry", changedPaths(r.wait(0, string(task.ID))), "notes")

	slow := r.detach("--best-of", "2", toRun("touch began; sleep 600"))
	r.eventually("a candidate is at work", func() bool { return len(r.entries("--type command.started")) > 4 })
	r.exits(3, words("task rewind --to 1", slow), "is being worked on")
	r.ok("task cancel", slow)
	for _, c := range r.candidates(schemas.ID(slow)) {
		equal(t, "a candidate", c.Status, schemas.RunCancelled)
	}
	r.sound()
}

func TestACandidateThatAsksHoldsUpItsTaskInPlainSight(t *testing.T) {
	t.Parallel()
	r := ready(t, notesRepository, func(_ context.Context, request scripted.Request) scripted.Reply {
		switch {
		case request.Model == "curious" && request.Turn() == 0:
			return scripted.Use("ask_owner", fields{"question": "Which notes?"})
		case request.Turn() == 0:
			return scripted.Bash("echo more >> notes")
		}
		return scripted.Say("Done.")
	})
	said := r.exits(4, words("run --best-of 2 --model curious --model sure work"), "Which notes?").Stderr
	mentions(t, said, "candidate 1 (")
	task := lines[schemas.TaskView](r, "task list")[0]
	asker := r.candidates(task.ID)[0].TaskID
	equal(t, "who must act", task.Standing.Awaits, schemas.PartyPerson)
	mentions(t, task.Standing.Next, "task answer "+asker.Short())
	equal(t, "the question in status", strings.Count(r.ok("status"), "task answer"), 1)
	mentions(t, r.ok("task show", string(asker)), "a candidate for task "+task.ID.Short())

	r.ok("task answer", string(asker), "All.")
	equal(t, "the winner's files", changedPaths(r.wait(0, string(task.ID))), "notes")
	mentions(t, r.ok("task show", string(task.ID)), "candidate 2 of 2", "task compare")
}

func TestCandidatesCannotSeeEachOther(t *testing.T) {
	t.Parallel()
	const summary = "The answer is 42."
	var rival schemas.TaskView
	rivalEnded := make(chan struct{})
	r := ready(t, notesRepository, func(ctx context.Context, request scripted.Request) scripted.Reply {
		if request.Model == "quick" {
			return scripted.Steps(scripted.Bash("echo 42 > solution"), scripted.Say(summary))(ctx, request)
		}
		select {
		case <-rivalEnded:
		case <-ctx.Done():
			return scripted.Say("Stopped.")
		}
		return scripted.Steps(
			scripted.Use("work_read", fields{"inProject": true, "view": "tasks", "id": rival.ID}),
			scripted.Use("work_read", fields{"inProject": true, "view": "execution-status"}),
			scripted.Use("audit_read", fields{"inProject": true, "view": "entries", "taskId": rival.ID}),
			scripted.Bash("echo more >> notes"),
			scripted.Say("Done."),
		)(ctx, request)
	})
	r.write("policy/roles/curious.yaml", "description: Reads all the records.\n"+
		"operations: [work.read, audit.read, file.read, file.change, command.execute, result.submit]\n"+
		"paths: [{path: null, access: write}]\nendpoints: []\n")
	r.hire("scholar", "curious")
	// answers gives what the latest agent was told by its three reads.
	answers := func() (tasks, executions, entries string) {
		messages := r.lastRequest().Messages
		return messages[2].Text, messages[4].Text, messages[6].Text
	}

	task := r.detach(words("--agent scholar --best-of 2 --model quick --model curious work")...)
	rival = r.reaches(string(r.candidates(schemas.ID(task))[0].TaskID), schemas.RunCompleted)
	workspace := string(rival.Result.Scope.WorkspaceID)
	close(rivalEnded)
	r.wait(0, task)
	tasks, executions, entries := answers()
	omits(t, tasks, summary, "solution")
	omits(t, executions, workspace)
	omits(t, entries, "command.started")

	// The same agent sees all three when it does not compete, so it is not its role that hides them.
	r.run(0, words("--agent scholar --model curious work")...)
	tasks, executions, entries = answers()
	mentions(t, tasks, summary, "solution")
	mentions(t, executions, workspace)
	mentions(t, entries, "command.started")
}
