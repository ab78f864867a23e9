package records

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/formats/knowledge"
	"github.com/mosaic-agents/mosaic/records/policy"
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

// Discredited reports whether a source is a pattern or a remediation whose result no longer stands: it was
// rejected, sent back or replaced, or its task was given up. This is read from the task and never stored, so it
// holds whichever operation or version ended the result.
func (v *View) Discredited(source schemas.Typed[schemas.ContextSource]) bool {
	kind, _, _ := strings.Cut(string(source.ID), "-")
	if !source.Payload.Generated || kind != "pattern" && kind != "remediation" {
		return false
	}
	entry, err := knowledge.Parse(v.Content(source.Payload.ContentRef))
	if err != nil {
		return true
	}
	origin := entry.Origin()
	// A run's task lies in its workspace or in its project.
	workspace := schemas.InWorkspace(source.Scope.ProjectID, schemas.ID(origin.Workspace))
	for _, scope := range []schemas.Scope{workspace, source.Scope} {
		task, err := policy.Find[schemas.Task](v, scope, schemas.ID(origin.Task))
		if err == nil {
			return !v.patchStands(task, schemas.Digest(origin.Patch))
		}
	}
	return true
}

// patchStands reports whether a patch is that of a task's latest result, which is accepted or awaits its review.
func (v *View) patchStands(task schemas.Typed[schemas.Task], patch schemas.Digest) bool {
	result, submitted := v.Result(task.Ref())
	if !submitted || result.PatchRef.Digest != patch {
		return false
	}
	if task.Payload.Status == schemas.WorkReadyForReview {
		// Submitting the same files again does not undo their rejection.
		_, rejected := v.rejection(task.Ref())
		return !rejected
	}
	return task.Payload.Status == schemas.WorkAccepted
}
