package workspace_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/sandbox/workspace"
)

// canary makes a directory outside the workspace that holds the file "secret".
func (f *fixture) canary() string {
	dir := filepath.Join(f.root, "outside")
	check(f.t, errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, "secret"), []byte("canary"), 0o644)))
	return dir
}

func (f *fixture) refuses(err, want error) {
	f.t.Helper()
	if !errors.Is(err, want) || strings.Contains(err.Error(), f.root) {
		f.t.Errorf("got %v, want %v with no host path", err, want)
	}
}

func TestResolveSeesWhatACommandWould(t *testing.T) {
	t.Parallel()
	f := seed(t, `mkdir -p d/e; echo x >d/f; ln -s d/e rel; ln -s /workspace/d abs; ln -s ../.. d/up; ln -s /etc etc
		ln -s new/file dangling; ln -s loop loop; ln -s /workspace2 sibling`)
	for path, want := range map[string]string{
		"": "", ".": "", "d//./f": "d/f", "rel/../f": "d/f", "abs/e/new/x": "d/e/new/x", "dangling": "new/file",
		"/workspace": "", "/workspace/rel": "d/e", "new/../rel": "d/e",
	} {
		if got, err := f.Paths.Resolve(path); err != nil || got != want {
			t.Errorf("Resolve(%q) = %q, %v; want %q", path, got, err, want)
		}
	}
	for path, want := range map[string]error{
		"..":                workspace.ErrOutside,
		"/":                 workspace.ErrOutside,
		"d/up":              workspace.ErrOutside,
		"etc/passwd":        workspace.ErrOutside,
		"sibling":           workspace.ErrOutside,
		"new/../../x":       workspace.ErrOutside,
		"/workspace/../etc": workspace.ErrOutside,
		"loop":              unix.ELOOP,
		"d/f/x":             workspace.ErrNotDirectory,
		"a\x00b":            unix.EINVAL,
	} {
		_, err := f.Paths.Resolve(path)
		f.refuses(err, want)
	}
}

func TestPutAndDeleteNeedTheExpectedDigest(t *testing.T) {
	t.Parallel()
	f := seed(t, `echo old >run; chmod +x run`)
	f.refuses(f.Paths.Put("run", nil, ""), workspace.ErrConflict)
	f.refuses(f.Paths.Put("run", nil, digest("other")), workspace.ErrConflict)
	f.refuses(f.Paths.Put("no/such", nil, digest("old\n")), workspace.ErrConflict)
	f.refuses(f.Paths.Delete("run", digest("other")), workspace.ErrConflict)
	f.refuses(f.Paths.Delete("run", ""), workspace.ErrConflict)
	f.refuses(f.Paths.Delete("absent", digest("")), fs.ErrNotExist)
	same(t, f.snapshot(), f.seeded)

	check(t, f.Paths.Put("run", []byte("new\n"), digest("old\n")))
	check(t, f.Paths.Put("x/y/z", []byte("z"), ""))
	same(t, f.run(`stat -c '%a %U' run x x/y x/y/z`), "755 mosaic\n755 mosaic\n755 mosaic\n644 mosaic")
	content, sum, err := f.Paths.Read("run", 4)
	check(t, err)
	equal(t, []string{string(content), sum}, "new\n", digest("new\n"))
	_, _, err = f.Paths.Read("run", 3)
	f.refuses(err, workspace.ErrTooLarge)
	listing, err := f.Paths.List("")
	check(t, err)
	equal(t, listing[1:], workspace.Listed{Name: "run", Type: "file", Size: 4}, workspace.Listed{
		Name: "x",
		Type: "directory",
	})
	check(t, f.Paths.Delete("run", sum))
	same(t, f.run(`ls`), "x")
}

func TestFileOperationsFollowNoLinkAndOpenNoSpecialFile(t *testing.T) {
	t.Parallel()
	f := seed(t, `mkdir d`)
	outside := f.canary()
	before := describe(t, outside)
	f.run(`mkdir -p d; mkfifo pipe; ln -s '` + outside + `' dir; ln -s '` + outside + `/secret' file`)
	for path, want := range map[string]error{
		"dir/secret":           workspace.ErrNotDirectory,
		"file":                 workspace.ErrNotRegular,
		"pipe":                 workspace.ErrNotRegular,
		"d":                    workspace.ErrIsDirectory,
		"":                     workspace.ErrIsDirectory,
		"../../outside/secret": workspace.ErrOutside,
		"/secret":              workspace.ErrOutside,
	} {
		_, _, err := f.Paths.Read(path, 100)
		f.refuses(err, want)
		f.refuses(f.Paths.Put(path, nil, digest("canary")), want)
		f.refuses(f.Paths.Put(path, nil, ""), want)
		f.refuses(f.Paths.Delete(path, digest("canary")), want)
	}
	_, err := f.Paths.List("dir")
	f.refuses(err, workspace.ErrNotDirectory)
	equal(t, f.grep(workspace.Search{Pattern: "canary"}))
	equal(t, describe(t, outside), before...)

	for _, path := range []string{"dir/secret", "file", "../../outside/secret"} {
		content, err := os.ReadFile(f.path(path))
		check(t, err)
		same(t, string(content), "canary")
	}
}

func TestNothingIsWrittenThroughAHardLink(t *testing.T) {
	t.Parallel()
	f := seed(t, `echo old >undone`)
	outside := f.canary()
	before := describe(t, outside)
	check(t, os.Remove(f.path("undone")))
	for _, name := range []string{"put", "undone"} {
		check(t, os.Link(filepath.Join(outside, "secret"), f.path(name)))
	}
	check(t, f.Paths.Put("put", []byte("new"), digest("canary")))
	equal(t, f.undo(f.seeded, f.snapshot()))
	equal(t, describe(t, outside), before...)
}

func TestADirectorySwappedForASymlinkLeadsNowhere(t *testing.T) {
	t.Parallel()
	f := seed(t, `mkdir d; echo inside >d/secret`)
	outside := f.canary()
	before := describe(t, outside)
	check(t, os.Symlink(outside, f.path("link")))
	var stop atomic.Bool
	var swapper sync.WaitGroup
	defer swapper.Wait()
	defer stop.Store(true)
	swapper.Go(func() {
		for !stop.Load() {
			if err := unix.Renameat2(unix.AT_FDCWD, f.path("d"), unix.AT_FDCWD, f.path("link"), unix.RENAME_EXCHANGE); err != nil {
				panic(err)
			}
		}
	})
	for won, lost := 0, 0; won < 50 || lost < 50; {
		content, _, err := f.Paths.Read("d/secret", 100)
		if err != nil {
			lost++
		} else {
			won++
			same(t, string(content), "inside\n")
		}
		if f.Paths.Put("d/secret", nil, digest("canary")) == nil || f.Paths.Delete("d/secret", digest("canary")) == nil {
			t.Fatal("the canary was reached")
		}
	}
	equal(t, describe(t, outside), before...)
}
