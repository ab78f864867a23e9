package checkout

import (
	"context"
	"io"
	"strings"
)

// HasApplied reports whether a commit has all of a patch that was made on another, however it came by that.
func (rs Rounds) HasApplied(ctx context.Context, commit, base string, patch func(io.Writer) error) bool {
	return rs.appliesBackwards(ctx, commit, patch) && !rs.appliesBackwards(ctx, base, patch)
}

func (rs Rounds) appliesBackwards(ctx context.Context, commit string, patch func(io.Writer) error) bool {
	scratch, err := rs.newIndex()
	if err != nil {
		return false
	}
	defer scratch.remove()
	if scratch.read(ctx, commit) != nil {
		return false
	}
	content := piped(patch)
	defer content.Close()
	_, err = scratch.git(ctx, content, "apply", "--cached", "--check", "--reverse", "--whitespace=nowarn")
	return err == nil
}

// Worktree is a working tree of a repository, with what it has checked out.
type Worktree struct {
	Checkout
	// Branch is empty if HEAD is detached.
	Branch, Commit string
}

// Worktrees lists those of a repository that are there and have a commit, given its git folder. The main one is first.
func Worktrees(ctx context.Context, repository string) (all []Worktree, err error) {
	listed, err := Checkout{Root: repository}.text(ctx, "worktree", "list", "--porcelain", "-z")
	for described := range strings.SplitSeq(listed, "\x00\x00") {
		w := Worktree{Checkout: Checkout{Repository: repository}}
		gone := false
		for _, line := range fields(described) {
			switch name, value, _ := strings.Cut(line, " "); name {
			case "worktree":
				w.Root = value
			case "HEAD":
				w.Commit = value
			case "branch":
				w.Branch = strings.TrimPrefix(value, "refs/heads/")
			case "prunable":
				gone = true
			}
		}
		if !gone && strings.Trim(w.Commit, "0") != "" {
			all = append(all, w)
		}
	}
	return all, err
}
