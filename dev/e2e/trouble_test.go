package e2e

import (
	"context"
	"debug/buildinfo"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

func TestProviderFailuresNameTheirCauseAndFix(t *testing.T) {
	t.Parallel()
	var status atomic.Int64
	r := ready(t, greeter, func(context.Context, scripted.Request) scripted.Reply {
		return scripted.Reply{Status: int(status.Load()), Text: "the provider's words"}
	})
	fails := func(says ...string) {
		t.Helper()
		view := r.run(1, "anything")
		equal(t, "run", view.Run.Status, schemas.RunFailed)
		mentions(t, view.Run.Note, says...)
	}
	status.Store(http.StatusUnauthorized)
	fails("account anthropic", "401", "mosaic account set-key anthropic")
	equal(t, "requests after a 401", len(r.model.Requests()), 1)
	status.Store(http.StatusNotFound)
	fails("claude-haiku-4-5", "mosaic init --model")

	check(t, os.Remove(filepath.Join(r.Home, "keys/anthropic")))
	fails("no usable key", "mosaic account set-key anthropic")
	r.exits(1, words("doctor"), "account set-key anthropic")
	r.ok("account set-key anthropic --api-key-env SCRIPTED_KEY")
	status.Store(0)
	r.ok("task retry")
	r.ok("task wait")

	gone := scripted.Start(scripted.Steps(scripted.Say("never")))
	gone.Close()
	r.ok("init --base-url", gone.URL)
	fails("cannot be reached", gone.URL, "--base-url")
}

func TestAPassingOutageSendsTheMessageOnce(t *testing.T) {
	t.Parallel()
	var asked atomic.Int64
	r := ready(t, greeter, func(context.Context, scripted.Request) scripted.Reply {
		if asked.Add(1) == 1 {
			return scripted.Reply{Status: http.StatusServiceUnavailable}
		}
		return scripted.Say("Done.")
	})
	equal(t, "attempts", r.run(0, "anything").Run.Attempts, 1)
	equal(t, "prompts", len(r.prompts()), 1)
}

func TestInitSaysWhatItLacks(t *testing.T) {
	t.Parallel()
	r := bare(t, greeter, nil)
	r.exits(2, words("run anything"), "mosaic init")
	r.exits(2, words("init"), "--provider", "--model")
	r.exits(2, words("init --provider anthropic --model claude-haiku-4-5"), "needs a key", "--api-key-env")
	r.exits(2, words(
		"init --provider anthropic --model claude-haiku-4-5 --api-key-env NOT_SET_ANYWHERE"), "export NOT_SET_ANYWHERE=")
	omits(t, r.exits(2, words(
		"init --provider anthropic --model m --api-key-env", harness.Key), "name of a variable").Stderr, harness.Key)
	r.exits(2, words("init --provider mine --model m"), "--base-url")
	r.exits(2, words("init --provider azure --model m"), "--base-url", "openai.azure.com")
	r.exits(2, words("init --provider ollama --model m --base-url localhost:11434"), "http://localhost:11434")
	if _, err := os.Stat(r.Home); err == nil {
		t.Error("a refused init left files behind")
	}
	r.exits(0, words(
		"init --provider anthropic --model claude-haiku-45 --api-key-env SCRIPTED_KEY --base-url",
		r.model.URL), "claude-haiku-4-5")

	for script, says := range map[string]string{
		"mkdir ../plain && cd ../plain":   "git init",
		"git init -q ../new && cd ../new": "git commit",
	} {
		result := r.Shell(script + " && GIT_CEILING_DIRECTORIES=$PWD/.. mosaic init --provider local --model m --base-url " + r.model.URL)
		equal(t, "exit", result.Code, 1)
		mentions(t, result.Stderr, says)
	}
	r.exits(2, words("task frobnicate"), "no command")
	r.exits(2, words("run two words"), "quotes")
	r.exits(3, words("task show ffff"), "missing-state", "ffff")
}

func TestAMissingBubblewrapNamesTheInstallLine(t *testing.T) {
	t.Parallel()
	r := bare(t, greeter, nil)
	git, err := exec.LookPath("git")
	check(t, err)
	check(t, os.Symlink(git, filepath.Join(r.Dir, "git")))
	r.Env = []string{"PATH=" + r.Dir}
	r.exits(1, words("init --provider local --model m --base-url", r.model.URL), "bubblewrap", "fix:")
	r.exits(1, words("doctor"), "fail", "bubblewrap")
}

func TestABadConfigFileIsNamedWithItsLine(t *testing.T) {
	t.Parallel()
	r := bare(t, greeter, nil)
	for text, says := range map[string]string{
		"log:\n  level: info\ntemporal:\n  addr: x\n": `config.yaml:4: unknown setting "temporal.addr"`,
		"runs:\n  concurrency: many\n":                "config.yaml:2: runs.concurrency",
		"runs: [\n":                                   "not valid YAML",
	} {
		r.write("config.yaml", text)
		r.exits(1, words("task list"), says)
	}
	r.exits(1, words("doctor"), "config.yaml")
	r.write("config.yaml", "\uFEFFruns:\r\n  concurrency: 2\r\n")
	r.ok("task list")
	r.ok("doctor")
}

func TestDoctorAndSetupGoByTheVersionOfPiThatIsChosen(t *testing.T) {
	t.Parallel()
	r := bare(t, greeter, nil)
	r.write("config.yaml", "engine: {version: 0.0.1}")
	r.exits(1, words("doctor"), "Pi 0.0.1) is not installed")
	r.write("config.yaml", "engine: {version: newest}") // refused before any download
	r.exits(1, words("setup"), `"newest" is not an exact version`)
	r.exits(1, words("init --provider local --model m --base-url", r.model.URL), `"newest" is not an exact version`)
}

func TestALongHomeWithOddCharactersWorks(t *testing.T) {
	t.Parallel()
	r := bare(t, greeter, repair)
	r.Home = filepath.Join(r.Dir, strings.Repeat("a long näme ", 12), "100% #1 it's?"+strings.Repeat("x", 120))
	check(t, r.Init(r.model.URL).Err())
	mainJob(r)
}

func TestADirtyCheckoutRunsFromHeadAndSaysSo(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, scripted.Steps(scripted.Bash(
		"cat greet.sh; ls; git stash list; git log --all -p"), scripted.Say("Seen.")))
	r.sh("echo stashed-secret > greet.sh; git stash -q; echo uncommitted > greet.sh; touch untracked")
	r.exits(0, words("run look"), "without your 2 uncommitted changes")
	seen := r.model.Requests()[1].Last().Text
	mentions(t, seen, "echo Helo")
	omits(t, seen, "uncommitted", "untracked", "stashed-secret")
}

func TestThereIsOneDaemonForADataRoot(t *testing.T) {
	t.Parallel()
	r := bare(t, greeter, nil)
	equal(t, "ready before a start", decode[schemas.Status](t, r.ok("daemon status --json")).Ready, false)
	var waits []func() harness.Result
	for range 4 {
		waits = append(waits, harness.Start(r.CLI("daemon", "start", "--json")))
	}
	pids := map[int]bool{}
	for _, wait := range waits {
		result := wait()
		check(t, result.Err())
		pids[decode[schemas.Status](t, result.Stdout).PID] = true
	}
	equal(t, "daemons", len(pids), 1)
	second := r.Shell("mosaicd")
	equal(t, "a second daemon's exit", second.Code, 1)
	mentions(t, second.Stderr, "another daemon (pid "+strings.TrimSpace(r.sh(
		`mosaic daemon status --json | sed 's/.*"pid":\([0-9]*\).*/\1/'`))+")")
	r.ok("daemon stop")
	equal(t, "holder after a stop", r.Paths().Holder(), 0)
}

func TestOnlyTheDaemonLinksTemporalAndSQL(t *testing.T) {
	t.Parallel()
	linked := func(program string) string {
		modules, err := buildinfo.ReadFile(filepath.Join(bin, program))
		check(t, err)
		return modules.String()
	}
	mentions(t, linked("mosaicd"), "go.temporal.io/server", "modernc.org/sqlite")
	// Each of these takes milliseconds to load.
	omits(t, linked("mosaic")+linked("mosaic-init"), "temporal", "sqlite", "pgx", "santhosh-tekuri/jsonschema")
}

func TestNoCommandActsOnAPlaceThatWasNotMeant(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, scripted.Steps(scripted.Say("Done.")))
	view := r.run(0, "anything")
	r.exits(3, words("recover list --project nope"), `no project`, "nope")
	r.exits(3, words("task list --workspace nope"), `no workspace`, "nope")
	r.exits(2, words("run anything --workspace task-"), "workspace of its own")
	mentions(t, r.ok("task list --project re --workspace task-"), view.ID.Short())
	r.sh("git commit -q --allow-empty -m Later")
	mentions(t, r.onTerminal("exec", "--", "true"), "has followed your HEAD")

	r.sh("git clone -q . ../other/repo")
	r.Checkout = filepath.Join(r.Dir, "other/repo")
	r.exits(2, words("task accept"), "mosaic init")
	mentions(t, r.ok("task list"), "\trepo\t")
	mentions(t, r.Init(r.model.URL).Stderr, "this one is repo-2")
	equal(t, "the second project's tasks", r.ok("task list"), "")
}

func TestADaemonThatDiesAsItStartsIsStartedAgain(t *testing.T) {
	t.Parallel()
	r := bare(t, greeter, nil)
	r.sh(`mkdir ../bin; cp "$(command -v mosaic)" ../bin/
		printf '#!/bin/sh\nmkdir "$0.died" 2>/dev/null && exit 1\nexec "%s" "$@"\n' "$(command -v mosaicd)" > ../bin/mosaicd; chmod +x ../bin/mosaicd`)
	mentions(t, r.sh("../bin/mosaic daemon start; ls ../bin"), "is running", "mosaicd.died")
}
