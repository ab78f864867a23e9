package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

// TaskBranches makes and moves the branches that deliver results.
type TaskBranches struct{ Checkout }

// TaskBranches returns the checkout's.
func (c Checkout) TaskBranches() TaskBranches { return TaskBranches{c} }

// CheckName refuses a name that git would not give a branch, or would take for something else.
func (t TaskBranches) CheckName(ctx context.Context, name string) error {
	if read, err := t.text(ctx, "check-ref-format", "--branch", name); err != nil || read != name {
		return fmt.Errorf("git does not take %q as the name of a branch; `git help check-ref-format` has the rules", name)
	}
	return nil
}

// Point points a branch at a commit that [Checkout.Commit] made, and returns its name: the one chosen, or else
// mosaic/ID. One that is there already is moved only if it is still where Mosaic last put it, or with force.
func (t TaskBranches) Point(ctx context.Context, id, chosen, commit string, force bool) (name string, err error) {
	spared := meanwhile(func() error { return t.everyWorktreeSparesIgnored(ctx, commit) })
	name = cmp.Or(chosen, "mosaic/"+id)
	mark := branchMarks + id
	if name != "mosaic/"+id {
		mark += nameMark(name)
	}
	refs, checkedOut, err := t.refs(ctx, "refs/heads/mosaic", "refs/heads/mosaic-"+id, "refs/heads/"+name, mark)
	if err := cmp.Or(spared(), err); err != nil {
		return "", err
	}
	if refs["refs/heads/mosaic"] != "" && chosen == "" {
		name = "mosaic-" + id // git has no room for a branch below another
	}
	existing := refs["refs/heads/"+name]
	last := refs[mark] // empty if Mosaic has never made this branch
	switch {
	case existing == commit:
		return name, nil
	case existing != "" && existing != last && !force:
		return "", fmt.Errorf("the branch %s exists with other content; --force replaces it", name)
	case checkedOut == "refs/heads/"+name:
		return "", fmt.Errorf("the branch %s is checked out, so it cannot be moved; switch to another first", name)
	}
	if _, err := t.text(ctx, "branch", "--force", "--no-track", name, commit); err != nil {
		return "", err
	}
	if last != "" {
		if _, err := t.text(ctx, "update-ref", earlierMarks+last, last); err != nil {
			return "", err
		}
	}
	_, err = t.text(ctx, "update-ref", mark, commit)
	return name, err
}

// nameMark ends the ref that marks a branch which the user named.
func nameMark(name string) string { return "@" + schemas.DigestOf([]byte(name)).Hex()[:12] }

// namedBranches lists the branches that the user named, and that are still where Mosaic put them.
func (t TaskBranches) namedBranches(ctx context.Context) (names []string, err error) {
	refs, _, err := t.refs(ctx, "refs/heads/", branchMarks)
	marked := map[string]bool{}
	for ref, commit := range refs {
		if at := strings.LastIndexByte(ref, '@'); at >= 0 && strings.HasPrefix(ref, branchMarks) {
			marked[commit+ref[at:]] = true
		}
	}
	for ref, commit := range refs {
		if name, isBranch := strings.CutPrefix(ref, "refs/heads/"); isBranch && marked[commit+nameMark(name)] {
			names = append(names, name)
		}
	}
	return names, err
}

// refs returns the object of each ref that is at or below some names, and the one of them that is checked out, if any.
func (t TaskBranches) refs(ctx context.Context, names ...string) (objects map[string]string, checkedOut string, err error) {
	const format = "--format=%(refname) %(objectname) %(HEAD)"
	listed, err := t.text(ctx, append([]string{"for-each-ref", format}, names...)...)
	objects = map[string]string{}
	for line := range strings.Lines(listed) {
		words := strings.Split(line, " ") // a ref may hold any other kind of space
		objects[words[0]] = words[1]
		if strings.HasPrefix(words[2], "*") {
			checkedOut = words[0]
		}
	}
	return objects, checkedOut, err
}

// everyWorktreeSparesIgnored looks at them all, since they all have the branch.
func (t TaskBranches) everyWorktreeSparesIgnored(ctx context.Context, commit string) error {
	worktrees, err := t.worktrees(ctx)
	if err != nil {
		return err
	}
	for _, worktree := range worktrees {
		if err := worktree.Files().sparesIgnored(ctx, commit); err != nil {
			return err
		}
	}
	return nil
}

// worktrees returns this checkout, and then the repository's others that are on the disk.
func (t TaskBranches) worktrees(ctx context.Context) ([]Checkout, error) {
	all := []Checkout{t.Checkout}
	_, err := os.Stat(filepath.Join(t.Repository, "worktrees"))
	if errors.Is(err, fs.ErrNotExist) && t.Repository != "" {
		return all, nil // git keeps a folder there for each linked one
	}
	listed, err := t.text(ctx, "worktree", "list", "--porcelain", "-z")
	for _, line := range fields(listed) {
		if root, ok := strings.CutPrefix(line, "worktree "); ok && root != t.Root {
			if _, absent := os.Stat(filepath.Join(root, ".git")); absent == nil {
				all = append(all, Checkout{Root: root, Repository: t.Repository})
			}
		}
	}
	return all, err
}

// sparesIgnored refuses a commit whose merge would replace an ignored file of the checkout, which git does
// without a word.
func (f Files) sparesIgnored(ctx context.Context, commit string) error {
	base, _ := f.text(ctx, "merge-base", "HEAD", commit) // with none, all of the commit is new
	ignored, err := f.ignoredInTheWay(ctx, base, commit)
	if err != nil || len(ignored) == 0 {
		return err
	}
	return schemas.Refuse(schemas.ReasonUnsafeReplacement,
		"no branch was made, since `git merge` would overwrite what the checkout %s has and git ignores: %s. "+
			"Move that away, or have it taken out of the result",
		f.Root, inert.Names(ignored))
}

// ignoredInTheWay lists the ignored files that going from one tree to another would replace.
func (f Files) ignoredInTheWay(ctx context.Context, from, to string) (ignored []string, err error) {
	added, changed, err := f.written(ctx, from, to)
	if err != nil {
		return nil, err
	}
	for some := range slices.Chunk(f.inTheWay(slices.Concat(added, changed)), 256) {
		listed, err := f.output(ctx, invocation{
			args: append([]string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"}, some...),
			env:  []string{"GIT_LITERAL_PATHSPECS=1"},
		})
		if err != nil {
			return nil, err
		}
		ignored = append(ignored, fields(listed)...)
	}
	return ignored, nil
}

// inTheWay lists what the working tree has where entries would go: at their paths, or in place of their folders.
func (f Files) inTheWay(entries []entry) (found []string) {
	seen := map[string]bool{".": true}
	for _, e := range entries {
		for name := e.path; !seen[name]; name = path.Dir(name) {
			seen[name] = true
			info, err := os.Lstat(filepath.Join(f.Root, name))
			// A submodule is a folder too, and git leaves what is in it.
			needsFolder := name != e.path || e.mode == "160000"
			if err == nil && (!needsFolder || !info.IsDir()) {
				found = append(found, name)
			}
		}
	}
	return found
}
