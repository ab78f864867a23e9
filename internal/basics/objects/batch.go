package objects

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/mosaic-agents/mosaic/internal/basics/durable"
)

// fewFiles is the most that are synced one by one. Beyond it, one sync of the whole filesystem is
// cheaper, although that also writes what other programs have left unsynced.
const fewFiles = 64

// Batch collects objects so that they share the cost of becoming durable. One goroutine uses it.
type Batch struct {
	store  *Store
	dir    string            // made on first use
	staged map[string]string // digest to temporary path
}

// Begin starts a batch. The caller must Discard it, whether or not it commits.
func (s *Store) Begin() *Batch { return &Batch{store: s, staged: map[string]string{}} }

// Has reports whether the object will be in the store after Commit.
func (b *Batch) Has(digest string, size int64) bool {
	return b.staged[digest] != "" || b.store.Has(digest, size)
}

// AddBytes adds data unless it is there, and returns its digest.
func (b *Batch) AddBytes(data []byte) (digest string, err error) {
	digest = Digest(data)
	switch {
	case b.Has(digest, int64(len(data))):
	case len(data) > WholeBytes:
		_, _, err = b.Add(bytes.NewReader(data))
	default:
		err = b.stage(digest, compress(digest, data))
	}
	return digest, err
}

// Add adds what r yields, named for the bytes that were really read.
func (b *Batch) Add(r io.Reader) (digest string, size int64, err error) {
	buffer := wholes.Get().(*[WholeBytes + 1]byte)
	defer wholes.Put(buffer)
	n, err := io.ReadFull(r, buffer[:])
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		digest, err = b.AddBytes(buffer[:n])
		return digest, int64(n), err
	}
	if err != nil {
		return "", 0, err
	}
	list, digest, size, err := b.Split(io.MultiReader(bytes.NewReader(buffer[:]), r))
	if err != nil {
		return "", 0, err
	}
	return digest, size, b.stage(digest, list)
}

// stage writes the file of an object, under a temporary name.
func (b *Batch) stage(digest string, content []byte) (err error) {
	if b.dir == "" {
		b.dir, err = os.MkdirTemp(b.store.staging, "")
		if err != nil {
			return err
		}
	}
	file, err := os.CreateTemp(b.dir, "")
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	b.staged[digest] = file.Name()
	return nil
}

// Commit makes the batch durable in two rounds: the contents, and then the names.
func (b *Batch) Commit() error {
	if len(b.staged) == 0 {
		return nil
	}
	if err := b.sync(slices.Collect(maps.Values(b.staged))); err != nil {
		return err
	}
	b.store.publishing.Lock()
	defer b.store.publishing.Unlock()
	var named []string
	dirs := map[string]bool{}
	err := func() error {
		for digest, temp := range b.staged {
			path := b.store.path(digest)
			if dir := filepath.Dir(path); !dirs[dir] {
				dirs[dir] = true
				dirs[b.store.objects] = true
				if err := os.MkdirAll(dir, 0o700); err != nil {
					return err
				}
			}
			if _, err := os.Lstat(path); err != nil {
				named = append(named, path)
			}
			if err := os.Rename(temp, path); err != nil {
				return err
			}
		}
		return b.sync(slices.Collect(maps.Keys(dirs)))
	}()
	if err != nil {
		// Has must not vouch for a name that may not be durable.
		for _, path := range named {
			_ = os.Remove(path)
		}
	}
	return err
}

// sync issues the syncs together, so that the filesystem can serve them with one journal commit.
func (b *Batch) sync(paths []string) error {
	if len(paths) > fewFiles {
		return durable.SyncFileSystem(b.dir)
	}
	errs := make([]error, len(paths))
	var group sync.WaitGroup
	for i, path := range paths {
		group.Go(func() {
			file, err := os.Open(path)
			if err == nil {
				err = errors.Join(file.Sync(), file.Close())
			}
			errs[i] = err
		})
	}
	group.Wait()
	return errors.Join(errs...)
}

// Discard removes whatever the batch has not committed.
func (b *Batch) Discard() {
	if b.dir != "" {
		_ = os.RemoveAll(b.dir)
	}
}
