package e2e

import (
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

// fussySetup fails on any line of "list" that is not a word, as a package manager does on a broken manifest.
const fussySetup = `setup: {script: "! grep -v '^[a-z]*$' list"}`

func TestAConflictInAFileThatTheSetUpReadsReachesTheAgent(t *testing.T) {
	t.Parallel()
	r := ready(t, files{"list": "start\n"}, merger)
	r.project(fussySetup)
	apples, pears := r.detach("<<echo apples >> list>>"), r.detach("<<echo pears >> list>>")
	both := r.run(0, "nothing more", "--after", apples, "--after", pears, "--check", "grep -q apples list && grep -q pears list")
	equal(t, "attempts", both.Run.Attempts, 1)
	mentions(t, r.prompts()[0], "set-up failed", "<<<<<<< HEAD")

	r.sh("echo plums >> list; git commit -qam Plums")
	r.ok("task update --budget-turns 50", apples)
	equal(t, "the budget", r.task(apples).Run.Budget.Turns, 50)
	mentions(t, r.ok("task diff", apples), " plums\n+apples")
	r.sound()
}

func TestAHalfEditedManifestReachesTheAgentAfterAReboot(t *testing.T) {
	t.Parallel()
	r := ready(t, files{"list": "start\n"}, scripted.Steps(
		scripted.Bash("echo '{half' >> list"), scripted.Use("ask_owner", map[string]any{"question": "Go on?"}), scripted.Say("Waiting."),
		scripted.Bash("echo whole > list"), scripted.Say("Done.")))
	r.project(fussySetup)
	task := string(r.run(4, "edit the list").ID)
	r.ok("daemon stop")
	check(t, r.Reboot())
	r.ok("task answer", task, "yes")
	equal(t, "run", r.wait(0, task).Run.Status, schemas.RunCompleted)
	mentions(t, strings.Join(r.prompts(), "\n"), "set-up failed", "{half")
}
