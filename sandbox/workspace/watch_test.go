package workspace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/mosaic-agents/mosaic/sandbox/workspace"
)

// watched seeds a workspace that is large enough to be watched.
func watched(t *testing.T, script string) *fixture {
	f := seed(t, "mkdir bulk; (cd bulk; seq 1000 | xargs touch)\n"+script)
	same(t, f.snapshot(), f.seeded)
	return f
}

// walked takes the snapshot with no memory.
func (f *fixture) walked() string {
	f.t.Helper()
	other := workspace.Open(filepath.Dir(f.Files()), f.store, f.host)
	defer other.Snapshots.Forget()
	snapshot, err := other.Snapshots.Take(f.t.Context())
	check(f.t, err)
	return snapshot
}

// opens reports whether anything opened dir while act ran.
func opens(t *testing.T, dir string, act func()) bool {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	check(t, err)
	defer unix.Close(fd)
	_, err = unix.InotifyAddWatch(fd, dir, unix.IN_OPEN)
	check(t, err)
	act()
	n, _ := unix.Read(fd, make([]byte, 4096))
	return n > 0
}

func TestASnapshotSkipsWhatNoCommandTouchedAndMissesNothing(t *testing.T) {
	f := watched(t, "mkdir -p a/deep b c; echo 1 >a/deep/x; echo 1 >a/y; echo 1 >b/y; echo 1 >c/y")
	for _, c := range []struct {
		script, changes string
		walks           bool
	}{
		{"true", "[]", false},
		{"echo 2 >>a/deep/x", "[changed a/deep/x]", false},
		{"sed -i s/2/3/ a/deep/x", "[changed a/deep/x]", false},
		{"chmod +x a/y; echo 1 >b/new; rm c/y", "[changed a/y created b/new deleted c/y]", false},
		{"mv b/new c/y", "[deleted b/new created c/y]", false},
		{"echo 1 >a/deep/z.log; echo '*.log' >.gitignore", "[created .gitignore created a/deep/z.log]", true},
		{"rm .gitignore", "[deleted .gitignore]", true},
		{"ln a/deep/x b/link; echo 4 >>b/link; rm b/link", "[changed a/deep/x]", true},
		{
			"ln a/deep/x b/link; echo 5 >>b/link; mv b/link c/link; cp b/y c/z; mv c/z c/link",
			"[changed a/deep/x created c/link]",
			true,
		},
		{"mkdir t; ln a/deep/x t; echo 6 >>t/x; rm -r t", "[changed a/deep/x]", true},
		{"ln a/deep/x b/link; echo 7 >>b/link", "[changed a/deep/x created b/link]", true},
		{"echo 8 >>b/link; rm b/link", "[changed a/deep/x deleted b/link]", false},
		{"mv c d; rm d/link", "[deleted c deleted c/link deleted c/y created d created d/y]", true},
		{"echo 2 >>d/y", "[changed d/y]", false},
		{"rm -r d", "[deleted d deleted d/y]", false},
	} {
		before, after := f.snapshot(), ""
		f.run(c.script)
		if walks := opens(t, f.path("bulk"), func() { after = f.snapshot() }); walks != c.walks {
			t.Errorf("after %q the snapshot walked everything: %v", c.script, walks)
		}
		if changes := fmt.Sprint(f.changes(before, after)); changes != c.changes || after != f.walked() {
			t.Fatalf("after %q the snapshot has %s, or differs from a walk's; want %s", c.script, changes, c.changes)
		}
	}
}

func TestAWatchedSnapshotSeesAWriteThroughAMapping(t *testing.T) {
	f := watched(t, "mkdir a; echo 1 >a/x")
	file, err := os.OpenFile(f.path("a/x"), os.O_RDWR, 0)
	check(t, err)
	defer file.Close() // only afterwards, as when the kernel is late to release it
	mapped, err := unix.Mmap(int(file.Fd()), 0, 1, unix.PROT_WRITE, unix.MAP_SHARED)
	check(t, err)
	mapped[0] = '2'
	check(t, unix.Munmap(mapped))
	equal(t, f.changes(f.seeded, f.snapshot()), "changed a/x")
}

func TestAWatchedSnapshotSurvivesMoreEventsThanTheKernelKeeps(t *testing.T) {
	f := watched(t, "mkdir a; echo 1 >a/x")
	var kept int
	limit, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	check(t, err)
	_, err = fmt.Sscan(string(limit), &kept)
	check(t, err)
	for i := range kept + 1 {
		check(t, os.Chmod(f.path(fmt.Sprint("bulk/", 1+i%2)), 0o644))
	}
	f.run("echo 2 >a/x")
	equal(t, f.changes(f.seeded, f.snapshot()), "changed a/x")
}

func TestAWatchedSnapshotOfRandomOperationsEqualsAWalk(t *testing.T) {
	f := watched(t, propertyBase)
	seeded(t, "30", func(t *rapid.T) {
		equal(t, f.undo(f.seeded, f.snapshot()))
		for range 4 {
			f.snapshot()
			mutateFor(t, f.Files(), 3)
			same(t, f.snapshot(), f.walked())
		}
	})
}
