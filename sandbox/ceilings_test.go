//go:build ceilings

package sandbox_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/sandbox"
)

// These tests need the memory and pids controllers: run them as root, or in a delegated cgroup.

func TestAChildKilledForMemoryIsReportedThoughTheShellSucceeds(t *testing.T) {
	f := setUp(t)
	limits := sandbox.Limits{MemoryBytes: 48 << 20}
	exit, _, _ := f.limited(true, limits, `$ROLE allocate 96 || true`)
	same(t, exit, sandbox.Exit{Limit: sandbox.LimitMemory})
	exit, _, _ = f.limited(true, limits, `$ROLE allocate 8`)
	same(t, exit, sandbox.Exit{})
}

func TestACeilingTooLowForTheSandboxItselfIsRefused(t *testing.T) {
	f := setUp(t)
	spec := f.shell(`touch started`)
	spec.Limits.MemoryBytes = 4 << 10
	if _, err := f.Run(t.Context(), spec); err == nil || !strings.Contains(err.Error(), "too low") || f.has("started") {
		t.Errorf("got %v", err)
	}
}

func TestScratchSpaceCountsAsMemory(t *testing.T) {
	f := setUp(t)
	exit, _, _ := f.limited(true, sandbox.Limits{MemoryBytes: 32 << 20}, `head -c 100000000 /dev/zero >/tmp/fill`)
	same(t, exit.Limit, sandbox.LimitMemory)
}

func TestRemovingTheCgroupProvesWhatThePidCannot(t *testing.T) {
	f := setUp(t)
	spec := f.shell(`sleep 1000`)
	spec.Limits = sandbox.Limits{MemoryBytes: 48 << 20, Processes: 20}
	cohort := f.prepare(spec)
	check(t, cohort.Open())
	id := cohort.Identity()
	id.PIDNamespace = "pid:[1]"
	expired, cancel := context.WithCancel(t.Context())
	cancel()
	// Version 2 can kill the group, and might have emptied it at once.
	if _, err := sandbox.Prove(expired, id); err == nil && f.Ceilings().Mechanism == "cgroup-v1" {
		t.Error("a running cohort was proven gone")
	}
	cohort.Kill()
	proof, err := sandbox.Prove(t.Context(), id)
	check(t, err)
	same(t, proof.Method, sandbox.ByCgroupRemoval)
	f.wait(cohort)

	id.Cgroups = []string{filepath.Join(filepath.Dir(id.Cgroups[0]), "cohort-0-elsewhere")}
	if _, err := sandbox.Prove(t.Context(), id); err == nil {
		t.Error("the absence of another hierarchy's cgroup passed for proof")
	}
}

func TestNoCgroupIsLeftBehind(t *testing.T) {
	f := setUp(t)
	spec := f.shell(`true`)
	spec.Limits = sandbox.Limits{MemoryBytes: 48 << 20, Processes: 20}
	cohort := f.prepare(spec)
	check(t, cohort.Open())
	f.wait(cohort)
	dirs := cohort.Identity().Cgroups
	same(t, len(dirs) > 0, true)
	for _, dir := range dirs {
		_, err := os.Stat(dir)
		same(t, errors.Is(err, fs.ErrNotExist), true)
	}
	check(t, f.Close())
	_, err := os.Stat(filepath.Dir(dirs[0]))
	same(t, errors.Is(err, fs.ErrNotExist), true)
}
