package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

// interruption is a command or a privileged call. In JSON it is whichever it is.
type interruption struct {
	id      schemas.ID
	scope   schemas.Scope
	command *schemas.CommandReport
	call    *schemas.CallView
}

func (i interruption) MarshalJSON() ([]byte, error) {
	if i.call != nil {
		return json.Marshal(i.call)
	}
	return json.Marshal(i.command, jsontext.AllowInvalidUTF8(true))
}

func (i interruption) row() []string {
	const layout = "Jan 02 15:04"
	if call := i.call; call != nil {
		state := map[bool]string{true: "needs your decision", false: "being reconciled"}[call.Proof != ""]
		if call.Status == schemas.CallRecovered {
			state = "settled by a person"
		}
		return []string{call.ID.Short(), call.RequestedAt.Time().Local().Format(layout), state, "privileged: " + string(call.Capability), call.Scope.String(), call.Outcome}
	}
	r := *i.command
	return []string{r.ID.Short(), r.AdmittedAt.Time().Local().Format(layout), recoveryState(r), inert.Line(r.Spec.Line(), 60), r.Scope.String(), r.Describe()}
}

func (a *app) interrupted(prefix string) (all []interruption, err error) {
	scope, err := a.widestScope()
	for p := (schemas.ReadRecovery{Prefix: schemas.ID(prefix)}); err == nil; {
		var page schemas.Interrupted
		page, err = ask[schemas.Interrupted](a, on(schemas.OpRecoveryRead, scope), p)
		for _, call := range page.Calls {
			all = append(all, interruption{id: call.ID, scope: call.Scope, call: &call})
		}
		for _, command := range page.Commands {
			all = append(all, interruption{id: command.ID, scope: command.Scope, command: &command})
		}
		p.After = page.Next
		if page.Next == 0 {
			break
		}
	}
	return all, err
}

func (a *app) onInterrupted(run func(interruption) error) func([]string) error {
	return func(args []string) error {
		found, err := a.interrupted(args[0])
		one, err := only("interrupted command", args[0], found, func(i interruption) schemas.ID { return i.id }, err)
		if err != nil {
			return err
		}
		return run(one)
	}
}

func recoveryState(r schemas.CommandReport) string {
	switch {
	case r.Phase == schemas.CommandIsUndecided:
		return "needs your decision"
	case r.HostAway:
		return "waits for its host"
	case r.Phase != schemas.CommandIsSettled:
		return "being reconciled"
	case r.Recovered == nil || r.Recovered.NoteRef == nil:
		return "settled automatically"
	}
	return "settled by a person"
}

func (a *app) recoverCommands() *cobra.Command {
	var keep, undo bool
	var note string
	resolve := a.command("resolve COMMAND", "Settle an interrupted command, and let its workspace go on", `recover resolve 9c1e --keep --note "the upload did arrive"`,
		a.onInterrupted(func(i interruption) error {
			if keep == undo && i.call == nil {
				return usage("say what becomes of the files that it changed: --keep or --undo")
			}
			if undo && i.command != nil {
				a.warnUnrestorable(i.command.Unrestorable)
			}
			return a.printOutcome(ask[schemas.FileOutcome](a, on(schemas.OpRecoveryResolve, i.scope), schemas.ResolveRecovery{CommandID: i.id, Undo: undo, Note: schemas.Text(note)}))
		}))
	resolve.Flags().BoolVar(&keep, "keep", false, "keep the files as it left them")
	resolve.Flags().BoolVar(&undo, "undo", false, "put the files back as they were before it")
	resolve.Flags().StringVar(&note, "note", "", "what you found; it is recorded, and the agent is told")
	return group("recover", "See and settle commands that a crash or a stop interrupted",
		a.command("list", "List interrupted commands", "recover list", func([]string) error {
			all, err := a.interrupted("")
			if err != nil {
				return err
			}
			return list(a, all, "ID STARTED STATE COMMAND WHERE OUTCOME", interruption.row)
		}),
		a.command("show COMMAND", "Show an interrupted command, its proof, its files and its connections", "recover show 9c1e", a.onInterrupted(func(i interruption) error {
			return a.result(i, func() {
				if i.call == nil {
					a.printInterrupted(*i.command)
				} else if a.out.call(*i.call); i.call.Status == schemas.CallUnknown {
					a.out.line("\nIt is never made again. Find out what it did, then:\n  mosaic recover resolve %s --note \"what you found\"", i.id.Short())
				}
			})
		})), resolve)
}

func (a *app) printInterrupted(r schemas.CommandReport) {
	out := a.out
	out.styled(bold, "Command %s was interrupted: %s", r.ID, recoveryState(r))
	out.field("command", fmt.Sprintf("%q", r.Spec.Argv))
	out.field("by", fmt.Sprintf("%s in %s at %s", r.Requester, r.Scope, r.AdmittedAt.Time().Local().Format(time.DateTime)))
	out.field("outcome", r.Describe()+"; it is never run again")
	out.field("contacted", cmp.Or(strings.Trim(fmt.Sprint(r.Contacted), "[]"), "nothing"))
	if r.Restored {
		out.field("", "It comes from a backup, and may since have contacted any of: "+fmt.Sprint(r.Limits.Endpoints))
	}
	if r.Accounted == nil {
		out.field("proof", "none yet that it has stopped")
		return
	}
	if r.FilesLost() {
		out.field("proof", fmt.Sprintf("none; the owner attested that host %s is gone, and its files with it", r.Host.Short()))
		if r.Phase == schemas.CommandIsUndecided {
			out.line("\nFind out what it did elsewhere, then:\n  mosaic recover resolve %s --keep --note \"what you found\"", r.ID.Short())
		}
		return
	}
	if proof := r.Accounted.Proof; proof.Method == schemas.ProofRestored {
		out.field("proof", "none; it comes from a backup, and has no way to these files")
	} else {
		out.field("proof", fmt.Sprintf("stopped (%s), seen at %s", proof.Method, proof.ObservedAt.Time().Local().Format(time.DateTime)))
	}
	changed := 0
	if r.Accounted.Effects != nil {
		changed = r.Accounted.Effects.Changed
	}
	out.field("changed", count(changed, "path"))
	for _, file := range r.Files {
		out.field("", fmt.Sprintf("%-8s %s", file.Kind, inert.Line(file.Path, 0)))
	}
	if r.Unrestorable != nil {
		out.field("undo", "cannot put back "+inert.Line(r.Unrestorable.String(), 0))
	}
	if r.Phase == schemas.CommandIsUndecided {
		out.line("\nFind out what it did at those endpoints, then:\n  mosaic recover resolve %s --keep|--undo --note \"what you found\"", r.ID.Short())
	}
}
