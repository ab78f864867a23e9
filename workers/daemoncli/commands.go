// Package daemoncli has the flags and the commands of mosaicd. It is not API.
package daemoncli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/basics/buildinfo"
	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/internal/config/policyfiles"
	"github.com/mosaic-agents/mosaic/internal/config/settings"
	"github.com/mosaic-agents/mosaic/records/backup"
	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/sandbox/egress"
	"github.com/mosaic-agents/mosaic/supervisor/files"
	"github.com/mosaic-agents/mosaic/ui/cli/mcpserver"
	"github.com/mosaic-agents/mosaic/ui/mcpstdio"
	"github.com/mosaic-agents/mosaic/workers"
	"github.com/mosaic-agents/mosaic/workers/embedded"
)

// Main runs the program mosaicd.
func Main() {
	// Temporal refuses to start unless it can name its user, and in a container a UID may have no account.
	os.Setenv("USER", cmp.Or(os.Getenv("USER"), strconv.Itoa(os.Getuid())))
	var h home.Home
	var notify int
	root := &cobra.Command{
		Use: "mosaicd", Short: "Run the Mosaic daemon in the foreground", Version: buildinfo.Version(),
		Example: "  mosaicd --log-level debug", Args: cobra.NoArgs, SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(*cobra.Command, []string) (err error) {
			h, err = home.Find()
			return err
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return serve(cmd, h, notify) },
	}
	settings.Flags(root.PersistentFlags())
	root.Flags().IntVar(&notify, "notify-fd", 0,
		`write "ready", or why it cannot start, to this descriptor and close it`)
	root.CompletionOptions.DisableDefaultCmd = true
	type withSettings = func(context.Context, settings.Settings) (string, error)
	// configured runs a command that needs the settings, and prints what it returns.
	configured := func(run withSettings) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, _ []string) error {
			s, err := settings.Load(h.Settings(), cmd.Flags())
			if err != nil {
				return err
			}
			said, err := run(cmd.Context(), s)
			if err == nil && said != "" {
				fmt.Fprintln(cmd.OutOrStdout(), said)
			}
			return err
		}
	}
	root.AddCommand(&cobra.Command{
		Use: "check", Short: "Check the settings and the policy folder, and change nothing", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return check(cmd, h) },
	}, &cobra.Command{
		Use:   "ceilings",
		Short: "Print what it would take to enforce every ceiling here, or nothing",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return ceilings(cmd) },
	}, &cobra.Command{
		Use:   "engine",
		Short: "Print the version of Pi that the settings choose, or nothing for the default",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			chosen, err := settings.Load(h.Settings(), cmd.Flags())
			fmt.Fprintln(cmd.OutOrStdout(), chosen.EngineVersion)
			return err
		},
	}, &cobra.Command{
		Use: "stop-time", Short: "Print how long a daemon may take to stop, by the settings", Args: cobra.NoArgs,
		RunE: configured(func(_ context.Context, s settings.Settings) (string, error) {
			return s.StopTime().String(), nil
		}),
	}, &cobra.Command{
		Use:   "rebuild",
		Short: "Derive the projections from the journal anew, while the daemon is stopped",
		Args:  cobra.NoArgs,
		RunE: configured(func(ctx context.Context, s settings.Settings) (string, error) {
			journal, release, err := workers.OpenJournal(ctx, h, s)
			if err != nil {
				return "", err
			}
			defer release()
			return "", journal.Rebuild(ctx)
		}),
	}, &cobra.Command{
		Use:   "move",
		Short: "Take the SQLite journal to the server of journal.url and verify it, while the daemon is stopped",
		Args:  cobra.NoArgs,
		RunE: configured(func(ctx context.Context, s settings.Settings) (string, error) {
			verdict, err := workers.MoveJournal(ctx, h, s)
			line, _ := json.Marshal(verdict) // it holds numbers and a digest
			return string(line), err
		}),
	}, &cobra.Command{
		Use: "probe-journal", Short: "Check the journal's server, and change nothing", Args: cobra.NoArgs,
		RunE: configured(func(ctx context.Context, s settings.Settings) (string, error) {
			return workers.ProbeJournal(ctx, h, s)
		}),
	}, &cobra.Command{
		Use: "probe-disk", Short: "Check that the data root's disk has room", Args: cobra.NoArgs,
		RunE: configured(func(_ context.Context, s settings.Settings) (string, error) {
			return probeDisk(h, s.DiskReserve)
		}),
	}, &cobra.Command{
		Use:   "probe-helper",
		Short: "Check the privileged helper, or print nothing if there is none",
		Args:  cobra.NoArgs,
		RunE:  configured(probeHelper),
	}, &cobra.Command{
		Use:   "probe-temporal",
		Short: "Check the Temporal server, and change nothing",
		Args:  cobra.NoArgs,
		RunE:  configured(workers.ProbeTemporal),
	}, &cobra.Command{
		Use:    mcpserver.ChildCommand,
		Short:  "Speak the Model Context Protocol for `mosaic mcp serve`",
		Args:   cobra.NoArgs,
		Hidden: true,
		RunE:   func(cmd *cobra.Command, _ []string) error { return mcpstdio.Serve(cmd.Context()) },
	}, &cobra.Command{
		Use:    "definition NAME",
		Short:  "Check one definition of the policy folder and print it as JSON, for `mosaic mcp`",
		Args:   cobra.ExactArgs(1),
		Hidden: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			content, err := policyLoader(h).JSON(args[0])
			fmt.Fprintln(cmd.OutOrStdout(), content)
			return err
		},
	}, &cobra.Command{
		Use:   "restore DIR",
		Short: "Bring a backup back as a new epoch, while the daemon is stopped",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			unlock, err := h.Lock()
			if err != nil {
				return err
			}
			defer unlock()
			done, err := backup.Restore(cmd.Context(), h, args[0], files.OpenVerifier)
			if err != nil {
				return err
			}
			return json.MarshalWrite(cmd.OutOrStdout(), done)
		},
	})
	for _, cmd := range root.Commands() {
		cmd.Example = "  mosaicd " + strings.Replace(cmd.Use, "DIR", "/mnt/backups/mosaic-friday", 1)
	}
	if err := root.ExecuteContext(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "mosaicd:", err)
		os.Exit(1)
	}
}

func serve(cmd *cobra.Command, h home.Home, notify int) (err error) {
	undelegated := sandbox.Delegate(workers.Name(h))
	tell := func(string) {}
	if notify > 0 {
		syscall.CloseOnExec(notify)
		pipe := os.NewFile(uintptr(notify), "notify")
		tell = func(news string) {
			_, _ = pipe.WriteString(news) // whoever started the daemon may have gone
			pipe.Close()
		}
	}
	defer func() {
		if err != nil {
			tell(err.Error())
		}
	}()
	config := workers.Config{Home: h, Embed: embedded.Start, Ready: func() { tell("ready") }}
	config.Settings, err = settings.Load(h.Settings(), cmd.Flags())
	if err != nil {
		return err
	}
	config.Init, err = home.Sibling("mosaic-init")
	if err != nil {
		return err
	}
	options := &slog.HandlerOptions{Level: config.Settings.LogLevel}
	config.Log = slog.New(slog.NewTextHandler(os.Stderr, options))
	if config.Settings.LogJSON {
		config.Log = slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	if undelegated != nil {
		config.Log.Info("not in a delegated systemd unit", "reason", undelegated)
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return workers.Serve(ctx, config)
}

func ceilings(cmd *cobra.Command) (err error) {
	config := sandbox.Config{Name: "mosaic-probe"}
	_ = sandbox.Delegate(config.Name) // if it could not, the fix below says so
	config.Init, err = home.Sibling("mosaic-init")
	if err != nil {
		return err
	}
	host, err := sandbox.Open(config)
	if err != nil {
		return err
	}
	if found := host.Ceilings(); !found.Memory || !found.Processes {
		fmt.Fprintln(cmd.OutOrStdout(), found.Fix)
	}
	return host.Close()
}

func policyLoader(h home.Home) policyfiles.Loader {
	return policyfiles.Loader{Dir: h.Policy(), Expand: egress.Expand, Private: []string{h.Config, h.Data}}
}

func check(cmd *cobra.Command, h home.Home) error {
	_, badSettings := settings.Load(h.Settings(), cmd.Flags())
	if _, err := os.Stat(h.Policy()); err != nil {
		return badSettings
	}
	set, badPolicy := policyLoader(h).Load(nil)
	if badPolicy == nil {
		badPolicy = set.Check()
	}
	return errors.Join(badSettings, badPolicy)
}
