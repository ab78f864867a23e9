package workspace

import (
	"errors"
	"fmt"
	"io"

	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/internal/basics/objects"
)

// Listed is one name in a directory. Size is zero for all but files.
type Listed struct {
	Name, Type string
	Size       int64
}

// Read returns the whole of a regular file, or ErrTooLarge if it has more than limit bytes. Like
// every method but Resolve, it follows no symlink.
func (p Paths) Read(path string, limit int64) (content []byte, digest string, err error) {
	dir, name, err := p.parent(path, false)
	if err != nil {
		return nil, "", at(path, err)
	}
	defer dir.Close()
	file, stat, err := dir.File(name)
	if err != nil {
		return nil, "", at(path, err)
	}
	defer file.Close()
	if stat.Size > limit {
		return nil, "", at(path, fmt.Errorf(
			"%w: it has %d bytes and the limit is %d; a command can work on it", ErrTooLarge, stat.Size, limit))
	}
	content, err = io.ReadAll(io.LimitReader(file, stat.Size))
	if err != nil {
		return nil, "", at(path, err)
	}
	return content, objects.Digest(content), nil
}

// List returns what is in a directory, by name.
func (p Paths) List(path string) ([]Listed, error) {
	names, err := split(path)
	if err != nil {
		return nil, at(path, err)
	}
	dir, err := p.descend(names, false)
	if err != nil {
		return nil, at(path, err)
	}
	defer dir.Close()
	names, err = dir.Names()
	if err != nil {
		return nil, at(path, err)
	}
	listing := make([]Listed, 0, len(names))
	for _, name := range names {
		stat, err := dir.Stat(name)
		if errors.Is(err, unix.ENOENT) {
			continue
		}
		if err != nil {
			return nil, at(path, err)
		}
		listed := Listed{Name: name, Type: typeOf(stat)}
		if listed.Type == TypeFile {
			listed.Size = stat.Size
		}
		listing = append(listing, listed)
	}
	return listing, nil
}
