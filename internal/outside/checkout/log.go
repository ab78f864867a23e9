package checkout

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/mosaic-agents/mosaic/schemas"
)

// Log reads commits' messages, and what differs between them.
type Log struct{ Checkout }

// Log returns the checkout's.
func (c Checkout) Log() Log { return Log{c} }

// Changed lists the paths in which two commits differ.
func (l Log) Changed(ctx context.Context, from, to string) ([]string, error) {
	listed, err := l.text(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to, "--")
	return fields(listed), err
}

// ChangedSince returns those of some paths that a commit has changed since it parted from another.
func (l Log) ChangedSince(ctx context.Context, other, commit string, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	parted, unrelated := l.text(ctx, "merge-base", other, commit)
	if unrelated != nil {
		return nil, nil
	}
	listed, err := l.output(ctx, invocation{
		args: append([]string{"diff-tree", "-r", "-z", "--name-only", "--no-renames", parted, commit, "--"}, paths...),
		env:  []string{"GIT_LITERAL_PATHSPECS=1"},
	})
	return fields(listed), err
}

// Distance counts the commits that one commit has and another lacks, and the reverse.
func (l Log) Distance(ctx context.Context, other, commit string) (ahead, behind int, err error) {
	counts, err := l.words(ctx, "rev-list", "--count", "--left-right", commit+"..."+other, "--")
	if err != nil {
		return 0, 0, err
	}
	ahead, _ = strconv.Atoi(counts[0])  // git prints two numbers
	behind, _ = strconv.Atoi(counts[1]) // likewise
	return ahead, behind, nil
}

// Messages returns those of the latest commits that are no merges, newest first.
func (l Log) Messages(ctx context.Context, count int) []string {
	return l.messagesFrom(ctx, "HEAD", count)
}

func (l Log) messagesFrom(ctx context.Context, commit string, count int) []string {
	// A checkout with no commit has none.
	listed, _ := l.text(ctx, "rev-list", "--no-merges", "--no-commit-header", "--format=%x00%B",
		fmt.Sprint("--max-count=", count), commit, "--")
	return fields(listed)
}

// SubjectsTouching gives the subjects of the latest commits since another that change some paths.
func (l Log) SubjectsTouching(ctx context.Context, since schemas.GitObject, paths []string) []string {
	const most = 5
	if since == "" {
		return nil
	}
	args := []string{
		"rev-list", "--no-merges", "--no-commit-header", "--format=%x00%s", fmt.Sprint("--max-count=", most),
		"HEAD", "^" + string(since), "--",
	}
	// They only add to a message, which does without if git fails.
	listed, _ := l.output(ctx, invocation{
		args: append(args, paths[:min(len(paths), 256)]...),
		env:  []string{"GIT_LITERAL_PATHSPECS=1"},
	})
	return fields(strings.ReplaceAll(listed, "\n", ""))
}
