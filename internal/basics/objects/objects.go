// Package objects is a content-addressed store of immutable files. It is not API.
//
// An object is named for its whole content, however it is held. A large one is cut into chunks, which are
// objects too, so versions of a file share what they have in common. Each is compressed if that saves room.
//
// An object gets its name only after its content is durable, so a power cut can lose an object that
// no caller was told about, but cannot leave a bad one under a good name.
package objects

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/mosaic-agents/mosaic/internal/basics/durable"
)

// ErrCorrupt means that an object is missing, or is not what its digest says.
var ErrCorrupt = errors.New("the stored data is damaged")

const algorithm = "sha256:"

// Store is safe for concurrent use within one process.
type Store struct {
	objects, staging string
	// publishing is held from the first rename of a batch until its names are durable, so that no
	// other batch relies on one of them too soon.
	publishing sync.RWMutex
}

// Open opens the store in dir, creating it if need be.
func Open(dir string) (*Store, error) {
	s := &Store{objects: filepath.Join(dir, "objects"), staging: filepath.Join(dir, "staging")}
	if err := durable.MkdirAll(s.objects, 0o700); err != nil {
		return nil, err
	}
	// The folder is missing in a new store.
	if interrupted, _ := os.ReadDir(s.staging); len(interrupted) > 0 {
		// A killed process may have named objects without syncing the names.
		if err := errors.Join(durable.SyncFileSystem(s.objects), os.RemoveAll(s.staging)); err != nil {
			return nil, err
		}
	}
	return s, os.MkdirAll(s.staging, 0o700)
}

// Digest returns the digest of data.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return algorithm + hex.EncodeToString(sum[:])
}

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// Copy copies r to w, and returns the digest and the length of what passed.
func Copy(w io.Writer, r io.Reader) (digest string, size int64, err error) {
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	hash := sha256.New()
	size, err = io.CopyBuffer(io.MultiWriter(hash, w), struct{ io.Reader }{r}, buffer[:])
	return algorithm + hex.EncodeToString(hash.Sum(nil)), size, err
}

// path returns "" for a malformed digest, which then names no file.
func (s *Store) path(digest string) string {
	sum, ok := strings.CutPrefix(digest, algorithm)
	if !ok || len(sum) != 2*sha256.Size || strings.Trim(sum, "0123456789abcdef") != "" {
		return ""
	}
	return s.objects + "/" + sum[:2] + "/" + sum[2:]
}
