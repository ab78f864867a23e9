package workspace

import (
	"context"
	"errors"
	"fmt"

	"github.com/mosaic-agents/mosaic/internal/basics/objects"
)

// ErrNotStored means that a snapshot lists a file that git does not ignore, and has no copy of it.
var ErrNotStored = errors.New("it is too large to have been stored")

// Past is a state that some workspace was once in.
type Past struct {
	// Of is that workspace, or any that started from the same files. Only its record of that is read.
	Of       *Workspace
	Snapshot string
	// Replaces, if set, is a workspace whose ignored files and homes come along. Its files must be as in Replaced, and
	// it must never be used again once the new one is.
	Replaces *Workspace
	Replaced string
}

// SeedFrom replaces whatever is in the workspace with a past state, .git included. That state's ignored files are left
// out. It returns the new snapshot.
func (w *Workspace) SeedFrom(ctx context.Context, past Past, local []LocalFile) (snapshot string, err error) {
	defer w.redact(&err)
	b, err := past.Of.loadBase()
	if err != nil {
		return "", err
	}
	wanted, err := w.store.unignored(past.Snapshot)
	if err != nil {
		return "", err
	}
	if err := errors.Join(w.reset(), w.saveBase(b)); err != nil {
		return "", err
	}
	r := restorer{w: w.folder, ctx: ctx, sparing: true}
	if err := r.restore(w.Files(), "", wanted); err != nil {
		return "", err
	}
	if past.Replaces != nil {
		if err := inheritIgnored(ctx, w, past); err != nil {
			return "", err
		}
	}
	if err := w.Refurnish(local); err != nil {
		return "", err
	}
	snapshot, err = w.Snapshots.Take(ctx)
	if err != nil || past.Replaces == nil {
		return snapshot, err
	}
	// A file that came along may not have been ignored yet, and is then no part of that state.
	found, err := w.store.unignored(snapshot)
	if err != nil || found == wanted {
		return snapshot, err
	}
	if err := r.restore(w.Files(), found, wanted); err != nil {
		return "", err
	}
	return w.Snapshots.Take(ctx)
}

func inheritIgnored(ctx context.Context, w *Workspace, past Past) error {
	left, err := w.store.unignored(past.Replaced)
	if err != nil {
		return fmt.Errorf("going back would lose %w; delete it, or have git ignore it", err)
	}
	listed, err := w.store.listing(left)
	if err != nil {
		return err
	}
	return inherit(ctx, w, past.Replaces, func(path string) bool { return listed[path].Type != "" })
}

// unignored stores a snapshot without its ignored files, and without the folders that hold nothing else.
func (s *Store) unignored(snapshot string) (string, error) {
	f := filter{store: s, batch: s.objects.Begin()}
	defer f.batch.Discard()
	kept, err := f.directory("", snapshot)
	if err != nil {
		return "", err
	}
	return kept.digest, f.batch.Commit()
}

type filter struct {
	store *Store
	batch *objects.Batch
}

// filtered is a directory object with nothing ignored. The two flags say whether a file was kept below it, and whether
// one was left out.
type filtered struct {
	digest        string
	kept, leftOut bool
}

func (f filter) directory(dir, digest string) (result filtered, err error) {
	nodes, err := f.store.tree(digest)
	if err != nil {
		return result, err
	}
	var remaining []node
	for _, n := range nodes {
		path := join(dir, n.name)
		below := filtered{digest: n.Digest, kept: true}
		switch {
		case n.listed():
			below, err = f.directory(path, n.Digest)
		case n.ignored || n.Type == TypeSpecial && !n.Stored:
			below = filtered{leftOut: true}
		case !n.Stored:
			err = at(path, ErrNotStored)
		}
		if err != nil {
			return result, err
		}
		result.kept = result.kept || below.kept
		result.leftOut = result.leftOut || below.leftOut
		if below.kept || !below.leftOut {
			n.Digest = below.digest
			remaining = append(remaining, n)
		}
	}
	result.digest = digest
	if result.leftOut {
		result.digest, err = f.batch.AddBytes(encodeTree(remaining))
	}
	return result, err
}
