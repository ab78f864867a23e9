//go:build cluster

package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/schemas"
)

func TestClusterFileCommandsReachAWorkspaceOnAnotherHost(t *testing.T) {
	t.Parallel()
	desk, worker := deskAndWorker(t, greeter, nil)
	worker.ok("exec -- bash -c", "echo first > mine")
	mentions(t, desk.ok("file list"), "mine")
	equal(t, "the file", desk.ok("file read mine"), "first\n")
	desk.exits(3, words("file read absent"), "absent")
	desk.exits(125, words("exec -- true"), "on host", worker.hostID().Short())

	desk.sh("echo second | mosaic file put mine; mosaic file put empty </dev/null; mosaic file delete greet.sh")
	desk.sh("head -c 3000000 /dev/urandom > ../large; mosaic file put large < ../large")
	desk.sh("mosaic file read large | cmp - ../large")
	equal(t, "the large file", worker.ok("exec --read-only -- bash -c", "sha256sum < large"), desk.sh("sha256sum < ../large"))
	equal(t, "undone", desk.ok("undo"), "deleted\tlarge\n")
	mentions(t, desk.ok("workspace diff"), "+second", "-echo Helo", "empty")

	desk.sh("head -c 1500000 /dev/urandom > newer; git add newer; git commit -qm 'A bundle of several chunks'")
	desk.ok("workspace sync")
	equal(t, "the files there", worker.ok("file read mine"), "second\n")
	equal(t, "the branch", desk.sh("git diff --name-only HEAD $(mosaic workspace branch)"), "empty\ngreet.sh\nmine\n")

	worker.ok("daemon stop")
	desk.exits(3, words("file read mine"), "stopped or out of reach", "mosaic host list")
	desk.sound()
}

func TestClusterChangeOnAnotherHostIsMadeAtMostOnce(t *testing.T) {
	t.Parallel()
	desk, worker := deskAndWorker(t, greeter, nil)
	worker.ok("exec -- bash -c", "echo first > mine")
	undos := func() int {
		return strings.Count(desk.ok("audit log --json --type file.intent"), `"action":"`+string(schemas.FileUndo))
	}

	// A request that the other host never took is refused, and is not served when that wakes.
	frozen := worker.Paths().Holder()
	check(t, syscall.Kill(frozen, syscall.SIGSTOP))
	refused := desk.Mosaic("undo")
	check(t, syscall.Kill(frozen, syscall.SIGCONT))
	equal(t, "the exit code", refused.Code, 3)
	mentions(t, refused.Stderr, "stopped or out of reach")
	desk.eventually("the other host answers", func() bool { return desk.Mosaic("file", "list").Code == 0 })
	equal(t, "the file", desk.ok("file read mine"), "first\n")
	equal(t, "undos", undos(), 0)

	// One that it took is unknown, and is not served again when that restarts.
	check(t, worker.Arm("file.published"))
	undo := harness.Start(desk.CLI("undo"))
	worker.eventually("the other host has died", func() bool {
		return !worker.Armed("file.published") && worker.Paths().Holder() == 0
	})
	worker.ok("daemon start")
	unknown := undo()
	equal(t, "the exit code", unknown.Code, 4)
	mentions(t, unknown.Stderr, "may have acted")
	omits(t, desk.ok("file list"), "mine")
	equal(t, "undos", undos(), 1)
	desk.sound()
}

func TestClusterInterruptedCommandIsUndoneFromAnotherHost(t *testing.T) {
	t.Parallel()
	desk, worker := deskAndWorker(t, greeter, obedient)
	server := newCounter(t)
	task := desk.detach("<<"+server.fetch()+"; touch called; sleep 600>>", "--allow-net", server.endpoint())
	worker.appears("called")
	worker.Kill()
	worker.ok("daemon start")
	desk.ok("recover resolve --undo --note seen", string(desk.wait(4, task).Run.BlockedBy))
	equal(t, "the result is empty", desk.wait(0, task).Unchanged, true)
	equal(t, "hits", server.hits.Load(), 1)
}
