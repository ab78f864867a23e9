package workspace

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/mosaic-agents/mosaic/sandbox"
)

// Drop is a part of the work that is to be taken back.
type Drop struct {
	// Whole lists the files that go back to the base commit, and Partial those that Patch changes.
	Whole, Partial []string
	Patch          []byte
}

// Drop takes changes out of the files, which must be as in snapshot. Git writes them as it would check them out.
func (rs Results) Drop(ctx context.Context, snapshot string, drop Drop) (err error) {
	defer rs.redact(&err)
	b, err := rs.newBuilder(ctx, snapshot)
	if err != nil {
		return err
	}
	defer b.remove()
	taken, err := b.tree(ctx, gitRun{})
	if err != nil {
		return err
	}
	if err := b.putLists(map[string][]string{"whole": drop.Whole, "partial": drop.Partial}); err != nil {
		return err
	}
	err = rs.writeTemp(filepath.Join(b.dir, "hunks"), 0o644, func(file *os.File) error {
		_, err := file.Write(drop.Patch)
		return err
	})
	if err != nil {
		return err
	}
	// It writes to the agent's files, but under the runtime's git folder, so none of the agent's settings apply.
	_, err = rs.git(ctx, gitRun{script: script("drop"), writes: true, builderDir: b.dir, vars: vars{
		"GIT_DIR":       path.Join(builderPath, "git"),
		"GIT_WORK_TREE": sandbox.WorkspacePath,
		"base":          b.base.Commit,
		"tree":          taken.tree,
	}})
	if err != nil {
		return fmt.Errorf("take the changes out: %w", err)
	}
	return nil
}
