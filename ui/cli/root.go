// Package cli is the program mosaic, whose commands are clients of the broker. It is not API.
//
// Each command is in a package under commands, by subject. The other packages here are what they share.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/buildinfo"
	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/commands/conversations"
	"github.com/mosaic-agents/mosaic/ui/cli/commands/forges"
	"github.com/mosaic-agents/mosaic/ui/cli/commands/journal"
	"github.com/mosaic-agents/mosaic/ui/cli/commands/machine"
	"github.com/mosaic-agents/mosaic/ui/cli/commands/plans"
	"github.com/mosaic-agents/mosaic/ui/cli/commands/privileges"
	"github.com/mosaic-agents/mosaic/ui/cli/commands/setup"
	"github.com/mosaic-agents/mosaic/ui/cli/commands/tasks"
	"github.com/mosaic-agents/mosaic/ui/cli/commands/teams"
	"github.com/mosaic-agents/mosaic/ui/cli/commands/tools"
	"github.com/mosaic-agents/mosaic/ui/cli/commands/triggers"
	"github.com/mosaic-agents/mosaic/ui/cli/commands/workspaces"
	"github.com/mosaic-agents/mosaic/ui/cli/connect"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

// Main runs the program mosaic.
func Main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal is not caught
	h, noHome := home.Find()
	f := command.NewFactory(output.System(), h, time.Now)
	cmd, err := newRoot(f, noHome).ExecuteContextC(ctx)
	if err != nil {
		code, message := explain(ctx, f.Conn, cmd, err)
		if message != "" {
			f.IO.Err.Line("mosaic: %s", message)
		}
		os.Exit(code)
	}
	problem := f.Conn.SettingsProblem()
	if problem != "" && command.Begun(cmd) && cmd.CommandPath() != "mosaic status" { // which lists it as a need
		f.IO.Err.Warn("mosaic: the last valid settings stay in force: %s", problem)
	}
}

// section is a heading of the help, with its commands.
type section struct {
	title    string
	commands []func(*command.Factory) *cobra.Command
}

func sections() []section {
	of := func(title string, commands ...func(*command.Factory) *cobra.Command) section {
		return section{title, commands}
	}
	return []section{
		of("Work",
			setup.Init, tasks.Run, tasks.Task, machine.Status,
			workspaces.Exec, workspaces.Undo, workspaces.Recover, journal.Audit),
		of("Unattended work",
			plans.Plan, triggers.Schedule, tasks.Backlog, triggers.Webhook, forges.Forge, tools.MCP,
			conversations.Knowledge, machine.Notify, privileges.Approval, privileges.Capability),
		of("Conversations",
			conversations.Agent, conversations.Execution, conversations.Session,
			conversations.Message, conversations.Context),
		of("Teams and permissions",
			teams.Config, teams.Explain, setup.Account, teams.Project, workspaces.Workspace,
			teams.Registration, plans.Mission, teams.Assignment, teams.Decision),
		of("Single operations", workspaces.File, journal.Record, journal.Request),
		of("Several machines", machine.Host, journal.Journal),
		of("This machine",
			machine.Setup, machine.Doctor, machine.Daemon, machine.Console, machine.Temporal,
			machine.Service, machine.Engine, workspaces.Prune, journal.Backup, journal.Restore),
	}
}

// newRoot makes the command tree. NoHome is why there is no folder for Mosaic's files, which help can do without.
func newRoot(f *command.Factory, noHome error) *cobra.Command {
	cobra.EnableCommandSorting = false // help lists the usual commands first
	root := command.Group("mosaic", "Run coding agents that you can walk away from")
	root.Long = root.Short + ".\n\n" + conventions
	root.Example = "  mosaic init --provider anthropic --model claude-sonnet-5-6 --api-key-env ANTHROPIC_API_KEY\n" +
		"  mosaic run \"make the failing test pass\" --check \"go test ./...\"\n" +
		"  mosaic task diff\n" +
		"  mosaic task land"
	root.Version = buildinfo.Version()
	root.SilenceErrors = true
	root.SilenceUsage = true
	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		prepareHelp(root)
		root.Long = overview(root)
		help(cmd, args)
	})
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Name() == cobra.ShellCompRequestCmd {
			newCompleter(f, noHome == nil).teach(root)
		}
		if command.Acts(cmd) {
			return noHome
		}
		return nil
	}
	set := root.PersistentFlags()
	set.BoolVar(&f.IO.JSON, "json", false, "print the result as JSON, or a list as JSON Lines")
	set.StringVar(&f.Scopes.ProjectFlag, "project", "", "the project, in place of this checkout's")
	set.StringVar(&f.Scopes.WorkspaceFlag, "workspace", "", "the workspace, in place of this checkout's")
	set.StringVar(&f.Conn.Socket, "socket", os.Getenv("MOSAIC_SOCKET"),
		"the socket of someone else's daemon ($MOSAIC_SOCKET)")
	set.StringVar(&f.Conn.Delegation, "delegation", "", "act under this delegation, as [PROJECT/[WORKSPACE/]]ID")
	for _, section := range sections() {
		root.AddGroup(&cobra.Group{ID: section.title, Title: section.title + ":"})
		for _, makeCommand := range section.commands {
			cmd := makeCommand(f)
			cmd.GroupID = section.title
			root.AddCommand(cmd)
		}
	}
	return root
}

// explain gives an error's exit code and message. Nothing else maps one to the other.
func explain(ctx context.Context, conn *connect.Connection, cmd *cobra.Command, err error) (code int, message string) {
	interrupted := ctx.Err() != nil
	chosen, isChosen := errors.AsType[*exit.Error](err)
	refusal, isRefusal := errors.AsType[*schemas.Refusal](err)
	switch {
	case isChosen && (chosen.Code != exit.BadUsage || !interrupted): // Ctrl-C at a prompt looks like a missing answer
		return chosen.Code, err.Error()
	case !command.Begun(cmd):
		return exit.BadUsage, fmt.Sprintf("%s\nSee `%s --help`.", err, cmd.CommandPath())
	case interrupted:
		return exit.Interrupted, "interrupted"
	case errors.Is(err, client.ErrUnresponsive):
		code = exit.NeedsPerson
		message = conn.Unresponsive()
	case isRefusal && refusal.Uncertain:
		code = exit.NeedsPerson
		message = fmt.Sprintf("the outcome is unknown (%s): %s", refusal.Reason, err)
	case isRefusal:
		code = exit.Refused
		message = fmt.Sprintf("refused (%s): %s", refusal.Reason, err)
	default:
		code = exit.Failed
		message = err.Error()
	}
	if cmd.Name() == "exec" {
		code = exit.ExecFailed // every other code could be the command's own
	}
	return code, message
}
