package records

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/mosaic-agents/mosaic/internal/basics/objects"
	"github.com/mosaic-agents/mosaic/schemas"
)

// fileStore has the files of large artifacts and of uploads. Each holds its content or, if that is large, the list of
// its chunks. So the sources of two commits share most of their room.
type fileStore struct {
	dir string
	// Whoever adds chunks holds chunking for reading, until a file lists them.
	chunks   *objects.Store
	chunking sync.RWMutex
}

// settle flushes a temporary file that has size bytes, and gives it its name.
func (s *fileStore) settle(file *os.File, size int64, path string) error {
	s.chunking.RLock()
	defer s.chunking.RUnlock()
	if size > objects.WholeBytes {
		if err := s.replaceWithList(file, size); err != nil {
			return err
		}
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func (s *fileStore) replaceWithList(file *os.File, size int64) error {
	batch := s.chunks.Begin()
	defer batch.Discard()
	list, _, _, err := batch.Split(io.NewSectionReader(file, 0, size))
	if err != nil {
		return err
	}
	// This comes first, or the commit might flush the content too.
	if err := file.Truncate(0); err != nil {
		return err
	}
	if _, err := file.WriteAt(list, 0); err != nil {
		return err
	}
	return batch.Commit()
}

func (s *fileStore) open(path string, digest schemas.Digest) (content io.ReadCloser, size int64, err error) {
	return s.chunks.OpenFile(path, string(digest))
}

func (s *fileStore) copy(w io.Writer, path string, digest schemas.Digest) error {
	content, _, err := s.open(path, digest)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(w, content)
	return err
}

func (s *fileStore) read(path string, digest schemas.Digest) ([]byte, error) {
	var content bytes.Buffer
	err := s.copy(&content, path, digest)
	return content.Bytes(), err
}

// sweepChunks removes the chunks that no file lists. If a file cannot be read, it removes none.
func (s *fileStore) sweepChunks() error {
	s.chunking.Lock()
	defer s.chunking.Unlock()
	sweeper := s.chunks.Sweeper()
	// An upload becomes an artifact before it is dropped, so in this order it is found as one or the other.
	for _, folder := range []string{"staging", "artifacts"} {
		entries, err := os.ReadDir(filepath.Join(s.dir, folder))
		for _, entry := range entries {
			if name := entry.Name(); entry.Type().IsRegular() {
				hex := name[strings.LastIndex(name, ".")+1:]
				err = errors.Join(err, sweeper.KeepChunks(filepath.Join(s.dir, folder, name), "sha256:"+hex))
			}
		}
		if err != nil {
			return err
		}
	}
	return sweeper.Sweep()
}
