package cli

import (
	"fmt"
	"html"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/durable"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) consoleCommand() *cobra.Command {
	var printOnly bool
	cmd := a.command("console [TASK]", "Open the web console, signed in", "console\n  mosaic console 3f2a --print-url", func(args []string) error {
		var p schemas.OpenConsole
		if len(args) > 0 {
			view, err := a.task(args)
			p.Page = "/tasks/" + string(view.ID)
			if err != nil {
				return err
			}
		}
		link, err := ask[schemas.ConsoleLink](a, on(schemas.OpConsoleOpen, schemas.System()), p)
		if err == nil {
			err = a.result(link, func() { a.out.line("%s", link.URL) })
		}
		if err != nil || printOnly || a.json {
			return err
		}
		a.err.line("The link signs one browser in, until %s.", link.ExpiresAt.Time().Local().Format("15:04"))
		if address, err := url.Parse(link.URL); err == nil && os.Getenv("SSH_CONNECTION") != "" {
			a.err.line("On your own machine, first: ssh -N -L %s:%s THIS-HOST", address.Port(), address.Host)
		} else if os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "" {
			if err := a.browse(link.URL); err != nil {
				a.err.line("Open it yourself, since no browser could be started: %s", err)
			}
		}
		return nil
	})
	cmd.Flags().BoolVar(&printOnly, "print-url", false, "only print the link")
	return cmd
}

// browse hands the link over in a private file, since every user of the machine can read a command line.
func (a *app) browse(link string) error {
	path := filepath.Join(a.home.Data, "console.html")
	page := fmt.Sprintf(`<!doctype html><title>Mosaic</title><meta http-equiv="refresh" content="0;url=%s">`, html.EscapeString(link))
	if err := durable.WriteFile(path, []byte(page), 0o600); err != nil {
		return err
	}
	opener := exec.Command("xdg-open", path)
	opener.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return opener.Start()
}

func (a *app) temporalCommand() *cobra.Command {
	cmd := a.command("temporal", "Print the variables with which the temporal CLI reaches this daemon's server", "temporal", func([]string) error {
		status, err := reach(a, func(c *client.Client) (schemas.Status, error) { return c.Status(a.ctx) })
		if err != nil {
			return err
		} else if status.TemporalAccess == nil {
			return schemas.Refuse(schemas.ReasonUnsupportedCapability, "the running daemon is older than this command; `mosaic daemon stop`, then try again")
		}
		access := status.TemporalAccess
		return a.result(access, func() {
			quote := func(value string) string { return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'" }
			for _, pair := range [][2]string{
				{"ADDRESS", access.Address}, {"NAMESPACE", access.Namespace}, {"TLS", map[bool]string{true: "true"}[access.TLS]}, {"TLS_SERVER_NAME", access.ServerName},
				{"TLS_CLIENT_CERT_PATH", access.Certificate}, {"TLS_CLIENT_KEY_PATH", access.Key}, {"TLS_SERVER_CA_CERT_PATH", access.Authority},
			} {
				if pair[1] != "" {
					a.out.line("export TEMPORAL_%s=%s", pair[0], quote(pair[1]))
				}
			}
			if access.APIKeyFile != "" {
				// The file may hold what an editor puts around a key.
				a.out.line(`export TEMPORAL_API_KEY="$(LC_ALL=C tr -cd '!-~' <%s)"`, quote(access.APIKeyFile))
			}
		})
	})
	cmd.Example += "\n  eval \"$(mosaic temporal)\" && temporal workflow list"
	return cmd
}
