// Package supervisor owns what is alive on this host, with a package for each kind: commands, agents, files,
// calls and budgets. It acts only on admissions that it finds in the journal, and records what it observes. Its
// work outlives the activity that asked for it, so losing Temporal stops nothing healthy. It is not API.
package supervisor

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/mosaic-agents/mosaic/engine/harness"
	"github.com/mosaic-agents/mosaic/internal/config/settings"
	"github.com/mosaic-agents/mosaic/internal/outside/privilege"
	"github.com/mosaic-agents/mosaic/internal/outside/signin"
	"github.com/mosaic-agents/mosaic/internal/outside/toolserver"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/agents"
	"github.com/mosaic-agents/mosaic/supervisor/background"
	"github.com/mosaic-agents/mosaic/supervisor/budgets"
	"github.com/mosaic-agents/mosaic/supervisor/calls"
	"github.com/mosaic-agents/mosaic/supervisor/commands"
	"github.com/mosaic-agents/mosaic/supervisor/files"
	"github.com/mosaic-agents/mosaic/supervisor/observe"
)

// Config is what a supervisor works with.
type Config struct {
	Journal *records.Journal
	Sandbox *sandbox.Host
	// DataDir holds the working files and conversations.
	DataDir string
	// DiskReserve is how much of that folder's disk is to stay free.
	DiskReserve int64
	// WarmBytes is how much of it warm layers may take.
	WarmBytes int64
	// ConfigDir is the configuration folder, which may have the owner's own instructions.
	ConfigDir string
	Harness   harness.Choice
	// Key returns an account's key. Only the relay calls it.
	Key func(account schemas.ID) (string, error)
	// SignIn has the tokens of the owner's plan.
	SignIn signin.Store
	// ServerSecrets has those of MCP servers.
	ServerSecrets toolserver.Store
	// Helper carries out privileged calls.
	Helper   privilege.Client
	Settings *settings.Live
	Log      *slog.Logger
}

// Supervisor joins the parts, each of which is safe for concurrent use.
type Supervisor struct {
	Jobs       *background.Group
	Disk       *files.Disk
	Workspaces *files.Workspaces
	Copies     *files.Copies
	Changes    *files.Changes
	Setups     *files.Setups
	Warm       *files.Warm
	Reclaimer  files.Reclaimer
	Commands   *commands.Commands
	Agents     *agents.Agents
	Budgets    *budgets.Budgets
	Calls      calls.Calls

	journal *records.Journal
}

// New makes a supervisor that supervises nothing yet.
func New(config Config) (*Supervisor, error) {
	journal, log := config.Journal, config.Log
	disk, err := files.OpenDisk(config.DataDir, config.DiskReserve, config.Sandbox)
	if err != nil {
		return nil, err
	}
	setups, err := files.OpenSetups(disk, log)
	if err != nil {
		return nil, err
	}
	jobs := background.NewGroup(log)
	skills := commands.Skills{Journal: journal, Jobs: jobs, Dir: filepath.Join(config.DataDir, "skills")}
	if err := os.RemoveAll(skills.Dir); err != nil {
		return nil, err
	}
	workspaces := files.NewWorkspaces(journal, disk, jobs, log)
	warm, err := files.OpenWarm(disk, jobs, config.WarmBytes, log)
	if err != nil {
		return nil, err
	}
	copies := files.NewCopies(workspaces, warm)
	spending := &budgets.Budgets{Journal: journal, Settings: config.Settings, Log: log}
	builder := commands.Builder{
		Journal:     journal,
		Sandbox:     config.Sandbox,
		Workspaces:  workspaces,
		Copies:      copies,
		Setups:      setups,
		Standbys:    &commands.Standbys{},
		Backgrounds: &commands.Backgrounds{},
		Skills:      skills,
		Disk:        disk,
	}
	sessions := &calls.Sessions{Journal: journal, Jobs: jobs, Builder: builder, Secrets: config.ServerSecrets}
	return &Supervisor{
		journal:    journal,
		Jobs:       jobs,
		Disk:       disk,
		Workspaces: workspaces,
		Copies:     copies,
		Changes:    files.NewChanges(workspaces),
		Setups:     setups,
		Warm:       warm,
		Reclaimer:  files.Reclaimer{Workspaces: workspaces, Copies: copies, Setups: setups},
		Budgets:    spending,
		Calls:      calls.Calls{Journal: journal, Jobs: jobs, Helper: config.Helper, Sessions: sessions},
		Commands: &commands.Commands{
			Journal:    journal,
			Jobs:       jobs,
			Builder:    builder,
			Workspaces: workspaces,
			Setups:     setups,
			Warm:       warm,
			Disk:       disk,
			Log:        log,
		},
		Agents: &agents.Agents{
			Journal:    journal,
			Jobs:       jobs,
			Sandbox:    config.Sandbox,
			Workspaces: workspaces,
			Copies:     copies,
			Disk:       disk,
			Budgets:    spending,
			Drafts:     &agents.Drafts{},
			Harness:    config.Harness,
			ConfigDir:  config.ConfigDir,
			Key:        config.Key,
			SignIn:     config.SignIn,
		},
	}, nil
}

// Disown closes the admission of everything that depended on an earlier daemon process. It runs before
// any worker or request, so that nothing of the old process can still gain a permit.
func (s *Supervisor) Disown(ctx context.Context) error {
	err := observe.Record(ctx, s.journal, func(tx *records.Tx) error {
		agents.StopOrphans(tx, s.journal.Host())
		commands.FenceAttached(tx, s.journal.Host())
		return nil
	})
	s.Workspaces.ClearUnadopted(ctx)
	return errors.Join(err, s.Changes.ReconcileAll(ctx))
}

// Drain asks no model anything more, and waits until the commands that are under way have ended, or until ctx ends.
func (s *Supervisor) Drain(ctx context.Context) {
	s.Budgets.Drain()
	s.Commands.Await(ctx)
}

// Close stops every cohort, and returns when each has recorded its end.
func (s *Supervisor) Close() { s.Jobs.Close() }
