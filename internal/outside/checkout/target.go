package checkout

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/schemas"
)

// Target is the branch that is checked out, as it stands.
type Target struct {
	// Branch is empty if HEAD is detached.
	Branch       string
	Commit, Tree string
}

// IsMosaics reports whether the branch is named as those that Mosaic makes are.
func (t Target) IsMosaics() bool {
	return strings.HasPrefix(t.Branch, "mosaic/") || strings.HasPrefix(t.Branch, "mosaic-")
}

// Target reads HEAD.
func (c Checkout) Target(ctx context.Context) (Target, error) {
	commit, err := c.Head(ctx)
	if err != nil {
		return Target{}, err
	}
	about, err := c.text(ctx, "rev-parse", commit+"^{tree}", "--symbolic-full-name", "HEAD")
	tree, name, _ := strings.Cut(about, "\n")
	target := Target{Commit: commit, Tree: tree}
	if branch, isBranch := strings.CutPrefix(name, "refs/heads/"); isBranch {
		target.Branch = branch
	}
	return target, err
}

// unfinished lists the files by which git remembers something that the user is in the middle of.
var unfinished = []struct{ file, what, ending string }{
	{"rebase-apply/applying", "`git am`", "git am --continue"},
	{"rebase-apply", "a rebase", "git rebase --continue"},
	{"rebase-merge", "a rebase", "git rebase --continue"},
	{"MERGE_HEAD", "a merge", "git merge --continue"},
	{"CHERRY_PICK_HEAD", "a cherry-pick", "git cherry-pick --continue"},
	{"REVERT_HEAD", "a revert", "git revert --continue"},
	{"sequencer", "a cherry-pick or a revert", "git cherry-pick --continue"},
	{"BISECT_LOG", "a bisection", "git bisect reset"},
}

// Ready returns the branch that is checked out, if nothing that the user has begun would be disturbed by its moving.
func (l *Lock) Ready(ctx context.Context) (Target, error) {
	for _, state := range unfinished {
		// Git keeps some of them with the refs, which need not be files.
		_, absent := os.Stat(filepath.Join(l.gitDir, state.file))
		if absent == nil || l.refTable && strings.HasSuffix(state.file, "_HEAD") && l.hasRef(ctx, state.file) {
			return Target{}, schemas.Refuse(schemas.ReasonControlConflict,
				"this checkout is in the middle of %s, so nothing was landed; end that first, as with `%s`",
				state.what, state.ending)
		}
	}
	target, err := l.checkout.Target(ctx)
	if err == nil && target.Branch == "" {
		return target, schemas.Refuse(schemas.ReasonMissingState,
			"no branch is checked out, so nothing was landed; `git switch` to the one that is to have the work")
	}
	return target, err
}

func (l *Lock) hasRef(ctx context.Context, name string) bool {
	_, err := l.checkout.text(ctx, "rev-parse", "--verify", "--quiet", name)
	return err == nil
}

// Endangered lists what the user has and no commit does, and going from one tree to another would overwrite.
func (f Files) Endangered(ctx context.Context, u Uncommitted, from, to string) (endangered []string, err error) {
	changes, err := f.differences(ctx, from, to)
	if err != nil {
		return nil, err
	}
	changed, folders := map[string]bool{}, map[string]bool{}
	mayHitIgnored := false
	for _, change := range changes {
		name := change.after.path
		changed[name] = true
		for dir := path.Dir(name); dir != "." && change.after.exists(); dir = path.Dir(dir) {
			folders[dir] = true
		}
		mayHitIgnored = mayHitIgnored || !change.before.exists() && f.inTheWay([]entry{change.after}) != nil
	}
	for _, name := range slices.Concat(u.Tracked, u.Untracked) {
		hit := folders[name]
		for above := name; above != "." && !hit; above = path.Dir(above) {
			hit = changed[above]
		}
		if hit {
			endangered = append(endangered, name)
		}
	}
	if !mayHitIgnored {
		return endangered, nil
	}
	ignored, err := f.ignoredInTheWay(ctx, from, to)
	return append(endangered, ignored...), err
}

// At returns the main working tree of a repository, given its git folder.
func At(ctx context.Context, repository string) (Checkout, error) {
	listed, err := Checkout{Root: repository}.text(ctx, "worktree", "list", "--porcelain", "-z")
	if err != nil {
		return Checkout{}, err
	}
	return Checkout{Root: strings.TrimPrefix(fields(listed)[0], "worktree "), Repository: repository}, nil
}
