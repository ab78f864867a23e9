package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/schemas"
)

// Change is a result, to be made into one commit.
type Change struct {
	// Owner is the trailer that names its task or workspace, and Message all that comes before the trailers.
	Owner, Message string
	At             time.Time
	// Patch writes what leads from Base to Tree, and Objects, which may be nil, the supplement for that.
	Base, Tree     schemas.GitObject
	Patch, Objects func(io.Writer) error
	// After lists the trees of the earlier changes that it includes.
	After []schemas.GitObject
	// Worded means that the user gave its message, so an earlier commit with another will not do.
	Worded bool
	// Steps are commits to make before its own. Each has only a message, a tree and what leads to that from Base.
	Steps []Change
}

// ErrRewritten means that a commit would not merge as it should, since work that it builds on or replaces
// was merged in another form.
var ErrRewritten = errors.New("was squashed, rebased or amended when it was merged")

// builder makes the commits of one branch.
type builder struct {
	checkout Checkout
	settings config
	scratch  index
	// despiteRewrites makes them as if nothing that was rewritten had been merged.
	despiteRewrites bool
	// named lists the branches that Mosaic made under a name of the user's.
	named []string

	// bases has the commits that the changes so far start from, and untracked the user's untracked files in those.
	bases     []string
	untracked []entry
	// commits has that of each result, and edits that which stands for each commit of uncommitted edits.
	commits map[schemas.GitObject]string
	edits   map[string]string
}

// newBuilder returns one whose scratch index the caller must remove.
func (c Checkout) newBuilder(ctx context.Context) (b *builder, err error) {
	b = &builder{checkout: c, commits: map[schemas.GitObject]string{}, edits: map[string]string{}}
	if b.settings, err = c.config(ctx); err != nil {
		return nil, err
	}
	b.scratch, err = c.newIndex()
	return b, err
}

// Commit makes a commit of each change as the user would, with their filters and their signature, and returns
// the last. One that is on a branch already is used again, so the branches of tasks that build on each other
// share their history. The working tree, the index and HEAD are left alone.
func (c Checkout) Commit(ctx context.Context, changes []Change, despiteRewrites bool) (commit string, err error) {
	b, err := c.newBuilder(ctx)
	if err != nil {
		return "", err
	}
	defer b.scratch.remove()
	b.despiteRewrites = despiteRewrites
	if b.named, err = c.TaskBranches().namedBranches(ctx); err != nil {
		return "", err
	}
	for i, change := range changes {
		commit, err = b.commit(ctx, change, i == len(changes)-1)
		if err != nil {
			return "", err
		}
		b.commits[change.Tree] = commit
	}
	return commit, nil
}

func (b *builder) commit(ctx context.Context, change Change, last bool) (string, error) {
	// The history is searched meanwhile, since that needs neither the result's objects nor the scratch index.
	takenIn := meanwhile(func() error { return b.takeIn(ctx, change) })
	var merged round
	start, err := b.start(ctx, string(change.Base))
	if err == nil {
		merged, err = b.merged(ctx, change, last)
	}
	if err := takenIn(); err != nil {
		return "", err
	}
	if err != nil || merged.result == string(change.Tree) {
		return merged.commit, err
	}
	parents := []string{start, merged.commit}
	for _, tree := range change.After {
		parents = append(parents, b.commits[tree])
	}
	parents = slices.DeleteFunc(parents, func(parent string) bool { return parent == "" })
	if len(parents) > 1 {
		parents, err = b.checkout.words(ctx, append([]string{"merge-base", "--independent"}, parents...)...)
		if err != nil {
			return "", err
		}
	}
	if change.Steps != nil && merged.commit != "" {
		return "", schemas.Refuse(schemas.ReasonInvalidRequest,
			"an earlier round was merged, and the agent's commits do not follow it; leave out --keep-commits")
	}
	if change.Steps != nil {
		if parents, err = b.steps(ctx, change, start, parents); err != nil {
			return "", err
		}
	}
	return b.reuseOrMake(ctx, change, parents, func() (string, error) {
		return b.usersTree(ctx, change, start, merged)
	})
}

// takeIn puts a result's objects into the user's repository.
func (b *builder) takeIn(ctx context.Context, change Change) error {
	if b.scratch.read(ctx, string(change.Base)) != nil {
		return fmt.Errorf(
			"this checkout lacks the commit %.12s that the task started from; "+
				"fetch it, or use the checkout that ran the task",
			change.Base)
	}
	patch := piped(change.Patch)
	defer patch.Close()
	if _, err := b.scratch.git(ctx, patch, "apply", "--cached", "--whitespace=nowarn", "--allow-empty"); err != nil {
		return err
	}
	if tree, err := b.scratch.tree(ctx); err != nil {
		return err
	} else if tree != string(change.Tree) {
		return fmt.Errorf(
			"the patch gives the tree %.12s here, not the submitted %.12s, so it is not used", tree, change.Tree)
	}
	if change.Objects == nil {
		return nil
	}
	store, err := b.checkout.lfsStore(ctx, b.settings)
	if err != nil {
		return err
	}
	return store.take(change.Objects)
}

// start returns the commit to build on for a base. That has none of the user's untracked files, and has their
// uncommitted edits as a commit like any other.
func (b *builder) start(ctx context.Context, base string) (string, error) {
	if base == "" {
		return "", nil
	}
	b.bases = append(b.bases, base)
	if !b.checkout.HoldsUncommitted(ctx, base) {
		return base, nil
	}
	top, err := b.checkout.Rounds().list(ctx, invocation{args: []string{"--no-walk", base}})
	if err == nil && len(top) > 0 && top[0].owner == untrackedTrailer {
		var files []entry
		files, _, err = b.checkout.written(ctx, top[0].parents[0], base)
		b.untracked = append(b.untracked, files...)
		base = top[0].parents[0]
		if err == nil {
			top, err = b.checkout.Rounds().list(ctx, invocation{args: []string{"--no-walk", base}})
		}
	}
	if err != nil || len(top) == 0 || top[0].owner != trackedTrailer || b.signedAsWanted(ctx, base) {
		return base, err
	}
	return b.signedEdits(ctx, top[0])
}

func (b *builder) signedEdits(ctx context.Context, edits round) (commit string, err error) {
	if b.edits[edits.commit] == "" {
		change := Change{
			Owner:   trackedTrailer,
			Message: trackedSubject,
			At:      time.Now(),
			Base:    schemas.GitObject(edits.parents[0]),
			Tree:    schemas.GitObject(edits.result),
		}
		b.edits[edits.commit], err = b.reuseOrMake(ctx, change, edits.parents, func() (string, error) {
			return edits.result, nil
		})
	}
	return b.edits[edits.commit], err
}

// merged returns the latest round of a change's owner that the user has merged since its base, if any. A commit
// that comes after that one merges as just the difference between the two.
func (b *builder) merged(ctx context.Context, change Change, last bool) (round, error) {
	rounds, err := b.checkout.Rounds().of(ctx, change.Owner, string(change.Base), usersRefs(b.named))
	if err == nil {
		rounds, err = b.withRetold(ctx, change, rounds)
	}
	if err != nil || len(rounds) == 0 {
		return round{}, err
	}
	for _, r := range rounds {
		if r.result != rounds[0].result {
			break
		}
		if r.intact && b.bringsNothingElse(ctx, r.commit) {
			return r, nil
		}
	}
	if b.despiteRewrites || last && rounds[0].result == string(change.Tree) {
		return round{}, nil
	}
	return round{}, fmt.Errorf("the work of commit %.8s %w", rounds[0].commit, ErrRewritten)
}

// withRetold puts before some merged rounds a later one that HEAD has without its trailers, and the base lacks.
func (b *builder) withRetold(ctx context.Context, change Change, named []round) ([]round, error) {
	head, unborn := b.checkout.Head(ctx)
	if unborn != nil || change.Base == "" {
		return named, nil
	}
	var latest string
	if len(named) > 0 {
		latest = named[0].result
	}
	r, err := b.checkout.Rounds().retold(ctx, change.Owner, head, latest)
	if r.commit == "" || b.checkout.Rounds().hasChange(ctx, string(change.Base), r) {
		return named, err
	}
	return slices.Insert(named, 0, r), nil
}

// bringsNothingElse reports whether all that a commit has beyond the bases is Mosaic's. A result that came
// after any other commit would take that one's changes back.
func (b *builder) bringsNothingElse(ctx context.Context, commit string) bool {
	args := []string{"rev-list", "--max-count=1", "--invert-grep", "--fixed-strings", "--grep=Mosaic-", commit, "--not"}
	others, err := b.checkout.text(ctx, append(append(args, b.bases...), "--")...)
	return err == nil && others == ""
}

// reuseOrMake returns a commit of a change on these parents. A signature or a filter may give other bytes each
// time, so one that a branch has is used again.
func (b *builder) reuseOrMake(
	ctx context.Context,
	change Change,
	parents []string,
	treeOf func() (string, error),
) (string, error) {
	var earlier []round
	found := meanwhile(func() (err error) {
		earlier, err = b.checkout.Rounds().of(ctx, change.Owner, string(change.Base), anyRef)
		return err
	})
	tree, err := treeOf()
	if err := cmp.Or(found(), err); err != nil {
		return "", err
	}
	for _, r := range earlier {
		same := r.result == string(change.Tree) && r.intact && slices.Equal(r.parents, parents)
		same = same && b.wordedAsWanted(ctx, r.commit, change)
		if same && b.filteredAlike(ctx, r, tree) && b.signedAsWanted(ctx, r.commit) {
			return r.commit, nil
		}
	}
	return b.make(ctx, change, tree, parents, trailersOf(change.Owner, string(change.Tree), tree))
}

// make commits a tree as the user would. A change with no time is committed now.
func (b *builder) make(
	ctx context.Context, change Change, tree string, parents []string, trailers string,
) (string, error) {
	args := commitTree(tree, parents)
	signed := b.settings.isTrue("commit.gpgsign")
	if signed {
		args = append(args, "--gpg-sign")
	}
	var seconds string
	if !change.At.IsZero() {
		seconds = strconv.FormatInt(change.At.Unix(), 10)
	}
	commit, err := b.checkout.output(ctx, invocation{
		args:  args,
		stdin: strings.NewReader(withoutTrailers(change.Message) + "\n\n" + trailers),
		env:   b.settings.committing(seconds),
	})
	if err != nil && signed {
		return "", fmt.Errorf(
			"commit.gpgsign is set and the commit could not be signed, so no branch was made or moved; "+
				"see that `git commit` works here: %w",
			err)
	}
	return commit, err
}

func commitTree(tree string, parents []string) []string {
	args := []string{"commit-tree", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	return args
}

// wordedAsWanted reports whether a commit has a change's message, if that is the user's own.
func (b *builder) wordedAsWanted(ctx context.Context, commit string, change Change) bool {
	if !change.Worded {
		return true
	}
	content, _ := b.checkout.text(ctx, "cat-file", "commit", commit) // one that cannot be read is not used
	return strings.Contains(content, "\n\n"+withoutTrailers(change.Message)+"\n\nMosaic-Result: ")
}

// steps commits a change's steps on some parents, and returns the parents of the commit that follows them.
func (b *builder) steps(ctx context.Context, change Change, start string, parents []string) ([]string, error) {
	for _, step := range change.Steps {
		step.Base = change.Base
		step.At = change.At
		if err := b.takeIn(ctx, step); err != nil {
			return nil, err
		}
		tree, err := b.usersTree(ctx, step, start, round{})
		if err != nil {
			return nil, err
		}
		commit, err := b.make(ctx, step, tree, parents, partOf(change.Owner))
		if err != nil {
			return nil, err
		}
		b.commits[step.Tree] = commit
		parents = []string{commit}
	}
	return parents, b.scratch.read(ctx, string(change.Tree)) // as takeIn had left it
}

// filteredAlike reports whether an earlier commit differs from its result in the same paths as tree does. One
// from before a filter was set up does not.
func (b *builder) filteredAlike(ctx context.Context, earlier round, tree string) bool {
	earlierTree := earlier.commit + "^{tree}"
	then, unreadable := b.checkout.text(ctx, "diff-tree", "-r", "-z", "--name-only", earlier.result, earlierTree)
	now, err := b.checkout.text(ctx, "diff-tree", "-r", "-z", "--name-only", earlier.result, tree)
	return unreadable == nil && err == nil && then == now
}

// signedAsWanted reports whether a commit has a signature, if the user's commits are to have one.
func (b *builder) signedAsWanted(ctx context.Context, commit string) bool {
	if !b.settings.isTrue("commit.gpgsign") {
		return true
	}
	content, _ := b.checkout.text(ctx, "cat-file", "commit", commit) // one that cannot be read counts as unsigned
	header, _, _ := strings.Cut(content, "\n\n")
	return strings.Contains(header, "\ngpgsig")
}

// usersTree returns a result's tree as the user would commit it: without their untracked files that the agent
// left alone, and through their clean filters.
func (b *builder) usersTree(ctx context.Context, change Change, start string, merged round) (string, error) {
	added, changed, err := b.checkout.written(ctx, start, string(change.Tree))
	if err != nil {
		return "", err
	}
	untracked := map[entry]bool{}
	for _, e := range b.untracked {
		untracked[e] = true
	}
	var edits []entry
	for _, e := range added {
		if untracked[e] {
			edits = append(edits, entry{mode: "0", object: e.object, path: e.path})
		} else {
			changed = append(changed, e)
		}
	}
	cleaned, err := b.clean(ctx, change, changed, merged)
	edits = append(edits, cleaned...)
	if err != nil || edits == nil {
		return string(change.Tree), err
	}
	if err := errors.Join(b.scratch.read(ctx, string(change.Tree)), b.scratch.put(ctx, edits)); err != nil {
		return "", err
	}
	return b.scratch.tree(ctx)
}
