package cli

import (
	"io"

	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/schemas"
)

// addLocalFiles uploads the ignored files that the project's published policy names, as part of a seed.
func (a *app) addLocalFiles(seed *schemas.Seed) error {
	scope, err := a.workspaceScope()
	if err != nil {
		return err
	}
	work, err := ask[schemas.Work](a, on(schemas.OpWorkRead, scope.Project()), schemas.ReadWork{View: schemas.ViewDefinitions})
	if err != nil || work.Copy == nil {
		return err
	}
	c, err := checkout.Find(a.ctx)
	if err != nil {
		return err
	}
	encoded, notes, err := c.LocalFiles(a.ctx, work.Copy)
	for _, note := range notes {
		a.err.styled(yellow, "Note: %s.", note)
	}
	if err != nil || encoded == nil {
		return err
	}
	upload, err := a.upload(func(w io.Writer) error {
		_, err := w.Write(encoded)
		return err
	})
	seed.Local = &schemas.Body{Staged: upload.Staged}
	return err
}
