//go:build root

package e2e

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/schemas"
)

func TestRootAPlanServesNobodyOnTheSharedSocket(t *testing.T) {
	t.Parallel()
	r := bare(t, notesRepository, following)
	socket := filepath.Join(r.Dir, "shared.sock")
	r.write("config.yaml", "socket:\n  path: "+socket+"\n  group: 64000\n")
	p := onPlan(r)
	r.write("policy/roles/peer.yaml", "operations: [work.read, file.read, file.change, command.execute, result.submit, audit.read, "+
		"conversation.read, message.send, run.retry, run.watch, task.accept, task.change, execution.launch, execution.control]\n"+
		"paths: [{path: null, access: write}]\nendpoints: ['*']\n")
	r.write("policy/principals/colleague.yaml", "uid: 64001\nrole: peer\nprojects: [repo]\n")
	r.ok("config apply")
	r.sh("cp $(command -v mosaic) ../mosaic; chmod 755 .. ../mosaic")
	asColleague := func(line string, more ...string) harness.Result {
		cmd := r.Command(filepath.Join(r.Dir, "mosaic"), words("--project repo --socket "+socket+" "+line, more...)...)
		cmd.Dir = "/"
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 64001, Gid: 64001, Groups: []uint32{64000}}}
		return harness.Start(cmd)()
	}
	task := r.run(0, toRun("echo 1 >> notes"))
	id := string(task.ID)
	mentions(t, asColleague("task revise", id, "More.").String(), "caused by colleague")
	equal(t, "who paid", p.payers(), "pp")

	p.withKeyForOthers()
	check(t, asColleague("task retry", id).Err())
	r.wait(0, id)
	equal(t, "who paid", p.payers(), "ppk")

	// A word from them in the middle of the owner's round moves the rest of it to the key.
	r.ok("task revise --detach", id, toRun("touch began; until [ -e go ]; do sleep 0.1; done"))
	began := r.appears("began")
	check(t, asColleague("message send --for 1h --workspace "+string(task.Workspace)+" coder", "Hurry.").Err())
	r.sh("touch " + filepath.Join(filepath.Dir(began), "go"))
	equal(t, "the run", r.wait(0, id).Run.Status, schemas.RunCompleted)
	equal(t, "who paid", p.payers(), "ppkpk")
}
