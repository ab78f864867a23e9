package records

import (
	"bytes"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/durable"
	"github.com/mosaic-agents/mosaic/schemas"
)

// A large artifact, or any source bundle, is a file. In a shared journal it is rows of chunkBytes, and the file is a
// cache.
const chunkBytes = 1 << 20

func (s *fileStore) artifactPath(digest schemas.Digest) string {
	return filepath.Join(s.dir, "artifacts", digest.Hex())
}

func (r Artifacts) putLarge(ref schemas.ArtifactRef, content io.Reader) {
	if r.v.err == nil && r.v.journal.Shared() {
		r.v.check(share(r.v.sql, ref, content))
	} else if r.v.err == nil {
		r.v.check(r.v.journal.files.keep(ref, func(w io.Writer) error { _, err := io.Copy(w, content); return err }))
	}
}

// session is a transaction or a pool.
type session interface {
	Exec(query string, args ...any) (sql.Result, error)
	QueryRow(query string, args ...any) *sql.Row
}

// share stores an artifact's chunks, unless they are all there.
func share(db session, ref schemas.ArtifactRef, content io.Reader) error {
	chunks := (ref.Bytes + chunkBytes - 1) / chunkBytes
	var stored int64
	err := db.QueryRow(`SELECT count(*) FROM chunks WHERE digest = $1`, ref.Digest).Scan(&stored)
	for n := int64(0); err == nil && stored < chunks && n < chunks; n++ {
		chunk := make([]byte, min(chunkBytes, ref.Bytes-n*chunkBytes))
		if _, err = io.ReadFull(content, chunk); err == nil {
			_, err = db.Exec(`INSERT INTO chunks VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, ref.Digest, n, chunk)
		}
	}
	return err
}

// keep makes an artifact's file from what write gives, if that is its content.
func (s *fileStore) keep(ref schemas.ArtifactRef, write func(io.Writer) error) error {
	file, err := os.CreateTemp(filepath.Join(s.dir, "staging"), "artifact")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	hash, path := sha256.New(), s.artifactPath(ref.Digest)
	if err := write(io.MultiWriter(file, hash)); err != nil {
		return err
	} else if schemas.DigestFromSum(hash.Sum(nil)) != ref.Digest {
		return damaged(ref)
	}
	return errors.Join(s.settle(file, ref.Bytes, path), durable.SyncDir(filepath.Dir(path)))
}

func damaged(ref schemas.ArtifactRef) error {
	return fmt.Errorf("artifact %s is missing or damaged; run `mosaic audit verify`", ref.Digest)
}

// Open streams an artifact of any size, and holds no transaction meanwhile. A large one is not checked
// against its digest, which is for its reader to do. One that was pruned is fs.ErrNotExist.
func (j *Journal) Open(ctx context.Context, ref schemas.ArtifactRef) (io.ReadCloser, error) {
	if inline(ref) {
		content, err := Get(ctx, j, func(v *View) ([]byte, error) { return v.Artifacts.Content(ref), nil })
		return io.NopCloser(bytes.NewReader(content)), err
	}
	path, err := Get(ctx, j, func(v *View) (string, error) { return v.Artifacts.file(ref), nil })
	if err != nil {
		return nil, err
	}
	file, _, err := j.files.open(path, ref.Digest)
	if err != nil {
		return nil, fmt.Errorf("open the %s %s: %w", ref.Kind, ref.Digest, errors.Unwrap(err))
	}
	return file, nil
}

// file returns the file of a large artifact, which is fetched first if another host published it.
func (r Artifacts) file(ref schemas.ArtifactRef) (path string) {
	path = r.v.journal.files.artifactPath(ref.Digest)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && r.v.journal.Shared() && !r.IsPruned(ref) {
		r.v.check(r.v.journal.files.keep(ref, func(w io.Writer) error { return r.copyOut(w, ref) }))
	}
	return path
}

// RemovePruned deletes what is stored of pruned artifacts, and of uploads that were shared and never used.
// It holds the write lock, so none is published anew meanwhile.
func (j *Journal) RemovePruned(ctx context.Context) error {
	err := j.Write(ctx, Supervisor, func(tx *Tx) error {
		j.files.dropStaged(func(info fs.FileInfo) bool {
			_, hex, _ := strings.Cut(filepath.Ext(info.Name()), ".")
			return tx.Artifacts.IsPruned(schemas.ArtifactRef{Digest: schemas.Digest("sha256:" + hex)})
		})
		tx.exec(`DELETE FROM chunks WHERE digest IN (SELECT name FROM projections WHERE kind = $1)
			OR NOT EXISTS (SELECT 1 FROM projections WHERE kind = $2 AND parent <> '' AND parent = digest)`,
			string(tombstones), string(artifacts))
		for _, ref := range tombstones.list(tx.View, Filter{}) {
			if err := os.Remove(j.files.artifactPath(ref.Digest)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return nil
	})
	return errors.Join(err, j.files.sweepChunks())
}
