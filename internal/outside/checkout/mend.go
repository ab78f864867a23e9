package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Mend puts back the files of a fast-forward that git began and did not finish, as after a power cut.
func (l *Lock) Mend(ctx context.Context) error {
	content, err := os.ReadFile(l.marker())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	head, unborn := l.checkout.Head(ctx)
	if err := errors.Join(err, unborn); err != nil {
		return err
	}
	if from, to, _ := strings.Cut(strings.TrimSpace(string(content)), " "); head == from {
		l.removeDeadLock()
		if err := l.checkout.Files().putBack(ctx, from, to); err != nil {
			return fmt.Errorf("a landing was interrupted, and the files that it wrote could not be put back: %w", err)
		}
	}
	return os.Remove(l.marker())
}

// removeDeadLock removes the index's lock if that fast-forward left it. A git that is alive has it open, or has
// written the new index into it.
func (l *Lock) removeDeadLock() {
	name := filepath.Join(l.gitDir, "index.lock")
	lock, absent := os.Stat(name)
	marker, err := os.Stat(l.marker())
	if absent != nil || err != nil || lock.Size() > 0 || lock.ModTime().Before(marker.ModTime()) {
		return
	}
	open, _ := filepath.Glob("/proc/[0-9]*/fd/*") // the pattern is valid
	isLock := func(descriptor string) bool {
		target, _ := os.Readlink(descriptor) // the process may have ended
		return strings.HasSuffix(target, "/index.lock") && sameFile(descriptor, lock)
	}
	if open != nil && !slices.ContainsFunc(open, isLock) {
		_ = os.Remove(name) // if it stays, git says so
	}
}

func sameFile(name string, other fs.FileInfo) bool {
	info, err := os.Stat(name)
	return err == nil && os.SameFile(info, other)
}

// putBack returns to the first commit each file that is as the second has it, or that git had removed or only just
// made. Any other is the user's edit, and stays. So nothing goes that a commit does not have.
func (f Files) putBack(ctx context.Context, from, to string) error {
	changes, err := f.differences(ctx, from, to)
	if err != nil {
		return nil //nolint:nilerr // git has collected the second commit, so that was weeks ago
	}
	edited, err := f.differFrom(ctx, changes)
	if err != nil {
		return err
	}
	stagedOnFirst, err1 := f.text(ctx, "diff-index", "--cached", "-z", "--name-only", "--no-renames", from)
	stagedOnSecond, err2 := f.text(ctx, "diff-index", "--cached", "-z", "--name-only", "--no-renames", to)
	hidden, err3 := f.hiddenFiles(ctx)
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	notFirst, notSecond := setOf(fields(stagedOnFirst)), setOf(fields(stagedOnSecond))
	var added, others []string
	for _, change := range changes {
		name := change.after.path
		switch {
		case edited[name], hidden[name], notFirst[name] && notSecond[name]:
		case change.before.exists():
			others = append(others, name)
		case notFirst[name] || f.inTheWay([]entry{change.after}) != nil:
			added = append(added, name)
		}
	}
	return f.restore(ctx, from, added, others)
}

// differFrom finds the changed paths at which the working tree has content, and not that of the change.
func (f Files) differFrom(ctx context.Context, changes []difference) (map[string]bool, error) {
	scratch, err := f.newIndex()
	if err != nil {
		return nil, err
	}
	defer scratch.remove()
	var written []entry
	for _, change := range changes {
		if change.after.exists() {
			written = append(written, change.after)
		}
	}
	if err := scratch.put(ctx, written); err != nil {
		return nil, err
	}
	_, _ = scratch.git(ctx, nil, "update-index", "-q", "--refresh") // it fails if any file differs
	listed, err := scratch.git(ctx, nil, "diff-files", "-z", "--name-only")
	differing := setOf(fields(listed))
	edited := map[string]bool{}
	for _, change := range changes {
		name := change.after.path
		info, absent := os.Lstat(filepath.Join(f.Root, name))
		hasContent := absent == nil && !info.IsDir() && info.Size() > 0
		edited[name] = hasContent && (differing[name] || !change.after.exists())
	}
	return edited, err
}

// hiddenFiles finds those that the user has told git not to look at, as a sparse checkout does.
func (f Files) hiddenFiles(ctx context.Context) (map[string]bool, error) {
	listed, err := f.text(ctx, "ls-files", "-z", "-v")
	hidden := map[string]bool{}
	for _, line := range fields(listed) {
		if line[0] != 'H' {
			hidden[line[2:]] = true
		}
	}
	return hidden, err
}

// restore removes some files from the index and the working tree, and gives others what a commit has.
func (f Files) restore(ctx context.Context, commit string, added, others []string) error {
	for _, name := range added {
		// One may be absent, or a folder that has something else in it.
		for name != "." && os.Remove(filepath.Join(f.Root, name)) == nil {
			name = filepath.Dir(name)
		}
	}
	if added != nil {
		args := []string{"update-index", "-z", "--force-remove", "--stdin"}
		if err := f.run(ctx, invocation{args: args, stdin: ended(added, "\x00")}); err != nil {
			return err
		}
	}
	// Git would replace a folder, with all that is in it.
	others = slices.DeleteFunc(others, func(name string) bool {
		info, err := os.Lstat(filepath.Join(f.Root, name))
		return err == nil && info.IsDir()
	})
	if len(others) == 0 {
		return nil
	}
	return f.run(ctx, invocation{
		args: []string{
			"restore", "--quiet", "--source=" + commit, "--staged", "--worktree",
			"--pathspec-from-file=-", "--pathspec-file-nul",
		},
		env:   []string{"GIT_LITERAL_PATHSPECS=1"},
		stdin: ended(others, "\x00"),
	})
}

func setOf(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}
