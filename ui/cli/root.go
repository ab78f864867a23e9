// Package cli has the commands of mosaic, which are clients of the broker. It is not API.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/buildinfo"
	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/schemas"
)

// app is the state of one invocation.
type app struct {
	ctx  context.Context
	home home.Home
	out  *printer // results
	err  *printer // everything else

	json               bool
	project, workspace string
	socket, delegation string
	client             *client.Client
	// delegated is the delegation that every request presents, once it has been looked up.
	delegated []schemas.RecordRef
	// resolved keeps what the scope flags were found to mean.
	resolved map[schemas.Scope]schemas.Scope
	// begun is set once the command line has been accepted, so that earlier errors are usage errors.
	begun bool
	// background is set where something else has the terminal, and completing while a shell asks what could be typed.
	background, completing bool
}

// Main runs the program mosaic.
func Main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal is not caught
	a := &app{ctx: ctx, out: newPrinter(os.Stdout), err: newPrinter(os.Stderr)}
	cmd, err := a.root().ExecuteC()
	if err == nil && a.begun && cmd.CommandPath() != "mosaic status" {
		a.warnOfSettings()
	}
	os.Exit(a.report(cmd, err))
}

func (a *app) root() *cobra.Command {
	cobra.EnableCommandSorting = false // help lists the usual commands first
	root := group("mosaic", "Run coding agents that you can walk away from")
	root.Long = root.Short + ".\n\nAn ID may be cut to any unique start. Results go to stdout, and all else to stderr.\n" +
		"Exit codes: 0 done, 1 the work failed, 2 usage, 3 refused, 4 a person must act or the wait timed out."
	root.Example = "  mosaic init --provider anthropic --model claude-sonnet-5 --api-key-env ANTHROPIC_API_KEY\n" +
		"  mosaic run \"make the failing test pass\" --check \"go test ./...\"\n  mosaic task diff"
	root.Version, root.SilenceErrors, root.SilenceUsage = buildinfo.Version(), true, true
	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) { dress(root); help(cmd, args) })
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		if cmd.Name() == cobra.ShellCompRequestCmd {
			a.teachCompletion(root)
		}
	}
	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print the result as JSON, or a list as JSON Lines")
	flags.StringVar(&a.project, "project", "", "the project, in place of this checkout's")
	flags.StringVar(&a.workspace, "workspace", "", "the workspace, in place of this checkout's")
	flags.StringVar(&a.socket, "socket", os.Getenv("MOSAIC_SOCKET"), "the socket of someone else's daemon ($MOSAIC_SOCKET)")
	flags.StringVar(&a.delegation, "delegation", "", "act under this delegation, as [PROJECT/[WORKSPACE/]]ID")
	for _, section := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Work", []*cobra.Command{a.initCommand(), a.runCommand(), a.taskCommands(), a.statusCommand(), a.execCommand(), a.undoCommand(), a.recoverCommands(), a.auditCommands()}},
		{"Unattended work", []*cobra.Command{
			a.planCommand(), a.scheduleCommands(), a.backlogCommands(), a.webhookCommands(), a.knowledgeCommands(), a.notifyCommands(), a.approvalCommands(), a.capabilityCommands(),
		}},
		{"Conversations", []*cobra.Command{a.agentCommands(), a.executionCommands(), a.sessionCommands(), a.messageCommands(), a.contextCommands()}},
		{"Teams and permissions", []*cobra.Command{
			a.configCommands(), a.explainCommand(), a.accountCommands(), a.projectCommands(), a.workspaceCommands(), a.registrationCommands(),
			a.missionCommands(), a.assignmentCommands(), a.decisionCommands(),
		}},
		{"Single operations", []*cobra.Command{
			a.fileCommands(), a.recordCommands(), a.requestCommand(),
		}},
		{"Several machines", []*cobra.Command{a.hostCommands(), a.journalCommands()}},
		{"This machine", []*cobra.Command{a.setupCommand(), a.doctorCommand(), a.daemonCommands(), a.consoleCommand(), a.temporalCommand(), a.serviceCommands(), a.engineCommands(), a.pruneCommand(), a.backupCommand(), a.restoreCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: section.title, Title: section.title + ":"})
		for _, cmd := range section.commands {
			cmd.GroupID = section.title
			root.AddCommand(cmd)
		}
	}
	return root
}

// The exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitRefused     = 3
	exitNeedsPerson = 4
	exitTimeLimit   = 124
	exitExecFailed  = 125
	exitInterrupted = 130
)

// exit is an error with its own exit code. With no message, all was said already.
type exit struct {
	code    int
	message string
}

func (e *exit) Error() string { return e.message }

func usage(format string, args ...any) error { return &exit{exitUsage, fmt.Sprintf(format, args...)} }

// report prints an error and returns the exit code. It is the only place that maps one to the other.
func (a *app) report(cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	code, message := exitFailed, err.Error()
	chosen, isChosen := errors.AsType[*exit](err)
	switch reason := schemas.ReasonOf(err); {
	case isChosen && (chosen.code != exitUsage || a.ctx.Err() == nil):
		code = chosen.code
	case !a.begun:
		code, message = exitUsage, fmt.Sprintf("%s\nSee `%s --help`.", message, cmd.CommandPath())
	case a.ctx.Err() != nil:
		code, message = exitInterrupted, "interrupted"
	case errors.Is(err, client.ErrUnresponsive):
		code, message = exitNeedsPerson, a.unresponsive()
	case reason != "":
		code, message = exitRefused, fmt.Sprintf("refused (%s): %s", reason, message)
	}
	if cmd.Name() == "exec" && a.begun && !isChosen && code != exitInterrupted {
		code = exitExecFailed // every other code could be the command's own
	}
	if message != "" {
		a.err.line("mosaic: %s", message)
	}
	return code
}
