package workspaces

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/lookup"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/cli/show"
)

type recoverOptions struct {
	io     *output.Streams
	api    client.Operations
	finder lookup.Finder

	keep, undo bool
	note       string
}

// Recover makes the command recover.
func Recover(f *command.Factory) *cobra.Command {
	o := &recoverOptions{io: f.IO, api: f.API, finder: f.Finder}
	list := command.New(command.Spec{
		Use:     "list",
		Short:   "List interrupted commands",
		Example: "recover list",
		Run:     o.list,
	})
	showCommand := command.New(command.Spec{
		Use:     "show COMMAND",
		Short:   "Show an interrupted command, its proof, its files and its connections",
		Example: "recover show 9c1e",
		Run:     command.On(o.find, o.show),
	})
	resolve := command.New(command.Spec{
		Use:     "resolve COMMAND",
		Short:   "Settle an interrupted command, and let its workspace go on",
		Example: `recover resolve 9c1e --keep --note "the upload did arrive"`,
		Run:     command.On(o.find, o.resolve),
	})
	resolve.Flags().BoolVar(&o.keep, "keep", false, "keep the files as it left them")
	resolve.Flags().BoolVar(&o.undo, "undo", false, "put the files back as they were before it")
	resolve.Flags().StringVar(&o.note, "note", "", "what you found; it is recorded, and the agent is told")
	return command.Group("recover", "See and settle commands that a crash or a stop interrupted",
		list, showCommand, resolve)
}

func (o *recoverOptions) find(ctx context.Context, args []string) (lookup.Interruption, error) {
	found, err := o.finder.Interruptions(ctx, args[0])
	id := func(i lookup.Interruption) schemas.ID { return i.ID }
	return lookup.Only("interrupted command", args[0], found, id, err)
}

func (o *recoverOptions) list(ctx context.Context, _ []string) error {
	all, err := o.finder.Interruptions(ctx, "")
	if err != nil {
		return err
	}
	return output.List(o.io, all, "ID STARTED STATE COMMAND WHERE OUTCOME", interruptionRow)
}

func interruptionRow(i lookup.Interruption) []string {
	const layout = "Jan 02 15:04 MST"
	if r := i.Command; r != nil {
		started := r.AdmittedAt.Time().Local().Format(layout)
		line := inert.Line(r.Spec.Line(), 60)
		return []string{r.ID.Short(), started, recoveryState(*r), line, r.Scope.String(), r.Describe()}
	}
	call := i.Call
	state := output.Choose(call.Proof != "", "needs your decision", "being reconciled")
	if call.Status == schemas.CallRecovered {
		state = "settled by a person"
	}
	started := call.RequestedAt.Time().Local().Format(layout)
	line := "privileged: " + string(call.Capability)
	if call.Tool != nil {
		line = inert.Line(fmt.Sprintf("mcp: %s/%s", call.Capability, call.Tool.Name), 60)
	}
	return []string{call.ID.Short(), started, state, line, call.Scope.String(), call.Outcome}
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

func (o *recoverOptions) show(_ context.Context, i lookup.Interruption) error {
	return o.io.Result(i, func() {
		if i.Call == nil {
			printInterrupted(o.io.Out, *i.Command)
			return
		}
		show.Call(o.io.Out, *i.Call)
		if i.Call.Status == schemas.CallUnknown {
			o.io.Out.Line("\nIt is never made again. Find out what it did, then:")
			o.io.Out.Line(`  mosaic recover resolve %s --note "what you found"`, i.ID.Short())
		}
	})
}

func (o *recoverOptions) resolve(ctx context.Context, i lookup.Interruption) error {
	if o.keep == o.undo && i.Call == nil {
		return exit.Usage("say what becomes of the files that it changed: --keep or --undo")
	}
	if o.undo && i.Command != nil {
		warnUnrestorable(o.io.Err, i.Command.Unrestorable)
	}
	p := schemas.ResolveRecovery{CommandID: i.ID, Undo: o.undo, Note: schemas.Text(o.note)}
	outcome, err := o.api.ResolveRecovery(ctx, client.In(i.Scope), p)
	if err != nil {
		return err
	}
	return printOutcome(o.io, outcome)
}

func printInterrupted(out *output.Printer, r schemas.CommandReport) {
	out.Styled(output.Bold, "Command %s was interrupted: %s", r.ID, recoveryState(r))
	out.Field("command", fmt.Sprintf("%q", r.Spec.Argv))
	out.Field("by", fmt.Sprintf("%s in %s at %s", r.Requester, r.Scope, output.Clock(r.AdmittedAt)))
	out.Field("outcome", r.Describe()+"; it is never run again")
	out.Field("contacted", cmp.Or(output.Join(r.Contacted, " "), "nothing"))
	if r.Restored {
		out.Field("", "It comes from a backup, and may since have contacted any of: "+fmt.Sprint(r.Limits.Endpoints))
	}
	if r.Accounted == nil {
		out.Field("proof", "none yet that it has stopped")
		return
	}
	if r.FilesLost() {
		out.Field("proof", fmt.Sprintf("none; the owner attested that host %s is gone, and its files with it",
			r.Host.Short()))
		if r.Phase == schemas.CommandIsUndecided {
			out.Line("\nFind out what it did elsewhere, then:")
			out.Line(`  mosaic recover resolve %s --keep --note "what you found"`, r.ID.Short())
		}
		return
	}
	if proof := r.Accounted.Proof; proof.Method == schemas.ProofRestored {
		out.Field("proof", "none; it comes from a backup, and has no way to these files")
	} else {
		out.Field("proof", fmt.Sprintf("stopped (%s), seen at %s", proof.Method, output.Clock(proof.ObservedAt)))
	}
	changed := 0
	if r.Accounted.Effects != nil {
		changed = r.Accounted.Effects.Changed
	}
	out.Field("changed", output.Count(changed, "path"))
	for _, file := range r.Files {
		out.Field("", fmt.Sprintf("%-8s %s", file.Kind, inert.Line(file.Path, 0)))
	}
	if r.Unrestorable != nil {
		out.Field("undo", "cannot put back "+inert.Line(r.Unrestorable.String(), 0))
	}
	if r.Phase == schemas.CommandIsUndecided {
		out.Line("\nFind out what it did at those endpoints, then:")
		out.Line(`  mosaic recover resolve %s --keep|--undo --note "what you found"`, r.ID.Short())
	}
}
