package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) accountCommands() *cobra.Command {
	var variable string
	var retry bool
	setKey := a.command("set-key ACCOUNT", "Store or replace an account's key", "account set-key anthropic --api-key-env ANTHROPIC_API_KEY", func(args []string) (err error) {
		id := schemas.ID(args[0])
		var key string
		var account schemas.Account
		if strings.ContainsRune(args[0], '/') || !a.readPolicy(schemas.Accounts, id, &account) {
			return usage("there is no account %q under %s; `mosaic init` makes one", id, a.home.Policy())
		} else if variable != "" {
			key, err = keyFrom("api-key-env", variable)
		} else {
			key, err = a.askKey(id)
		}
		if err == nil {
			err = a.home.SetKey(id, key)
		}
		if err == nil && account.Keyless {
			if err = a.setPolicy(schemas.Accounts, id, "", "keyless", false); err == nil {
				_, err = ask[schemas.Applied](a, on(schemas.OpConfigApply, schemas.System()), schemas.ApplyConfig{Only: []string{"accounts/" + args[0]}})
			}
		}
		if err != nil {
			return err
		}
		a.err.line("The key of %s is stored, and used from the next request on.", id)
		if err := a.revive(id, retry); err != nil {
			return err
		}
		return a.result(accountResult{args[0]}, func() {})
	})
	setKey.Flags().BoolVar(&retry, "retry", false, "queue the runs that failed on the old key again, without being asked")
	setKey.Flags().StringVar(&variable, "api-key-env", "", "the variable that holds the key; without it, you are asked")
	return group("account", "Keep provider keys", setKey,
		a.command("resume ACCOUNT", "End an account's wait for its quota now", "account resume anthropic", func(args []string) error {
			if _, err := ask[struct{}](a, on(schemas.OpAccountResume, schemas.System()), schemas.ResumeAccount{Account: schemas.ID(args[0])}); err != nil {
				return err
			}
			return a.result(accountResult{args[0]}, func() { a.out.line("Account %s waits no more.", args[0]) })
		}))
}

// revive ends an account's wait, since a new key may have quota of its own, and offers to retry what failed on the old one.
func (a *app) revive(account schemas.ID, retry bool) error {
	if _, err := ask[struct{}](a, on(schemas.OpAccountResume, schemas.System()), schemas.ResumeAccount{Account: account}); schemas.ReasonOf(err) == schemas.ReasonMissingState {
		return nil // it has not been applied yet
	} else if err != nil {
		return err
	}
	failed, err := readAll(a, schemas.System(), schemas.ReadWork{View: schemas.ViewTasks}, func(w schemas.Work) []schemas.TaskView { return w.Tasks })
	failed = slices.DeleteFunc(failed, func(view schemas.TaskView) bool {
		return view.Run == nil || view.Run.BadKey != account || view.Status == schemas.WorkCanceled
	})
	if err != nil || len(failed) == 0 {
		return err
	}
	if news := count(len(failed), "run") + " failed on the old key."; !retry && !a.confirm(news+" Retry?") {
		a.err.line("%s To queue that work again, repeat this with --retry, or use `mosaic task retry`.", news)
		return nil
	}
	for _, view := range failed {
		_, refused := ask[struct{}](a, on(schemas.OpRunRetry, scopeOf(view)), schemas.RetryRun{TaskID: view.ID})
		if err = errors.Join(err, refused); refused == nil {
			a.err.line("Task %s is queued again.", view.ID.Short())
		}
	}
	return err
}
