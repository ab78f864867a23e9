package workspace

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
)

// Results makes git trees of a workspace's files, and clean copies of those trees.
type Results struct{ folder }

// The limits of a result.
const (
	// maxResultBytes bounds its changed files together, and its patch: git applies none that is larger.
	// Files in Git LFS do not count.
	maxResultBytes = 1<<30 - 1<<20
	// largeFileBytes is the size above which a file is binary in a patch, whatever it holds.
	largeFileBytes = 8 << 20
)

var errResultTooLarge = fmt.Errorf("%w to submit: a result's changed files may hold 1 GiB, and so may its patch; "+
	"remove generated files, or add them to .gitignore", ErrTooLarge)

// Submission is what git would commit of a workspace. Its patch starts from the base commit.
type Submission struct {
	Result
	Files []Stat
	// Own is Files without the changes of the results that it builds on.
	Own []Stat
	// Forced lists the new paths that an ignore rule matches, and that were put in git's index all the same.
	Forced []string

	builder *builder
}

// Discard removes the files behind a submission's patch and objects.
func (s Submission) Discard() {
	if s.builder != nil {
		s.builder.remove()
	}
}

// Freeze makes the submission of the files, which must be as in snapshot. It is sound only if they still
// are when it returns. What git cannot carry is ErrUnsubmittable or ErrTooLarge, which the agent can fix.
func (rs Results) Freeze(ctx context.Context, snapshot string) (_ Submission, err error) {
	defer rs.redact(&err)
	b, err := rs.newBuilder(ctx, snapshot)
	if err != nil {
		return Submission{}, err
	}
	submission := Submission{builder: b}
	b.handover = &handover{}
	err = b.freeze(ctx, &submission)
	b.handover.close()
	if err != nil {
		b.remove()
		return Submission{}, err
	}
	return submission, nil
}

// GitTree returns the tree that Freeze would, and whether that differs from what the workspace started with.
func (rs Results) GitTree(ctx context.Context, snapshot string) (tree string, changed bool, err error) {
	defer rs.redact(&err)
	b, err := rs.newBuilder(ctx, snapshot)
	if err != nil {
		return "", false, err
	}
	defer b.remove()
	taken, err := b.tree(ctx, gitRun{})
	return taken.tree, len(taken.differing) > 0, err
}

func (b *builder) tree(ctx context.Context, then gitRun) (staged, error) {
	for _, change := range b.changes {
		if err := b.screen(change); err != nil {
			return staged{}, at(change.path, err)
		}
	}
	taken, err := b.stage(ctx, module{}, b.base.start(), then)
	if err != nil {
		return staged{}, err
	}
	return taken, b.keepsLocal(taken.differing)
}

// readByGit are the files that git opens by itself, and so must not be special.
var readByGit = []string{ignoreFile, ".gitattributes", ".gitmodules"}

// screen refuses at once what would keep git busy for long, or waiting for ever.
func (b *builder) screen(change difference) error {
	n := change.after
	limit := int64(maxResultBytes)
	if b.base.LFS {
		limit = maxRepositoryBytes
	}
	switch {
	case n == nil || n.ignored:
	case n.Type == TypeDirectory && !n.listed():
		return fmt.Errorf(
			"%w: it is more than %d directories deep; remove it or add it to .gitignore", ErrUnsubmittable, MaxDepth)
	case n.Type == TypeSpecial && slices.Contains(readByGit, path.Base(change.path)):
		return fmt.Errorf("%w: it is not a regular file; remove it", ErrUnsubmittable)
	case n.Size > limit && !slices.Contains(components(change.path), gitDir):
		return errResultTooLarge
	}
	return nil
}

func (b *builder) freeze(ctx context.Context, submission *Submission) (err error) {
	taken, err := b.tree(ctx, gitRun{script: script("diff"), vars: vars{
		"base": b.base.Commit, "given": b.base.Given,
		"large": strconv.Itoa(largeFileBytes), "limit": strconv.Itoa(maxResultBytes),
	}})
	if _, tooLarge := failedWith(err, statusTooLarge); tooLarge {
		return fmt.Errorf("the work is %w", errResultTooLarge)
	}
	if err != nil {
		return err
	}
	submission.Tree = taken.tree
	ignored, summary := twoLists(taken.rest)
	submission.Files, err = parseStats(summary)
	if err != nil {
		return err
	}
	submission.Own, err = b.own(submission.Files)
	if err != nil {
		return err
	}
	for _, file := range submission.Files {
		_, matched := slices.BinarySearch(ignored, file.Path)
		if matched && (file.Kind == Created || file.Kind == Renamed) {
			submission.Forced = append(submission.Forced, file.Path)
		}
	}
	submission.Patch = b.content("patch")
	submission.Objects, err = b.packObjects(submission.Patch)
	return err
}

func (b *builder) own(all []Stat) ([]Stat, error) {
	if b.base.Given == "" {
		return all, nil
	}
	file, err := b.open("own")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	summary, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	return parseStats(fields(string(summary)))
}
