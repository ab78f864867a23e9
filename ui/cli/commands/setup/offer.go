package setup

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/mosaic-agents/mosaic/engine/providers"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

// offer is the models of a provider: the catalogue's for a hosted one, and otherwise those that its server lists.
type offer struct {
	io        *output.Streams
	catalogue providers.Catalogue
	server    providers.Server
	// plan lists the models of the user's plan, if the project is to use that.
	plan []string
}

func (o offer) models(ctx context.Context) ([]string, error) {
	if len(o.plan) > 0 {
		return o.plan, nil
	}
	if o.catalogue.IsHosted() {
		return o.catalogue.IDs(), nil
	}
	return o.server.Models(ctx)
}

// pick lists the models, and asks for one.
func (o offer) pick(ctx context.Context) (string, error) {
	name := o.server.Provider.Name
	ids, err := o.models(ctx)
	if err != nil {
		o.io.Err.Warn("The models of %s cannot be listed: %s. Is it running, and is --base-url right?", name, err)
	} else if len(ids) > 0 {
		o.io.Err.Line("The models of %s:", name)
	}
	for _, id := range ids {
		o.io.Err.Line("  %s", id)
	}
	model := strings.TrimSpace(o.io.Prompt(ctx, "Model ID: "))
	if model == "" {
		return "", exit.Usage("init needs a model of %s; run it again with --model ID", name)
	}
	return model, nil
}

// check refuses a model that is sure not to be served. Of any other that is not listed it only warns, since a provider
// has new models before the catalogue does.
func (o offer) check(ctx context.Context, model string) error {
	name := o.server.Provider.Name
	ids, _ := o.models(ctx) // a server that lists nothing may still answer
	if len(ids) == 0 || providers.Serves(ids, model) {
		return nil
	}
	nearest := strings.Join(providers.Nearest(model, ids), ", ")
	if !o.catalogue.IsHosted() {
		nearest = cmp.Or(nearest, output.SomeOf(ids, len(ids)))
	}
	if o.server.ListsEveryModel() {
		return exit.Usage("%s does not serve %s; the nearest that it does: %s", name, model, nearest)
	}
	o.io.Err.Warn("%s is not a listed model of %s, so it is sent as typed.", model, name)
	if nearest != "" {
		o.io.Err.Line("If that is a typing error, run init again with one of: %s", nearest)
	} else {
		o.io.Err.Line("`mosaic init --provider %s` lists its models.", name)
	}
	if o.catalogue.IsHosted() && len(o.plan) == 0 {
		o.io.Err.Line("Its cost is estimated at a high price, until you put `prices` in the model's settings.")
	}
	return nil
}

// window asks a local server for a model's context window. If it does not tell, a window that was set before stays.
func (o offer) window(ctx context.Context, model string, before int) (int, error) {
	provider := o.server.Provider
	if !o.catalogue.CanAsk(o.server.BaseURL) || len(o.plan) > 0 {
		return before, nil
	}
	window, err := o.server.Window(ctx, model)
	if errors.As(err, &providers.TooSmall{}) {
		return 0, exit.Usage("%s, then run init again", err)
	}
	if errors.Is(err, providers.ErrLoading) && provider.IsServer() {
		return 0, exit.Usage("%s; run init again in a moment, or give --context-window", err)
	}
	if err == nil {
		o.io.Err.Line("The server gives %s a context window of %d tokens.", model, window)
		return window, nil
	}
	window = cmp.Or(before, provider.AssumedWindow())
	if provider.IsServer() {
		o.io.Err.Warn("The context window of %s is not known (%s), so it is taken to be %d tokens. "+
			"Run init again once the server has loaded the model, or give --context-window.", model, err, window)
	}
	return window, nil
}
