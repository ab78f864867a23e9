package agents

import (
	"context"
	"fmt"

	"github.com/mosaic-agents/mosaic/internal/formats/picture"
	"github.com/mosaic-agents/mosaic/internal/formats/picture/scale"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/supervisor/observe"
)

// tellBlind tells people, once, that the model was not shown a picture. It returns what the model is to be told.
func (c *conversation) tellBlind(tx *records.Tx) string {
	if !c.toldBlind {
		const text = "The model %s takes no images, so it was not shown a picture. Use one that does; " +
			"if this one does, `mosaic init --vision` says so."
		tx.Executions.Announce(c.execution, fmt.Sprintf(text, c.account.Model))
	}
	c.toldBlind = true
	const text = "You are not shown it, since your model, %s, takes no images. Do not guess what it shows."
	return fmt.Sprintf(text, c.account.Model)
}

// attachedPictures gives the pictures among the remarks that are being handed over, and a line about each.
func (c *conversation) attachedPictures(ctx context.Context) (pictures []picture.Picture, lines string, err error) {
	for _, remark := range c.remarks {
		file := remark.Attachment
		if file == nil || !file.Picture {
			continue
		}
		lines += fmt.Sprintf("\n\n%q is a picture. ", file.Path())
		if !c.engine.Sees() {
			var why string
			err := observe.Record(records.Lazily(ctx), c.journal, func(tx *records.Tx) error {
				why = c.tellBlind(tx)
				return nil
			})
			if lines += why; err != nil {
				return nil, "", err
			}
			continue
		}
		content, err := records.Get(ctx, c.journal, func(v *records.View) ([]byte, error) {
			return v.Artifacts.Content(file.Ref), nil
		})
		if err != nil {
			return nil, "", err
		}
		fitted, unfit := scale.Fit(content)
		if unfit != nil {
			lines += fmt.Sprintf("You are not shown it, since %s.", unfit)
			continue
		}
		pictures = append(pictures, fitted)
		lines += fmt.Sprintf("It is number %d of those that follow, and has %s.", len(pictures), fitted)
	}
	return pictures, lines, nil
}
