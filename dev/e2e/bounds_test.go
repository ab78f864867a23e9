package e2e

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

// resumes returns the most that any run has used of its allowance.
func (r *rig) resumes() (most int) {
	for _, entry := range r.entries("--type run.changed") {
		most = max(most, decode[schemas.Run](r.t, string(entry.Body)).Resumes)
	}
	return most
}

func TestEveryCommandEndsWhenTheDaemonIsSuspended(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, obedient)
	task := r.detach(holds)
	r.appears("held")
	ends := map[string]func() harness.Result{
		"an exec under way": harness.Start(r.CLI(shell("", "touch begun; sleep 600")...)),
	}
	r.appears("begun")
	_, ends["an upload under way"] = r.beginPut("waiting for more")
	pid := r.Paths().Holder()
	check(t, syscall.Kill(pid, syscall.SIGSTOP))
	t.Cleanup(func() { _ = syscall.Kill(pid, syscall.SIGCONT) })
	for _, line := range []string{
		"task wait --timeout 5s " + task, "task log -f " + task, "task update " + task, "status", "doctor",
		"daemon stop", "daemon status", "daemon start", "run more", "exec -- true", "file put notes",
		"audit verify", "request", "backup " + filepath.Join(r.Dir, "backup"),
		"agent resume coder -p hello", "console --print-url",
	} {
		ends[line] = harness.Start(r.CLI(words(line)...))
	}
	for line, end := range ends {
		result := end()
		if result.Code == 0 || !strings.Contains(result.Stdout+result.Stderr, "daemon does not answer") {
			t.Errorf("%s: %s", line, result)
		}
	}
	check(t, syscall.Kill(pid, syscall.SIGCONT))
	r.release()
	r.wait(0, task)
	equal(t, "the daemon", r.Paths().Holder(), pid)
}

func TestAnAnswerOverALimitFailsItsRunAtOnce(t *testing.T) {
	t.Parallel()
	nested := func(depth int) scripted.Reply {
		value := strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1)
		return scripted.Use("ls", json.RawMessage(`{"unused": `+value+`}`))
	}
	r := ready(t, greeter, func(_ context.Context, request scripted.Request) scripted.Reply {
		switch prompt := request.Last().Text; {
		case strings.Contains(prompt, "at length"):
			return scripted.Say(strings.Repeat("word ", 1<<20))
		case strings.Contains(prompt, "in depth"):
			return nested(3000)
		case strings.Contains(prompt, "at the limit"):
			return nested(128)
		}
		return scripted.Say("Done.")
	})
	mentions(t, r.run(1, "answer at length").Run.Note, "limit of 4 MiB")
	deep := r.run(1, "answer in depth")
	mentions(t, deep.Run.Note, "limit of 128 levels")
	equal(t, "requests", len(r.model.Requests()), 2)
	r.ok("task revise", string(deep.ID), "answer at the limit")
	r.ok("task revise", string(deep.ID), "go on")
	equal(t, "resumes", r.resumes(), 0)
	r.sound()
}

func TestACommandThatUploadsGoesOnWhenTheDaemonIsKilled(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, obedient)
	check(t, r.Arm("upload.staged"))
	task := string(r.run(0, "<<touch made>>").ID)
	equal(t, "still armed", r.Armed("upload.staged"), false)
	for _, point := range pointsOf(t, "upload", "rebase.seeded") {
		r.sh("git commit -q --allow-empty -m " + point)
		check(t, r.Arm(point))
		r.ok("task update", task)
		equal(t, point+" is still armed", r.Armed(point), false)
	}

	// Input that can be read only once is sent again too.
	input, ended := r.beginPut("before, ")
	r.Kill()
	_, err := io.WriteString(input, "and after")
	check(t, err)
	check(t, input.Close())
	check(t, ended().Err())
	equal(t, "the file", r.ok("file read notes"), "before, and after")
	r.sound()
}

// beginPut starts to put the file notes, and returns once the daemon has the first of its input.
func (r *rig) beginPut(first string) (io.WriteCloser, func() harness.Result) {
	put := r.CLI("file", "put", "notes")
	input, err := put.StdinPipe()
	check(r.t, err)
	ended := harness.Start(put)
	_, err = io.WriteString(input, first)
	check(r.t, err)
	r.eventually("the upload has begun", func() bool {
		begun, _ := filepath.Glob(filepath.Join(r.Paths().Data, "staging/upload*"))
		for _, path := range begun {
			content, _ := os.ReadFile(path)
			return len(content) > 0
		}
		return false
	})
	return input, ended
}
