package workspace_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/sandbox/workspace"
)

func TestShelvingTakesOnlyWhatTheSnapshotGivesBack(t *testing.T) {
	t.Parallel()
	f := seed(t, `echo out >.gitignore; mkdir src; echo 1 >src/a; echo 2 >edited; head -c 600000 /dev/urandom >large`)
	f.run(`mkdir -p out empty shut/in; echo built >out/o; echo x >shut/in/f; chmod 0 shut/in/f shut/in shut
		ln -s /etc/passwd link; echo both >one; ln one two; git add link; git commit -qm mine; echo kept >~/note`)
	snapshot := f.snapshot()
	f.run(`echo 3 >edited; touch src/unrecorded`)
	before := describe(t, f.Files())

	check(t, f.Shelf.Shelve(t.Context(), snapshot))
	same(t, f.Shelf.Shelved(), true)
	same(t, f.run(`echo $(find . -mindepth 1 | sort)`), "./edited ./one ./out ./out/o ./src ./src/unrecorded ./two")

	f.reopen()
	check(t, f.Shelf.Unshelve(t.Context(), snapshot))
	same(t, f.Shelf.Shelved(), false)
	equal(t, describe(t, f.Files()), before...)
	same(t, f.run(`git fsck; git log -1 --format=%s; cat ~/note`), "mine\nkept")
}

// endsAfter is a context that ends once it has been asked some times.
type endsAfter struct {
	context.Context
	left *int
}

func (c endsAfter) Err() error {
	*c.left--
	if *c.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestShelvingAndUnshelvingCanBeCutShortAnywhere(t *testing.T) {
	t.Parallel()
	f := seed(t, `mkdir -p a/b; echo 1 >a/b/c; echo 2 >a/d; echo 3 >e`)
	before := describe(t, f.Files())
	for steps, finished := 0, false; !finished; steps++ {
		finished = f.Shelf.Shelve(endsAfter{t.Context(), new(steps)}, f.seeded) == nil
		_ = f.Shelf.Unshelve(endsAfter{t.Context(), new(steps / 3)}, f.seeded)
		check(t, f.Shelf.Unshelve(t.Context(), f.seeded))
		equal(t, describe(t, f.Files()), before...)
	}
	same(t, f.snapshot(), f.seeded)
}

func TestNothingIsShelvedIfTheSnapshotIsDamaged(t *testing.T) {
	t.Parallel()
	f := seed(t, `echo first >a; echo original >z`)
	sum := strings.TrimPrefix(digest("original\n"), "sha256:")
	check(t, os.WriteFile(filepath.Join(f.storeDir, "objects", sum[:2], sum[2:]), []byte("0riginal\n"), 0o600))
	same(t, errors.Is(f.Shelf.Shelve(t.Context(), f.seeded), workspace.ErrCorrupt), true)
	same(t, f.run(`cat a z`), "first\noriginal")
}
