package records

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/internal/durable"
	"github.com/mosaic-agents/mosaic/schemas"
)

const artifacts table[schemas.Artifact] = "artifact"

// inlineBytes is the largest artifact kept in the database, where it costs no flush of its own.
const inlineBytes = 128 << 10

func (j *Journal) prepareFolders() error {
	staging := filepath.Join(j.dir, "staging")
	return errors.Join(os.RemoveAll(staging), os.Mkdir(staging, 0o700), os.MkdirAll(filepath.Join(j.dir, "artifacts"), 0o700), durable.SyncDir(j.dir))
}

// ArtifactPath is where a large artifact, or any source bundle, lies.
func (j *Journal) ArtifactPath(digest schemas.Digest) string {
	return filepath.Join(j.dir, "artifacts", digest.Hex())
}

func inline(ref schemas.ArtifactRef) bool {
	return ref.Bytes <= inlineBytes && ref.Kind != schemas.ArtifactSourceBundle
}

// Put stores content, for the next entry to publish.
func (tx *Tx) Put(kind schemas.ArtifactKind, content []byte) schemas.ArtifactRef {
	ref := schemas.ArtifactRef{Kind: kind, Digest: schemas.DigestOf(content), Bytes: int64(len(content))}
	if inline(ref) {
		// The driver would store an empty slice as NULL.
		tx.exec(`INSERT INTO blobs VALUES ($1, coalesce($2, '')) ON CONFLICT (digest) DO NOTHING`, ref.Digest, content)
	} else if tx.err == nil {
		tx.check(durable.WriteFile(tx.journal.ArtifactPath(ref.Digest), content, 0o600))
	}
	return tx.attach(ref)
}

func (tx *Tx) attach(ref schemas.ArtifactRef) schemas.ArtifactRef {
	if !slices.Contains(tx.artifacts, ref) {
		tx.artifacts = append(tx.artifacts, ref)
	}
	return ref
}

// PutJSON stores a document in its canonical form, so that its digest is its fingerprint.
func (tx *Tx) PutJSON(kind schemas.ArtifactKind, document any) schemas.ArtifactRef {
	content, err := schemas.Canonical(document)
	tx.check(err)
	return tx.Put(kind, content)
}

// PutText stores prose, mending any bytes that are not UTF-8.
func (tx *Tx) PutText(kind schemas.ArtifactKind, text string) schemas.ArtifactRef {
	return tx.Put(kind, []byte(strings.ToValidUTF8(text, "\uFFFD")))
}

// Content reads an artifact, and checks it against its digest.
func (v *View) Content(ref schemas.ArtifactRef) (content []byte) {
	if inline(ref) {
		v.each(`SELECT content FROM blobs WHERE digest = $1`, []any{ref.Digest}, []any{&content}, func() {})
	} else if v.err == nil {
		var err error
		content, err = os.ReadFile(v.journal.ArtifactPath(ref.Digest))
		v.check(err)
	}
	if schemas.DigestOf(content) != ref.Digest {
		v.check(fmt.Errorf("artifact %s is missing or damaged; run `mosaic audit verify`", ref.Digest))
		return nil
	}
	return content
}

// Text reads an artifact that may be absent as prose.
func (v *View) Text(ref *schemas.ArtifactRef) string {
	if ref == nil {
		return ""
	}
	return string(v.Content(*ref))
}

// Document reads a JSON artifact.
func Document[T any](v *View, ref schemas.ArtifactRef) (document T) {
	if content := v.Content(ref); v.err == nil {
		v.check(json.Unmarshal(content, &document))
	}
	return document
}

// Publications lists the index entries of ref inside scope.
func (v *View) Publications(scope schemas.Scope, ref schemas.ArtifactRef) []schemas.Artifact {
	return slices.DeleteFunc(artifacts.list(v, Filter{Scope: scope, Parent: schemas.ID(ref.Digest)}), func(a schemas.Artifact) bool {
		return a.ArtifactRef != ref
	})
}

func (j *Journal) stagedPath(owner schemas.Actor, digest schemas.Digest) string {
	return filepath.Join(j.dir, "staging", owner.String()+"."+digest.Hex())
}

// dropStaged is best effort: whatever stays goes at the next start.
func (j *Journal) dropStaged(unwanted func(fs.FileInfo) bool) {
	entries, _ := os.ReadDir(filepath.Join(j.dir, "staging"))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && unwanted(info) {
			_ = os.Remove(filepath.Join(j.dir, "staging", entry.Name()))
		}
	}
}

// Stage keeps an upload for its owner for an hour at least, unless the daemon restarts. It grants nothing.
func (j *Journal) Stage(owner schemas.Actor, content io.Reader) (upload schemas.Upload, err error) {
	j.dropStaged(func(info fs.FileInfo) bool { return time.Since(info.ModTime()) > time.Hour })
	file, err := os.CreateTemp(filepath.Join(j.dir, "staging"), "upload")
	if err != nil {
		return upload, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	hash := sha256.New()
	if upload.Bytes, err = io.Copy(io.MultiWriter(file, hash), content); err != nil {
		return upload, err
	}
	if err := file.Sync(); err != nil {
		return upload, err
	}
	upload.Staged = schemas.DigestFromSum(hash.Sum(nil))
	return upload, os.Rename(file.Name(), j.stagedPath(owner, upload.Staged))
}

// PutBody stores the content that a request carries or names, for the next entry to publish.
func (tx *Tx) PutBody(kind schemas.ArtifactKind, body schemas.Body, limit int64) (schemas.ArtifactRef, error) {
	if body.Text != nil {
		return tx.Put(kind, []byte(*body.Text)), nil
	} else if body.Staged == "" {
		return tx.Put(kind, body.Base64), nil
	}
	staged := tx.journal.stagedPath(tx.Actor, body.Staged)
	info, err := os.Stat(staged)
	if err != nil {
		return schemas.ArtifactRef{}, schemas.Refuse(schemas.ReasonMissingState, "you have no upload with the digest %s; upload it again", body.Staged)
	}
	ref := schemas.ArtifactRef{Kind: kind, Digest: body.Staged, Bytes: info.Size()}
	if ref.Bytes > limit {
		return ref, schemas.Refuse(schemas.ReasonInvalidRequest, "the upload has %d bytes, and the limit here is %d", ref.Bytes, limit)
	}
	if inline(ref) {
		content, err := os.ReadFile(staged)
		tx.check(err)
		return tx.Put(kind, content), nil
	}
	// A link leaves the upload in place for a retry, or for a second request that names it.
	path := tx.journal.ArtifactPath(ref.Digest)
	if err := os.Link(staged, path); !errors.Is(err, fs.ErrExist) {
		tx.check(err)
	}
	tx.check(durable.SyncDir(filepath.Dir(path)))
	return tx.attach(ref), nil
}
