package engine_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/engine"
	"github.com/mosaic-agents/mosaic/engine/install"
	"github.com/mosaic-agents/mosaic/engine/relay"
)

// pi returns the /proc folder of the engine's Node: the one child of its init.
func (r *rig) pi() string {
	statuses, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range statuses {
		if status, _ := os.ReadFile(path); bytes.Contains(status, fmt.Appendf(nil, "\nPPid:\t%d\n", r.Identity().PID)) {
			return filepath.Dir(path)
		}
	}
	r.t.Fatal("the engine's init has no child")
	return ""
}

func TestTheEngineHoldsNoKeyNoShellAndNoWorkspace(t *testing.T) {
	t.Parallel()
	r := newRig(t, relay.Anthropic, scripted.Steps(scripted.Say("hello"))).launch()
	r.prompt(t.Context(), "hi", engine.StopDone)
	if r.lastRequest().Key != key {
		t.Fatal("the key did not reach the provider")
	}
	pi := r.pi()
	files := []string{pi + "/environ", pi + "/cmdline"}
	for _, pattern := range []string{"/root/mosaic/*.*", "/root/mosaic/*/*.json*"} {
		matches, _ := filepath.Glob(pi + pattern)
		files = append(files, matches...)
	}
	if !slices.Contains(files, pi+"/root/mosaic/agent/models.json") {
		t.Errorf("the search missed the engine's files: %q", files)
	}
	for _, file := range files {
		if content, err := os.ReadFile(file); err != nil || bytes.Contains(content, []byte(key)) {
			t.Errorf("%s holds the key, or: %v", file, err)
		}
	}
	for _, pattern := range []string{"/bin/*sh", "/usr/bin/*sh", "/workspace/*", "/etc/passwd"} {
		if found, _ := filepath.Glob(pi + "/root" + pattern); len(found) > 0 {
			t.Errorf("the engine sees %q", found)
		}
	}
}

func TestACrashEndsTheTurnAndTheRunningCall(t *testing.T) {
	t.Parallel()
	r := newRig(t, relay.Anthropic, scripted.Steps(scripted.Bash("true"))).launch()
	var pid int
	if _, err := fmt.Sscanf(r.pi(), "/proc/%d", &pid); err != nil {
		t.Fatal(err)
	}
	r.onCall = func(ctx context.Context, _ engine.Call) engine.Result {
		if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
			t.Error(err)
		}
		<-ctx.Done()
		return engine.Result{}
	}
	if turn, err := r.Prompt(t.Context(), "go"); !errors.Is(err, engine.ErrKilledFromOutside) {
		t.Errorf("got %+v, %v", turn, err)
	}
	if at := r.checkpoint(); at.Leaf == r.verified.Leaf {
		t.Error("the dead engine's checkpoint lacks the turn")
	}
}

func TestABadConfigurationIsRefusedBeforeAnythingIsBuilt(t *testing.T) {
	t.Parallel()
	r := newRig(t, relay.Anthropic, scripted.Steps())
	for want, spoil := range map[string]func(*engine.Config){
		"mosaic setup":   func(c *engine.Config) { c.Installation = install.Installation{} },
		"thinking level": func(c *engine.Config) { c.Thinking = "deep" },
		"system prompt":  func(c *engine.Config) { c.SystemPrompt = " " },
		"not supported":  func(c *engine.Config) { c.Account.API = "google-generative-ai" },
		"not JSON":       func(c *engine.Config) { c.Tools = []engine.Tool{{Name: "x"}} },
	} {
		config := r.config
		spoil(&config)
		if _, err := engine.Prepare(t.Context(), r.host, config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := os.Stat(r.config.SessionDir); err == nil {
		t.Error("the session folder was made")
	}
}

func TestTheImageFollowsTheInstallationButNotItsPlace(t *testing.T) {
	moved, upgraded := installation, installation
	moved.Dir, upgraded.Image = "/elsewhere", "sha256:other"
	if image := engine.Image(installation); image != engine.Image(moved) || image == engine.Image(upgraded) {
		t.Errorf("%s, moved %s, upgraded %s", image, engine.Image(moved), engine.Image(upgraded))
	}
}
