package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

// fingerprint covers every name, mode, time and byte under the checkout, .git included.
const fingerprint = `find . -printf '%p %m %T@ %s\n' | sort | sha256sum; find . -type f -print0 | sort -z | xargs -0 cat | sha256sum`

func mainJob(r *rig) {
	t := r.t
	before := r.sh(fingerprint)
	result := r.exits(0, words("run", "make the failing test pass", "--check", "sh test.sh"),
		"Looking first.", "sh test.sh", "exit 1", "greet.sh", "tokens, $0.", "mosaic task diff", "mosaic task land")
	mentions(t, result.Stdout, "ready-for-review", "passed")
	view := decode[schemas.TaskView](t, r.ok("task show --json"))
	id := string(view.ID)
	equal(t, "run", view.Run.Status, schemas.RunCompleted)
	equal(t, "attempts", view.Run.Attempts, 1)
	if usage := view.Run.Usage; usage.InputTokens == 0 || usage.OutputTokens == 0 || usage.CostUSD == 0 {
		t.Errorf("tokens and cost were not recorded: %+v", usage)
	}
	mentions(t, r.ok("task diff", id[:6]), "-echo Helo\n+echo Hello\n")
	mentions(t, r.ok("task accept", id), "is accepted")
	equal(t, "the checkout", r.sh(fingerprint), before)

	equal(t, "branch", r.ok("task branch", id), "mosaic/"+id+"\n")
	equal(t, "status after branching", r.sh("git status --porcelain; git branch --show-current"), "main\n")
	r.sh("git merge -q mosaic/" + id + " && sh test.sh")
	r.sound()
}

var repair = scripted.Steps(
	scripted.Reply{Text: "Looking first.", Calls: scripted.Bash("sh test.sh").Calls},
	scripted.Use("read", map[string]any{"path": "greet.sh"}), fix, scripted.Say("Fixed the spelling."))

func TestTheMainJobOnEachAPI(t *testing.T) {
	t.Parallel()
	for api, flags := range map[string]string{
		"anthropic-messages": "--provider anthropic --model claude-haiku-4-5",
		"openai-responses":   "--provider openai --model gpt-5",
		"openai-completions": "--provider openrouter --model openai/gpt-4o",
	} {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			content := maps.Clone(greeter)
			content["AGENTS.md"] = "Greetings end without a full stop.\n"
			r := bare(t, content, repair)
			r.ok("init --api-key-env SCRIPTED_KEY "+flags, "--base-url", r.model.URL+"/v1")
			mainJob(r)

			first := r.model.Requests()[0]
			equal(t, "API", first.API, api)
			equal(t, "key", first.Key, harness.Key)
			equal(t, "tools", fmt.Sprint(slices.Sorted(slices.Values(first.Tools))),
				"[ask_owner bash edit find give_up grep ls message_receive process read write]")
			mentions(t, first.System, "software engineer", "Greetings end without a full stop.")
			mentions(t, r.ok("record list context-source"), "agents.md")
			order := r.ok("audit log")
			if started := strings.Index(order, "execution.started"); started < 0 || started > strings.Index(order, "turn.started") {
				t.Errorf("the manifest must be published before the first prompt:\n%s", order)
			}
		})
	}
}

func TestTheKeyReachesOnlyTheProvider(t *testing.T) {
	t.Parallel()
	hunting, looked := make(chan struct{}), make(chan struct{})
	r := ready(t, greeter, func(ctx context.Context, request scripted.Request) scripted.Reply {
		if request.Turn() == 0 {
			return scripted.Bash(
				`env; cat /proc/*/environ /proc/*/cmdline; grep -rs sk-scripted /tmp /home /etc /workspace; echo searched`)
		}
		close(hunting)
		select {
		case <-looked:
		case <-ctx.Done():
		}
		return scripted.Say("Nothing there.")
	})
	task := r.detach("a private objective")
	<-hunting
	last := r.model.Requests()[1]
	equal(t, "key", last.Key, harness.Key)
	mentions(t, last.Last().Text, "searched", "HOME=/home/mosaic")
	omits(t, string(last.Body), harness.Key)

	// The engine is alive and mid-request. Its init hides from other processes, and Node does not.
	engines := lines[schemas.Execution](r, "execution list")
	node := strings.TrimSpace(r.sh(fmt.Sprintf("cat /proc/%d/task/*/children", engines[0].Cohort.PID)))
	seen := r.sh(fmt.Sprintf(
		"cat /proc/%[1]s/environ /proc/%[1]s/cmdline /proc/%[2]d/environ; find /proc/%[1]s/root/ -name models.json -not -path '*/node_modules/*' -not -path '*/root/proc/*' -exec cat {} + 2>/dev/null || true",
		node, r.Paths().Holder()))
	mentions(t, seen, "PI_OFFLINE=1", "baseUrl", "MOSAIC_HOME=")
	omits(t, seen, harness.Key)
	// The relay is open now, on the port that the engine was given, and a command cannot reach it.
	relay := regexp.MustCompile(`127\.0\.0\.1:(\d+)`).FindStringSubmatch(seen[strings.Index(seen, "baseUrl"):])[1]
	r.exits(1, shell("", "echo > /dev/tcp/127.0.0.1/"+relay), "Connection refused")
	close(looked)
	r.wait(0, task)

	histories := r.histories()
	mentions(t, fmt.Sprint(slices.Sorted(maps.Keys(histories))), "command-", "launch-", "run-")
	for _, history := range histories {
		omits(t, readable(t, history), harness.Key, "a private objective", "searched", "Nothing there")
	}
	r.ok("daemon stop")
	check(t, filepath.WalkDir(r.Paths().Data, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte(harness.Key)) {
			t.Errorf("the key is in %s", path)
		}
		return err
	}))
	equal(t, "modes", r.sh(`cd "$MOSAIC_HOME" && stat -c %a keys/anthropic data data/mosaic.sock`), "600\n700\n600\n")
}

func TestAFailedCheckGoesBackToTheAgent(t *testing.T) {
	t.Parallel()
	// The first attempt passes only with a file that git ignores, and one in the agent's home.
	r := ready(t, greeter, scripted.Steps(
		scripted.Bash(
			`mkdir build; echo 'echo Hello' | tee build/real.sh > ~/real.sh; echo 'sh build/real.sh || sh ~/real.sh || echo Helo' > greet.sh; sh test.sh`),
		scripted.Say("Done."), scripted.Bash("echo 'echo Hello' > greet.sh"), scripted.Say("Really done.")))
	view := r.run(0, "greet properly", "--check", "sh test.sh", "--check", "true")
	equal(t, "attempts", view.Run.Attempts, 2)
	equal(t, "verification", view.Verification, schemas.ChecksPassed)
	prompts := r.prompts()
	equal(t, "prompts", len(prompts), 2)
	mentions(t, prompts[1], "sh test.sh", "exit 1", "want Hello, got Helo")
	r.sound()
}

func TestARunOutOfAttemptsIsADeadLetterUntilRetried(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, scripted.Steps(scripted.Say("Looks fine."), scripted.Say("Still fine."), fix, scripted.Say("Fixed.")))
	view := r.run(1, "greet properly", "--check", "sh test.sh", "--max-attempts", "2")
	equal(t, "run", view.Run.Status, schemas.RunDeadLetter)
	equal(t, "attempts", view.Run.Attempts, 2)
	r.exits(3, words("task accept"), "blocked")
	r.ok("task retry")
	equal(t, "after the retry", r.wait(0, string(view.ID)).Status, schemas.WorkReadyForReview)
	mentions(t, r.ok("knowledge show remediation"), "operator-fixed")
}

func TestARunWithNoCheckIsLabelledUncheckedAndCanBeSentBack(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, scripted.Steps(scripted.Say("Nothing to do."), fix, scripted.Say("Fixed.")))
	r.exits(0, words("run", "look around"), "unchecked")
	mentions(t, r.ok("task list"), "unchecked")
	equal(t, "empty diff", r.ok("task diff"), "")
	r.ok("task reject --reason", "the greeting is misspelt")
	view := decode[schemas.TaskView](t, r.ok("task retry --json"))
	r.wait(0, string(view.ID))
	mentions(t, r.prompts()[1], "the greeting is misspelt")
	mentions(t, r.ok("task diff"), "+echo Hello")
}

func TestClosingTheTerminalDoesNotStopTheWork(t *testing.T) {
	t.Parallel()
	asked, closed := make(chan struct{}), make(chan struct{})
	r := ready(t, greeter, func(ctx context.Context, request scripted.Request) scripted.Reply {
		if request.Turn() > 0 {
			return scripted.Say("Fixed.")
		}
		close(asked)
		<-closed
		return fix
	})
	r.ok("daemon stop") // so that the doomed process group is the one that starts it
	cmd := r.CLI("run", "greet properly", "--check", "sh test.sh")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	wait := harness.Start(cmd)
	<-asked
	daemon := r.Paths().Holder()
	check(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGHUP))
	wait()
	equal(t, "what ended the CLI", cmd.ProcessState.Sys().(syscall.WaitStatus).Signal(), syscall.SIGHUP)
	close(closed)
	r.ok("task wait")
	equal(t, "daemon", r.Paths().Holder(), daemon)
}

func TestRunsWorkSideBySideAndCancelStopsOne(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, func(_ context.Context, request scripted.Request) scripted.Reply {
		if request.Turn() > 0 {
			return scripted.Say("Done.")
		} else if strings.Contains(request.Last().Text, "endless") {
			return scripted.Bash("touch begun; sleep 600")
		}
		return fix
	})
	endless := r.detach("endless")
	r.appears("begun")
	r.run(0, "quick", "--check", "sh test.sh && test ! -e begun")
	r.exits(4, words("task wait --timeout 50ms", endless), "still running")
	r.ok("task cancel", endless)
	equal(t, "run", r.wait(1, endless).Run.Status, schemas.RunCancelled)
	r.sound()
	mentions(t, r.ok("audit log --type command.finished --task", endless), "cancelled")
}

func TestAReviewerSendsWorkBackAndThenAcceptsIt(t *testing.T) {
	t.Parallel()
	coder := scripted.Steps(fix, scripted.Say("Fixed."), scripted.Use("write", map[string]any{
		"path":    "NOTES",
		"content": "why\n",
	}), scripted.Say("Noted."))
	r := ready(t, greeter, func(ctx context.Context, request scripted.Request) scripted.Reply {
		if !slices.Contains(request.Tools, "task_accept") {
			return coder(ctx, request)
		}
		equal(t, "the reviewer's tools", fmt.Sprint(slices.Sorted(slices.Values(request.Tools))),
			"[audit_read find grep ls message_receive read task_accept work_read]")
		prompt := request.Messages[0].Text
		if request.Turn() > 0 {
			equal(t, "the verdict's answer: "+request.Last().Text, request.Last().IsError, false)
			return scripted.Say("Reviewed.")
		}
		verdict := decode[map[string]any](t, prompt[strings.LastIndex(prompt, "\n"):])
		verdict["verdict"], verdict["reason"] = "reject", "add a NOTES file"
		if strings.Contains(prompt, "+why") {
			verdict["verdict"], verdict["reason"] = "accept", "good"
		}
		return scripted.Use("task_accept", verdict)
	})
	view := r.run(0, "greet properly", "--check", "sh test.sh", "--review", "reviewer")
	equal(t, "status", view.Status, schemas.WorkAccepted)
	equal(t, "attempts", view.Run.Attempts, 2)
	mentions(t, r.ok("record list decision"), "agent:reviewer")
	r.sound()
}

func TestEveryToolWorksThroughTheBroker(t *testing.T) {
	t.Parallel()
	type args = map[string]any
	calls := []struct {
		reply scripted.Reply
		says  string
	}{
		{scripted.Use("ls", args{}), "docs/"},
		{scripted.Use("find", args{"pattern": "*.md"}), "docs/a.md"},
		{scripted.Use("grep", args{"pattern": "sec.nd"}), "docs/a.md:2"},
		{scripted.Use("read", args{"path": "/workspace/docs/a.md", "offset": 2, "limit": 1}), "offset=3"},
		{
			scripted.Use("edit", args{
				"path":  "docs/a.md",
				"edits": []args{{"oldText": "first\nsecond", "newText": "one\ntwo"}},
			}),
			"docs/a.md",
		},
		{
			scripted.Use("edit", args{"path": "docs/a.md", "edits": []args{{"oldText": "absent", "newText": "x"}}}),
			"not",
		},
		{
			scripted.Use("write", args{"path": "new/big.txt", "content": strings.Repeat("line\n", 150000)}),
			"new/big.txt",
		},
		{scripted.Bash("seq 1 500000; ln -s /etc/passwd out"), "500000"},
		{scripted.Use("read", args{"path": "out"}), "outside"},
		{scripted.Use("read", args{"path": "../x"}), "outside"},
		{scripted.Use("read", args{"path": "nothing.txt"}), "nothing.txt"},
		{scripted.Use("bash", args{"command": "rm out new/big.txt; sleep 600", "timeout": 2}), "time limit"},
	}
	served := 0
	r := ready(t, files{"docs/a.md": "first\r\nsecond\r\nthird\r\n"}, func(_ context.Context, request scripted.Request) scripted.Reply {
		if len(request.Tools) == 0 {
			return scripted.Say("A summary.") // the large write brings on a compaction
		}
		turn := served
		served++
		if turn > 0 {
			mentions(t, request.Last().Text, calls[turn-1].says)
		}
		if turn == len(calls) {
			return scripted.Say("Done.")
		}
		return calls[turn].reply
	})
	r.run(0, "use every tool")
	equal(t, "turns", served, len(calls)+1)
	mentions(t, r.ok("task diff"), "+one\r\n+two\r\n third\r\n")
	r.sound()
}
