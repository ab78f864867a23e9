package machine

import (
	"context"
	"fmt"
	"html"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/durable"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/connect"
	"github.com/mosaic-agents/mosaic/ui/cli/lookup"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

type consoleOptions struct {
	io     *output.Streams
	home   home.Home
	api    client.Operations
	finder lookup.Finder

	printOnly bool
}

// Console makes the command console.
func Console(f *command.Factory) *cobra.Command {
	o := &consoleOptions{io: f.IO, home: f.Home, api: f.API, finder: f.Finder}
	cmd := command.New(command.Spec{
		Use:     "console [TASK]",
		Short:   "Open the web console, signed in",
		Example: "console\n  mosaic console 3f2a --print-url",
		Run:     o.run,
	})
	cmd.Flags().BoolVar(&o.printOnly, "print-url", false, "only print the link")
	return cmd
}

func (o *consoleOptions) run(ctx context.Context, args []string) error {
	var p schemas.OpenConsole
	if len(args) > 0 {
		view, err := o.finder.Task(ctx, args[0])
		if err != nil {
			return err
		}
		p.Page = "/tasks/" + string(view.ID)
	}
	link, err := o.api.OpenConsole(ctx, client.In(schemas.System()), p)
	if err != nil {
		return err
	}
	if err := o.io.Say(link, "%s", link.URL); err != nil || o.printOnly || o.io.JSON {
		return err
	}
	o.io.Err.Line("The link signs one browser in, until %s.", link.ExpiresAt.Time().Local().Format("15:04 MST"))
	if address, err := url.Parse(link.URL); err == nil && os.Getenv("SSH_CONNECTION") != "" {
		o.io.Err.Line("On your own machine, first: ssh -N -L %s:%s THIS-HOST", address.Port(), address.Host)
	} else if os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "" {
		if err := o.browse(link.URL); err != nil {
			o.io.Err.Line("Open it yourself, since no browser could be started: %s", err)
		}
	}
	return nil
}

// browse hands the link over in a private file, since every user of the machine can read a command line.
func (o *consoleOptions) browse(link string) error {
	path := filepath.Join(o.home.Data, "console.html")
	page := fmt.Sprintf(`<!doctype html><title>Mosaic</title><meta http-equiv="refresh" content="0;url=%s">`,
		html.EscapeString(link))
	if err := durable.WriteFile(path, []byte(page), 0o600); err != nil {
		return err
	}
	opener := exec.Command("xdg-open", path)
	opener.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return opener.Start()
}

type temporalOptions struct {
	io   *output.Streams
	conn *connect.Connection
}

// Temporal makes the command temporal.
func Temporal(f *command.Factory) *cobra.Command {
	o := &temporalOptions{io: f.IO, conn: f.Conn}
	return command.New(command.Spec{
		Use:     "temporal",
		Short:   "Print the variables with which the temporal CLI reaches this daemon's server",
		Example: "temporal\n  eval \"$(mosaic temporal)\" && temporal workflow list",
		Run:     o.run,
	})
}

func (o *temporalOptions) run(ctx context.Context, _ []string) error {
	status, err := o.conn.Status(ctx)
	if err != nil {
		return err
	}
	access := status.TemporalAccess
	if access == nil {
		return schemas.Refuse(schemas.ReasonUnsupportedCapability,
			"the running daemon is older than this command; `mosaic daemon stop`, then try again")
	}
	export := func(name, value string) {
		if value != "" {
			o.io.Out.Line("export TEMPORAL_%s=%s", name, inert.ShellWord(value))
		}
	}
	return o.io.Result(access, func() {
		export("ADDRESS", access.Address)
		export("NAMESPACE", access.Namespace)
		export("TLS", output.Choose(access.TLS, "true", ""))
		export("TLS_SERVER_NAME", access.ServerName)
		export("TLS_CLIENT_CERT_PATH", access.Certificate)
		export("TLS_CLIENT_KEY_PATH", access.Key)
		export("TLS_SERVER_CA_CERT_PATH", access.Authority)
		if access.APIKeyFile != "" {
			// The file may hold what an editor puts around a key.
			o.io.Out.Line(`export TEMPORAL_API_KEY="$(LC_ALL=C tr -cd '!-~' <%s)"`, inert.ShellWord(access.APIKeyFile))
		}
	})
}
