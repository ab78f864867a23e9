//go:build upgrade

package e2e

import (
	"testing"

	"github.com/mosaic-agents/mosaic/schemas"
)

// handoverPoints are the release's crash points from submitting a result to recording its checks, in order.
var handoverPoints = []string{
	"run.submit.begun", "admitted.result.submit", "run.submitted", "run.check.begun", "run.checked",
}

// Each point has a home of its own, since the release would finish one run when it was started for the next.
func TestUpgradeFinishesARunThatWasKilledBetweenSubmittingAndChecking(t *testing.T) {
	t.Parallel()
	for _, point := range handoverPoints {
		t.Run(point, func(t *testing.T) {
			t.Parallel()
			r := released(t, greeter, obedient)
			check(t, r.Init(r.model.URL).Err())
			task := r.detach(holds, "--no-baseline", "--check", `[ "$(cat count)" = x ]`)
			r.appears("held")
			check(t, r.Arm(point))
			r.release()
			r.eventually("the release has died", func() bool { return !r.Armed(point) && r.Paths().Holder() == 0 })
			asked := len(r.model.Requests())

			r.upgrade()
			view := r.wait(0, task)
			equal(t, "attempts", view.Run.Attempts, 1)
			equal(t, "verification", view.Verification, schemas.ChecksPassed)
			equal(t, "requests to the model", len(r.model.Requests()), asked)
			r.ok("task accept", task)
			name, _ := r.branch(task)
			r.sh("git merge -q --ff-only " + name)
			equal(t, "what was merged", r.sh("git diff --name-only HEAD~; cat count"), "count\nx\n")
			r.sound()
		})
	}
}
