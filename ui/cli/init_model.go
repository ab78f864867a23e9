package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/mosaic-agents/mosaic/engine/install"
	"github.com/mosaic-agents/mosaic/engine/relay"
	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/schemas"
)

type modelFlags struct {
	provider, model, baseURL, api, keyVariable string
	noSetup                                    bool
}

// modelChoice is a model with the account that serves it. An empty key leaves the stored one.
type modelChoice struct {
	account  schemas.Account
	settings schemas.Settings
	key      string
}

// chooseModel settles the model from the flags, then what the project had, then the user. It writes nothing.
func (a *app) chooseModel(flags modelFlags, project schemas.ID) (choice modelChoice, err error) {
	if flags.keyVariable != "" {
		if choice.key, err = keyFrom("api-key-env", flags.keyVariable); err != nil {
			return choice, err
		}
	}
	if project != "" && a.readPolicy(schemas.ModelSettings, project, &choice.settings) {
		a.readPolicy(schemas.Accounts, choice.settings.Account, &choice.account)
	}
	if flags.provider != "" && idOf(flags.provider) != choice.account.Provider {
		choice.account, choice.settings = schemas.Account{Provider: idOf(flags.provider)}, schemas.Settings{}
	}
	account := &choice.account
	account.Provider = schemas.ID(a.answer(string(account.Provider), "Provider (anthropic, openai, openrouter, ...): "))
	model := a.answer(cmp.Or(strings.TrimSpace(flags.model), string(choice.settings.Model)), "Model ID: ")
	if account.Provider == "" || model == "" {
		return choice, usage("init needs --provider and --model, as in `mosaic init --provider anthropic --model claude-sonnet-5 --api-key-env ANTHROPIC_API_KEY`")
	}
	account.Provider, choice.settings.Model = idOf(string(account.Provider)), schemas.Label(model)

	listed, known, err := a.catalogue(flags, string(account.Provider), model)
	if err != nil {
		return choice, err
	}
	account.BaseURL = a.answer(cmp.Or(strings.TrimSpace(flags.baseURL), account.BaseURL, listed.BaseURL), "Its base URL (such as http://localhost:11434/v1): ")
	if account.BaseURL != "" && !strings.Contains(account.BaseURL, "://") {
		return choice, usage("--base-url needs its scheme: http://%[1]s for a local server, or https://%[1]s", account.BaseURL)
	}
	account.API = schemas.API(cmp.Or(flags.api, listed.API, string(account.API), string(schemas.OpenAICompletions)))
	if account.BaseURL == "" {
		return choice, usage("%s is not a provider that the engine knows; give its address with --base-url, such as http://localhost:11434/v1 for Ollama", account.Provider)
	} else if _, err := relay.Endpoint(string(account.API), account.BaseURL); err != nil {
		return choice, usage("%s", err)
	}

	choice.settings.Account = a.accountName(project, choice)
	if _, err := a.home.Key(choice.settings.Account); choice.key != "" || err == nil {
		account.Keyless = false
	} else if known && account.BaseURL == listed.BaseURL {
		choice.key, err = a.askKey(choice.settings.Account)
		return choice, err
	} else {
		account.Keyless = true
	}
	return choice, nil
}

// catalogue installs the engine if need be, and looks the model up in its list.
func (a *app) catalogue(flags modelFlags, provider, model string) (listed install.Model, known bool, err error) {
	version, err := a.engineVersion()
	if err != nil {
		return listed, false, err
	}
	installation, err := install.FindVersion(a.home.Cache, version)
	if err != nil && flags.noSetup {
		return listed, false, nil
	} else if err != nil {
		if installation, err = install.EnsureVersion(a.ctx, a.home.Cache, version, os.Stderr); err != nil {
			return listed, false, err
		}
	}
	listed, known, similar, err := installation.Lookup(provider, model)
	if known && !listed.Known {
		a.err.styled(yellow, "%s is not a model that the engine lists for %s, so it is sent as typed and its cost shows as zero.", model, provider)
		if len(similar) > 0 {
			a.err.line("If that is a typing error, run init again with one of: %s", strings.Join(similar, ", "))
		}
	}
	return listed, known, err
}

var variableName = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_]{0,63}$`)

func keyFrom(flag, variable string) (string, error) {
	if !variableName().MatchString(variable) {
		// It is not quoted, since it may be the key itself.
		return "", usage("--%s takes the name of a variable, with no $, and not the secret that it holds", flag)
	} else if key := strings.TrimSpace(os.Getenv(variable)); key != "" {
		return key, nil
	}
	return "", usage("the variable %[1]s is empty or not exported; run `export %[1]s=your-key` and try again", variable)
}

// prompt asks on the terminal. Ctrl-C ends it with no answer, and with the terminal as it was.
func (a *app) prompt(question string, hidden bool) string {
	if !a.err.terminal || !term.IsTerminal(int(os.Stdin.Fd())) || a.ctx.Err() != nil {
		return ""
	}
	if state, err := term.GetState(int(os.Stdin.Fd())); err == nil {
		defer term.Restore(int(os.Stdin.Fd()), state) //nolint:errcheck // the terminal may be gone
	}
	fmt.Fprint(os.Stderr, question)
	answered := make(chan []byte, 1)
	go func() {
		var line []byte
		if hidden {
			line, _ = term.ReadPassword(int(os.Stdin.Fd()))
			fmt.Fprintln(os.Stderr)
		} else {
			line, _ = bufio.NewReader(os.Stdin).ReadBytes('\n')
		}
		answered <- line
	}()
	select {
	case line := <-answered:
		return strings.TrimSpace(string(line))
	case <-a.ctx.Done():
		fmt.Fprintln(os.Stderr)
		return ""
	}
}

// answer returns what is known, or else asks.
func (a *app) answer(known, question string) string {
	if known != "" {
		return known
	}
	return a.prompt(question, false)
}

func (a *app) askKey(account schemas.ID) (string, error) {
	if key := a.prompt(fmt.Sprintf("API key for %s (not shown): ", account), true); key != "" {
		return key, nil
	}
	return "", usage("account %s needs a key; export it, and name the variable with --api-key-env", account)
}
