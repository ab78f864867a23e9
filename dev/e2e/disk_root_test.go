//go:build root

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/dev/scripted"
)

func (r *rig) freeMiB() int64 {
	var disk unix.Statfs_t
	check(r.t, unix.Statfs(r.Paths().Data, &disk))
	return int64(disk.Bavail) * disk.Bsize >> 20
}

func TestRootARunawayCommandIsStoppedAndTheAgentIsTold(t *testing.T) {
	t.Parallel()
	r := bare(t, greeter, scripted.Steps(
		scripted.Bash("yes > out.log"),
		scripted.Bash("rm out.log"),
		scripted.Bash("exec 3> hidden; rm hidden; yes >&3"),
		scripted.Bash("fallocate -l 10G claimed; stat -c %b claimed; rm claimed"),
		scripted.Say("Done.")))
	r.Env = append(r.Env, "MOSAIC_DISK_RESERVE=150M")
	r.onDisk("600M")
	r.ok("workspace create beside")
	bystander := harness.Start(r.CLI(words("exec --workspace beside -- bash -c",
		"touch waiting; until [ -e go ]; do sleep 0.1; done")...))
	waiting := r.appears("waiting")

	r.run(0, "write a log")
	answers := r.answers()
	for _, stopped := range []string{answers[0], answers[2]} {
		mentions(t, stopped, "stopped because the disk is nearly full", "Delete what you do not need")
		omits(t, stopped, "No space left")
	}
	equal(t, "clearing up", answers[1], "(no output)")
	mentions(t, answers[3], "not supported", "\n0\n")
	check(t, os.WriteFile(filepath.Join(filepath.Dir(waiting), "go"), nil, 0o644))
	check(t, bystander().Err())

	// This writer is slow enough that no load on the machine makes a look come too late.
	const steady = "while head -c 2M /dev/urandom >> data; do sleep 0.01; done"
	r.exits(137, words("exec -- bash -c", steady), "the disk is nearly full")
	if free := r.freeMiB(); free < 150 {
		t.Errorf("%d MiB are left of a reserve of 150", free)
	}
	r.ok("exec -- rm data")
	r.sound()
}

func TestRootACommandIsHeldToWhatItMayWrite(t *testing.T) {
	t.Parallel()
	r := bare(t, greeter, scripted.Steps(
		scripted.Bash("head -c 12M /dev/zero > /tmp/large; sleep 600"),
		scripted.Bash("rm /tmp/large; head -c 15M /dev/zero > a.log"),
		scripted.Bash("head -c 15M /dev/zero > b.log"),
		scripted.Bash("head -c 15M /dev/zero | tee c.log > ~/d; sleep 600"),
		scripted.Say("Done.")))
	r.onDisk("300M")
	r.sh(`sed -i 's/scratch: 2G/scratch: 8M/; s/disk: 20G/disk: 20M/' "$MOSAIC_HOME/policy/sandboxes/repo.yaml"`)
	r.ok("config apply")
	r.run(0, "write much")
	answers := r.answers()
	mentions(t, answers[0], "hit its scratch space limit of 8 MiB")
	equal(t, "two commands that are each below it", fmt.Sprint(answers[1:3]), "[(no output) (no output)]")
	mentions(t, answers[3], "hit its limit of 20 MiB written to disk")
}

func TestRootOnADiskThatSomethingElseFilledTheOwnerCanStillClearUp(t *testing.T) {
	t.Parallel()
	r := bare(t, greeter, scripted.Steps(scripted.Bash("head -c 20M /dev/zero > big.log; touch begun; sleep 600")))
	r.onDisk("400M")
	task := r.detach("wait")
	r.appears("begun")
	fill := func() {
		for range 2 { // the file system gives a little back once it has written the rest
			r.Shell(`cat /dev/zero >> "$MOSAIC_HOME/data/filler" || sync -f "$MOSAIC_HOME/data"`)
		}
		equal(t, "free", r.freeMiB(), 0)
	}
	fill()
	r.exits(1, words("doctor"), "fail disk", "mosaic prune")
	fill()
	mentions(t, r.ok("status"), "the disk has only", task[:8])
	fill()
	r.ok("task cancel", task)
	r.eventually("the command has ended", func() bool { return !strings.Contains(r.ok("execution list"), "engine") })
	r.ok("daemon stop")
	fill()
	r.ok("status")
	fill()
	r.ok("task cancel --give-up", task)
	fill()
	r.ok("prune")
	r.ok("prune --discard")
	if free := r.freeMiB(); free < 20 {
		t.Errorf("the prune left %d MiB free", free)
	}
	r.sound()
}

func TestRootACheckThatMeetsAFullDiskIsRunAgainAndCostsNoAttempt(t *testing.T) {
	t.Parallel()
	r := bare(t, greeter, obedient)
	r.onDisk("400M")
	const writing = "[ -e change ] || exit 0; touch held; until [ -e go ]; do sleep 0.1; done; " +
		"head -c 100M /dev/zero > large && rm large"
	task := r.detach("<<touch change>>", "--cold", "--check", writing)
	const held = `"$MOSAIC_HOME"/data/copies -name held`
	r.eventually("the check waits", func() bool { return r.Shell("find "+held).Stdout != "" })
	r.sh(`cd "$MOSAIC_HOME/data"; touch go; cat /dev/zero > filler || sync -f .; cat /dev/zero >> filler || :
		sleep 0.5; mv go "$(find ` + held + ` -printf %h)"`)
	r.eventually("the check has met the full disk", func() bool {
		return strings.Contains(r.Mosaic(words("audit log --json --type command.finished")...).Stdout, `"cutoff":"disk-full"`)
	})

	check(t, os.Remove(filepath.Join(r.Paths().Data, "filler")))
	r.eventually("it is checked again", func() bool {
		r.Shell("find " + held + " -execdir touch go ';'")
		return r.task(task).Run.Status.Ended()
	})
	equal(t, "attempts", r.wait(0, task).Run.Attempts, 1)
}

func TestRootAConversationThatCannotBeStoredIsNoFailureOfTheModel(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, scripted.Steps(scripted.Say(strings.Repeat("More than there is room for. ", 10_000))))
	sessions := filepath.Join(r.Paths().Data, "sessions")
	check(t, os.MkdirAll(sessions, 0o700))
	check(t, unix.Mount("tmpfs", sessions, "tmpfs", 0, "size=128k"))
	t.Cleanup(func() { check(t, unix.Unmount(sessions, unix.MNT_DETACH)) })

	task := r.detach("say much")
	r.eventually("the engine is stopped", func() bool { return r.ok("audit log --json --type execution.stopping") != "" })
	check(t, unix.Mount("", sessions, "", unix.MS_REMOUNT, "size=10M"))
	equal(t, "attempts", r.wait(0, task).Run.Attempts, 1)
}

// What a user frees there goes to root's share, so only the room that the journal already holds is of use.
func TestRootAnOrdinaryUserIsAnsweredOnADiskThatRootFilled(t *testing.T) {
	t.Parallel()
	const user = 64010
	r := bare(t, greeter, nil)
	disk, err := r.OnDisk("400M", "-m", "30")
	check(t, err)
	t.Cleanup(func() { check(t, disk.Unmount()) })
	r.sh(`mkdir ../bin; cp "$(dirname "$(command -v mosaic)")"/mosaic* ../bin; chown -R 64010:64010 ..`)
	r.Bin = filepath.Join(r.Dir, "bin")
	r.User = user
	r.Env = append(r.Env, "HOME="+r.Dir, "XDG_CACHE_HOME="+filepath.Join(r.Dir, "cache"))
	r.ok("status")

	r.User = 0
	r.Shell(`cat /dev/zero >> "$MOSAIC_HOME/data/filler" || sync -f "$MOSAIC_HOME/data"
		cat /dev/zero >> "$MOSAIC_HOME/data/filler"`)
	r.User = user
	for range 20 {
		mentions(t, r.ok("status"), "the disk has only 0 MB")
	}
	r.exits(1, words("doctor"), "fail disk")
}
