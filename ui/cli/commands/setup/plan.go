package setup

import (
	"cmp"
	"context"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/outside/signin"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
)

// settlePlan puts a choice on the user's plan if they ask for that, or have no key and take the offer. It returns the
// plan's models.
func (o *modelChooser) settlePlan(ctx context.Context, choice *modelChoice) ([]string, error) {
	if o.plan && choice.key != "" {
		return nil, exit.Usage("give --plan or --api-key-env, not both")
	}
	if err := onlyPlanProvider(string(choice.account.Provider)); err != nil {
		if o.plan {
			return nil, err
		}
		return nil, nil
	}
	store := signin.Of(o.home)
	status, err := store.Status()
	baseURL := cmp.Or(status.BaseURL, signin.BaseURL)
	if !o.plan && !choice.account.SignIn && !o.takesOffer(ctx, *choice, baseURL, status.SignedIn) {
		return nil, nil
	}
	if err == nil {
		status, err = signer{io: o.io, store: store, issuer: cmp.Or(status.Issuer, signin.Issuer), baseURL: baseURL}.signIn(ctx)
	}
	choice.account = accountOnPlan(status)
	return status.Models, err
}

// takesOffer is false for a user who has a key, or who names a server other than the plan's.
func (o *modelChooser) takesOffer(ctx context.Context, choice modelChoice, baseURL string, signedIn bool) bool {
	_, noKey := o.home.Key(cmp.Or(choice.settings.Account, planProvider))
	server := strings.TrimRight(cmp.Or(strings.TrimSpace(o.baseURL), choice.account.BaseURL, baseURL), "/")
	if choice.key != "" || noKey == nil || server != baseURL {
		return false
	}
	if signedIn || o.io.Confirm(ctx, "No API key is stored. Continue with ChatGPT, and use your plan?") {
		return true
	}
	if !o.io.Typed() {
		o.io.Err.Line("To use your ChatGPT plan in place of an API key, first run `%s`.", signin.Login)
	}
	return false
}
