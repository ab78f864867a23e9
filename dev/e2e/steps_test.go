package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

// following is an agent that runs, one to an answer, the lines that start with "Run:" in the latest prompt that
// has any.
func following(_ context.Context, request scripted.Request) scripted.Reply {
	var due []string
	for _, message := range request.Messages {
		if message.Role == "user" && strings.Contains(message.Text, "Run: ") {
			due = nil
		} else if message.Role == "assistant" && len(due) > 0 {
			due = due[1:]
		}
		for line := range strings.Lines(message.Text) {
			if script, isStep := strings.CutPrefix(line, "Run: "); isStep && message.Role == "user" {
				due = append(due, strings.TrimSpace(script))
			}
		}
	}
	if len(due) == 0 {
		return scripted.Say("Done.")
	}
	return scripted.Bash(due[0])
}

func toRun(scripts ...string) string { return "Do this.\nRun: " + strings.Join(scripts, "\nRun: ") }

func (r *rig) steps(task schemas.ID) []schemas.AgentStep {
	r.t.Helper()
	return lines[schemas.AgentStep](r, "task steps", string(task))
}

// blame gives each line of a file as STEP:TEXT.
func (r *rig) blame(task schemas.ID, path string) string {
	r.t.Helper()
	var blamed []string
	for _, line := range lines[schemas.BlamedLine](r, "task blame", string(task), path) {
		blamed = append(blamed, fmt.Sprint(line.Step, ":", line.Text))
	}
	return strings.Join(blamed, " ")
}

// goBack runs a fork, a rewind or a pick to its end.
func (r *rig) goBack(code int, line string, more ...string) schemas.TaskView {
	r.t.Helper()
	return decode[schemas.TaskView](r.t, r.exits(code, words("--json task "+line, more...)).Stdout)
}

// heard is all of the last request's conversation.
func (r *rig) heard() string {
	requests := r.model.Requests()
	var all strings.Builder
	for _, message := range requests[len(requests)-1].Messages {
		fmt.Fprintln(&all, message.Role, message.Text, message.Calls)
	}
	return all.String()
}

func changedPaths(task schemas.TaskView) string {
	var paths []string
	for _, file := range task.Result.Files {
		paths = append(paths, file.Path)
	}
	return strings.Join(paths, " ")
}

var notesRepository = files{"notes": "a\nb\nc\n", ".gitignore": "build/\n"}

func TestStepsAreListedShownAndBlamed(t *testing.T) {
	t.Parallel()
	r := ready(t, notesRepository, following)
	task := r.run(0, toRun(
		"sed -i s/b/B/ notes; mkdir build; echo x > build/out; ln -s out build/link",
		"cat notes",
		`echo d >> notes; printf 'a\0b' > blob; echo gone > scratch; rm scratch`,
		"mv notes moved; sed -i 1itop moved",
	))
	id := string(task.ID)

	var listed []string
	for _, step := range r.steps(task.ID) {
		listed = append(listed, fmt.Sprint(step.Step, step.Files, len(step.Calls)))
		if step.Usage.Turns != 1 || step.Usage.Tokens() == 0 {
			t.Errorf("step %d has the usage %+v", step.Step, step.Usage)
		}
	}
	equal(t, "the steps", strings.Join(listed, "; "), "1 [{notes changed}] 1; 2 [] 1; "+
		"3 [{blob created} {notes changed}] 1; 4 [{moved created} {notes deleted}] 1; 5 [] 0")
	equal(t, "a call's arguments", string(r.steps(task.ID)[1].Calls[0].Arguments), `{"command":"cat notes"}`)
	mentions(t, r.ok("task steps", id), "bash cat notes", "said: Done.")

	check(t, os.WriteFile(filepath.Join(r.Home, "step.patch"), []byte(r.ok("task diff --step 1", id)), 0o600))
	equal(t, "the first step, applied", r.sh("git apply "+r.Home+"/step.patch; cat notes; git status --short --ignored"),
		"a\nB\nc\n M notes\n")
	r.exits(0, words("task diff --step 2", id), "Step 2 changed no file")
	mentions(t, r.ok("task diff --step 3", id), "Binary files", "+d")
	equal(t, "its files", r.ok("task diff --step 3 --stat", id), "blob\tcreated\tbinary\nnotes\tchanged\t+1 -0\n")
	mentions(t, r.ok("task diff --stat", id), "moved\t")

	equal(t, "the blame", r.blame(task.ID, "moved"), "4:top 0:a 1:B 0:c 3:d")
	equal(t, "a file that it left alone", r.blame(task.ID, ".gitignore"), "0:build/")
	r.exits(3, words("task blame", id, "blob"), "it is binary")
	r.exits(3, words("task blame", id, "notes"), "is no file of the result")
	r.exits(3, words("task blame", id, "build/out"), "ignored by git")
	for _, line := range []string{"diff --step 6", "fork --at 6", "rewind --to 6"} {
		r.exits(3, words("task "+line, id), "there is no step 6; the steps go from 1 to 5")
	}
	r.exits(2, words("task fork", id), "give --at")
	r.exits(3, words("task rewind --undo", id), "no rewind to take back")
	r.exits(3, words("task compare", id), "has no candidates")
}

func TestAForkHasTheStepsFilesAndConversationAndOutlivesItsSource(t *testing.T) {
	t.Parallel()
	r := ready(t, notesRepository, following)
	source := r.run(0, "--check", "test -e notes", "--only-write", ".", toRun(
		"echo one >> notes; mkdir build; echo x > build/out",
		"git commit -qam 'A commit of the agent'; echo result-$((1+1))",
		"echo later > later",
	))
	id := string(source.ID)
	commands := len(r.entries("--type command.permit"))

	fork := r.goBack(0, "fork --at 2 --model claude-other", id, toRun("ls -A; git log --format=%s -1; echo new > new"))
	heard := r.heard()
	mentions(t, heard, "result-2", "This is a fork", ".git\n.gitignore\nnotes\nA commit of the agent")
	omits(t, heard, "map[command:echo later")
	requests := r.model.Requests()
	equal(t, "the fork's model", requests[len(requests)-1].Model, "claude-other")
	equal(t, "its files", changedPaths(fork), "new notes")
	equal(t, "its own spending", fork.Run.Usage.Turns, 2)
	equal(t, "its baseline", fork.Run.Baseline.Checks[0].CommandID, source.Run.Baseline.Checks[0].CommandID)
	equal(t, "its agent's call and its check", len(r.entries("--type command.permit"))-commands, 2)
	equal(t, "the source", r.wait(0, id).Result.Tree, source.Result.Tree)

	asked := len(r.model.Requests())
	finished := r.goBack(0, "fork --at 4", id)
	equal(t, "a fork of finished work", finished.Result.GitTree, source.Result.GitTree)
	equal(t, "model requests for it", len(r.model.Requests()), asked)
	equal(t, "its authors", fmt.Sprint(finished.Result.Authors), fmt.Sprint(source.Result.Authors))

	r.ok("task accept", id)
	mentions(t, r.ok("prune"), string(source.Workspace))
	r.exits(3, words("task fork --at 1", id), "were pruned")
	r.exits(3, words("task blame", id, "notes"), "were pruned")
	equal(t, "a pruned task's steps", len(r.steps(source.ID)), 4)
	steps := r.steps(fork.ID)
	equal(t, "where the fork's steps were taken", fmt.Sprint(steps[1].TakenIn, len(steps)), fmt.Sprint(source.ID, 4))
	equal(t, "its blame", r.blame(fork.ID, "notes"), "0:a 0:b 0:c 1:one")
	r.goBack(0, "rewind --to 1", string(fork.ID), toRun("git log --format=%s | wc -l"))
	omits(t, r.heard(), "result-2")
	r.ok("task land", string(fork.ID))
	equal(t, "what landed", r.sh("ls; tail -1 notes"), "notes\none\n")
	r.sound()
}

func TestARewindCrossesAnUpdateAndCanBeTakenBack(t *testing.T) {
	t.Parallel()
	r := ready(t, notesRepository, following)
	first := r.run(0, "--check", "test -e notes", toRun(
		"echo one >> notes",
		"echo two >> notes; echo cache/ >> .gitignore",
	))
	id := string(first.ID)
	r.sh("sed -i 1iupstream notes; git commit -qam Next")
	r.ok("task update", id)
	revised := r.goBack(0, "revise", id, toRun("echo three >> notes; mkdir build cache; echo kept | tee build/out cache/x"))
	equal(t, "the blame across the update", r.blame(first.ID, "notes"), "0:upstream 0:a 0:b 0:c 1:one 2:two 4:three")

	back := r.goBack(0, "rewind --to 1", id, toRun("cat build/out; echo other >> notes"))
	mentions(t, r.heard(), "taken back to this point", "tool kept")
	omits(t, r.heard(), "three")
	equal(t, "its commit", back.Base, first.Base)
	equal(t, "its files", changedPaths(back), "notes")
	equal(t, "the blame", r.blame(first.ID, "notes"), "0:a 0:b 0:c 1:one 6:other")
	var shape []string
	for _, step := range r.steps(first.ID) {
		shape = append(shape, fmt.Sprint(step.Follows, step.SetAside))
	}
	equal(t, "the steps", strings.Join(shape, ", "), "0 false, 1 true, 2 true, 3 true, 4 true, 1 false, 6 false")

	asked := len(r.model.Requests())
	undone := r.goBack(0, "rewind --undo", id)
	equal(t, "the result after the undo", undone.Result.Tree, revised.Result.Tree)
	equal(t, "model requests for it", len(r.model.Requests()), asked)
	r.goBack(0, "revise", id, toRun("echo four >> notes"))
	mentions(t, r.heard(), "echo three")
	omits(t, r.heard(), "echo other")
	equal(t, "the blame", r.blame(first.ID, "notes"), "0:upstream 0:a 0:b 0:c 1:one 2:two 4:three 8:four")
	r.ok("task land", id)
	r.sound()
}

func TestAForkAtEveryStepHasExactlyThatStepsFiles(t *testing.T) {
	t.Parallel()
	const seed = 26
	random := rand.New(rand.NewPCG(seed, seed))
	names := []string{"notes", "a", "d/b", "d/e/c", "build/out", "'sp ace'"}
	actions := []string{
		"mkdir -p $(dirname %[1]s); echo %[3]d >> %[1]s", "mkdir -p $(dirname %[1]s); echo %[3]d > %[1]s; git add -f %[1]s",
		"rm -rf %[1]s", "mv -T %[1]s %[2]s", "chmod +x %[1]s", "ln -sfT %[2]s %[1]s", "rm -rf %[1]s; mkdir -p %[1]s/x",
		"head -c 300000 /dev/urandom > %[1]s", "git add -A; git commit -qm %[3]d", "git stash -q",
	}
	// All that git would take, with its mode and content, and the state of the repository.
	const survey = `echo "survey $({ git ls-files -coz --exclude-standard | sort -zu | ` +
		`xargs -0 sh -c 'stat -c "%N %a" "$@"; sha256sum "$@"' -; git ls-files -s; git for-each-ref; } 2>&1 | sha256sum)"`
	var scripts []string
	for i := range 12 {
		var parts []string
		for range 3 {
			pick := func() string { return names[random.IntN(len(names))] }
			action := strings.NewReplacer("%[1]s", pick(), "%[2]s", pick(), "%[3]d", fmt.Sprint(i))
			parts = append(parts, action.Replace(actions[random.IntN(len(actions))]))
		}
		scripts = append(scripts, "{ "+strings.Join(parts, "; ")+"; } 2>/dev/null; "+survey)
	}
	r := ready(t, notesRepository, following)
	source := r.run(0, toRun(scripts...))
	r.ok("task accept", string(r.run(0, toRun("true")).ID))
	r.ok("prune") // which frees whatever no step is known to need

	surveyOf := func(step schemas.AgentStep) string {
		_, after, _ := strings.Cut(step.Calls[0].Output, "survey ")
		return after[:64]
	}
	var seen []string
	for _, step := range r.steps(source.ID)[:len(scripts)] {
		fork := r.goBack(0, fmt.Sprint("fork --at ", step.Step), string(source.ID), toRun(survey))
		equal(t, fmt.Sprintf("seed %d, after %q", seed, scripts[step.Step-1]), surveyOf(r.steps(fork.ID)[step.Step]), surveyOf(step))
		seen = append(seen, surveyOf(step))
	}
	if states := len(slices.Compact(seen)); states < len(scripts)/2 {
		t.Errorf("the steps made only %d states", states)
	}
}
