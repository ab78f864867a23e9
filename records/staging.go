package records

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/mosaic-agents/mosaic/internal/basics/durable"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Uploads keeps what callers send ahead of the requests that name it.
type Uploads struct{ journal *Journal }

func (s *fileStore) stagedPath(owner schemas.Actor, digest schemas.Digest) string {
	return filepath.Join(s.dir, "staging", owner.String()+"."+digest.Hex())
}

// uploadLife is how long an upload waits for the request that names it.
const uploadLife = time.Hour

func expired(upload fs.FileInfo) bool { return time.Since(upload.ModTime()) > uploadLife }

// prepareStaging clears away all that an earlier process left half made. A whole upload stays until it expires,
// so the request that names it can be sent again after a crash.
func (s *fileStore) prepareStaging() error {
	staging := filepath.Join(s.dir, "staging")
	if err := os.MkdirAll(staging, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(staging)
	for _, entry := range entries {
		// Only an upload that was flushed whole is given its digest, after a dot.
		if filepath.Ext(entry.Name()) == "" {
			err = errors.Join(err, os.RemoveAll(filepath.Join(staging, entry.Name())))
		}
	}
	s.dropExpired()
	return err
}

// dropExpired also frees the chunks of any upload that never became an artifact.
func (s *fileStore) dropExpired() {
	unused := false
	s.dropStaged(func(upload fs.FileInfo) bool {
		old := expired(upload)
		unused = unused || old && upload.Sys().(*syscall.Stat_t).Nlink == 1
		return old
	})
	if unused {
		_ = s.sweepChunks() // the next prune tries again, and reports it
	}
}

// dropStaged is best effort: whatever stays is tried again at the next upload or start.
func (s *fileStore) dropStaged(unwanted func(fs.FileInfo) bool) {
	entries, _ := os.ReadDir(filepath.Join(s.dir, "staging"))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && unwanted(info) {
			_ = os.Remove(filepath.Join(s.dir, "staging", entry.Name()))
		}
	}
}

// Stage keeps an upload for its owner for an hour at least, even if the daemon restarts. It grants nothing.
func (u Uploads) Stage(owner schemas.Actor, content io.Reader) (upload schemas.Upload, err error) {
	u.journal.files.dropExpired()
	file, err := os.CreateTemp(filepath.Join(u.journal.dir, "staging"), "upload")
	if err != nil {
		return upload, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	hash := sha256.New()
	if upload.Bytes, err = io.Copy(io.MultiWriter(file, hash), content); err != nil {
		return upload, err
	}
	upload.Staged = schemas.DigestFromSum(hash.Sum(nil))
	// It is shared now, so that the request that names it holds the write lock only briefly.
	if u.journal.Shared() && upload.Bytes > inlineBytes {
		ref := schemas.ArtifactRef{Digest: upload.Staged, Bytes: upload.Bytes}
		if err := share(u.journal.reader, ref, io.NewSectionReader(file, 0, upload.Bytes)); err != nil {
			return upload, err
		}
	}
	return upload, u.journal.files.settle(file, upload.Bytes, u.journal.files.stagedPath(owner, upload.Staged))
}

func (u Uploads) staged(owner schemas.Actor, digest schemas.Digest, limit int64) (path string, size int64, err error) {
	path = u.journal.files.stagedPath(owner, digest)
	content, size, err := u.journal.files.open(path, digest)
	if err != nil {
		const text = "you have no upload with the digest %s; upload it again"
		return "", 0, schemas.Refuse(schemas.ReasonMissingState, text, digest)
	}
	defer content.Close()
	if size > limit {
		const text = "the upload has %d bytes, and the limit here is %d"
		return "", 0, schemas.Refuse(schemas.ReasonInvalidRequest, text, size, limit)
	}
	return path, size, nil
}

// ReadBody returns the content that a request carries or names, without storing it.
func (u Uploads) ReadBody(owner schemas.Actor, body schemas.Body, limit int64) ([]byte, error) {
	if body.Text != nil {
		return []byte(*body.Text), nil
	} else if body.Staged == "" {
		return body.Base64, nil
	}
	path, _, err := u.staged(owner, body.Staged, limit)
	if err != nil {
		return nil, err
	}
	return u.journal.files.read(path, body.Staged)
}

// PutBody stores the content that a request carries or names, for the next entry to publish.
func (w ArtifactWriter) PutBody(
	kind schemas.ArtifactKind, body schemas.Body, limit int64,
) (schemas.ArtifactRef, error) {
	if body.Text != nil {
		return w.Put(kind, []byte(*body.Text)), nil
	} else if body.Staged == "" {
		return w.Put(kind, body.Base64), nil
	}
	staged, size, err := w.tx.journal.Uploads.staged(w.tx.Actor, body.Staged, limit)
	ref := schemas.ArtifactRef{Kind: kind, Digest: body.Staged, Bytes: size}
	if err != nil {
		return ref, err
	}
	if inline(ref) {
		content, err := w.tx.journal.files.read(staged, ref.Digest)
		w.tx.check(err)
		return w.Put(kind, content), nil
	}
	if w.tx.journal.Shared() {
		if file, _, err := w.tx.journal.files.open(staged, ref.Digest); w.tx.check(err) {
			defer file.Close()
			w.putLarge(ref, file)
		}
	}
	// A link leaves the upload in place for a retry, or for a second request that names it.
	path := w.tx.journal.files.artifactPath(ref.Digest)
	if err := os.Link(staged, path); !errors.Is(err, fs.ErrExist) {
		w.tx.check(err)
	}
	w.tx.check(durable.SyncDir(filepath.Dir(path)))
	return w.Attach(ref), nil
}

// OpenBody streams the content that a request carries or names, without storing it.
func (u Uploads) OpenBody(owner schemas.Actor, body schemas.Body) (io.ReadCloser, error) {
	if body.Staged == "" {
		content, err := u.ReadBody(owner, body, 0)
		return io.NopCloser(bytes.NewReader(content)), err
	}
	path, _, err := u.staged(owner, body.Staged, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	content, _, err := u.journal.files.open(path, body.Staged)
	return content, err
}

// RefOf returns the reference that [ArtifactWriter.PutBody] will give a body.
func (u Uploads) RefOf(
	owner schemas.Actor, kind schemas.ArtifactKind, body schemas.Body,
) (schemas.ArtifactRef, error) {
	if body.Staged == "" {
		content, err := u.ReadBody(owner, body, 0)
		return schemas.ArtifactRef{Kind: kind, Digest: schemas.DigestOf(content), Bytes: int64(len(content))}, err
	}
	_, size, err := u.staged(owner, body.Staged, math.MaxInt64)
	return schemas.ArtifactRef{Kind: kind, Digest: body.Staged, Bytes: size}, err
}

// BodyOf makes a body of any content, as if its owner had sent it.
func (u Uploads) BodyOf(owner schemas.Actor, content io.Reader) (schemas.Body, error) {
	start, err := io.ReadAll(io.LimitReader(content, inlineBytes+1))
	if err != nil || len(start) <= inlineBytes {
		return schemas.Body{Base64: start}, err
	}
	upload, err := u.Stage(owner, io.MultiReader(bytes.NewReader(start), content))
	return schemas.Body{Staged: upload.Staged}, err
}
