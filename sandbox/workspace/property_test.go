package workspace_test

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

// seeded makes a property repeatable and brief, unless -rapid.seed or -rapid.checks says otherwise.
func seeded(t *testing.T, checks string, property func(*rapid.T)) {
	for name, value := range map[string]string{"rapid.seed": "20260101", "rapid.checks": checks, "rapid.nofailfile": "true"} {
		if setting := flag.Lookup(name); setting.Value.String() == setting.DefValue {
			check(t, flag.Set(name, value))
			defer func() { check(t, flag.Set(name, setting.DefValue)) }()
		}
	}
	rapid.Check(t, property)
}

// mutate applies random operations to a few names, so that they collide. Many fail, as they would
// for a command.
func mutate(t *rapid.T, dir string) { mutateFor(t, dir, 15) }

func mutateFor(t *rapid.T, dir string, most int) {
	root, err := os.OpenRoot(dir)
	check(t, err)
	defer root.Close()
	paths := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c d", "\xe9"}), 1, 3), func(names []string) string {
		return strings.Join(names, "/")
	})
	contents := rapid.SampledFrom([]string{"", "one\n", "two\r\n", "\x00\x01", strings.Repeat("line\n", 20)})
	for range rapid.IntRange(1, most).Draw(t, "operations") {
		path := paths.Draw(t, "path")
		_ = root.MkdirAll(filepath.Dir(path), 0o755)
		switch rapid.SampledFrom([]string{"write", "write", "mkdir", "remove", "rename", "chmod", "symlink", "link", "fifo"}).Draw(t, "operation") {
		case "write":
			if file, err := root.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644); err == nil {
				_, _ = file.WriteString(contents.Draw(t, "content"))
				check(t, file.Close())
			}
		case "mkdir":
			_ = root.Mkdir(path, 0o755)
		case "remove":
			_ = root.RemoveAll(path)
		case "rename":
			_ = root.Rename(paths.Draw(t, "from"), path)
		case "chmod":
			_ = root.Chmod(path, rapid.SampledFrom([]os.FileMode{0, 0o444, 0o500, 0o600, 0o755, 0o777 | os.ModeSticky}).Draw(t, "mode"))
		case "symlink":
			_ = root.Symlink(paths.Draw(t, "target"), path)
		case "link":
			_ = root.Link(paths.Draw(t, "from"), path)
		case "fifo":
			_ = unix.Mkfifo(filepath.Join(dir, filepath.Base(path)), 0o644)
		}
	}
}

const propertyBase = `mkdir a; yes line | head -20 >a/a; echo one >b; ln -s b 'c d'`

func TestUndoOfRandomOperationsGivesTheIdenticalTree(t *testing.T) {
	f := seed(t, propertyBase)
	original := describe(t, f.Files())
	seeded(t, "60", func(t *rapid.T) {
		equal(t, f.undo(f.seeded, f.snapshot()))
		equal(t, describe(t, f.Files()), original...)
		mutate(t, f.Files())
		want, before := describe(t, f.Files()), f.snapshot()
		mutate(t, f.Files())
		after := f.snapshot()
		same(t, len(f.changes(before, after)) == 0, slices.Equal(describe(t, f.Files()), want))

		equal(t, f.undo(before, after))
		same(t, f.snapshot(), before)
		equal(t, describe(t, f.Files()), want...)
	})
}

func TestThePatchOfRandomOperationsChecksOutAsTheFrozenTree(t *testing.T) {
	f := seed(t, propertyBase)
	seeded(t, "25", func(t *rapid.T) {
		equal(t, f.undo(f.seeded, f.snapshot()))
		mutate(t, f.Files())
		submission := f.freezeFor(t)
		fresh, err := f.Copy(f.t.Context(), submission.Tree, filepath.Join(f.root, "copy"))
		check(t, err)
		out := filepath.Join(f.root, "out")
		f.onHost(t, `umask 022; rm -rf "$1"; mkdir "$1"; GIT_INDEX_FILE="$2" git checkout-index -a --prefix="$1/"`, out, filepath.Join(f.root, "patch.index"))
		equal(t, describe(t, fresh.Files()), describe(t, out)...)
	})
}
