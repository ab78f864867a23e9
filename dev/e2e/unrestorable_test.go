package e2e

import (
	"testing"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

func TestAnUndoNamesAGitFolderThatIsGone(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, nil)
	r.ok("exec -- rm -r .git greet.sh")
	r.exits(0, words("undo"), "could not restore .git", "workspace sync")
	r.ok("workspace sync")
	equal(t, "git's status", r.ok("exec -- git status --porcelain"), "")
}

func TestAnUndoNamesTheIgnoredFilesThatItCannotPutBack(t *testing.T) {
	t.Parallel()
	server := newCounter(t)
	r := ready(t, greeter, scripted.Steps(
		scripted.Bash("echo precious > old.log"),
		scripted.Bash(server.fetch()+"; echo spoilt >> old.log; touch new.log half-done; sleep 600"),
		scripted.Say("Carried on."),
	))
	const before, after = "undo cannot put back <code>old.log</code>", "could not put back old.log:"
	interrupt := func() (task, command string) {
		task = r.detach("deploy", "--allow-net", server.endpoint(), "--no-baseline")
		r.appears("half-done")
		r.Kill()
		return task, string(r.wait(4, task).Run.BlockedBy)
	}
	agentIsTold := func(task string) {
		r.wait(0, task)
		mentions(t, r.prompts()[1], "could not be put back, since ignored and very large files are not stored: old.log")
	}

	task, command := interrupt()
	mentions(t, r.ok("recover show", command), "cannot put back old.log\n")
	r.exits(0, words("recover resolve --undo", command), "cannot put back old.log.", "could not restore old.log")
	agentIsTold(task)

	task, _ = interrupt()
	v := signIn(t, r.link())
	page := v.get(200, "tasks/"+task)
	mentions(t, page.text, before)
	mentions(t, v.post(200, "tasks/"+task, page.form("do", "resolve", "files", "undo")).text, after)
	agentIsTold(task)

	// Going back to before the file was made needs no content.
	workspace := "--workspace " + string(r.task(task).Workspace)
	steps := lines[schemas.Step](r, "undo --list "+workspace)
	if len(steps) != 3 || steps[0].Unrestorable != nil || steps[1].Unrestorable.String() != "old.log" {
		t.Fatalf("the steps are %+v", steps)
	}
	page = v.get(200, "tasks/"+task+"/commands")
	mentions(t, page.text, before, "It cannot put back old.log.")
	mentions(t, v.post(200, "tasks/"+task+"/commands", page.form("do", "undo", "since", string(steps[1].ID))).text, after)

	r.ok("exec -- bash -c", "echo precious > old.log")
	r.ok("exec -- rm old.log")
	r.exits(0, words("undo"), "cannot put back old.log.", "could not restore old.log")
	r.sound()
}
