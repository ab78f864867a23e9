package records

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/internal/basics/durable"
	"github.com/mosaic-agents/mosaic/internal/basics/objects"
	"github.com/mosaic-agents/mosaic/schemas"
)

const artifacts table[schemas.Artifact] = "artifact"

// inlineBytes is the largest artifact kept in the database, where it costs no flush of its own.
const inlineBytes = 128 << 10

// Artifacts reads the content that entries name.
type Artifacts struct{ v *View }

// ArtifactWriter is [Artifacts] in a transaction that writes.
type ArtifactWriter struct {
	Artifacts
	tx *Tx
}

func (s *fileStore) prepare() (err error) {
	s.chunks, err = objects.Open(filepath.Join(s.dir, "artifacts"))
	if err != nil {
		return err
	}
	return errors.Join(s.prepareStaging(), durable.SyncDir(s.dir))
}

func inline(ref schemas.ArtifactRef) bool {
	return ref.Bytes <= inlineBytes && !ref.Kind.Seeds()
}

// Put stores content, for the next entry to publish.
func (w ArtifactWriter) Put(kind schemas.ArtifactKind, content []byte) schemas.ArtifactRef {
	ref := schemas.ArtifactRef{Kind: kind, Digest: schemas.DigestOf(content), Bytes: int64(len(content))}
	switch {
	case len(content) == 0 && inline(ref): // it reads the same without a row
	case inline(ref):
		w.tx.exec(`INSERT INTO blobs VALUES ($1, $2) ON CONFLICT (digest) DO NOTHING`, ref.Digest, content)
	default:
		w.putLarge(ref, bytes.NewReader(content))
	}
	return w.Attach(ref)
}

// Attach has the next entry publish an artifact that is stored already.
func (w ArtifactWriter) Attach(ref schemas.ArtifactRef) schemas.ArtifactRef {
	if !slices.Contains(w.tx.artifacts, ref) {
		w.tx.artifacts = append(w.tx.artifacts, ref)
	}
	return ref
}

// PutJSON stores a document in its canonical form, so that its digest is its fingerprint.
func (w ArtifactWriter) PutJSON(kind schemas.ArtifactKind, document any) schemas.ArtifactRef {
	content, err := schemas.Canonical(document)
	w.tx.check(err)
	return w.Put(kind, content)
}

// PutText stores prose, mending any bytes that are not UTF-8.
func (w ArtifactWriter) PutText(kind schemas.ArtifactKind, text string) schemas.ArtifactRef {
	return w.Put(kind, []byte(strings.ToValidUTF8(text, "\uFFFD")))
}

// Content reads an artifact, and checks it against its digest.
func (r Artifacts) Content(ref schemas.ArtifactRef) []byte {
	var read bytes.Buffer
	r.v.check(r.copyOut(&read, ref))
	content := read.Bytes()
	if schemas.DigestOf(content) != ref.Digest {
		r.v.check(damaged(ref))
		return nil
	}
	return content
}

// copyOut writes whatever is stored for an artifact.
func (r Artifacts) copyOut(w io.Writer, ref schemas.ArtifactRef) (err error) {
	if !inline(ref) && !r.v.journal.Shared() {
		return r.v.journal.files.copy(w, r.v.journal.files.artifactPath(ref.Digest), ref.Digest)
	}
	query := `SELECT content FROM chunks WHERE digest = $1 ORDER BY n`
	if inline(ref) {
		query = `SELECT content FROM blobs WHERE digest = $1`
	}
	var content []byte
	r.v.each(query, []any{ref.Digest}, []any{&content}, func() {
		if err == nil {
			_, err = w.Write(content)
		}
	})
	return err
}

// Text reads an artifact that may be absent as prose.
func (r Artifacts) Text(ref *schemas.ArtifactRef) string {
	if ref == nil {
		return ""
	}
	return string(r.Content(*ref))
}

// Document reads a JSON artifact.
func Document[T any](v *View, ref schemas.ArtifactRef) (document T) {
	if content := v.Artifacts.Content(ref); v.err == nil {
		v.check(json.Unmarshal(content, &document))
	}
	return document
}

// Publications lists the index entries of ref inside scope.
func (r Artifacts) Publications(scope schemas.Scope, ref schemas.ArtifactRef) []schemas.Artifact {
	sameContent := artifacts.list(r.v, Filter{Scope: scope, Parent: schemas.ID(ref.Digest)})
	return slices.DeleteFunc(sameContent, func(a schemas.Artifact) bool {
		return a.ArtifactRef != ref
	})
}

func (r Artifacts) intact(ref schemas.ArtifactRef) bool {
	hash := sha256.New()
	return r.copyOut(hash, ref) == nil && schemas.DigestFromSum(hash.Sum(nil)) == ref.Digest
}

// IsPruned reports whether an artifact's content was given up on purpose, and not published since.
func (r Artifacts) IsPruned(ref schemas.ArtifactRef) bool {
	_, pruned := tombstones.get(r.v, string(ref.Digest))
	return pruned
}
