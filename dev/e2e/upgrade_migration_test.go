//go:build upgrade

package e2e

import (
	"os"
	"testing"
)

// The release's verification would find any row of the new format, so it shows that the kill left none.
func TestUpgradeThatIsKilledLeavesTheOldFormatOrTheNew(t *testing.T) {
	t.Parallel()
	onEachJournal(t, greeter, nil, func(r *rig) {
		release := os.Getenv("MOSAIC_RELEASE_BIN")
		check(r.t, r.Init(r.model.URL).Err())
		r.ok("exec -- bash -c", "echo first > mine")
		r.killRelease()

		r.install(bin)
		r.killedAt("migration.written")
		r.install(release)
		r.ok("audit verify")
		r.ok("exec -- bash -c", "echo second >> mine")
		r.killRelease()

		r.install(bin)
		r.killedAt("migration.committed")
		r.install(release)
		r.exits(1, words("daemon start"), "it has format 2", "nothing was changed")
		r.upgrade()
		equal(r.t, "the file", r.ok("file read mine"), "first\nsecond\n")
		r.sound()
	})
}

func TestUpgradeOfSeveralHostsWaitsUntilAllHaveStopped(t *testing.T) {
	t.Parallel()
	a := released(t, greeter, upgradeModel)
	a.shareOnLoopback()
	check(t, a.Init(a.model.URL).Err())
	b := a.another()
	second := b.hostID()
	a.ok("host drain")
	task := a.detach(stalled, "--check", `[ "$(cat count)" = x ]`)
	b.counted()
	a.ok("daemon stop")

	a.install(bin)
	a.exits(1, words("daemon start"), second.Short(), "still runs the earlier version", "nothing was changed")
	b.killRelease()
	a.eventually("the server has seen the other host go", func() bool { return a.Mosaic("daemon", "start").Code == 0 })
	b.upgrade()
	run := a.wait(0, task).Run
	equal(t, "the run's host", run.Host, second)
	equal(t, "interrupted commands", run.Interrupted, 1)
	equal(t, "count", a.onBranch(task, "count"), "x\n")
	a.sound()
}
