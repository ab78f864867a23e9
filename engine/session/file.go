package session

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/mosaic-agents/mosaic/internal/basics/durable"
)

// File follows a session file while Pi appends to it.
type File struct {
	path string

	mu     sync.Mutex
	chain  *chain
	synced int64
}

// Resume makes file hold exactly the prefix that at names, moving anything
// after it to a sibling "file.aside-N", and follows the file from there. The zero
// Checkpoint leaves an empty file, in which Pi writes its own header. If the prefix
// is not there, the error is ErrMissing or ErrDamaged, and nothing has been changed.
func Resume(file string, at Checkpoint) (*File, error) {
	flags := os.O_RDWR | syscall.O_NOFOLLOW
	if at == (Checkpoint{}) {
		flags |= os.O_CREATE
	}
	f, size, err := open(file, flags)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if size < at.Bytes {
		return nil, fmt.Errorf("%w: %s has %d bytes, and its checkpoint covers %d", ErrDamaged, file, size, at.Bytes)
	}
	c := newChain()
	if err := c.extend(f, at.Bytes); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	if found := c.checkpoint(); found != at {
		return nil, fmt.Errorf("%w: %s holds %+v, and its checkpoint is %+v", ErrDamaged, file, found, at)
	}
	if size > at.Bytes {
		if err := setAside(f, at.Bytes, size); err != nil {
			return nil, fmt.Errorf("set the end of %s aside: %w", file, err)
		}
	}
	if err := errors.Join(f.Sync(), durable.SyncDir(filepath.Dir(file))); err != nil {
		return nil, err
	}
	return &File{path: file, chain: c, synced: at.Bytes}, nil
}

// Checkpoint validates the complete lines added since the last call, syncs
// them, and names the prefix that ends with them.
func (s *File) Checkpoint() (Checkpoint, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f, size, err := open(s.path, os.O_RDONLY|syscall.O_NOFOLLOW)
	if err != nil {
		return Checkpoint{}, err
	}
	defer f.Close()
	if size < s.chain.at.Bytes {
		return Checkpoint{}, fmt.Errorf("%w: %s shrank from %d to %d bytes", ErrDamaged, s.path, s.chain.at.Bytes, size)
	}
	if err := s.chain.extend(f, size); err != nil {
		return Checkpoint{}, fmt.Errorf("%s: %w", s.path, err)
	}
	if s.synced < s.chain.at.Bytes {
		if err := f.Sync(); err != nil {
			return Checkpoint{}, err
		}
		s.synced = s.chain.at.Bytes
	}
	return s.chain.checkpoint(), nil
}

func open(path string, flags int) (f *os.File, size int64, err error) {
	f, err = os.OpenFile(path, flags, 0o600)
	switch {
	case errors.Is(err, os.ErrNotExist) && flags&os.O_CREATE == 0:
		return nil, 0, fmt.Errorf("%w: %s", ErrMissing, path)
	case errors.Is(err, syscall.ELOOP):
		return nil, 0, fmt.Errorf("%w: %s is a symbolic link", ErrDamaged, path)
	case err != nil:
		return nil, 0, err
	}
	info, err := f.Stat()
	if err != nil {
		f.Close()
		return nil, 0, err
	}
	return f, info.Size(), nil
}

// setAside cuts f at from. The copy is durable before the cut, so a crash
// between the two leaves a second copy, never none.
func setAside(f *os.File, from, size int64) error {
	tail, err := io.ReadAll(io.NewSectionReader(f, from, size-from))
	if err != nil {
		return err
	}
	for n := 1; ; n++ {
		name := fmt.Sprintf("%s.aside-%d", f.Name(), n)
		if _, err := os.Lstat(name); err == nil {
			continue
		}
		if err := durable.WriteFile(name, tail, 0o600); err != nil {
			return err
		}
		return f.Truncate(from)
	}
}
