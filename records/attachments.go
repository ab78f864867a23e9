package records

import (
	"slices"

	"github.com/mosaic-agents/mosaic/schemas"
)

// Attach keeps a file for a run's agent, which is told of it at its next turn.
func (w RemarkWriter) Attach(run schemas.Run, from schemas.Actor, name schemas.Label, content []byte, isPicture bool) {
	w.add(run, schemas.Remark{
		Kind:    schemas.RemarkAttachment,
		From:    from,
		TextRef: w.tx.Artifacts.PutText(schemas.ArtifactPrompt, string(name)),
		Attachment: &schemas.Attachment{
			Name:    name,
			Ref:     w.tx.Artifacts.Put(schemas.ArtifactAttachment, content),
			Picture: isPicture,
		},
	})
}

// Attachments lists the latest file of each name that was attached to a run, or to the work that it goes on from.
func (r Remarks) Attachments(run schemas.Run) (all []schemas.Attachment) {
	var given []schemas.Remark
	for _, said := range r.OnLine(r.v.Storages.Line(ThreadOf(run))) {
		if said.Remark != nil && said.Remark.RunID != run.ID {
			given = append(given, *said.Remark)
		}
	}
	for _, remark := range append(given, r.List(run.ID)...) {
		if latest := remark.Attachment; latest != nil {
			isReplaced := func(earlier schemas.Attachment) bool { return earlier.Name == latest.Name }
			all = append(slices.DeleteFunc(all, isReplaced), *latest)
		}
	}
	return all
}
