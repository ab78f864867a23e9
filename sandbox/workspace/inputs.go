package workspace

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/internal/basics/objects"
	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/nofollow"
)

// Inputs are some of the files that git would carry from a snapshot.
type Inputs struct {
	// Digest covers their paths, contents and executable bits, and nothing else of the snapshot.
	Digest string
	nodes  map[string]node
}

// Inputs selects the files of a snapshot that include accepts, leaving out installed packages' own.
func (w *Workspace) Inputs(snapshot string, include func(path string) bool) (in Inputs, err error) {
	defer w.redact(&err)
	b, err := w.loadBase()
	if err != nil {
		return in, err
	}
	in.nodes = map[string]node{}
	var listing []node
	var visit func(dir, digest string) error
	visit = func(dir, digest string) error {
		nodes, err := w.store.tree(digest)
		for _, n := range nodes {
			switch file := join(dir, n.name); {
			case err != nil || n.name == gitDir || n.name == "node_modules" || n.ignored || b.Local[file] != "":
			case n.listed():
				err = visit(file, n.Digest)
			case n.Stored && n.Type != TypeSpecial && include(file):
				n.Mode = gitMode(n.Entry)
				in.nodes[file] = n
				n.name = file
				listing = append(listing, n)
			}
		}
		return err
	}
	err = visit("", snapshot)
	in.Digest = objects.Digest(encodeTree(listing))
	return in, err
}

// Lay makes the workspace hold the inputs and nothing else, with an empty home and no git metadata.
func (w *Workspace) Lay(ctx context.Context, in Inputs) (err error) {
	defer w.redact(&err)
	if err := w.reset(); err != nil {
		return err
	}
	r := restorer{w: w.folder, ctx: ctx}
	for file, n := range in.nodes {
		dir, _, err := w.parent(file, true)
		if err != nil {
			return at(file, err)
		}
		err = errors.Join(r.leaf(dir, nil, &n), ctx.Err())
		dir.Close()
		if err != nil {
			return at(file, err)
		}
	}
	return nil
}

// Withdraw takes out what Lay put in, changed or not, so that only what was made beside it is left.
func (w *Workspace) Withdraw(in Inputs) (err error) {
	defer w.redact(&err)
	for _, file := range slices.Sorted(maps.Keys(in.nodes)) {
		remove := nofollow.Dir.Remove
		for ; file != "." && err == nil; file = path.Dir(file) {
			if dir, name, gone := w.parent(file, false); gone == nil {
				err = at(file, remove(dir, name))
				dir.Close()
			}
			remove = removeIfEmpty // the rest are the folders above it
		}
	}
	return err
}

func removeIfEmpty(dir nofollow.Dir, name string) error {
	_ = unix.Unlinkat(int(dir), name, unix.AT_REMOVEDIR) // one that is not empty is to stay
	return nil
}

func gitMode(entry Entry) uint32 {
	switch {
	case entry.Type == TypeSymlink:
		return 0o777
	case entry.Mode&0o100 != 0:
		return 0o755
	}
	return 0o644
}
