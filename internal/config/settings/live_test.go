package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/schemas"
)

// follow starts with a file, and returns a function that writes another into its folder.
func follow(t *testing.T, content string) (live *Live, write func(name, content string)) {
	t.Helper()
	started, err := load(t, content)
	if err != nil {
		t.Fatal(err)
	}
	return started.Live, func(name, content string) {
		if err := os.WriteFile(filepath.Join(filepath.Dir(started.Live.path), name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func removeFile(t *testing.T, live *Live) {
	if err := os.Remove(live.path); err != nil {
		t.Fatal(err)
	}
}

func TestEveryBudgetFollowsTheFileAndOtherKeysAreNamed(t *testing.T) {
	t.Setenv("MOSAIC_RUNS_DRAIN", "0s")
	live, write := follow(t, "log: {level: warn}\nruns: {backoff: 1s}\n")
	write("config.yaml", "budget:\n  task: {usd: 1, tokens: 2, turns: 3}\n  day: {usd: 4, tokens: 5, turns: 6}\n"+
		"runs: {concurrency: 1, drain: 1m, backoff: 1s, stretch: 30m}\n")
	now := live.Now()
	if now.TaskBudget != (schemas.Budget{USD: 1, Tokens: 2, Turns: 3}) || now.DayBudget != (schemas.Budget{USD: 4, Tokens: 5, Turns: 6}) {
		t.Errorf("got %+v", now)
	}
	if !slices.Equal(now.AwaitRestart, []string{"runs.concurrency", "log.level"}) {
		t.Errorf("these await a restart: %v", now.AwaitRestart)
	}
	if got := fmt.Sprint(now.Overridden); got != "map[runs.drain:MOSAIC_RUNS_DRAIN]" {
		t.Errorf("these are overridden: %s", got)
	}
}

func TestAFileThatCannotBeUsedLiftsNoCap(t *testing.T) {
	const higher = "budget: {task: {usd: 99}}\n"
	for _, c := range []struct{ name, content string }{
		{"config.yaml", "budget: {task: {usd: 99}\n"}, {"config.yaml", "budget: {tasks: {usd: 99}}\n"},
		{"config.yaml", higher + "runs: {concurrency: 0}\n"}, {"config.yaml", "budget: {task: {usd: ! 99}}\n"},
		{"Config.yaml", higher}, {"config.yaml.txt", higher}, {"config", higher}, {"config.json", "{}"},
		{"config.toml", ""}, {"settings.yaml", higher}, {"mosaic.yml", higher}, {"confg.yaml", higher},
	} {
		live, write := follow(t, "budget: {task: {usd: 2}}\n")
		removeFile(t, live)
		write(c.name, c.content)
		if now := live.Now(); now.TaskBudget.USD != 2 || !strings.Contains(fmt.Sprint(now.Problem), "/"+c.name) {
			t.Errorf("%v: got %+v", c, now)
		}
		if _, err := Load(live.path, live.flags); err == nil {
			t.Errorf("%v: a daemon would start", c)
		}
	}
}

func TestABrokenLinkIsNotTakenForNoFile(t *testing.T) {
	live, _ := follow(t, "budget: {task: {usd: 2}}\n")
	removeFile(t, live)
	if err := os.Symlink("moved", live.path); err != nil {
		t.Fatal(err)
	}
	if now := live.Now(); now.TaskBudget.USD != 2 || now.Problem == nil {
		t.Errorf("got %+v", now)
	}
}

func TestConfigYmlIsReadUnlessThereAreTwo(t *testing.T) {
	live, write := follow(t, "budget: {task: {usd: 2}}\n")
	write("config.old.yaml", "budget: {task: {usd: 7}}\n")
	write("config.yaml~", "")
	if now := live.Now(); now.Problem != nil {
		t.Errorf("a copy that was kept: %v", now.Problem)
	}
	write("config.yml", "\uFEFFbudget:\r\n  task: {usd: 1}\r\n")
	if now := live.Now(); now.TaskBudget.USD != 2 || !strings.Contains(fmt.Sprint(now.Problem), "config.yml is not read") {
		t.Errorf("with both, got %+v", now)
	}
	removeFile(t, live)
	if now := live.Now(); now.TaskBudget.USD != 1 || now.Problem != nil {
		t.Errorf("with config.yml alone, got %+v", now)
	}
}

func TestAnEditThatWasInForceAndTakenBackIsStillCounted(t *testing.T) {
	live, write := follow(t, "")
	write("config.yaml", "budget: {day: {turns: 1}}\n")
	live.Now()
	write("config.yaml", "")
	live.Now()
	if edits := live.Now().Edits; edits != 2 {
		t.Errorf("got %d edits", edits)
	}
}
