package install

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// machine is a PATH of stand-ins for node, npm and micromamba, which log their arguments.
type machine struct {
	t          *testing.T
	bin, cache string
}

func newMachine(t *testing.T) machine {
	m := machine{t, t.TempDir(), filepath.Join(t.TempDir(), "mosaic")}
	t.Setenv("PATH", m.bin)
	return m
}

func (m machine) program(name, script string) {
	text := "#!/bin/sh\nPATH=/usr/bin:/bin\necho \"" + name + " $*\" >>" + m.bin + "/log\n" + script + "\n"
	if err := os.WriteFile(filepath.Join(m.bin, name), []byte(text), 0o755); err != nil {
		m.t.Fatal(err)
	}
}

func (m machine) node(name, version string) {
	m.program(name, `test "$3" != --build-snapshot || echo started >"$2"; echo '{"path":"'"$0"'","version":"`+version+`"}'`)
}

const workingNPM = `d=node_modules/@earendil-works/pi-coding-agent/dist/bundle; mkdir -p $d; echo >$d/cli.js`

func (m machine) ran(prefix string) int {
	log, _ := os.ReadFile(filepath.Join(m.bin, "log"))
	return strings.Count("\n"+string(log), "\n"+prefix)
}

func TestConcurrentCallersInstallOnceAndReadablyWhateverTheUmask(t *testing.T) {
	m := newMachine(t)
	m.node("node", "22.19.0")
	m.program("npm", workingNPM)
	defer syscall.Umask(syscall.Umask(0o077))
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			if _, err := EnsureVersion(t.Context(), m.cache, Version, nil); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	found, err := FindVersion(m.cache, Version)
	if err != nil || m.ran("npm ci --ignore-scripts") != 1 || m.ran("node -p") != 1 {
		t.Fatalf("%v, after %d installs and %d probes", err, m.ran("npm"), m.ran("node -p"))
	}
	for path, want := range map[string]os.FileMode{
		found.Dir:                   0o755,
		filepath.Dir(found.Entry()): 0o755,
		found.Entry():               0o644,
	} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}

	if start := found.Command(); len(start) != 2 {
		t.Errorf("the system's Node is given more than Pi: %q", start)
	}

	m.node("node", "24.100.0")
	if upgraded, err := FindVersion(m.cache, Version); err != nil || upgraded.NodeVersion != "24.100.0" || upgraded.Image == found.Image {
		t.Errorf("after an upgrade: %+v, %v", upgraded, err)
	}
	m.node("node", "20.1.0")
	if _, err := FindVersion(m.cache, Version); !errors.Is(err, ErrNotInstalled) {
		t.Errorf("after a downgrade: %v", err)
	}
}

func TestAnUnfinishedInstallationIsNeverFoundAndStartsOver(t *testing.T) {
	m := newMachine(t)
	m.node("node", "24.0.0")
	m.program("npm", workingNPM+"; echo >leftover; echo 'the registry hung up' >&2; exit 1")
	if _, err := EnsureVersion(t.Context(), m.cache, Version, nil); err == nil || !strings.Contains(err.Error(), "the registry hung up") {
		t.Errorf("got %v", err)
	}
	if _, err := FindVersion(m.cache, Version); !errors.Is(err, ErrNotInstalled) {
		t.Errorf("found: %v", err)
	}
	m.program("npm", "test ! -e leftover || exit 1; "+workingNPM)
	if _, err := EnsureVersion(t.Context(), m.cache, Version, nil); err != nil {
		t.Error(err)
	}
}

func TestWaitingForAnotherInstallerCanBeCancelled(t *testing.T) {
	m := newMachine(t)
	other, err := lockCache(t.Context(), m.cache, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer other.lock.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var said strings.Builder
	if _, err := EnsureVersion(ctx, m.cache, Version, &said); !errors.Is(err, context.Canceled) || !strings.Contains(said.String(), "Waiting") {
		t.Errorf("got %v after %q", err, said.String())
	}
}

func TestAnOldNodeIsReplacedFromCondaForgeOrExplained(t *testing.T) {
	m := newMachine(t)
	m.node("node", "22.18.9")
	m.program("npm", workingNPM)
	if _, err := EnsureVersion(t.Context(), m.cache, Version, nil); err == nil || !strings.Contains(err.Error(), "22.18.9") || !strings.Contains(err.Error(), "micromamba") {
		t.Errorf("got %v", err)
	}
	m.node("new-node", "24.0.0")
	m.program("micromamba", `case "$*" in *"--override-channels --channel conda-forge nodejs"*) ;; *) exit 1;; esac
		mkdir -p node/bin node/lib && cp `+m.bin+`/new-node node/bin/node && cp `+m.bin+`/npm node/bin`)
	got, err := EnsureVersion(t.Context(), m.cache, Version, nil)
	if err != nil || got.Node != filepath.Join(m.cache, "node", "bin", "node") {
		t.Fatalf("got %+v, %v", got, err)
	}
	if start := got.Command(); start[1] != "--snapshot-blob" || m.ran("new-node --snapshot-blob "+start[2]) != 1 {
		t.Errorf("Pi is started, and was tried, with no snapshot: %q", start)
	}
}

func TestEachLockfilePinsItsVersionAndNamesNoRegistry(t *testing.T) {
	if pinned := Pinned(); len(pinned) != 3 || pinned[Version] == "" || pinned[releasedVersion] == "" {
		t.Errorf("pinned: %v", pinned)
	}
	for version := range Pinned() {
		r, err := locate("", version)
		if text := string(r.lockfile); err != nil || !strings.Contains(text, `pi-coding-agent": "`+version+`"`) || strings.Contains(text, `"resolved"`) {
			t.Errorf("%.200s, %v", text, err)
		}
	}
}

func TestVersionsLiveSideBySideAndOnlyAnExactOneIsInstalled(t *testing.T) {
	m := newMachine(t)
	m.node("node", "24.0.0")
	m.program("npm", `case "$*" in *--ignore-scripts*) ;; *) exit 1;; esac; test $1 = ci || cp package.json package-lock.json; `+workingNPM)
	for _, version := range []string{"", "latest", "^1.10.0", "1.10", "../1.10.0", "1.10.0 || 2.0.0", "1.10.0\n"} {
		if _, err := EnsureVersion(t.Context(), m.cache, version, nil); err == nil || !strings.Contains(err.Error(), "exact version") {
			t.Errorf("%q: %v", version, err)
		}
	}
	images := map[string]bool{}
	for _, version := range []string{"1.10.0", "2.0.0", "2.0.0-rc.1"} {
		if _, err := FindVersion(m.cache, version); !errors.Is(err, ErrNotInstalled) || !strings.Contains(err.Error(), "mosaic engine verify "+version) {
			t.Errorf("before installing: %v", err)
		}
		got, err := EnsureVersion(t.Context(), m.cache, version, nil)
		if err != nil || got.Version != version || images[got.Image] || (got.Lockfile == Pinned()[version]) != (version == "1.10.0") {
			t.Errorf("got %+v, %v", got, err)
		}
		images[got.Image] = true
	}
	if _, err := FindVersion(m.cache, Version); !errors.Is(err, ErrNotInstalled) || m.ran("npm ci") != 1 || m.ran("npm install") != 2 {
		t.Errorf("%v, after %d runs of npm", err, m.ran("npm"))
	}
}

func TestTheCatalogueHasOnlyItsOwnProviders(t *testing.T) {
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	pi, err := EnsureVersion(t.Context(), filepath.Join(cache, "mosaic"), Version, t.Output())
	if err != nil {
		t.Fatal(err)
	}
	models, err := pi.Models("anthropic")
	m := models["claude-haiku-4-5"]
	if err != nil || !m.Known || m.API != "anthropic-messages" || m.ContextWindow == 0 {
		t.Errorf("%+v, %v", m, err)
	}
	for _, provider := range []string{"ollama", "", ".manifest", "../data/anthropic"} {
		if models, err := pi.Models(provider); len(models) > 0 || err != nil {
			t.Errorf("%q: %v, %v", provider, models, err)
		}
	}
}
