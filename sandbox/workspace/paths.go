package workspace

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/nofollow"
)

// Paths reads, searches and changes a workspace's files by their paths.
type Paths struct {
	folder
	snapshots *Snapshots
}

// maxSymlinks is the kernel's own bound on one lookup.
const maxSymlinks = 40

// Resolve returns the path that a command would reach by path, which need not exist yet. An
// absolute path or link target counts as inside if it begins with sandbox.WorkspacePath; any other
// step out of the workspace is ErrOutside.
func (p Paths) Resolve(path string) (string, error) {
	if strings.Contains(path, "\x00") || len(path) >= unix.PathMax {
		return "", at(path[:min(len(path), 80)], unix.EINVAL)
	}
	resolved, pending, err := follow(nil, path, nil)
	for links := 0; err == nil && len(pending) > 0; {
		name := pending[0]
		pending = pending[1:]
		if name == ".." {
			if len(resolved) == 0 {
				return "", at(path, ErrOutside)
			}
			resolved = resolved[:len(resolved)-1]
			continue
		}
		var target string
		target, err = p.readlink(resolved, name)
		switch {
		case target == "":
			resolved = append(resolved, name)
		case links == maxSymlinks:
			err = unix.ELOOP
		default:
			links++
			resolved, pending, err = follow(resolved, target, pending)
		}
	}
	if err != nil {
		return "", at(path, err)
	}
	return strings.Join(resolved, "/"), nil
}

// follow puts target, as read in the directory from, before the names that are still pending.
func follow(from []string, target string, pending []string) (dir, names []string, err error) {
	names = components(target)
	if strings.HasPrefix(target, "/") {
		if len(names) == 0 || "/"+names[0] != sandbox.WorkspacePath {
			return nil, nil, ErrOutside
		}
		from = nil
		names = names[1:]
	}
	return from, append(names, pending...), nil
}

// readlink returns "" if name is missing or is no symlink.
func (p Paths) readlink(parents []string, name string) (target string, err error) {
	dir, err := p.descend(parents, false)
	if err == nil {
		defer dir.Close()
		target, err = dir.Readlink(name)
	}
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EINVAL) {
		return "", nil
	}
	return target, err
}

func components(path string) []string {
	return slices.DeleteFunc(strings.Split(path, "/"), func(name string) bool { return name == "" || name == "." })
}

// split returns the names in a path that Resolve could have returned.
func split(path string) ([]string, error) {
	names := components(path)
	if strings.HasPrefix(path, "/") || slices.Contains(names, "..") {
		return nil, ErrOutside
	}
	return names, nil
}

// parent opens the directory that holds path, and returns path's name in it.
func (f folder) parent(path string, create bool) (nofollow.Dir, string, error) {
	names, err := split(path)
	if err != nil {
		return 0, "", err
	}
	if len(names) == 0 {
		return 0, "", ErrIsDirectory
	}
	dir, err := f.descend(names[:len(names)-1], create)
	return dir, names[len(names)-1], err
}

// descend opens the directory that names lead to. With create, missing ones are made durably.
func (f folder) descend(names []string, create bool) (nofollow.Dir, error) {
	dir, err := nofollow.Open(f.Files())
	for _, name := range names {
		if err != nil {
			break
		}
		parent := dir
		dir, err = parent.Dir(name)
		if create && errors.Is(err, unix.ENOENT) {
			err = f.mkdir(parent, name)
			if err == nil {
				err = parent.Sync()
			}
			if err == nil {
				dir, err = parent.Dir(name)
			}
		}
		parent.Close()
	}
	return dir, err
}
