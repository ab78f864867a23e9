package broker

import (
	"strings"
	"unicode"

	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/internal/formats/picture"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

const maxFileNameBytes = 255

// attach hands a request's files to a run's agent or, while that has yet to choose among candidates, to theirs.
func attach(c *call, tx *records.Tx, run schemas.Run, files []schemas.Attach) error {
	receivers := []schemas.Run{run}
	if run.Contest.Undecided() {
		receivers = tx.Runs.Competing(run)
	}
	named := map[string]bool{}
	for _, file := range files {
		name := string(file.Name)
		isOdd := func(r rune) bool { return r == '/' || unicode.IsControl(r) }
		if name == "." || name == ".." || len(name) > maxFileNameBytes || strings.ContainsFunc(name, isOdd) {
			return refuse.Invalid("an attachment cannot be called %q; give it a plain file name", name)
		}
		if named[name] {
			return refuse.Invalid("two attachments are called %q; rename one", name)
		}
		named[name] = true
		content, err := c.Journal.Uploads.ReadBody(c.Actor, file.Content, schemas.MaxAttachmentBytes)
		if err != nil {
			return err
		}
		for _, receiver := range receivers {
			tx.Remarks.Attach(receiver, c.Actor, file.Name, content, picture.TypeOf(content) != "")
		}
	}
	return nil
}
