package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

type launchFlags struct {
	prompt, session, work string
	tasks, context        []string
	write, detach         bool
}

func (a *app) agentCommands() *cobra.Command {
	return group("agent", "Talk to an agent",
		a.launchCommand(schemas.LaunchResume, "Go on with the agent's conversation in this workspace"),
		a.launchCommand(schemas.LaunchFresh, "Start a new conversation, in place of any that is running"),
		lister(a, everywhere, "CEILING NAME", func(d schemas.AgentDefinition) []string {
			return []string{string(d.CeilingRef.ID), string(d.DisplayName)}
		}))
}

func (a *app) launchCommand(mode schemas.LaunchMode, short string) *cobra.Command {
	var f launchFlags
	cmd := a.command(string(mode)+" AGENT", short, "agent "+string(mode)+" coder --write", inScope(a.workspaceScope, func(scope schemas.Scope, args []string) error {
		return a.converse(scope, schemas.LaunchExecution{AgentID: schemas.ID(args[0]), Mode: mode, Context: as[schemas.ID](f.context)}, f)
	}))
	cmd.Long = short + ".\n\nWith no assignment the agent only reads. Leaving the terminal does not stop it: `mosaic execution connect` comes back."
	flags := cmd.Flags()
	flags.StringVarP(&f.prompt, "prompt", "p", "", "take one turn with this text, print the reply, and stop")
	flags.BoolVar(&f.write, "write", false, "give it an ad-hoc task, so that it can change files and run commands")
	flags.StringVar(&f.work, "work", "", "continue its assignment (the default), select or abandon that of --task, or have none")
	flags.StringArrayVar(&f.tasks, "task", nil, "the task for --work select or abandon")
	flags.StringSliceVar(&f.context, "context", nil, "also give it this private context source of yours (repeatable)")
	flags.BoolVar(&f.detach, "detach", false, "launch it, print the execution's ID, and return")
	if mode == schemas.LaunchResume {
		flags.StringVar(&f.session, "session", "", "a conversation other than the current one")
	}
	return cmd
}

func (a *app) converse(scope schemas.Scope, p schemas.LaunchExecution, f launchFlags) error {
	oneTurn := strings.TrimSpace(f.prompt) != ""
	if oneTurn && f.detach || !oneTurn && !f.detach && !a.interactive() {
		return usage("with no terminal, give either a prompt with -p, or --detach")
	}
	if err := a.remakeMain(scope); err != nil {
		return err
	}
	if f.session != "" {
		record, err := find[schemas.Session](a, f.session)
		p.SessionID = record.ID
		if err != nil {
			return err
		}
	}
	all, err := readAll(a, scope, schemas.ReadWork{View: schemas.ViewExecutions}, func(w schemas.Work) []schemas.Execution { return w.Executions })
	if err != nil {
		return err
	}
	var last schemas.Execution
	for _, e := range all {
		if e.Engine && e.AgentID == p.AgentID && (e.Started != nil || e.Phase != schemas.ExecutionIsStopped) {
			last = e
		}
	}
	// One that is already stopping, as after a restart of the daemon, is only waited for.
	if active := last.ID != "" && last.Phase != schemas.ExecutionIsStopped; active && (p.Mode == schemas.LaunchFresh || !last.Open()) {
		p.Replaces = &schemas.Replaced{ExecutionID: last.ID, ControlGeneration: last.Control.Generation}
	} else if active && !oneTurn && !f.detach && last.RunID == "" && a.confirm(fmt.Sprintf("%s is already active here. Join it, and take control?", p.AgentID)) {
		return a.attach(&conversation{app: a, execution: last, wantsControl: true})
	}
	request := on(schemas.OpExecutionLaunch, scope)
	if request.AssignmentRef, err = a.selectWork(scope, p.AgentID, last, f); err != nil {
		return err
	}
	if !oneTurn && !f.detach {
		p.ConnectionID = schemas.NewID()
	}
	a.tellBase(a.baseNote(scope))
	e, err := ask[schemas.Execution](a, request, p)
	switch {
	case err != nil:
		return err
	case !oneTurn && !f.detach:
		return a.attach(&conversation{app: a, execution: e, id: p.ConnectionID})
	case e.FirstUse:
		a.err.styled(dim, "%s", e.Opening())
	}
	if f.detach {
		return a.result(e, func() { a.out.line("%s", e.ID) })
	}
	return a.oneTurn(e, f.prompt)
}

func (a *app) interactive() bool {
	return a.out.terminal && term.IsTerminal(int(os.Stdin.Fd())) && !a.json
}

// confirm asks a question on a terminal. Elsewhere the answer is no.
func (a *app) confirm(question string) bool {
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(a.prompt(inert.Text(question)+" [y/N] ", false)))
}

func (a *app) oneTurn(e schemas.Execution, prompt string) error {
	answer, err := a.control(e, schemas.ControlPrompt, prompt)
	// The execution is stopped even after Ctrl-C, or it would keep its claim.
	_, unstopped := a.within(context.WithoutCancel(a.ctx)).control(e, schemas.ControlStop, "")
	if err := cmp.Or(err, unstopped); err != nil {
		return err
	} else if turn := answer.Execution.Turn; turn.End != schemas.TurnCompleted && turn.End != schemas.TurnCutShort {
		return &exit{exitFailed, cmp.Or(answer.Text, "the turn ended as "+string(turn.End))}
	}
	return a.result(answer, func() { a.out.line("%s", answer.Text) })
}
