package briefing

import (
	"fmt"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// remarkForms take who made a remark, and its text.
var remarkForms = map[schemas.RemarkKind]string{
	schemas.RemarkRevision:  "%s looked at your work, and asks for this:\n\n%s\n\nDo that, then finish as before.",
	schemas.RemarkRejection: "%s reviewed your work and sent it back:\n\n%s\n\nAddress this, then finish as before.",
	schemas.RemarkDrop:      "%s has trimmed your work, and changed your files to match: %s. Respect that choice.",
	schemas.RemarkAnswer:    "%s answers your question:\n\n%s",
}

// Remark gives a remark as its agent reads it.
func Remark(v *records.View, remark schemas.Remark) string {
	if file := remark.Attachment; file != nil {
		const form = "%s has attached the file %q, of %d bytes. You can read it there, or copy it into your work."
		return fmt.Sprintf(form, remark.From.ID, file.Path(), file.Ref.Bytes)
	}
	text := fmt.Sprintf(remarkForms[remark.Kind], remark.From.ID, v.Artifacts.Text(&remark.TextRef))
	if remark.QuestionRef != nil {
		return "You asked: " + v.Artifacts.Text(remark.QuestionRef) + "\n\n" + text
	}
	return text
}
