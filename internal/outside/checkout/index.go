package checkout

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// index is a scratch index of a checkout. The user's own is never written.
type index struct {
	checkout Checkout
	dir      string
}

func (c Checkout) newIndex() (index, error) {
	dir, err := os.MkdirTemp("", "mosaic-index")
	return index{c, dir}, err
}

func (i index) file() string { return filepath.Join(i.dir, "index") }

func (i index) remove() { os.RemoveAll(i.dir) }

func (i index) git(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	return i.checkout.output(ctx, invocation{
		args: args, stdin: stdin, env: []string{"GIT_INDEX_FILE=" + i.file()},
		settings: []string{
			// Each of these would have git keep something of this index in the user's git folder, or trust theirs.
			"core.splitIndex=false", "core.fsmonitor=false", "core.untrackedCache=false",
			// Its objects must last, and the index itself need not.
			"core.fsync=committed",
		},
	})
}

// read makes it hold a tree, or nothing for "".
func (i index) read(ctx context.Context, tree string) error {
	if tree == "" {
		tree = "--empty"
	}
	_, err := i.git(ctx, nil, "read-tree", tree)
	return err
}

// tree writes its tree, in which a partial clone may lack blobs.
func (i index) tree(ctx context.Context) (string, error) {
	return i.git(ctx, nil, "write-tree", "--missing-ok")
}

// entry is a path of a tree. A mode of zeros stands for none.
type entry struct{ mode, object, path string }

func (e entry) isFile() bool { return strings.HasPrefix(e.mode, "100") }

func (e entry) exists() bool { return strings.Trim(e.mode, "0") != "" }

// put sets or removes entries.
func (i index) put(ctx context.Context, entries []entry) error {
	var lines []string
	for _, e := range entries {
		lines = append(lines, e.mode+" "+e.object+"\t"+e.path)
	}
	_, err := i.git(ctx, ended(lines, "\x00"), "update-index", "-z", "--index-info")
	return err
}

// written returns what a tree has at the paths that it adds to an earlier one, or changes. That may be "".
func (c Checkout) written(ctx context.Context, from, to string) (added, changed []entry, err error) {
	if from == "" {
		from, err = c.text(ctx, "hash-object", "-t", "tree", os.DevNull)
		if err != nil {
			return nil, nil, err
		}
	}
	changes, err := c.differences(ctx, from, to)
	for _, change := range changes {
		if !change.before.exists() {
			added = append(added, change.after)
		} else if change.after.exists() {
			changed = append(changed, change.after)
		}
	}
	return added, changed, err
}

// difference is a path at which two trees differ.
type difference struct{ before, after entry }

func (c Checkout) differences(ctx context.Context, from, to string) (all []difference, err error) {
	raw, err := c.text(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to)
	for pair := range slices.Chunk(fields(raw), 2) {
		words := strings.Fields(strings.TrimPrefix(pair[0], ":"))
		all = append(all, difference{
			before: entry{mode: words[0], object: words[2], path: pair[1]},
			after:  entry{mode: words[1], object: words[3], path: pair[1]},
		})
	}
	return all, err
}

// entries lists a whole tree.
func (c Checkout) entries(ctx context.Context, tree string) ([]entry, error) {
	all, _, err := c.written(ctx, "", tree)
	return all, err
}
