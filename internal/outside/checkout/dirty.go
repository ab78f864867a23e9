package checkout

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Uncommitted is what `git status` lists, with untracked files shown.
type Uncommitted struct {
	// Tracked has the paths that are staged or edited, and Untracked the new files.
	Tracked, Untracked []string
	// Beyond has the repositories inside the checkout whose own uncommitted files no commit here can hold.
	Beyond []string
	// edited is the part of Tracked that differs from the index.
	edited []string
}

// Count is the number of paths.
func (u Uncommitted) Count() int { return len(u.Tracked) + len(u.Untracked) + len(u.Beyond) }

// Uncommitted lists what differs from HEAD, whatever the user's settings hide. An edit that they have told
// git not to see, by skip-worktree or assume-unchanged, is not listed.
func (f Files) Uncommitted(ctx context.Context) (u Uncommitted, err error) {
	status, err := f.text(ctx, "status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=all")
	for _, line := range fields(status) {
		if name, untracked := strings.CutPrefix(line, "? "); untracked && strings.HasSuffix(name, "/") {
			u.Beyond = append(u.Beyond, name)
		} else if untracked {
			u.Untracked = append(u.Untracked, name)
		} else if columns := map[byte]int{'1': 9, 'u': 11}[line[0]]; columns > 0 {
			words := strings.SplitN(line, " ", columns)
			u.addTracked(words[1], words[2], words[columns-1])
		}
	}
	return u, err
}

// addTracked takes the two letters for the index and the working tree, and the four for a submodule.
func (u *Uncommitted) addTracked(state, submodule, name string) {
	staged := state[0] != '.'
	edited := state[1] != '.'
	if submodule[0] == 'S' && submodule[2:] != ".." {
		u.Beyond = append(u.Beyond, name+"/")
		edited = submodule[1] == 'C'
	}
	if staged || edited {
		u.Tracked = append(u.Tracked, name)
	}
	if edited {
		u.edited = append(u.edited, name)
	}
}

// The last lines of the two commits that hold uncommitted work.
const (
	trackedTrailer   = "Mosaic-Uncommitted: tracked"
	untrackedTrailer = "Mosaic-Uncommitted: untracked"
	trackedSubject   = "Take the uncommitted edits that a task started from"
)

// Dirty describes HEAD with uncommitted work on top: a commit of the tracked edits, and then one of
// the untracked files. A ref under refs/mosaic keeps them. The index, HEAD and the files stay as they are.
func (src Sources) Dirty(ctx context.Context, u Uncommitted) (*Source, error) {
	head, err := src.Head(ctx)
	if err != nil {
		return nil, err
	}
	scratch, err := src.newIndex()
	if err != nil {
		return nil, err
	}
	defer scratch.remove()
	if err := scratch.copyUsers(ctx); err != nil {
		return nil, err
	}
	commit, err := scratch.commitFiles(ctx, head, u.edited, trackedSubject+"\n\n"+trackedTrailer)
	if err != nil {
		return nil, err
	}
	message := "Take the untracked files that a task started from\n\n" + untrackedTrailer
	commit, err = scratch.commitFiles(ctx, commit, u.Untracked, message)
	if err != nil {
		return nil, err
	}
	// So that git does not collect them before a branch is made.
	if _, err := src.text(ctx, "update-ref", "refs/mosaic/dirty/"+commit, commit); err != nil {
		return nil, err
	}
	source, err := src.sourceOf(ctx, commit, src.branchOf(ctx, "HEAD"))
	if err != nil {
		return nil, err
	}
	if commit != head {
		source.Head = schemas.GitObject(head)
	}
	for _, name := range u.Untracked[:min(len(u.Untracked), schemas.MaxListItems)] {
		source.Untracked = append(source.Untracked, inert.Line(name, 0))
	}
	return source, nil
}

// HoldsUncommitted reports whether [Sources.Dirty] made a commit.
func (c Checkout) HoldsUncommitted(ctx context.Context, commit string) bool {
	_, err := c.Resolve(ctx, "refs/mosaic/dirty/"+commit)
	return err == nil
}

// copyUsers starts from the user's own index, which has what they staged, by force too.
func (i index) copyUsers(ctx context.Context) error {
	file, err := i.checkout.gitPath(ctx, "index")
	if err != nil {
		return err
	}
	content, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	// By the time of the index, git tells which entries are too fresh to trust.
	return errors.Join(os.WriteFile(i.file(), content, 0o600), os.Chtimes(i.file(), info.ModTime(), info.ModTime()))
}

// commitFiles takes some files into the index as they are, and commits it on parent if that makes a
// difference. The same files always give the same commit, so tasks that start from them share it.
func (i index) commitFiles(ctx context.Context, parent string, paths []string, message string) (string, error) {
	c := i.checkout
	list := ended(paths, "\x00")
	if _, err := i.git(ctx, list, "update-index", "-z", "--add", "--remove", "--replace", "--stdin"); err != nil {
		return "", err
	}
	tree, err := i.tree(ctx)
	if err != nil {
		return "", err
	}
	about, err := c.words(ctx, "rev-list", "--max-count=1", "--format=%T %ct", parent, "--")
	if err != nil || slices.Contains(about, tree) {
		return parent, err
	}
	settings, err := c.config(ctx)
	if err != nil {
		return "", err
	}
	return c.output(ctx, invocation{
		args: []string{"commit-tree", "--no-gpg-sign", tree, "-p", parent, "-m", message},
		env:  settings.committing(about[len(about)-1]),
	})
}
