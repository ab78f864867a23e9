package workspace

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/nofollow"
)

// Undo takes working files that are as in after, and puts back what differs from before. Of the top-level
// .git that is only the index, which says what is tracked. It lists the paths whose old content was not stored,
// and a .git that is gone. Where such a path still holds a file, that file is left as it is. Take a snapshot
// afterwards, also if Undo fails halfway.
func (sn *Snapshots) Undo(ctx context.Context, before, after string) (unrestored []string, err error) {
	defer sn.redact(&err)
	if before == "" || after == "" {
		return nil, errNoSnapshot
	}
	hadIndex, err := sn.store.lookup(before, indexPath)
	if err != nil {
		return nil, err
	}
	metadata, err := sn.store.lookup(after, gitDir)
	if err != nil {
		return nil, err
	}
	r := restorer{w: sn.folder, ctx: ctx, undoing: true, only: func(path string) bool {
		if path == gitDir || path == indexPath {
			return hadIndex.regular() && metadata.listed()
		}
		return !strings.HasPrefix(path, gitDir+"/")
	}}
	if hadIndex.regular() && !metadata.listed() {
		r.unrestored = []string{gitDir}
	}
	err = r.restore(sn.Files(), after, before)
	return r.unrestored, err
}

// Repair makes the working files, .git included, equal to snapshot after a power cut, when neither
// contents nor timestamps can be believed. An unstored file stays only if it has the recorded
// digest or, if it is too large to have one and not ignored, the recorded size. So a later snapshot
// may lack some. A file whose copy had no room was flushed instead, and stays as it is found.
// Home is emptied. The result lists every path that was put back or dropped.
func (sn *Snapshots) Repair(ctx context.Context, snapshot string) (restored []string, err error) {
	defer sn.redact(&err)
	if snapshot == "" {
		return nil, errNoSnapshot
	}
	sn.Forget()
	removed := errors.Join(nofollow.RemoveAll(sn.Home()), nofollow.RemoveAll(sn.separateHomes()), nofollow.RemoveAll(sn.private()))
	if err := errors.Join(removed, sn.layOut()); err != nil {
		return nil, err
	}
	known, err := sn.known()
	if err != nil {
		return nil, err
	}
	huge := map[string]node{}
	err = sn.store.walk("", snapshot, func(path string, n node) error {
		if n.Type == TypeFile && n.Digest == "" && !n.ignored {
			huge[path] = n
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	actual, err := sn.scan(ctx, &scanner{distrust: true, huge: huge, root: known.root, tracked: known.tracks})
	if err != nil {
		return nil, err
	}
	r := restorer{w: sn.folder, ctx: ctx, repairing: true}
	err = r.restore(sn.Files(), actual, snapshot)
	return r.touched, err
}

// restorer changes a directory from one snapshot to another. It syncs nothing: the snapshot is
// what is durable, and Repair brings the files back to it.
type restorer struct {
	w         folder
	ctx       context.Context
	undoing   bool
	repairing bool
	// only, if set, accepts the paths to restore and the directories that lead to them.
	only func(path string) bool
	// sparing keeps what the snapshots leave out of a directory that is to go.
	sparing bool

	touched, unrestored []string
}

// restore takes the host directory root from the directory object have to want.
func (r *restorer) restore(root, have, want string) error {
	dir, err := nofollow.Open(root)
	if err != nil {
		return at("", err)
	}
	defer dir.Close()
	err = r.directory(dir, "", have, want)
	slices.Sort(r.touched)
	slices.Sort(r.unrestored)
	return err
}

func (r *restorer) directory(dir nofollow.Dir, dirPath, have, want string) error {
	return r.w.store.differing(have, want, func(name string, have, want *node) error {
		path := join(dirPath, name)
		if err := r.ctx.Err(); err != nil || r.only != nil && !r.only(path) {
			return err
		}
		if !have.listed() || !want.listed() || have.Mode != want.Mode {
			r.touched = append(r.touched, path)
		}
		switch {
		case want == nil && r.sparing && have.listed():
			emptied := node{name: name, Entry: Entry{Mode: have.Mode}}
			return cmp.Or(r.subdirectory(dir, path, have, &emptied), removeIfEmpty(dir, name))
		case want == nil:
			return at(path, dir.Remove(name))
		case want.listed():
			return r.subdirectory(dir, path, have, want)
		case want.Stored || want.Type == TypeFile && r.w.store.objects.Has(want.Digest, want.Size):
			return at(path, r.leaf(dir, have, want))
		case have != nil && want.Digest != "" && have.Digest == want.Digest:
			return at(path, dir.Chmod(name, want.Mode))
		}
		r.unrestored = append(r.unrestored, path)
		hadNoRoom := want.Type == TypeFile && want.Digest != "" && !want.ignored
		if (r.undoing || r.repairing && hadNoRoom) && have != nil && have.Type == want.Type {
			return nil
		}
		return at(path, dir.Remove(name))
	})
}

func (r *restorer) subdirectory(parent nofollow.Dir, path string, have, want *node) error {
	var err error
	if have.listed() {
		err = parent.Chmod(want.name, 0o700)
	} else {
		err = parent.Remove(want.name)
		if err == nil {
			err = r.w.mkdir(parent, want.name)
		}
	}
	if err != nil {
		return at(path, err)
	}
	dir, err := parent.Dir(want.name)
	if err != nil {
		return at(path, err)
	}
	defer dir.Close()
	err = r.directory(dir, path, have.children(), want.Digest)
	return cmp.Or(err, at(path, parent.Chmod(want.name, want.Mode)))
}

// leaf makes a new inode, so nothing is written through a hard link, and leaves the old one in
// place until the new one is whole and verified.
func (r *restorer) leaf(dir nofollow.Dir, have, want *node) error {
	temp := r.w.tempPath()
	var err error
	switch want.Type {
	case TypeFile:
		err = r.w.writeTemp(temp, want.Mode, func(f *os.File) error { return r.w.store.objects.Fetch(f, want.Digest) })
	case TypeSymlink:
		err = errors.Join(os.Symlink(want.Target, temp), r.w.give(temp))
	default:
		err = errors.Join(unix.Mkfifo(temp, 0o600), r.w.give(temp), unix.Chmod(temp, want.Mode))
	}
	if err == nil && have != nil && have.Type == TypeDirectory {
		err = dir.Remove(want.name)
	}
	if err == nil {
		err = unix.Renameat(unix.AT_FDCWD, temp, int(dir), want.name)
	}
	if err != nil {
		_ = os.Remove(temp)
	}
	return err
}
