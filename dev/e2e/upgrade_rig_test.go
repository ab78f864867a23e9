//go:build upgrade

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/dev/postgres"
	"github.com/mosaic-agents/mosaic/dev/scripted"
)

// released is bare, with the released programs installed.
func released(t *testing.T, content files, script scripted.Script) *rig {
	t.Helper()
	programs := os.Getenv("MOSAIC_RELEASE_BIN")
	if _, err := os.Stat(filepath.Join(programs, "mosaicd")); programs == "" || err != nil {
		t.Fatalf("MOSAIC_RELEASE_BIN is %q, which lacks the released programs; run `make test-upgrade`", programs)
	}
	r := bare(t, content, script)
	r.Bin = filepath.Join(r.Dir, "installed")
	check(t, os.Symlink(programs, r.Bin))
	return r
}

// onEachJournal runs a test on the released programs with SQLite, and again with PostgreSQL and an outside Temporal.
func onEachJournal(t *testing.T, content files, script scripted.Script, test func(*rig)) {
	t.Run("SQLite", func(t *testing.T) {
		t.Parallel()
		test(released(t, content, script))
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		t.Parallel()
		r := released(t, content, script)
		r.shareOnLoopback()
		test(r)
	})
}

// shareOnLoopback has a rig that is not set up use outside servers. Its daemon stops before they do.
func (r *rig) shareOnLoopback() {
	database, err := postgres.New(r.Dir, "127.0.0.1")
	check(r.t, err)
	r.t.Cleanup(database.Crash)
	check(r.t, database.Start())
	temporal, err := harness.NewDevServer(r.Dir, "127.0.0.1")
	check(r.t, err)
	r.t.Cleanup(temporal.Kill)
	check(r.t, temporal.Start())
	const settings = "temporal: {address: '%s'}\njournal: {url: '%s'}\n"
	r.write("config.yaml", fmt.Sprintf(settings, temporal.Address, database.URL()))
	r.t.Cleanup(func() { r.Mosaic("daemon", "stop") })
}

// install replaces the rig's programs, and leaves any daemon running.
func (r *rig) install(programs string) {
	r.t.Helper()
	check(r.t, os.Remove(r.Bin))
	check(r.t, os.Symlink(programs, r.Bin))
}

// killedAt runs a daemon, which must die at a crash point before it is ready.
func (r *rig) killedAt(point string) {
	r.t.Helper()
	check(r.t, r.Arm(point))
	ended := harness.Start(r.Command(filepath.Join(r.Bin, "mosaicd")))()
	if ended.Code != -1 || r.Armed(point) {
		r.t.Fatalf("want a kill at %s: %s", point, ended)
	}
}

// upgrade installs today's programs in place of the released ones, and starts the daemon.
func (r *rig) upgrade() {
	r.t.Helper()
	r.daemonIs("", "before the upgrade")
	r.install(bin)
	r.ok("setup")
	r.ok("daemon start")
	r.daemonIs(filepath.Join(bin, "mosaicd"), "after the upgrade")
}

// killRelease kills the daemon, and requires that it was the released one.
func (r *rig) killRelease() {
	r.t.Helper()
	r.daemonIs(filepath.Join(os.Getenv("MOSAIC_RELEASE_BIN"), "mosaicd"), "before the kill")
	equal(r.t, "a daemon was killed", r.Kill(), true)
}

// daemonIs requires that the rig's daemon is this program or, if none is named, that there is no daemon.
func (r *rig) daemonIs(program, when string) {
	r.t.Helper()
	pid := r.Paths().Holder()
	if program == "" {
		equal(r.t, "the daemon's PID "+when, pid, 0)
		return
	}
	want, err := os.Stat(program)
	check(r.t, err)
	got, err := os.Stat(fmt.Sprintf("/proc/%d/exe", pid))
	check(r.t, err)
	if !os.SameFile(got, want) {
		r.t.Fatalf("the daemon %s is not %s", when, program)
	}
}

// branch makes a task's branch, and returns its name and its git tree.
func (r *rig) branch(task string) (name, tree string) {
	r.t.Helper()
	name = strings.TrimSpace(r.ok("task branch", task))
	return name, r.sh("git rev-parse " + name + "^{tree}")
}

// onBranch reads a file of a task's result.
func (r *rig) onBranch(task, path string) string {
	r.t.Helper()
	name, _ := r.branch(task)
	return r.sh("git show " + name + ":" + path)
}
