package checkout

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mosaic-agents/mosaic/schemas"
)

// Contains reports whether a commit is another, or comes after it. It is false if either is unknown.
func (m *Mirror) Contains(ctx context.Context, commit, ancestor string) bool {
	_, err := m.repository.text(ctx, "merge-base", "--is-ancestor", ancestor, commit)
	return err == nil
}

// MergeBase returns the latest commit that two have in common.
func (m *Mirror) MergeBase(ctx context.Context, a, b string) (string, error) {
	return m.repository.text(ctx, "merge-base", a, b)
}

// TreeOf returns a commit's tree.
func (m *Mirror) TreeOf(ctx context.Context, commit string) (string, error) {
	return m.repository.text(ctx, "rev-parse", "--verify", commit+"^{tree}")
}

// Unpushed reports whether a commit is on none of the forge's branches.
func (m *Mirror) Unpushed(ctx context.Context, commit string) (bool, error) {
	found, err := m.repository.text(ctx, "rev-list", "--max-count=1", commit, "--not", "--branches", "--")
	return found != "", err
}

// Conflicts lists the files in which merging two commits would conflict. A forge does not say that of a draft.
func (m *Mirror) Conflicts(ctx context.Context, ours, theirs string) ([]string, error) {
	_, conflicts, err := m.repository.mergeTree(ctx, nil, ours, theirs)
	return conflicts, err
}

// Patch writes what leads from one commit to another.
func (m *Mirror) Patch(ctx context.Context, from, to string) func(io.Writer) error {
	return m.repository.patch(ctx, from, to)
}

// Messages returns those of the latest commits up to one.
func (m *Mirror) Messages(ctx context.Context, commit string, count int) []string {
	return m.repository.Log().messagesFrom(ctx, commit, count)
}

// TakeIn stores a result's tree, and requires that its patch gives that. It leaves LFS objects to the user's clone.
func (m *Mirror) TakeIn(ctx context.Context, change Change) error {
	b, err := m.repository.newBuilder(ctx)
	if err != nil {
		return err
	}
	defer b.scratch.remove()
	change.Objects = nil
	return b.takeIn(ctx, change)
}

// Novel lists the paths at which a tree differs from every one of some commits.
func (m *Mirror) Novel(ctx context.Context, tree string, commits []string) ([]string, error) {
	differing := map[string]int{}
	for _, commit := range commits {
		changes, err := m.repository.differences(ctx, commit, tree)
		if err != nil {
			return nil, err
		}
		for _, change := range changes {
			differing[change.after.path]++
		}
	}
	maps.DeleteFunc(differing, func(_ string, count int) bool { return count < len(commits) })
	return slices.Sorted(maps.Keys(differing)), nil
}

// Filtered lists the files that a result writes and that have a filter: by its own attributes, its base's or those of
// the user's clone. Taking the attribute away therefore hides nothing.
func (m *Mirror) Filtered(ctx context.Context, base, tree schemas.GitObject) ([]string, error) {
	added, changed, err := m.repository.written(ctx, string(base), string(tree))
	written := slices.DeleteFunc(slices.Concat(added, changed), func(e entry) bool { return !e.isFile() })
	if err != nil || len(written) == 0 {
		return nil, err
	}
	ask := []string{"check-attr", "-z", "--stdin", "filter"}
	inClone, err := m.users.output(ctx, invocation{args: ask, stdin: pathsOf(written)})
	if err != nil {
		return nil, m.lostCheckout(err)
	}
	scratch, err := m.repository.newIndex()
	if err != nil {
		return nil, err
	}
	defer scratch.remove()
	answers := inClone
	for _, in := range []schemas.GitObject{base, tree} {
		if err := scratch.read(ctx, string(in)); err != nil {
			return nil, err
		}
		inTree, err := scratch.git(ctx, pathsOf(written), append(ask, "--cached")...)
		if err != nil {
			return nil, err
		}
		answers += inTree
	}
	filtered := map[string]bool{}
	for answer := range slices.Chunk(strings.Split(answers, "\x00"), 3) {
		if len(answer) == 3 && answer[2] != "unspecified" && answer[2] != "unset" {
			filtered[answer[0]] = true
		}
	}
	return slices.Sorted(maps.Keys(filtered)), nil
}

// Author is who a commit is by.
type Author struct{ Name, Email string }

// Commit makes the commit of a change, with a tree that may have been through the user's filters. Its parents are those
// given that no other includes. If there is just one, and that has the tree already, it is returned instead.
func (m *Mirror) Commit(ctx context.Context, change Change, tree string, parents []string, by Author) (string, error) {
	independent, err := m.repository.words(ctx, append([]string{"merge-base", "--independent"}, parents...)...)
	if err != nil {
		return "", err
	}
	// The first parent is to stay first, and git gives them in an order of its own.
	slices.SortFunc(independent, func(a, b string) int {
		return cmp.Compare(slices.Index(parents, a), slices.Index(parents, b))
	})
	if same, err := m.TreeOf(ctx, independent[0]); err != nil || len(independent) == 1 && same == tree {
		return independent[0], err
	}
	message := withoutTrailers(change.Message) + "\n\n" + trailersOf(change.Owner, string(change.Tree), tree)
	identity := config{"user.name": by.Name, "user.email": by.Email}
	return m.repository.output(ctx, invocation{
		args:  commitTree(tree, independent),
		stdin: strings.NewReader(message),
		env:   identity.committing(strconv.FormatInt(change.At.Unix(), 10)),
	})
}
