package setup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mosaic-agents/mosaic/engine/install"
	"github.com/mosaic-agents/mosaic/engine/providers"
	"github.com/mosaic-agents/mosaic/engine/relay"
	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/flags"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

// modelChooser settles a project's model and the account that serves it.
type modelChooser struct {
	io     *output.Streams
	home   home.Home
	policy local.Policy

	set                                        *pflag.FlagSet
	contextWindow                              int
	provider, model, baseURL, api, keyVariable string
	noSetup, plan, vision                      bool
}

func (o *modelChooser) declare(cmd *cobra.Command) {
	set := cmd.Flags()
	o.set = set
	set.StringVar(&o.provider, "provider", "",
		strings.Join(providers.Names(), ", ")+" and so on, or any name with --base-url")
	set.StringVar(&o.model, "model", "", "the model's exact ID; without it, the provider's models are listed")
	set.IntVar(&o.contextWindow, "context-window", 0,
		"the model's context window in tokens, in place of what its server or the catalogue says")
	set.StringVar(&o.baseURL, "base-url", "", "where the provider is, if not at its usual address")
	set.StringVar(&o.api, "api", "",
		"anthropic-messages, openai-responses or, for an unknown provider by default, openai-completions")
	set.StringVar(&o.keyVariable, "api-key-env", "", "the variable that holds the key; it is read now and stored")
	set.BoolVar(&o.vision, "vision", false, "say that a model which the catalogue lacks takes images")
	set.BoolVar(&o.plan, "plan", false, "with openai, use your ChatGPT plan though a key is stored")
	set.BoolVar(&o.noSetup, "no-setup", false, "do not install the engine; exec does not need it")
}

// modelChoice is a model with the account that serves it. An empty key leaves the stored one.
type modelChoice struct {
	account  schemas.Account
	settings schemas.Settings
	key      string
}

// choose settles the model from the flags, then what the project had, then the user. It writes nothing.
func (o *modelChooser) choose(ctx context.Context, project schemas.ID) (modelChoice, error) {
	choice, err := o.recall(ctx, project)
	if err != nil {
		return choice, err
	}
	provider := providers.Named(string(choice.account.Provider))
	catalogue, err := o.catalogue(ctx, provider)
	if err != nil {
		return choice, err
	}
	offer := offer{io: o.io, catalogue: catalogue, server: providers.Server{Provider: provider}}
	if offer.plan, err = o.settlePlan(ctx, &choice); err != nil {
		return choice, err
	}
	if !catalogue.IsHosted() {
		offer.server, err = o.server(ctx, project, &choice, catalogue)
		if err != nil {
			return choice, err
		}
	}
	if err := o.settleModel(ctx, &choice.settings, offer); err != nil {
		return choice, err
	}
	if choice.account.SignIn {
		choice.settings.Account = planAccount
		return choice, nil
	}
	listed := catalogue.Model(string(choice.settings.Model))
	if err := o.locate(ctx, &choice.account, listed); err != nil {
		return choice, err
	}
	choice.settings.Account = o.accountName(project, choice)
	_, noStoredKey := o.home.Key(choice.settings.Account)
	// Only a stand-in for a hosted provider may want no key, and one with no usual address has no stand-in.
	atProvider := choice.account.BaseURL == listed.BaseURL || listed.BaseURL == ""
	switch {
	case choice.key != "" || noStoredKey == nil:
		choice.account.Keyless = false
	case catalogue.IsHosted() && atProvider:
		choice.key, err = askKey(ctx, o.io, choice.settings.Account)
	default:
		choice.account.Keyless = true
	}
	return choice, err
}

// recall settles the provider, and starts from what the project had with it.
func (o *modelChooser) recall(ctx context.Context, project schemas.ID) (choice modelChoice, err error) {
	if o.set.Changed("context-window") && o.contextWindow < providers.LeastWindow {
		const fix = "give the server a larger one, and name that with --context-window"
		return choice, exit.Usage("%s", providers.TooSmall{Window: o.contextWindow, Fix: fix})
	}
	if project != "" && o.policy.Read(schemas.ModelSettings, project, &choice.settings) {
		o.policy.Read(schemas.Accounts, choice.settings.Account, &choice.account) // what is missing is asked for
	}
	had := string(choice.account.Provider)
	name := o.knownOrAsked(ctx, cmp.Or(o.provider, had), "Provider ("+strings.Join(providers.Names(), ", ")+"): ")
	if name == "" {
		const example = "mosaic init --provider anthropic --model claude-sonnet-5-6 --api-key-env ANTHROPIC_API_KEY"
		return choice, exit.Usage("init needs --provider and --model, as in `%s`", example)
	}
	provider := flags.IDOf(name)
	if providers.Named(string(provider)).Name != providers.Named(had).Name {
		choice = modelChoice{account: schemas.Account{Provider: provider}}
	}
	if o.keyVariable != "" && choice.account.SignIn {
		choice.account = schemas.Account{Provider: provider}
		choice.settings.Account = ""
	}
	if o.keyVariable != "" {
		choice.key, err = local.SecretFrom("api-key-env", o.keyVariable)
	}
	return choice, err
}

// server locates a provider that has to be asked for its models.
func (o *modelChooser) server(
	ctx context.Context, project schemas.ID, choice *modelChoice, catalogue providers.Catalogue,
) (providers.Server, error) {
	if err := o.locate(ctx, &choice.account, catalogue.Model("")); err != nil {
		return providers.Server{}, err
	}
	stored, _ := o.home.Key(o.accountName(project, *choice)) // most servers need none
	return providers.Server{
		Provider: providers.Named(string(choice.account.Provider)),
		BaseURL:  choice.account.BaseURL,
		Key:      cmp.Or(choice.key, stored),
	}, nil
}

// settleModel settles the model and its window. With no flag about either, those that the project had stay.
func (o *modelChooser) settleModel(ctx context.Context, settings *schemas.Settings, offer offer) (err error) {
	model := strings.TrimSpace(o.model)
	if wantsList := o.provider != "" && o.set.NFlag() == 1; !wantsList {
		model = cmp.Or(model, string(settings.Model))
	}
	if model == "" {
		model, err = offer.pick(ctx)
		if err != nil {
			return err
		}
	}
	if err := offer.check(ctx, model); err != nil {
		return err
	}
	if settings.Model != schemas.Label(model) {
		settings.Model = schemas.Label(model)
		settings.ContextWindow = 0
		settings.Vision = false
	}
	if o.set.Changed("vision") {
		settings.Vision = o.vision
	}
	switch {
	case o.contextWindow > 0:
		settings.ContextWindow = o.contextWindow
	case settings.ContextWindow == 0 || o.provider != "" || o.model != "" || o.baseURL != "":
		settings.ContextWindow, err = offer.window(ctx, model, settings.ContextWindow)
	}
	return err
}

// locate settles an account's address and the API that is spoken there.
func (o *modelChooser) locate(ctx context.Context, account *schemas.Account, listed providers.Model) error {
	provider := providers.Named(string(account.Provider))
	known := cmp.Or(strings.TrimSpace(o.baseURL), account.BaseURL, listed.BaseURL)
	baseURL := o.knownOrAsked(ctx, known, "Its base URL (such as "+provider.ExampleURL()+"): ")
	if baseURL == "" {
		const text = "the address of %s is not known; give it with --base-url, such as %s, or choose one of: %s"
		return exit.Usage(text, account.Provider, provider.ExampleURL(), strings.Join(providers.Names(), ", "))
	}
	if !strings.Contains(baseURL, "://") {
		return exit.Usage("--base-url needs its scheme: http://%[1]s for a local server, or https://%[1]s", baseURL)
	}
	if baseURL != account.BaseURL {
		account.BaseURL = provider.Complete(baseURL)
	}
	api := cmp.Or(listed.API, string(account.API), relay.Completions)
	if provider.IsServer() {
		api = cmp.Or(string(account.API), api)
	}
	account.API = schemas.API(cmp.Or(o.api, api))
	if _, err := relay.Endpoint(string(account.API), account.BaseURL); err != nil {
		return exit.Usage("%s", err)
	}
	return nil
}

func (o *modelChooser) knownOrAsked(ctx context.Context, known, question string) string {
	if known != "" {
		return known
	}
	return o.io.Prompt(ctx, question)
}

// catalogue installs the engine if need be, and reads its list of the provider's models.
func (o *modelChooser) catalogue(ctx context.Context, provider providers.Provider) (providers.Catalogue, error) {
	chosen, err := local.Engine(ctx, o.home)
	if err != nil {
		return providers.Catalogue{}, err
	}
	installation, err := chosen.Find()
	if !o.noSetup && installation.Version != chosen.Wanted() {
		installation, err = install.EnsureVersion(ctx, o.home.Cache, chosen.Wanted(), o.io.Err.Raw())
	}
	switch {
	case err == nil:
		return provider.Catalogue(installation)
	case o.noSetup:
		return provider.NoCatalogue(), nil
	}
	return providers.Catalogue{}, err
}

// accountName picks the provider's name, unless another project reaches a different server under it.
func (o *modelChooser) accountName(project schemas.ID, choice modelChoice) schemas.ID {
	if choice.account.SignIn {
		return planAccount
	}
	name := cmp.Or(choice.settings.Account, choice.account.Provider)
	for n := 2; ; n++ {
		var existing schemas.Account
		if !o.policy.Read(schemas.Accounts, name, &existing) {
			return name
		}
		sameServer := existing.API == choice.account.API && existing.BaseURL == choice.account.BaseURL
		if sameServer || name == choice.settings.Account && !o.usedByOthers(name, project) {
			return name
		}
		name = schemas.ID(fmt.Sprintf("%s-%d", choice.account.Provider, n))
	}
}

func (o *modelChooser) usedByOthers(account, project schemas.ID) bool {
	return slices.ContainsFunc(o.policy.IDs(schemas.ModelSettings), func(id schemas.ID) bool {
		var settings schemas.Settings
		return id != project && o.policy.Read(schemas.ModelSettings, id, &settings) && settings.Account == account
	})
}
