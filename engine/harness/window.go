package harness

import (
	"context"
	"errors"

	"github.com/mosaic-agents/mosaic/engine"
	"github.com/mosaic-agents/mosaic/engine/providers"
	"github.com/mosaic-agents/mosaic/schemas"
)

// ServedWindow asks a local server for the context window of a model that no settings describe. It is zero for a hosted
// model, whose window the catalogue has.
func ServedWindow(ctx context.Context, c engine.Config) (int, error) {
	provider := providers.Named(c.Provider)
	catalogue, err := provider.Catalogue(c.Installation)
	if err != nil || !catalogue.CanAsk(c.Account.BaseURL) || c.Account.Plan != nil {
		return 0, err
	}
	server := providers.Server{Provider: provider, BaseURL: c.Account.BaseURL}
	if c.Account.Key != nil {
		server.Key, _ = c.Account.Key() // the first request reports a key that is missing
	}
	window, err := server.Window(ctx, c.Model)
	switch {
	case errors.As(err, &providers.TooSmall{}):
		return 0, schemas.Refuse(schemas.ReasonUnsupportedCapability, "model %s: %s", c.Model, err)
	case err != nil:
		return provider.AssumedWindow(), nil
	}
	return window, nil
}
