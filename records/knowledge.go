package records

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/inert"
	"github.com/mosaic-agents/mosaic/internal/knowledge"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Learn publishes an entry of knowledge as a context source of a project, once. Its ID holds the digest of
// what it is about, if that is given, or else of its content. It is never rewritten.
func (tx *Tx) Learn(project schemas.Scope, entry knowledge.Entry, about schemas.Digest) {
	document := entry.Render()
	kind, _, _ := strings.Cut(strings.ToLower(entry.Type), " ")
	id := schemas.ID(fmt.Sprintf("%s-%.16s", kind, cmp.Or(about, schemas.DigestOf(document)).Hex()))
	if _, known := tx.Current(schemas.KindContextSource, project, id); !known {
		tx.Publish(schemas.RecordRef{ID: id, Scope: project}, schemas.ContextSource{
			DisplayName: schemas.Label(inert.Line(entry.Type+": "+entry.Title, 256)), Category: schemas.ContextWork, Sharing: schemas.SharingScoped, Generated: true,
			Owner: tx.Actor, Scopes: []schemas.Scope{project}, ContentRef: tx.Put(schemas.ArtifactContext, document),
		})
	}
}
