package setup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

type accountResult struct {
	Account string `json:"account"`
}

type accountOptions struct {
	io     *output.Streams
	home   home.Home
	policy local.Policy
	api    client.Operations

	variable string
	retry    bool
}

// Account makes the command account.
func Account(f *command.Factory) *cobra.Command {
	o := &accountOptions{io: f.IO, home: f.Home, policy: f.Policy, api: f.API}
	setKey := command.New(command.Spec{
		Use:     "set-key ACCOUNT",
		Short:   "Store or replace an account's key",
		Example: "account set-key anthropic --api-key-env ANTHROPIC_API_KEY",
		Run:     o.setKey,
	})
	setKey.Flags().BoolVar(&o.retry, "retry", false,
		"queue the runs that failed on the old key again, without being asked")
	setKey.Flags().StringVar(&o.variable, "api-key-env", "",
		"the variable that holds the key; without it, you are asked")
	resume := command.New(command.Spec{
		Use:     "resume ACCOUNT",
		Short:   "End an account's wait for its quota now",
		Example: "account resume anthropic",
		Run:     o.resume,
	})
	return command.Group("account", "Keep provider keys and sign-ins", setKey, newLogin(o), newLogout(o), resume)
}

func (o *accountOptions) resume(ctx context.Context, args []string) error {
	if err := o.endWait(ctx, schemas.ID(args[0])); err != nil {
		return err
	}
	return o.io.Say(accountResult{args[0]}, "Account %s waits no more.", args[0])
}

func (o *accountOptions) endWait(ctx context.Context, account schemas.ID) error {
	return o.api.ResumeAccount(ctx, client.In(schemas.System()), schemas.ResumeAccount{Account: account})
}

func (o *accountOptions) setKey(ctx context.Context, args []string) error {
	id := schemas.ID(args[0])
	var account schemas.Account
	if strings.ContainsRune(args[0], '/') || !o.policy.Read(schemas.Accounts, id, &account) {
		return exit.Usage("there is no account %q under %s; `mosaic init` makes one", id, o.policy.Dir)
	}
	if account.SignIn {
		return exit.Usage("account %s is a plan, and takes no key; `mosaic init --api-key-env VAR` makes one that does", id)
	}
	key, err := o.newKey(ctx, id)
	if err != nil {
		return err
	}
	if err := o.home.SetKey(id, key); err != nil {
		return err
	}
	if account.Keyless {
		if err := o.requireKey(ctx, id); err != nil {
			return err
		}
	}
	o.io.Err.Line("The key of %s is stored, and used from the next request on.", id)
	if err := o.resumeWork(ctx, id, "key"); err != nil {
		return err
	}
	return o.io.Result(accountResult{args[0]}, nil)
}

func (o *accountOptions) newKey(ctx context.Context, account schemas.ID) (string, error) {
	if o.variable != "" {
		return local.SecretFrom("api-key-env", o.variable)
	}
	return askKey(ctx, o.io, account)
}

func askKey(ctx context.Context, streams *output.Streams, account schemas.ID) (string, error) {
	if key := streams.PromptSecret(ctx, fmt.Sprintf("API key for %s (not shown): ", account)); key != "" {
		return key, nil
	}
	return "", exit.Usage("account %s needs a key; export it, and name the variable with --api-key-env", account)
}

// requireKey publishes that an account is no longer keyless.
func (o *accountOptions) requireKey(ctx context.Context, account schemas.ID) error {
	if err := o.policy.Set(schemas.Accounts, account, "", "keyless", false); err != nil {
		return err
	}
	p := schemas.ApplyConfig{Only: []string{"accounts/" + string(account)}}
	_, err := o.api.ApplyConfig(ctx, client.In(schemas.System()), p)
	return err
}

// resumeWork ends an account's wait, since a new key may have quota of its own, and offers to retry what failed on
// the old one.
func (o *accountOptions) resumeWork(ctx context.Context, account schemas.ID, credential string) error {
	err := o.endWait(ctx, account)
	if schemas.ReasonOf(err) == schemas.ReasonMissingState {
		return nil // it has not been applied yet
	}
	if err != nil {
		return err
	}
	tasks, err := client.All(ctx, o.api.ReadTasks, schemas.System(), schemas.ReadWork{})
	failed := slices.DeleteFunc(tasks, func(view schemas.TaskView) bool {
		return view.Run == nil || view.Run.BadKey != account || view.Status == schemas.WorkCanceled
	})
	if err != nil || len(failed) == 0 {
		return err
	}
	news := output.Count(len(failed), "run") + " failed on the old " + credential + "."
	if !o.retry && !o.io.Confirm(ctx, news+" Retry?") {
		o.io.Err.Line("%s To queue that work again, repeat this with --retry, or use `mosaic task retry`.", news)
		return nil
	}
	var refusals []error
	for _, view := range failed {
		if err := o.api.RetryRun(ctx, client.In(flows.ScopeOf(view)), schemas.RetryRun{TaskID: view.ID}); err != nil {
			refusals = append(refusals, err)
			continue
		}
		o.io.Err.Line("Task %s is queued again.", view.ID.Short())
	}
	return errors.Join(refusals...)
}
