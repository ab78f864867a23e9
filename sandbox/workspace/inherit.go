package workspace

import (
	"context"
	"errors"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/nofollow"
)

// HasPrivateWork reports whether a snapshot holds work that no diff shows and [Workspace.Inherit] does not take:
// a commit, a branch or a stash, or a change to a local file.
func (w *Workspace) HasPrivateWork(snapshot string) (_ bool, err error) {
	defer w.redact(&err)
	b, err := w.loadBase()
	if err != nil {
		return false, err
	}
	for _, name := range []string{"HEAD", "refs", "packed-refs"} {
		before, lost := w.store.lookup(b.Snapshot, gitDir+"/"+name)
		now, err := w.store.lookup(snapshot, gitDir+"/"+name)
		if err := errors.Join(lost, err); err != nil || digestOf(before) != digestOf(now) {
			return true, err
		}
	}
	for path, digest := range b.Local {
		if now, err := w.store.lookup(snapshot, path); err != nil || now != nil && now.Digest != digest {
			return true, err
		}
	}
	return false, nil
}

func digestOf(n *node) string {
	if n == nil {
		return ""
	}
	return n.Digest
}

// Inherit gives a workspace that no agent has touched the homes and the untracked files of one that it replaces.
// The two then share those files, so the old one must never be used again once the new one is.
func (w *Workspace) Inherit(ctx context.Context, old *Workspace) (err error) {
	defer w.redact(&err)
	known, err := old.Snapshots.known()
	if err != nil {
		return err
	}
	return inherit(ctx, w, old, known.tracks)
}

// inherit leaves behind the files that are tracked.
func inherit(ctx context.Context, w, old *Workspace, tracked func(path string) bool) error {
	from, err := nofollow.Open(old.dir)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := nofollow.Open(w.dir)
	if err != nil {
		return err
	}
	defer to.Close()
	l := linker{ctx: ctx, tracked: func(path string) bool {
		inFiles, isFile := strings.CutPrefix(path, "files/")
		return isFile && tracked(inFiles)
	}}
	for _, name := range []string{"files", "home", "homes"} {
		if err := l.link(from, to, "", name); err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
	}
	return nil
}

// Vacate deletes the files and the homes of a workspace that another has inherited from.
func (w *Workspace) Vacate() (err error) {
	defer w.redact(&err)
	w.Snapshots.Forget()
	for _, dir := range []string{w.Files(), w.Home(), w.separateHomes()} {
		err = errors.Join(err, nofollow.RemoveAll(dir))
	}
	return err
}

// linker fills one tree in from another, with hard links. What is there already stays.
type linker struct {
	ctx     context.Context
	tracked func(path string) bool
}

func (l linker) link(from, to nofollow.Dir, parent, name string) error {
	path := join(parent, name)
	stat, err := from.Stat(name)
	switch {
	case err != nil:
		return err
	case path == "files/"+gitDir, l.tracked(path) && !nofollow.IsDir(stat):
		return nil
	case nofollow.IsDir(stat):
		return l.linkFolder(from, to, path, name, stat)
	}
	if err := unix.Linkat(int(from), name, int(to), name, 0); !errors.Is(err, unix.EEXIST) {
		return at(path, err)
	}
	return nil
}

func (l linker) linkFolder(from, to nofollow.Dir, path, name string, stat unix.Stat_t) error {
	if strings.Count(path, "/") > MaxDepth {
		return at(path, unix.ELOOP)
	}
	isNew := unix.Mkdirat(int(to), name, 0o700) == nil
	target, err := to.Dir(name)
	if errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
		return nil // the new commit has a file there
	} else if err != nil {
		return at(path, err)
	}
	defer target.Close()
	source, err := from.Dir(name)
	if err != nil {
		return at(path, err)
	}
	defer source.Close()
	names, err := source.Names()
	for _, below := range names {
		if err = errors.Join(l.ctx.Err(), err); err != nil {
			return err
		}
		err = l.link(source, target, path, below)
	}
	if err != nil || !isNew {
		return err
	}
	// A folder that the new commit has dropped stays only if something untracked is in it.
	if l.tracked(path) && unix.Unlinkat(int(to), name, unix.AT_REMOVEDIR) == nil {
		return nil
	}
	return errors.Join(to.Chown(name, int(stat.Uid), int(stat.Gid)), to.Chmod(name, stat.Mode&0o1777))
}
