package workspace

import (
	"context"
	"io"
)

// Verifier checks snapshots, and reads each sound object once however many of them share it.
type Verifier struct {
	store *Store
	// A file can have the bytes of a directory object, so the two are kept apart.
	files, directories map[string]bool
}

// Verifier returns one that has read nothing yet.
func (s *Store) Verifier() *Verifier {
	return &Verifier{store: s, files: map[string]bool{}, directories: map[string]bool{}}
}

// Verify reads every object of a snapshot, and returns ErrCorrupt if one is missing or damaged.
func (s *Store) Verify(ctx context.Context, snapshot string) error {
	return s.Verifier().Snapshot(ctx, snapshot)
}

// Snapshot returns ErrCorrupt if an object of a snapshot is missing or damaged.
func (v *Verifier) Snapshot(ctx context.Context, snapshot string) error {
	if snapshot == "" {
		return errNoSnapshot
	}
	return v.directory(ctx, "", snapshot)
}

// Base checks the record of where the workspace in dir started, and the snapshot that it names.
func (v *Verifier) Base(ctx context.Context, dir string) error {
	b, err := folder{dir: dir}.loadBase()
	if err != nil {
		return err
	}
	return v.Snapshot(ctx, b.Snapshot)
}

func (v *Verifier) directory(ctx context.Context, dir, digest string) error {
	if digest == "" || v.directories[digest] {
		return nil
	}
	nodes, err := v.store.tree(digest)
	if err != nil {
		return err
	}
	for _, n := range nodes {
		path := join(dir, n.name)
		if n.Type == TypeFile && n.Stored && !v.files[n.Digest] {
			if err := v.store.objects.Fetch(io.Discard, n.Digest); err != nil {
				return at(path, err)
			}
			v.files[n.Digest] = true
		}
		if err := v.directory(ctx, path, n.children()); err != nil {
			return err
		}
	}
	v.directories[digest] = true
	return ctx.Err()
}
