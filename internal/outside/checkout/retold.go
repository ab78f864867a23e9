package checkout

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/schemas"
)

// A round is retold if it was merged under another message, as a forge's squash does, and so lost its trailers.
// It is then known by its change. Refs keep each round that was made a branch, for comparison.
const (
	branchMarks  = "refs/mosaic/branches/"
	earlierMarks = "refs/mosaic/rounds/"
)

// Retold lists, for each of some tasks, the latest result that a commit has taken in, with or without its trailers.
// Landed has those that the trailers name.
func (rs Rounds) Retold(
	ctx context.Context,
	commit string,
	tasks []schemas.ID,
	landed []schemas.Landed,
) ([]schemas.Landed, error) {
	for _, task := range tasks {
		named := schemas.Landed{TaskID: task}
		others := slices.DeleteFunc(slices.Clone(landed), func(l schemas.Landed) bool {
			if l.TaskID == task {
				named = l
			}
			return l.TaskID == task
		})
		r, err := rs.retold(ctx, TaskOwner(task), commit, string(named.GitTree))
		if err != nil {
			return nil, err
		}
		if r.commit != "" {
			landed = slices.Insert(others, 0, schemas.Landed{TaskID: task, GitTree: schemas.GitObject(r.result)})
		}
	}
	return landed[:min(len(landed), maxLanded)], nil
}

// retold returns an owner's latest round whose change a commit has, unless the result named is as late.
func (rs Rounds) retold(ctx context.Context, owner, commit, named string) (round, error) {
	made, err := rs.branchedRounds(ctx, commit)
	return rs.retoldAmong(ctx, made, owner, commit, named), err
}

// branchedRounds lists the rounds that were made a branch and that a commit does not follow, newest first.
func (rs Rounds) branchedRounds(ctx context.Context, commit string) ([]round, error) {
	return rs.list(ctx, invocation{
		args: []string{"--date-order", "--glob=" + branchMarks, "--glob=" + earlierMarks, "^" + commit},
	})
}

func (rs Rounds) retoldAmong(ctx context.Context, made []round, owner, commit, named string) round {
	for _, r := range made {
		switch {
		case r.owner != owner:
		case r.result == named:
			return round{}
		case rs.hasChange(ctx, commit, r):
			r.intact = false
			return r
		}
	}
	return round{}
}

// hasChange reports whether a commit has taken in a round's change since the two parted: its history has the same
// patch, or its files have all that the round did.
func (rs Rounds) hasChange(ctx context.Context, commit string, r round) bool {
	parted, err := rs.text(ctx, "merge-base", commit, r.commit)
	if err != nil || len(r.parents) == 0 || parted == commit {
		return false
	}
	// If git fails, this way finds nothing.
	marked, _ := rs.text(ctx, "rev-list", "--cherry-mark", "--right-only", commit+"..."+r.commit, "--")
	if strings.Contains(marked, "="+r.commit) {
		return true
	}
	// Only its context tells that a deletion was made, and only a patch with none gets past an edit beside it.
	return slices.ContainsFunc([]string{"--unified=3", "--unified=0"}, func(unified string) bool {
		return rs.couldUndo(ctx, commit, r, unified) && !rs.couldUndo(ctx, parted, r, unified)
	})
}

// couldUndo reports whether a round's patch applies backwards to a commit.
func (rs Rounds) couldUndo(ctx context.Context, commit string, r round, unified string) bool {
	scratch, err := rs.newIndex()
	if err != nil {
		return false
	}
	defer scratch.remove()
	patch := piped(func(w io.Writer) error {
		return rs.run(ctx, invocation{
			args:   []string{"diff-tree", unified, "--binary", "--no-renames", r.commit, r.parents[0]},
			stdout: w,
		})
	})
	defer patch.Close()
	if scratch.read(ctx, commit) != nil {
		return false
	}
	_, err = scratch.git(ctx, patch, "apply", "--cached", "--check", "--unidiff-zero", "--whitespace=nowarn")
	return err == nil
}
