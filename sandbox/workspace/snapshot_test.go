package workspace_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/sandbox/workspace"
)

func (f *fixture) undo(before, after string) []string {
	f.t.Helper()
	unrestored, err := f.Snapshots.Undo(f.t.Context(), before, after)
	check(f.t, err)
	return unrestored
}

func (f *fixture) objects() []string {
	paths, err := filepath.Glob(filepath.Join(f.storeDir, "objects", "*", "*"))
	check(f.t, err)
	return paths
}

func TestChangesNameEveryKindOfEffect(t *testing.T) {
	t.Parallel()
	f := seed(t, `for n in edited mode gone swap; do echo $n >$n; done; ln -s edited link; mkdir d; echo x >d/x`)
	original := describe(t, f.Files())
	f.run(`echo new >edited; chmod +x mode; rm gone swap link; mkdir swap empty; echo y >swap/y; ln -s mode link
		mkfifo pipe; chmod 700 d; printf z >"$(printf 'n\377')"; git commit -qam moved`)
	after := f.snapshot()
	equal(t, f.changes(f.seeded, after), "changed d", "changed edited", "created empty", "deleted gone", "changed link",
		"changed mode", "created n\xff", "created pipe", "changed swap", "created swap/y")
	changes, err := f.store.Changes(f.seeded, after)
	check(t, err)
	same(t, *changes[1].After, workspace.Entry{
		Type:   "file",
		Mode:   0o644,
		Size:   4,
		Digest: digest("new\n"),
		Stored: true,
	})
	same(t, changes[4].Before.Target, "edited")

	equal(t, f.undo(f.seeded, after))
	equal(t, describe(t, f.Files()), original...)
	same(t, f.run(`echo writable >>gone; touch d/z; git log -1 --format=%s`), "moved")
}

func TestSnapshotSeesAnEditThatKeepsSizeAndMtime(t *testing.T) {
	t.Parallel()
	f := seed(t, `echo 000 >a`)
	info, err := os.Stat(f.path("a"))
	check(t, err)
	for i := range 30 {
		before := f.snapshot()
		check(t, os.WriteFile(f.path("a"), fmt.Appendf(nil, "%03d\n", i+1), 0o644))
		check(t, os.Chtimes(f.path("a"), info.ModTime(), info.ModTime()))
		equal(t, f.changes(before, f.snapshot()), "changed a")
	}
}

func TestASmallChangeStoresLittle(t *testing.T) {
	t.Parallel()
	f := seed(t, `for d in a b c; do mkdir $d; for n in $(seq 30); do echo $d$n >$d/$n; done; done`)
	stored := len(f.objects())
	f.run(`echo changed >b/7`)
	after := f.snapshot()
	same(t, len(f.objects())-stored, 3) // the file, its directory and the root
	f.reopen()
	same(t, f.snapshot(), after)
}

func TestIgnoredAndHugeFilesAreListedButNotStored(t *testing.T) {
	t.Parallel()
	f := seed(t, `mkdir out; echo 1 >out/tracked; git add out; echo out/ >.gitignore`)
	f.run(`echo 1 >out/built; echo 1 >out/kept; echo unique >out/lost; echo older >out/edited; truncate -s 200M huge`)
	before := f.snapshot()
	changes, err := f.store.Changes(f.seeded, before)
	check(t, err)
	same(t, len(changes), 5)
	for _, change := range changes {
		same(t, change.After.Stored, false)
	}
	f.run(
		`rm out/lost out/built; echo 2 >out/tracked; echo newer >out/edited; chmod +x out/kept; echo x >>huge; touch out/new`)
	equal(t, f.undo(before, f.snapshot()), "huge", "out/edited", "out/lost")
	same(t, f.run(
		`ls out; cat out/tracked out/edited; test -f huge; test ! -x out/kept`), "built\nedited\nkept\ntracked\n1\nnewer")

	f.run(`rm .gitignore`)
	exposed := f.snapshot()
	f.run(`rm -r out`)
	equal(t, f.undo(exposed, f.snapshot()))
}

func TestSnapshotSurvivesHostileFiles(t *testing.T) {
	f := seed(t, `echo 1 >a`)
	outside := filepath.Join(f.root, "outside")
	check(t, os.WriteFile(outside, []byte("canary"), 0o600))
	f.run(`mkdir -p shut/in; echo x >shut/in/f; chmod 0 shut/in/f shut/in shut; cp /bin/true suid; chmod 6755 suid
		mkfifo .gitignore; ln -s '` + outside + `' out; ln -s . loop; chmod 0 .`)
	check(t, os.Chmod(f.Files(), 0o700))
	t.Chdir(f.Files())
	socket, err := net.Listen("unix", "socket")
	check(t, err)
	defer socket.Close()
	check(t, os.Chmod(f.Files(), 0))

	hostile := f.snapshot()
	same(t, f.run(`stat -c %a suid shut`), "755\n0")
	for _, object := range f.objects() {
		if strings.HasSuffix(digest("canary"), filepath.Base(object)) {
			t.Fatal("a symlink was followed")
		}
	}
	equal(t, f.undo(f.seeded, hostile))
	same(t, f.run(`ls -A`), ".git\na")
	equal(t, f.undo(hostile, f.snapshot()), "socket")
	equal(t, f.changes(hostile, f.snapshot()), "deleted socket")
}

func TestATreeDeeperThanAnyPathCanBeRecordedAndUndone(t *testing.T) {
	t.Parallel()
	f := seed(t, `echo 1 >a`)
	dir, err := os.OpenRoot(f.Files())
	check(t, err)
	for range 2500 {
		check(t, dir.Mkdir("d", 0o755))
		below, err := dir.OpenRoot("d")
		check(t, errors.Join(err, dir.Close()))
		dir = below
	}
	check(t, dir.Close())
	deep := f.snapshot()
	same(t, len(f.changes(f.seeded, deep)), workspace.MaxDepth+1)
	if _, err := f.Results.Freeze(t.Context(), deep); !errors.Is(err, workspace.ErrUnsubmittable) {
		t.Errorf("Freeze: %v", err)
	}
	equal(t, f.undo(f.seeded, deep))
	same(t, f.snapshot(), f.seeded)
}

func TestADamagedObjectIsNeverRestored(t *testing.T) {
	t.Parallel()
	f := seed(t, `echo original >a`)
	check(t, f.store.Verify(t.Context(), f.seeded))
	sum := strings.TrimPrefix(digest("original\n"), "sha256:")
	check(t, os.WriteFile(filepath.Join(f.storeDir, "objects", sum[:2], sum[2:]), []byte("0riginal\n"), 0o600))
	if err := f.store.Verify(t.Context(), f.seeded); !errors.Is(err, workspace.ErrCorrupt) {
		t.Errorf("Verify: %v", err)
	}
	f.run(`echo edited >a`)
	if _, err := f.Snapshots.Undo(t.Context(), f.seeded, f.snapshot()); !errors.Is(err, workspace.ErrCorrupt) {
		t.Errorf("Undo: %v", err)
	}
	same(t, f.run(`cat a`), "edited")
	for _, name := range []string{"", "sha256:../../bundle", digest("absent"), digest("edited\n")} {
		if _, err := f.store.Changes(f.seeded, name); err == nil {
			t.Errorf("%q passed for a snapshot", name)
		}
	}
}

func TestRepairAfterAPowerCut(t *testing.T) {
	t.Parallel()
	f := seed(t, `echo 1 >a; echo cache/ >.gitignore`)
	f.run(`echo 2 >a; git commit -qam second; mkdir cache; echo whole >cache/whole; echo torn >cache/torn
		truncate -s 200M cache/huge; mkdir -p ~/mod/pkg; chmod -R a-w ~/mod`)
	recorded := f.snapshot()
	f.run(`: >a; : >cache/torn; : >.git/index; : >.git/refs/heads/mosaic/task; rm -rf .git/objects/pack; touch stray`)
	f.reopen()

	restored, err := f.Snapshots.Repair(t.Context(), recorded)
	check(t, err)
	equal(t, restored[len(restored)-4:], "a", "cache/huge", "cache/torn", "stray")
	equal(t, f.changes(recorded, f.snapshot()), "deleted cache/huge", "deleted cache/torn")
	same(t, f.run(
		`git fsck --no-progress; git status --porcelain; git log -1 --format=%s; ls -A ~; touch ~/x`), "second")
	same(t, len(f.freeze().Files), 1)
}

func TestRepairKeepsAFileWhoseCopyHadNoRoom(t *testing.T) {
	t.Parallel()
	f := seed(t, `echo 1 >a`)
	f.store.Spare = func() int64 { return 0 }
	f.run(`head -c 2M /dev/urandom >>a`)
	recorded := f.snapshot()
	f.run(`echo unrecorded >>a`)
	f.reopen()
	_, err := f.Snapshots.Repair(t.Context(), recorded)
	check(t, err)
	same(t, f.run(`head -1 a`), "1")
}

func TestRepairKeepsAHugeFileThatHasNoOtherCopy(t *testing.T) {
	t.Parallel()
	f := seed(t, `echo 1 >a`)
	f.run(`truncate -s 200M whole torn`)
	recorded := f.snapshot()
	f.run(`: >torn`)
	f.reopen()
	_, err := f.Snapshots.Repair(t.Context(), recorded)
	check(t, err)
	equal(t, f.changes(recorded, f.snapshot()), "deleted torn")
}
