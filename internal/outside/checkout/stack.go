package checkout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/internal/formats/supplement"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Stack puts results on top of each other, as trees. It moves no ref, and touches no file of the working tree.
type Stack struct {
	b *builder
	// asWritten gives, for a blob that a filter other than LFS made, the blob that the agent wrote.
	asWritten map[string]string
}

// NewStack returns an empty stack, which the caller must close.
func (c Checkout) NewStack(ctx context.Context) (*Stack, error) {
	b, err := c.newBuilder(ctx)
	if err != nil {
		return nil, err
	}
	return &Stack{b: b, asWritten: map[string]string{}}, nil
}

// NewPreview returns a stack that only tells what would conflict. It writes nothing into the repository, and runs
// none of the user's filters and merge drivers, since nobody has read the results yet.
func (c Checkout) NewPreview(ctx context.Context) (*Stack, error) {
	s, err := c.NewStack(ctx)
	if err != nil {
		return nil, err
	}
	quarantine := filepath.Join(s.b.scratch.dir, "objects")
	own := []byte(filepath.Join(c.Repository, "objects") + "\n")
	err = os.MkdirAll(filepath.Join(quarantine, "info"), 0o700)
	if err := errors.Join(err, os.WriteFile(filepath.Join(quarantine, "info/alternates"), own, 0o600)); err != nil {
		s.Close()
		return nil, err
	}
	s.b.checkout.quarantine = quarantine
	s.b.scratch.checkout.quarantine = quarantine
	for key := range s.b.settings {
		if strings.HasPrefix(key, "filter.") {
			delete(s.b.settings, key)
		}
	}
	return s, nil
}

// Close removes its scratch files.
func (s *Stack) Close() { s.b.scratch.remove() }

// Taken is a result that a stack has, as a commit whose parents hold all that is not its own change.
type Taken struct {
	commit, tree string
	parents      []string
}

// Has reports whether a result with this tree was taken.
func (s *Stack) Has(tree schemas.GitObject) bool { return s.b.commits[tree] != "" }

// Take brings a result into the repository, through the user's filters. Those that it includes must have been taken.
// Landed is the commit in which the user has it already, if any.
func (s *Stack) Take(ctx context.Context, change Change, landed string) (taken Taken, err error) {
	b := s.b
	if b.checkout.quarantine != "" {
		change.Objects = nil
	}
	if err := b.takeIn(ctx, change); err != nil {
		return taken, err
	}
	if change.Base != "" {
		b.bases = append(b.bases, string(change.Base))
		taken.parents = append(taken.parents, string(change.Base))
	}
	for _, included := range change.After {
		if commit := b.commits[included]; commit != "" && !slices.Contains(taken.parents, commit) {
			taken.parents = append(taken.parents, commit)
		}
	}
	tree := string(change.Tree)
	if b.settings.hasFilter("lfs") || b.settings.hasFilterBesideLFS() {
		if tree, err = s.filtered(ctx, change, landed); err != nil {
			return taken, err
		}
	}
	taken.tree = tree
	taken.commit, err = s.scratchCommit(ctx, tree, taken.parents)
	b.commits[change.Tree] = taken.commit
	return taken, err
}

func (s *Stack) filtered(ctx context.Context, change Change, landed string) (string, error) {
	var merged round
	if landed != "" {
		merged = round{commit: landed, result: string(change.Tree)}
	}
	tree, err := s.b.usersTree(ctx, change, string(change.Base), merged)
	if err != nil || tree == string(change.Tree) {
		return tree, err
	}
	return tree, s.noteFiltered(ctx, string(change.Tree), tree)
}

func (s *Stack) noteFiltered(ctx context.Context, written, cleaned string) error {
	changes, err := s.b.checkout.differences(ctx, written, cleaned)
	var stored []entry
	for _, change := range changes {
		stored = append(stored, change.after)
	}
	if err == nil {
		stored, err = s.b.checkout.withoutPointers(ctx, stored)
	}
	for _, change := range changes {
		if slices.Contains(stored, change.after) {
			s.asWritten[change.after.object] = change.before.object
		}
	}
	return err
}

// scratchCommit makes a commit that only a merge will see.
func (s *Stack) scratchCommit(ctx context.Context, tree string, parents []string) (string, error) {
	return s.b.checkout.output(ctx, invocation{
		args: append(commitTree(tree, parents), "--no-gpg-sign", "-m", "Scratch"),
		env:  s.b.settings.committing(""),
	})
}

// Put merges a result's own change into a tree, and returns the new tree, or else the files that conflict.
func (s *Stack) Put(ctx context.Context, onto string, result Taken) (tree string, conflicts []string, err error) {
	// With the same parents on both sides, git takes those for the merge base, as a cherry-pick would.
	ours, err := s.scratchCommit(ctx, onto, result.parents)
	if err != nil {
		return "", nil, err
	}
	return s.b.checkout.mergeTree(ctx, s.mergeSettings(), ours, result.commit)
}

// mergeTree merges two commits, and returns the tree, or else the files that conflict.
func (c Checkout) mergeTree(
	ctx context.Context, settings []string, ours, theirs string,
) (tree string, conflicts []string, err error) {
	merged, err := c.output(ctx, invocation{
		args: []string{
			"merge-tree", "--write-tree", "--allow-unrelated-histories", "--name-only", "--no-messages", "-z",
			ours, theirs,
		},
		settings: settings,
	})
	failed, _ := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return fields(merged)[0], nil, nil
	case failed != nil && failed.ExitCode() == 129:
		return "", nil, errors.New("merging work needs git 2.38 or later; upgrade git")
	case failed == nil || failed.ExitCode() != 1 || merged == "":
		return "", nil, err
	case len(fields(merged)) == 1: // as when a folder was split
		return "", []string{"the names of its folders"}, nil
	}
	return "", slices.Compact(fields(merged)[1:]), nil
}

// mergeSettings gives a preview git's own merge in place of each of the user's drivers.
func (s *Stack) mergeSettings() (settings []string) {
	if s.b.checkout.quarantine == "" {
		return nil
	}
	for key := range s.b.settings {
		if strings.HasPrefix(key, "merge.") && strings.HasSuffix(key, ".driver") {
			settings = append(settings, key+"=git merge-file -q %A %O %B")
		}
	}
	return append(settings, "merge.renormalize=false")
}

// Commit makes the commit that lands a change, as the user would and now. Its trailers name the result's own tree,
// and not the merged one, so that no later round is built on it as if it held nothing else.
func (s *Stack) Commit(ctx context.Context, change Change, result Taken, tree, parent string) (string, error) {
	change.At = time.Time{}
	return s.b.make(ctx, change, tree, []string{parent}, trailersOf(change.Owner, string(change.Tree), result.tree))
}

// Combined is a tree in the form in which the daemon checks it.
type Combined struct {
	Tree schemas.GitObject
	// Patch writes what leads to Tree, and Objects, which may be nil, the LFS objects that this points to.
	Patch, Objects func(io.Writer) error
}

// ForChecks describes a tree as a change to a commit. A file that went through a filter, as to be encrypted, is there
// as the agent wrote it, which is also how the user's working tree will have it.
func (s *Stack) ForChecks(ctx context.Context, base, tree string) (Combined, error) {
	c := s.b.checkout
	changes, err := c.differences(ctx, base, tree)
	if err != nil {
		return Combined{}, err
	}
	var written, unfiltered []entry
	for _, change := range changes {
		if plain := s.asWritten[change.after.object]; plain != "" {
			unfiltered = append(unfiltered, entry{mode: change.after.mode, object: plain, path: change.after.path})
		} else if change.after.isFile() {
			written = append(written, change.after)
		}
	}
	if unfiltered != nil {
		if err := errors.Join(s.b.scratch.read(ctx, tree), s.b.scratch.put(ctx, unfiltered)); err != nil {
			return Combined{}, err
		}
		if tree, err = s.b.scratch.tree(ctx); err != nil {
			return Combined{}, err
		}
	}
	combined := Combined{Tree: schemas.GitObject(tree), Patch: c.patch(ctx, base, tree)}
	combined.Objects, err = s.lfsObjectsOf(ctx, written)
	return combined, err
}

// patch returns what writes the patch from one tree to another.
func (c Checkout) patch(ctx context.Context, from, to string) func(io.Writer) error {
	return func(w io.Writer) error {
		return c.run(ctx, invocation{stdout: w, args: []string{
			"diff-tree", "-p", "--binary", "--full-index", "--no-renames", "--ignore-submodules=none", from, to,
		}})
	}
}

// lfsObjectsOf returns what writes a supplement of the LFS objects that some files point to, or nil if there are none.
func (s *Stack) lfsObjectsOf(ctx context.Context, files []entry) (func(io.Writer) error, error) {
	if !s.b.settings.hasFilter("lfs") || files == nil {
		return nil, nil
	}
	store, err := s.b.checkout.lfsStore(ctx, s.b.settings)
	if err != nil {
		return nil, err
	}
	var blobs []string
	for _, file := range files {
		blobs = append(blobs, file.object)
	}
	oids, _, err := s.b.checkout.Sources().lfsObjects(ctx, store, blobs...)
	if err != nil || oids == nil {
		return nil, err
	}
	return func(w io.Writer) error {
		archive, err := supplement.NewWriter(w, supplement.Manifest{})
		if err != nil {
			return err
		}
		if err := store.addTo(archive, "", oids); err != nil {
			return fmt.Errorf("send the LFS objects: %w", err)
		}
		return archive.Close()
	}, nil
}
