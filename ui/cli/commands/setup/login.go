package setup

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/engine/relay"
	"github.com/mosaic-agents/mosaic/internal/outside/loopback"
	"github.com/mosaic-agents/mosaic/internal/outside/signin"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

// The one provider that lets other programs use a plan, and the account that stands for that.
const (
	planProvider = "openai"
	planAccount  = "openai-plan"
)

const privacyNotice = `Mosaic is independent of OpenAI, and runs on this machine.
- It sends OpenAI your tasks, the agent's conversation, and whatever of your code the agent reads.
- It keeps your tokens and your email address in one private file here, and sends them to nobody but OpenAI.
- It cannot see your ChatGPT conversations. Its requests count towards your plan's limits.
- Queued and scheduled tasks use your plan while you are away. Work that other people cause never does.
` + "`mosaic account logout openai` ends all of that."

// signer takes the user through a sign-in.
type signer struct {
	io    *output.Streams
	store signin.Store

	issuer, baseURL string
	consents        bool
}

func (s signer) signIn(ctx context.Context) (signin.Status, error) {
	if status, err := s.store.Status(); err != nil || status.SignedIn {
		return status, err
	}
	s.io.Err.Line("%s\n", privacyNotice)
	if !s.consents && !s.io.Confirm(ctx, "May Mosaic use your ChatGPT plan in the background?") {
		const text = "signing in needs your consent to use in the background; give it when asked, or with `%s --consent`"
		return signin.Status{}, exit.Usage(text, signin.Login)
	}
	callback, err := loopback.Listen(signin.CallbackPath)
	if err != nil {
		return signin.Status{}, err
	}
	defer callback.Close()
	attempt, err := s.store.Begin(ctx, s.issuer, strings.TrimRight(s.baseURL, "/"), callback.URL)
	if err != nil {
		return signin.Status{}, err
	}
	s.io.Err.Line("Continue with ChatGPT, in a browser:")
	query, err := local.AwaitRedirect(ctx, s.io, callback, attempt.URL, attempt.State)
	if err != nil {
		return signin.Status{}, err
	}
	return attempt.Finish(ctx, query)
}

func accountOnPlan(status signin.Status) schemas.Account {
	return schemas.Account{Provider: planProvider, API: relay.Responses, BaseURL: status.BaseURL, SignIn: true}
}

func onlyPlanProvider(name string) error {
	if name == planProvider || name == planAccount {
		return nil
	}
	const text = "only openai lets other programs use a plan, so %q needs an API key; `mosaic init` stores one"
	return schemas.Refuse(schemas.ReasonUnsupportedCapability, text, name)
}

type loginOptions struct {
	account *accountOptions
	signer  signer
}

func newLogin(account *accountOptions) *cobra.Command {
	o := &loginOptions{account: account, signer: signer{io: account.io, store: signin.Of(account.home)}}
	cmd := command.New(command.Spec{
		Use:     "login PROVIDER",
		Short:   "Sign in with ChatGPT, to use your plan in place of an API key",
		More:    "The browser may be on another machine. PROVIDER is openai, since no other allows this.",
		Example: "account login openai",
		Run:     o.run,
	})
	set := cmd.Flags()
	set.BoolVar(&o.signer.consents, "consent", false, "agree to use in the background, without being asked")
	set.BoolVar(&account.retry, "retry", false, "queue the runs that failed for want of a sign-in again, without being asked")
	set.StringVar(&o.signer.issuer, "issuer", signin.Issuer, "where to sign in")
	set.StringVar(&o.signer.baseURL, "base-url", signin.BaseURL, "the API that the tokens are for")
	return cmd
}

func (o *loginOptions) run(ctx context.Context, args []string) error {
	if err := onlyPlanProvider(args[0]); err != nil {
		return err
	}
	status, err := o.signer.signIn(ctx)
	if err != nil {
		return err
	}
	streams := o.account.io
	streams.Err.Line("Signed in as %s.", status.Email)
	if len(status.Models) > 0 {
		streams.Err.Line("Your plan has these models: %s.", strings.Join(status.Models, ", "))
	}
	if !o.account.policy.Read(schemas.Accounts, planAccount, &schemas.Account{}) {
		streams.Err.Line("\nNext, in a checkout:\n  mosaic init --provider openai --plan")
	} else if err := o.account.resumeWork(ctx, planAccount, "sign-in"); err != nil {
		return err
	}
	return streams.Result(accountResult{planAccount}, nil)
}

type logoutOptions struct {
	io    *output.Streams
	store signin.Store

	forget bool
}

func newLogout(account *accountOptions) *cobra.Command {
	o := &logoutOptions{io: account.io, store: signin.Of(account.home)}
	cmd := command.New(command.Spec{
		Use:     "logout PROVIDER",
		Short:   "Revoke and delete the tokens of a sign-in",
		Example: "account logout openai",
		Run:     o.run,
	})
	cmd.Flags().BoolVar(&o.forget, "forget", false, "also forget whose they were, so that another account can sign in")
	return cmd
}

func (o *logoutOptions) run(ctx context.Context, args []string) error {
	if err := onlyPlanProvider(args[0]); err != nil {
		return err
	}
	err := o.store.SignOut(ctx, o.forget)
	if errors.Is(err, signin.ErrUnrevoked) {
		return exit.With(exit.Failed, "%s; disconnect Mosaic in ChatGPT's settings, to be sure", err)
	}
	if err != nil {
		return err
	}
	return o.io.Say(accountResult{planAccount}, "You are signed out, and no token is left.")
}
