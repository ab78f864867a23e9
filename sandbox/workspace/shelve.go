package workspace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/internal/basics/objects"
	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/nofollow"
)

// Shelf frees the working files that a snapshot can give back, and gives them back.
type Shelf struct {
	folder
	snapshots *Snapshots
}

// A workspace has the first mark from before a file is removed until all are back, and the second while nothing
// more can be removed. Neither is flushed: after a power cut, Repair brings the files back anyway.
func (s Shelf) shelvingMark() string { return filepath.Join(s.dir, "shelving") }
func (s Shelf) shelvedMark() string  { return filepath.Join(s.dir, "shelved") }

// Shelved reports whether Shelve has finished, with no Unshelve since.
func (s Shelf) Shelved() bool {
	_, err := os.Lstat(s.shelvedMark())
	return err == nil
}

// Shelve removes the working files that snapshot can give back. It first reads the store's copy of each, and
// leaves any file that differs from it. Nothing may use the workspace from now until Unshelve.
func (s Shelf) Shelve(ctx context.Context, snapshot string) (err error) {
	defer s.redact(&err)
	if err := s.store.Verify(ctx, snapshot); err != nil {
		return err
	}
	s.snapshots.Forget()
	if err := os.WriteFile(s.shelvingMark(), nil, 0o600); err != nil {
		return err
	}
	// A workspace that was restored from a backup, or that another inherited from, has no files.
	err = s.inFiles(func(root nofollow.Dir) error { return s.shelve(ctx, root, "", snapshot) })
	if err != nil {
		return err
	}
	return os.WriteFile(s.shelvedMark(), nil, 0o600)
}

func (s Shelf) inFiles(work func(root nofollow.Dir) error) error {
	root, err := nofollow.Open(s.Files())
	if errors.Is(err, unix.ENOENT) {
		return nil
	}
	if err != nil {
		return at("", err)
	}
	defer root.Close()
	return work(root)
}

func (s Shelf) shelve(ctx context.Context, dir nofollow.Dir, dirPath, digest string) error {
	return s.store.differing("", digest, func(name string, _, n *node) error {
		path := join(dirPath, name)
		stat, err := dir.Stat(name)
		switch {
		case errors.Is(err, unix.ENOENT):
			return nil
		case err != nil:
			return at(path, err)
		case n.listed() && nofollow.IsDir(stat):
			err := inFolder(dir, path, n, func(folder nofollow.Dir) error { return s.shelve(ctx, folder, path, n.Digest) })
			return cmp.Or(err, removeIfEmpty(dir, name))
		case n.Stored && isAsRecorded(dir, n, stat):
			return cmp.Or(at(path, unix.Unlinkat(int(dir), name, 0)), ctx.Err())
		}
		return nil
	})
}

// inFolder works in a folder whatever its mode, and leaves it with the recorded one.
func inFolder(parent nofollow.Dir, path string, n *node, work func(nofollow.Dir) error) error {
	if err := parent.Chmod(n.name, 0o700); err != nil {
		return at(path, err)
	}
	dir, err := parent.Dir(n.name)
	if err != nil {
		return at(path, err)
	}
	defer dir.Close()
	return cmp.Or(work(dir), at(path, parent.Chmod(n.name, n.Mode)))
}

// isAsRecorded is false on any doubt, and for a file with several names, which would come back as several files.
func isAsRecorded(dir nofollow.Dir, n *node, stat unix.Stat_t) bool {
	switch {
	case typeOf(stat) != n.Type || stat.Nlink > 1:
		return false
	case n.Type == TypeSymlink:
		target, err := dir.Readlink(n.name)
		return err == nil && target == n.Target
	case n.Type != TypeFile || stat.Size != n.Size || stat.Mode&0o7777 != n.Mode:
		return false
	}
	file, err := openLocked(dir, n.name, stat)
	if err != nil {
		return false
	}
	defer file.Close()
	digest, _, err := objects.Copy(io.Discard, file)
	return err == nil && digest == n.Digest
}

// Unshelve puts back what Shelve removed, if it ever began. It can be cut short and repeated.
func (s Shelf) Unshelve(ctx context.Context, snapshot string) (err error) {
	defer s.redact(&err)
	if err := os.RemoveAll(s.shelvedMark()); err != nil {
		return err
	}
	if _, err := os.Lstat(s.shelvingMark()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := s.layOut(); err != nil {
		return err
	}
	err = s.inFiles(func(root nofollow.Dir) error { return s.unshelve(ctx, root, "", snapshot) })
	if err != nil {
		return err
	}
	return os.Remove(s.shelvingMark())
}

func (s Shelf) unshelve(ctx context.Context, dir nofollow.Dir, dirPath, digest string) error {
	r := restorer{w: s.folder, ctx: ctx}
	return s.store.differing("", digest, func(name string, _, n *node) error {
		path := join(dirPath, name)
		stat, err := dir.Stat(name)
		gone := errors.Is(err, unix.ENOENT)
		switch {
		case err != nil && !gone:
			return at(path, err)
		case n.listed() && gone:
			if err := s.mkdir(dir, name); err != nil {
				return at(path, err)
			}
			fallthrough
		case n.listed() && nofollow.IsDir(stat):
			return inFolder(dir, path, n, func(folder nofollow.Dir) error { return s.unshelve(ctx, folder, path, n.Digest) })
		case n.Stored && gone:
			return cmp.Or(at(path, r.leaf(dir, nil, n)), ctx.Err())
		}
		return nil
	})
}
