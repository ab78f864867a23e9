package workspace

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/internal/basics/objects"
	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/nofollow"
)

// Put writes a file atomically and durably, if it now has the digest expected, or is absent and
// expected is "". It makes missing parents and keeps the mode. The file is a new inode, so other
// hard links to the old one keep the old content.
func (p Paths) Put(path string, content []byte, expected string) (err error) {
	defer p.redact(&err)
	return at(path, p.put(path, content, expected, 0o644))
}

// put gives mode to a file that is new.
func (p Paths) put(path string, content []byte, expected string, mode uint32) error {
	dir, name, err := p.parent(path, expected == "")
	if err == nil {
		defer dir.Close()
		var existing uint32
		existing, err = check(dir, name, expected)
		if err == nil {
			mode = existing
		} else if errors.Is(err, unix.ENOENT) && expected == "" {
			err = nil
		}
	}
	if errors.Is(err, unix.ENOENT) && expected != "" {
		return fmt.Errorf("it does not exist: %w", ErrConflict)
	}
	if err != nil {
		return err
	}
	temp := p.tempPath()
	err = p.writeTemp(temp, mode, func(f *os.File) error {
		_, err := f.Write(content)
		return errors.Join(err, f.Sync())
	})
	if err == nil {
		err = publish(temp, dir, name, expected != "")
	}
	if err != nil {
		_ = os.Remove(temp)
		return err
	}
	return dir.Sync()
}

func publish(temp string, dir nofollow.Dir, name string, replace bool) error {
	if !replace {
		err := unix.Renameat2(unix.AT_FDCWD, temp, int(dir), name, unix.RENAME_NOREPLACE)
		if errors.Is(err, unix.EEXIST) {
			return fmt.Errorf("it exists already: %w", ErrConflict)
		}
		if !errors.Is(err, unix.EINVAL) { // Some network filesystems lack the flag.
			return err
		}
	}
	return unix.Renameat(unix.AT_FDCWD, temp, int(dir), name)
}

// Delete durably removes a regular file, if it now has the digest expected.
func (p Paths) Delete(path, expected string) error {
	dir, name, err := p.parent(path, false)
	if err != nil {
		return at(path, err)
	}
	defer dir.Close()
	_, err = check(dir, name, expected)
	if err == nil {
		err = unix.Unlinkat(int(dir), name, 0)
	}
	if err == nil {
		err = dir.Sync()
	}
	return at(path, err)
}

// check returns the permission bits of a regular file that has the digest expected.
func check(dir nofollow.Dir, name, expected string) (mode uint32, err error) {
	file, stat, err := dir.File(name)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if expected == "" {
		return 0, fmt.Errorf("it exists already: %w", ErrConflict)
	}
	if stat.Size > maxRepositoryBytes {
		return 0, ErrTooLarge
	}
	digest, _, err := objects.Copy(io.Discard, file)
	if err == nil && digest != expected {
		err = ErrConflict
	}
	return stat.Mode & 0o777, err
}

func (f folder) tempPath() string { return filepath.Join(f.private(), rand.Text()) }

// writeTemp makes a file that belongs to the sandbox's user. fill runs last, so that a sync in it
// covers the owner and the mode.
func (f folder) writeTemp(temp string, mode uint32, fill func(*os.File) error) error {
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	err = errors.Join(f.give(temp), unix.Chmod(temp, mode))
	if err == nil {
		err = fill(file)
	}
	return errors.Join(err, file.Close())
}

// give hands a file at a trusted path to the sandbox's user.
func (f folder) give(path string) error {
	return os.Lchown(path, f.host.User().UID, f.host.User().GID)
}

func (f folder) mkdir(parent nofollow.Dir, name string) error {
	if err := unix.Mkdirat(int(parent), name, 0o700); err != nil {
		return err
	}
	if err := parent.Chown(name, f.host.User().UID, f.host.User().GID); err != nil {
		return err
	}
	return parent.Chmod(name, 0o755)
}
