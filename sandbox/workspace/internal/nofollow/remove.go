package nofollow

import (
	"crypto/rand"
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// removeDepth bounds the descriptors that Remove holds.
const removeDepth = 64

// RemoveAll is Remove for a path whose parents are trusted.
func RemoveAll(path string) error {
	return Dir(unix.AT_FDCWD).Remove(filepath.Clean(path))
}

// Remove removes name and all that is below it, whatever the modes and the depth. It is no error
// for name to be missing.
func (d Dir) Remove(name string) error { return d.remove(name, d, 0) }

// remove hoists a directory that lies too deep into top, which is then listed again.
func (d Dir) remove(name string, top Dir, depth int) error {
	if err := unix.Unlinkat(int(d), name, 0); !errors.Is(err, unix.EISDIR) {
		if errors.Is(err, unix.ENOENT) {
			return nil
		}
		return err
	}
	if err := d.Chmod(name, 0o700); err != nil {
		return err
	}
	if depth == removeDepth {
		return unix.Renameat(int(d), name, int(top), rand.Text())
	}
	sub, err := d.Dir(name)
	if err != nil {
		return err
	}
	defer sub.Close()
	if depth == 0 {
		top = sub
	}
	for {
		names, err := sub.Names()
		if err != nil {
			return err
		}
		if len(names) == 0 {
			return unix.Unlinkat(int(d), name, unix.AT_REMOVEDIR)
		}
		for _, child := range names {
			if err := sub.remove(child, top, depth+1); err != nil {
				return err
			}
		}
	}
}
