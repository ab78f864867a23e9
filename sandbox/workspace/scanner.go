package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/internal/basics/objects"
	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/nofollow"
	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/watch"
)

// scanner turns directories into directory objects.
type scanner struct {
	root    position
	tracked func(path string) bool
	vouched Digests
	// skipIgnored leaves out what git ignores, unread.
	skipIgnored bool
	// distrust is for Repair: no content is stored, and what is not read matches no earlier scan.
	distrust bool
	// huge gives Repair the recorded state of each file that is too large to read and not ignored.
	huge map[string]node
	// room, if set, is the size from which content that the store lacks is left out.
	room *int64
	// spare is [Store.Spare], and cramped says that content was left out for it.
	spare   func() int64
	cramped bool
	// touched, if set, has the directories that may have changed and those above them. Otherwise all are
	// read, and given to watcher.
	touched map[string]bool
	watcher *watch.Watcher

	ctx   context.Context
	batch *objects.Batch
	began int64 // a file whose ctime is this or later could change again and keep it
}

func (s *scanner) directory(dir nofollow.Dir, here position, last *index) (*index, error) {
	names, err := dir.Names()
	if err != nil {
		return nil, at(here.path, err)
	}
	next := &index{under: here.inheritance(), entries: make(map[string]indexed, len(names)), size: len(names)}
	here = here.withRules(dir, true)
	last = cmp.Or(last, &index{})
	next.rules = here.rulesID
	nodes := make([]node, 0, len(names))
	for _, name := range names {
		if err := s.ctx.Err(); err != nil {
			return nil, err
		}
		path := join(here.path, name)
		stat, err := statAndDisarm(dir, name)
		if errors.Is(err, unix.ENOENT) {
			continue
		}
		if err != nil {
			return nil, at(path, err)
		}
		n := node{name: name, Entry: Entry{Type: typeOf(stat), Mode: stat.Mode & 0o1777}}
		known, seen := last.entries[name]
		if isDir := n.Type == TypeDirectory; !seen || isDir || known.below != nil || last.rules != next.rules {
			known.ignored = here.ignores(name, isDir)
		}
		ignored := known.ignored || here.ignored
		if ignored && s.skipIgnored && !s.tracked(path) {
			continue
		}
		n.ignored = ignored && (n.Type == TypeDirectory || !s.tracked(path))
		linked := n.Type != TypeDirectory && stat.Nlink > 1
		switch {
		case n.Type == TypeDirectory:
			known, err = s.subdirectory(dir, &n, stat, here.enter(name, ignored), known)
		case linked && s.touched != nil && known.status != statusOf(stat):
			err = errLinked
		default:
			known.below = nil
			err = s.leaf(dir, &n, stat, here, &known)
		}
		if err != nil && wasReplaced(err, dir, name, stat) {
			continue
		}
		if n.Type != TypeDirectory && !errors.Is(err, errLinked) {
			err = at(path, err)
		}
		if err != nil {
			return nil, err
		}
		next.linked = next.linked || linked
		if known.below != nil {
			next.size += known.below.size
			next.linked = next.linked || known.below.linked
		}
		known.leftOut = n.ignored && n.Type == TypeFile
		if known.leftOut {
			next.unstored++
		} else if known.below != nil {
			next.unstored += known.below.unstored
		}
		next.entries[name] = known
		nodes = append(nodes, n)
	}
	s.watcher.Add(dir, here.path) // only now, so that this scan's own reading makes no events
	object := encodeTree(nodes)
	next.digest = objects.Digest(object)
	if next.digest != last.digest {
		_, err = s.batch.AddBytes(object)
	}
	return next, err
}

// displaced are the errors that come of using a name which has since been given to something else, or to nothing.
var displaced = []error{
	unix.ENOENT, unix.ELOOP, unix.EINVAL, unix.EISDIR, unix.EACCES, ErrNotDirectory, nofollow.ErrNotRegular,
}

// wasReplaced reports whether an error means that a background process has taken away what was listed a moment ago.
// The scan after that process's end sees what is there then.
func wasReplaced(err error, dir nofollow.Dir, name string, listed unix.Stat_t) bool {
	if !slices.ContainsFunc(displaced, func(kind error) bool { return errors.Is(err, kind) }) {
		return false
	}
	now, err := dir.Stat(name)
	return err != nil || statusOf(now) != statusOf(listed)
}

func (s *scanner) subdirectory(
	parent nofollow.Dir,
	n *node,
	stat unix.Stat_t,
	here position,
	known indexed,
) (_ indexed, err error) {
	if here.depth > MaxDepth {
		s.watcher.GiveUp()
		n.stamp = s.stamp(stat)
		return indexed{below: &index{}}, nil
	}
	// What is in it is marked as ignored instead, since some of that may be tracked.
	n.Stored = true
	n.ignored = false
	last := known.below
	untouched := s.touched != nil && !s.touched[here.path]
	if untouched && last != nil && !last.linked && last.under == here.inheritance() {
		n.Digest = last.digest
		return indexed{below: last}, nil
	}
	relock, err := parent.Unlock(n.name, stat, 0o500)
	if err != nil {
		return indexed{}, at(here.path, err)
	}
	defer func() { err = cmp.Or(err, at(here.path, relock())) }()
	dir, err := parent.Dir(n.name)
	if err != nil {
		return indexed{}, at(here.path, err)
	}
	defer dir.Close()
	below, err := s.directory(dir, here, known.below)
	if err != nil {
		return indexed{}, err
	}
	n.Digest = below.digest
	return indexed{below: below}, nil
}

func (s *scanner) leaf(dir nofollow.Dir, n *node, stat unix.Stat_t, here position, known *indexed) (err error) {
	switch n.Type {
	case TypeSpecial:
		n.Stored = stat.Mode&unix.S_IFMT == unix.S_IFIFO
		if !n.Stored {
			n.stamp = "socket"
		}
		return nil
	case TypeSymlink:
		n.Stored = true
		n.Target, err = dir.Readlink(n.name)
		return err
	}
	n.Size = stat.Size
	if n.Size > maxRepositoryBytes || n.Size > MaxFileBytes && !here.inGit && !s.tracked(join(here.path, n.name)) {
		return s.hugeFile(dir, n, stat, join(here.path, n.name), known)
	}
	n.Stored = !n.ignored && !s.distrust
	if known.status == statusOf(stat) && (known.stored || !n.Stored) {
		n.Digest = known.digest
		return nil
	}
	n.Digest = s.vouched[statusOf(stat)]
	if n.Digest == "" || n.Stored {
		if err := s.read(dir, n, stat); err != nil {
			return err
		}
	}
	known.status = statusOf(stat)
	known.digest = n.Digest
	known.stored = n.Stored
	if known.status.Ctime >= s.began {
		known.status = Status{}
	}
	return nil
}

// hugeFile has no copy and no digest. Unless it is ignored, it may be the only one of its kind, so it is
// flushed where it lies, and its size then vouches for it after a power cut.
func (s *scanner) hugeFile(dir nofollow.Dir, n *node, stat unix.Stat_t, path string, known *indexed) error {
	if recorded, ok := s.huge[path]; ok && recorded.Size == n.Size {
		n.stamp = recorded.stamp
		return nil
	}
	n.stamp = s.stamp(stat)
	if n.ignored || s.distrust || known.status == statusOf(stat) {
		return nil
	}
	file, err := openLocked(dir, n.name, stat)
	if err != nil {
		return err
	}
	known.status = statusOf(stat)
	known.digest = ""
	known.stored = false
	return errors.Join(file.Sync(), file.Close())
}

// read hashes a file, and copies it only if the store lacks it.
func (s *scanner) read(dir nofollow.Dir, n *node, stat unix.Stat_t) error {
	file, err := openLocked(dir, n.name, stat)
	if err != nil {
		return err
	}
	defer file.Close()
	n.Digest, n.Size, err = objects.Copy(io.Discard, io.NewSectionReader(file, 0, stat.Size))
	if err == nil && n.Stored && !s.batch.Has(n.Digest, n.Size) {
		n.Stored = s.hasRoomFor(n.Size)
		if n.Stored {
			n.Digest, n.Size, err = s.batch.Add(io.NewSectionReader(file, 0, stat.Size))
		} else {
			err = file.Sync() // it is the only copy
		}
	}
	return err
}

// smallFileBytes is the size below which a file is stored even in the disk's reserve.
const smallFileBytes = 1 << 20

func (s *scanner) hasRoomFor(size int64) bool {
	if s.spare != nil && size >= smallFileBytes && size > s.spare() {
		s.cramped = true
		return false
	}
	return s.room == nil || size < *s.room
}

func (s *scanner) stamp(stat unix.Stat_t) string {
	switch {
	case s.distrust:
		return "unvouched"
	case nofollow.IsDir(stat):
		return fmt.Sprint(stat.Ino, stat.Mtim.Nano())
	}
	return fmt.Sprint(stat.Ino, stat.Mtim.Nano(), stat.Ctim.Nano())
}

// statAndDisarm clears the setuid and setgid bits of what it is asked about.
func statAndDisarm(dir nofollow.Dir, name string) (unix.Stat_t, error) {
	stat, err := dir.Stat(name)
	if err != nil || stat.Mode&(unix.S_ISUID|unix.S_ISGID) == 0 {
		return stat, err
	}
	if err := dir.Chmod(name, stat.Mode&0o1777); err != nil {
		return stat, err
	}
	return dir.Stat(name)
}

func typeOf(stat unix.Stat_t) string {
	switch {
	case nofollow.IsRegular(stat):
		return TypeFile
	case nofollow.IsDir(stat):
		return TypeDirectory
	case nofollow.IsSymlink(stat):
		return TypeSymlink
	}
	return TypeSpecial
}
