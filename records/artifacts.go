package records

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/internal/basics/durable"
	"github.com/mosaic-agents/mosaic/schemas"
)

const artifacts table[schemas.Artifact] = "artifact"

// inlineBytes is the largest artifact kept in the database, where it costs no flush of its own.
const inlineBytes = 128 << 10

func (j *Journal) prepareFolders() error {
	return errors.Join(j.prepareStaging(), os.MkdirAll(filepath.Join(j.dir, "artifacts"), 0o700), durable.SyncDir(j.dir))
}

func inline(ref schemas.ArtifactRef) bool {
	return ref.Bytes <= inlineBytes && !ref.Kind.Seeds()
}

// Put stores content, for the next entry to publish.
func (tx *Tx) Put(kind schemas.ArtifactKind, content []byte) schemas.ArtifactRef {
	ref := schemas.ArtifactRef{Kind: kind, Digest: schemas.DigestOf(content), Bytes: int64(len(content))}
	switch {
	case len(content) == 0 && inline(ref): // it reads the same without a row
	case inline(ref):
		tx.exec(`INSERT INTO blobs VALUES ($1, $2) ON CONFLICT (digest) DO NOTHING`, ref.Digest, content)
	default:
		tx.putLarge(ref, bytes.NewReader(content))
	}
	return tx.Attach(ref)
}

// Attach has the next entry publish an artifact that is stored already.
func (tx *Tx) Attach(ref schemas.ArtifactRef) schemas.ArtifactRef {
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
func (v *View) Content(ref schemas.ArtifactRef) []byte {
	var read bytes.Buffer
	v.check(v.copyOut(&read, ref))
	content := read.Bytes()
	if schemas.DigestOf(content) != ref.Digest {
		v.check(damaged(ref))
		return nil
	}
	return content
}

// copyOut writes whatever is stored for an artifact.
func (v *View) copyOut(w io.Writer, ref schemas.ArtifactRef) (err error) {
	if !inline(ref) && !v.journal.Shared() {
		return copyFile(w, v.journal.artifactPath(ref.Digest))
	}
	query := `SELECT content FROM chunks WHERE digest = $1 ORDER BY n`
	if inline(ref) {
		query = `SELECT content FROM blobs WHERE digest = $1`
	}
	var content []byte
	v.each(query, []any{ref.Digest}, []any{&content}, func() {
		if err == nil {
			_, err = w.Write(content)
		}
	})
	return err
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
