package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/internal/outside/units"
)

func (a *app) serviceCommands() *cobra.Command {
	var options units.ServiceOptions
	var dir string
	var helper, show bool
	install := a.command("install", "Write the systemd unit that keeps the daemon running", "service install", func([]string) (err error) {
		var files []units.File
		systemctl, unit := "systemctl --user", "mosaic.service"
		if options.User != "" && !options.System && !helper {
			return usage("--user names the account of a --system unit")
		} else if helper {
			if files, err = a.helperFiles(options.User); err != nil {
				return err
			}
			unit = "mosaic-priv.socket"
		} else if files, err = a.daemonUnit(options); err != nil {
			return err
		}
		usual := "/etc/systemd/system"
		if options.System || helper {
			systemctl = "sudo systemctl"
		} else if config, err := os.UserConfigDir(); err == nil {
			usual = filepath.Join(config, "systemd/user")
		}
		if show {
			return a.deliverUnits("", files)
		}
		if helper {
			if _, err := units.Write(cmp.Or(dir, "/etc/logrotate.d"), units.HelperLogrotate()); err != nil {
				return err
			}
		}
		if err := a.deliverUnits(cmp.Or(dir, usual), files); err != nil {
			return err
		}
		a.explainService(systemctl, unit)
		return nil
	})
	flags := install.Flags()
	flags.BoolVar(&options.System, "system", false, "a system unit, which starts at boot, in place of one of your own")
	flags.StringVar(&options.User, "user", "", "the account that a system unit, or the helper, runs as")
	flags.StringVar(&options.MemoryMax, "memory-max", "", "the memory of the daemon with all its sandboxes; 80% if not given")
	flags.StringVar(&options.CPUQuota, "cpu-quota", "", "their processor time, where 100% is one core")
	flags.BoolVar(&helper, "helper", false, "write the units and the logrotate file of mosaic-priv instead")
	flags.StringVar(&dir, "out", "", "write to this folder, in place of systemd's")
	flags.BoolVar(&show, "print", false, "print the unit, and write nothing")
	return group("service", "Run the daemon under systemd", install)
}

func (a *app) daemonUnit(options units.ServiceOptions) (_ []units.File, err error) {
	if options.Program, err = home.Sibling("mosaicd"); err != nil {
		return nil, err
	}
	stopTime, err := a.mosaicd("stop-time")
	if err != nil {
		return nil, err
	}
	if options.StopTimeout, err = time.ParseDuration(stopTime); err != nil {
		return nil, err
	}
	options.Env = a.locations()
	file, err := units.Service(options)
	return []units.File{file}, err
}

func (a *app) helperFiles(user string) ([]units.File, error) {
	program, err := home.Sibling("mosaic-priv")
	if err != nil {
		return nil, err
	}
	return units.HelperUnits(program, user)
}

func (a *app) explainService(systemctl, unit string) {
	a.err.line("Nothing was started. To start it, now and from now on:")
	if unit == "mosaic.service" {
		a.err.line("  mosaic daemon stop")
	}
	a.err.line("  %s daemon-reload\n  %[1]s enable --now %s", systemctl, unit)
	if strings.Contains(systemctl, "--user") {
		a.err.line("Your units run only while you are logged in. To have this one start at boot and outlive your login:\n  loginctl enable-linger")
	}
}
