package machine

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/internal/outside/units"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/cli/show"
)

type serviceOptions struct {
	io   *output.Streams
	home home.Home

	unit              units.ServiceOptions
	dir               string
	helper, printOnly bool
}

// Service makes the command service.
func Service(f *command.Factory) *cobra.Command {
	o := &serviceOptions{io: f.IO, home: f.Home}
	cmd := command.New(command.Spec{
		Use:     "install",
		Short:   "Write the systemd unit that keeps the daemon running",
		Example: "service install",
		Run:     o.install,
	})
	set := cmd.Flags()
	set.BoolVar(&o.unit.System, "system", false, "a system unit, which starts at boot, in place of one of your own")
	set.StringVar(&o.unit.User, "user", "", "the account that a system unit, or the helper, runs as")
	set.StringVar(&o.unit.MemoryMax, "memory-max", "",
		"the memory of the daemon with all its sandboxes; 80% if not given")
	set.StringVar(&o.unit.CPUQuota, "cpu-quota", "", "their processor time, where 100% is one core")
	set.BoolVar(&o.helper, "helper", false, "write the units and the logrotate file of mosaic-priv instead")
	set.StringVar(&o.dir, "out", "", "write to this folder, in place of systemd's")
	set.BoolVar(&o.printOnly, "print", false, "print the unit, and write nothing")
	return command.Group("service", "Run the daemon under systemd", cmd)
}

func (o *serviceOptions) systemWide() bool { return o.unit.System || o.helper }

func (o *serviceOptions) install(ctx context.Context, _ []string) error {
	if o.unit.User != "" && !o.systemWide() {
		return exit.Usage("--user names the account of a --system unit")
	}
	files, err := o.files(ctx)
	if err != nil {
		return err
	}
	if err := o.saveSecrets(); err != nil {
		return err
	}
	if o.printOnly {
		return show.Units(o.io, "", files)
	}
	if o.helper {
		if _, err := units.Write(cmp.Or(o.dir, "/etc/logrotate.d"), units.HelperLogrotate()); err != nil {
			return err
		}
	}
	usual := "/etc/systemd/system"
	if config, err := os.UserConfigDir(); err == nil && !o.systemWide() {
		usual = filepath.Join(config, "systemd/user")
	}
	if err := show.Units(o.io, cmp.Or(o.dir, usual), files); err != nil {
		return err
	}
	o.explainStart()
	return nil
}

func (o *serviceOptions) secretsFile() string { return filepath.Join(o.home.Config, "service.env") }

// saveSecrets keeps a proxy's password out of the unit, which every user of the machine may read.
func (o *serviceOptions) saveSecrets() error {
	secrets := local.ProxySecrets()
	if len(secrets) == 0 || o.helper {
		return nil
	}
	names := strings.Join(slices.Sorted(maps.Keys(secrets)), ", ")
	if o.printOnly {
		o.io.Err.Warn("The unit reads %s from %s, which only an install without --print writes.", names, o.secretsFile())
		return nil
	}
	o.io.Err.Line("The unit reads %s from %s, which only you can read.", names, o.secretsFile())
	return local.WritePrivate(o.secretsFile(), []byte(units.EnvFile(secrets)))
}

func (o *serviceOptions) files(ctx context.Context) ([]units.File, error) {
	program, err := home.Sibling(output.Choose(o.helper, "mosaic-priv", "mosaicd"))
	if err != nil {
		return nil, err
	}
	if o.helper {
		return units.HelperUnits(program, o.unit.User)
	}
	stopTime, err := local.Mosaicd(ctx, "stop-time")
	if err != nil {
		return nil, err
	}
	unit := o.unit
	unit.Program = program
	unit.Env = local.Locations(o.home)
	maps.Copy(unit.Env, local.Surroundings())
	if len(local.ProxySecrets()) > 0 {
		unit.EnvFile = o.secretsFile()
	}
	unit.StopTimeout, err = time.ParseDuration(stopTime)
	if err != nil {
		return nil, err
	}
	file, err := units.Service(unit)
	return []units.File{file}, err
}

func (o *serviceOptions) explainStart() {
	o.io.Err.Line("Nothing was started. To start it, now and from now on:")
	if !o.helper {
		o.io.Err.Line("  mosaic daemon stop")
	}
	systemctl := output.Choose(o.systemWide(), "sudo systemctl", "systemctl --user")
	o.io.Err.Line("  %s daemon-reload", systemctl)
	o.io.Err.Line("  %s enable --now %s", systemctl, output.Choose(o.helper, "mosaic-priv.socket", "mosaic.service"))
	if !o.systemWide() {
		o.io.Err.Line(
			"Your units run only while you are logged in. To have this one start at boot and outlive your login:")
		o.io.Err.Line("  sudo loginctl enable-linger $USER")
	}
}
