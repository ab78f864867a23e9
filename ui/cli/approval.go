package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) calls(prefix string, open bool) ([]schemas.CallView, error) {
	scope, err := a.widestScope()
	if err != nil {
		return nil, err
	}
	return readAll(a, scope, schemas.ReadWork{View: schemas.ViewCalls, Prefix: schemas.ID(prefix), Open: open}, func(w schemas.Work) []schemas.CallView { return w.Calls })
}

func (a *app) onCall(verb, short, example string, run func(schemas.CallView) error) *cobra.Command {
	return a.command(verb+" CALL", short, "approval "+verb+" 6c1f"+example, func(args []string) error {
		found, err := a.calls(args[0], false)
		call, err := only("privileged call", args[0], found, func(call schemas.CallView) schemas.ID { return call.ID }, err)
		if err != nil {
			return err
		}
		return run(call)
	})
}

func (a *app) approvalCommands() *cobra.Command {
	var all bool
	var reason string
	listing := a.command("list", "List the privileged calls that are open", "approval list", func([]string) error {
		found, err := a.calls("", !all)
		if err != nil {
			return err
		}
		return list(a, found, "ID STATUS CAPABILITY TASK EXPIRES COMMAND", func(call schemas.CallView) []string {
			argv := cmp.Or(call.Action, &schemas.CallAction{}).Argv
			return []string{call.ID.Short(), string(call.Status), string(call.Capability), call.TaskID.Short(), clock(call.ExpiresAt), fmt.Sprintf("%q", argv)}
		})
	})
	listing.Flags().BoolVar(&all, "all", false, "include those that have ended")
	deny := a.onCall("deny", "Deny a call, which fails its run", ` --reason "not on this host"`, func(call schemas.CallView) error {
		return a.decide(call, schemas.DecideApproval{Verdict: schemas.Reject, Reason: schemas.Text(reason)})
	})
	deny.Flags().StringVar(&reason, "reason", "", "why, for the record")
	return group("approval", "Decide on privileged calls", listing, a.approveCommand(), deny,
		a.onCall("show", "Show exactly what a call would run", "", func(call schemas.CallView) error {
			return a.result(call, func() {
				if a.out.call(call); call.Status == schemas.CallWaiting {
					a.out.line("\nNext:\n  mosaic approval approve %s\n  mosaic approval deny %[1]s", call.ID.Short())
				}
			})
		}))
}

func (p *printer) call(call schemas.CallView) {
	p.styled(bold, "Call %s of %s is %s", call.ID, call.Capability, call.Status)
	if action := call.Action; action != nil {
		p.field("argv", fmt.Sprintf("%q", action.Argv))
		p.field("as", fmt.Sprintf("%s (%d:%d) on %s, in %s, for at most %d s", action.User, action.UID, action.GID, action.Host, action.Cwd, action.TimeoutSeconds))
		for _, name := range slices.Sorted(maps.Keys(action.Env)) {
			p.field("env", fmt.Sprintf("%s=%q", name, action.Env[name]))
		}
		p.field("class", action.Class)
	}
	p.field("asked by", fmt.Sprintf("%s in %s, for task %s, at %s", call.Requester, call.Scope, call.TaskID.Short(), clock(call.RequestedAt)))
	if call.Status == schemas.CallWaiting {
		p.field("expires", clock(call.ExpiresAt)+", and is then denied")
	}
	if call.DecidedBy != nil {
		p.field("decided", strings.TrimSuffix(fmt.Sprintf("by %s, with the key of %s", call.DecidedBy.ID, call.Signer), ", with the key of "))
	}
	p.field("outcome", call.Outcome)
	p.field("proof", call.Proof)
	p.field("note", call.Note)
	p.quoted("Its rationale (untrusted: it is the requester's word, and no part of what you sign)", call.Rationale)
	p.quoted("Its output", call.Output)
}

// quoted sets untrusted text off, so that no line of it can pass for one of ours.
func (p *printer) quoted(title, text string) {
	text = strings.TrimSpace(text)
	if text != "" {
		p.line("\n%s:", title)
		p.styled(dim, "  | %s", strings.ReplaceAll(text, "\n", "\n  | "))
	}
}

func (a *app) decide(call schemas.CallView, p schemas.DecideApproval) error {
	p.CallID = call.ID
	decided, err := ask[schemas.Call](a, on(schemas.OpApprovalDecide, call.Scope), p)
	if err != nil {
		return err
	}
	return a.result(decided, func() { a.out.line("Call %s is %s.", call.ID.Short(), decided.Status) })
}
