package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/nofollow"
)

// maxCommits is how many of its own commits a workspace gives out.
const maxCommits = 100

// Commits gives visit each commit that was made in the workspace, oldest first, as a result on the base commit.
// Each has only the files that the work changes in the end. So a file that nobody will review, such as one that was
// dropped or copied in, leaves in none of them. A result's content can be read only during the call.
func (rs Results) Commits(ctx context.Context, snapshot string, visit func(string, Result) error) (err error) {
	defer rs.redact(&err)
	b, err := rs.newBuilder(ctx, snapshot)
	if err != nil {
		return err
	}
	defer b.remove()
	taken, err := b.tree(ctx, gitRun{})
	if err != nil || len(taken.differing) == 0 || b.base.Commit == "" {
		return err
	}
	if err := b.putLists(map[string][]string{"changed": taken.differing}); err != nil {
		return err
	}
	output, err := b.git(ctx, module{}, script("commits"), vars{
		"base": b.base.Commit, "start": b.base.start(),
		"most": strconv.Itoa(maxCommits), "limit": strconv.Itoa(maxResultBytes),
	})
	if why, refused := failedWith(err, statusRefused); refused {
		return fmt.Errorf("%w with its own commits: %s", ErrUnsubmittable, why)
	}
	if err != nil {
		return fmt.Errorf("read the workspace's commits: %w", err)
	}
	for pair := range slices.Chunk(fields(output), 2) {
		result := Result{Tree: pair[0], Patch: b.content("patch-" + pair[0])}
		if err := nofollow.RemoveAll(filepath.Join(b.dir, objectsArchive)); err != nil {
			return err
		}
		if result.Objects, err = b.packObjects(result.Patch); err != nil {
			return err
		}
		if err := visit(strings.TrimSpace(pair[1]), result); err != nil {
			return err
		}
	}
	return nil
}
