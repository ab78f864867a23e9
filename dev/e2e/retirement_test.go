package e2e

import (
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

func TestRetirementIsPendingWhileAnEffectIsUncertainAndReopeningStartsNothing(t *testing.T) {
	t.Parallel()
	server := newCounter(t)
	r := ready(t, greeter, scripted.Steps(scripted.Bash(server.fetch()+" > /dev/null; touch begun; sleep 600"), scripted.Say("Done.")))
	view := r.run(0, "anything", "--detach", "--allow-net", server.endpoint())
	here := " --workspace " + string(view.Workspace)
	r.appears("begun")
	r.Kill()
	command := r.wait(4, string(view.ID)).Run.BlockedBy.Short()

	r.exits(4, words("workspace retire"+here), "retiring", "command "+command)
	r.exits(3, words("agent resume coder -p hello"+here), "retired")
	r.exits(3, words("workspace reopen"+here), "still retiring")
	r.ok("registration revoke coder" + here)
	r.ok("recover resolve --keep", command)
	r.eventually("it is retired", func() bool { return strings.Contains(r.ok("workspace list"), "retired") })
	r.appears("begun")
	mentions(t, r.ok("task log"), "outcome unknown", "its workspace was retired")

	r.ok("workspace reopen" + here)
	equal(t, "the run", r.wait(1, string(view.ID)).Run.Status, schemas.RunCancelled)
	r.exits(3, words("agent resume coder -p hello"+here), "no active registration")
	equal(t, "model requests", len(r.model.Requests()), 1)
	r.sound()
}

func TestAKillAtEachPointOfARetirementStillStopsAllWorkFirst(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, nil)
	for _, point := range pointsOf(t, "retirement", "admitted.workspace.retire", "outbox.sent.Retirement") {
		r.launch("resume coder --write")
		check(t, r.Arm(point))
		mentions(t, r.ok("workspace retire"), "is retired")
		r.eventually(point+" is passed", func() bool { return !r.Armed(point) })
		equal(t, "executions", r.ok("execution list"), "")
		r.ok("workspace reopen")
	}
	r.sound()
}
