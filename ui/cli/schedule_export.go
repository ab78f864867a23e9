package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/basics/durable"
	"github.com/mosaic-agents/mosaic/internal/formats/calendar"
	"github.com/mosaic-agents/mosaic/internal/outside/units"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) exportCommand() *cobra.Command {
	var format, out, via string
	cmd := a.command("export [SCHEDULE]", "Compile schedules for systemd, cron or launchd, which then fire them through the same door", "schedule export --format systemd --out ~/.config/systemd/user",
		inScope(a.projectScope, func(project schemas.Scope, args []string) error {
			found, err := a.triggers(project, schemas.FromSchedule)
			found = slices.DeleteFunc(found, func(t schemas.TriggerView) bool { return len(args) > 0 && string(t.Name) != args[0] })
			if err != nil || len(found) == 0 {
				return cmp.Or(err, schemas.Refuse(schemas.ReasonMissingState, "there is no such schedule in %s; see `mosaic schedule list`", project))
			}
			var files []units.File
			for _, t := range found {
				compiled, err := a.compile(t, format, strings.Fields(via))
				files = append(files, compiled...)
				if err != nil {
					return err
				}
			}
			if format == "crontab" && out != "" {
				return a.mergeCrontab(out, files)
			}
			return a.deliverUnits(out, files)
		}))
	cmd.Flags().StringVar(&format, "format", "systemd", "systemd, crontab or launchd")
	cmd.Flags().StringVar(&out, "out", "", "the folder to write to, or the crontab file to merge into; without it, they are printed")
	cmd.Flags().StringVar(&via, "via", "", `for launchd: how the Mac reaches this machine, such as "ssh my-vm"`)
	return cmd
}

// locations are the variables that lead another process to this installation.
func (a *app) locations() map[string]string {
	env := map[string]string{}
	for _, name := range []string{"PATH", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"} {
		if value := os.Getenv(name); value != "" {
			env[name] = value
		}
	}
	if os.Getenv("MOSAIC_HOME") != "" {
		env["MOSAIC_HOME"] = a.home.Config
	}
	return env
}

func (a *app) compile(t schemas.TriggerView, format string, via []string) ([]units.File, error) {
	self, err := os.Executable()
	times, unparsed := calendar.Parse(string(t.Timetable.Cron), string(t.Timetable.Timezone))
	if err := cmp.Or(err, unparsed); err != nil {
		return nil, err
	}
	export := units.Export{
		ID: fmt.Sprintf("%s-%s", t.Scope.ProjectID, t.Name), Calendar: times, Env: a.locations(),
		Argv: []string{self, "schedule", "fire", string(t.Name), "--due", "--project", string(t.Scope.ProjectID)},
	}
	delete(export.Env, "PATH") // a crontab line is short, and git is on every default path
	switch {
	case format == "systemd":
		return units.Timer(export, time.Now())
	case format == "crontab":
		block, err := units.Crontab(export, calendar.LocalZone(), time.Now())
		return []units.File{{Name: export.ID, Content: block}}, err
	case format == "launchd" && len(via) > 0:
		file, err := units.Launchd(export, via, calendar.LocalZone(), time.Now())
		return []units.File{file}, err
	}
	return nil, usage(`--format takes systemd, crontab, or launchd with a --via such as "ssh my-vm"`)
}

// deliverUnits prints files or, given a folder, writes those that differ and names them.
func (a *app) deliverUnits(dir string, files []units.File) (err error) {
	if dir == "" {
		contents := map[string]string{}
		for _, file := range files {
			contents[file.Name] = file.Content
		}
		return a.result(unitsResult{contents}, func() {
			for _, file := range files {
				if a.out.text(plain, file.Content); len(files) > 1 {
					a.err.styled(dim, "(that was %s)", file.Name)
				}
			}
		})
	}
	changed, err := units.Write(dir, files...)
	if err != nil {
		return err
	}
	return a.reportChanged(changed)
}

func (a *app) reportChanged(paths []string) error {
	return a.result(unitsWrittenResult{paths}, func() {
		for _, path := range paths {
			a.out.line("%s", path)
		}
		if len(paths) == 0 {
			a.err.line("All is up to date.")
		}
	})
}

func (a *app) mergeCrontab(path string, blocks []units.File) error {
	before, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	merged := string(before)
	for _, block := range blocks {
		if merged, err = units.MergeCrontab(merged, block.Name, block.Content); err != nil {
			return err
		}
	}
	if merged == string(before) {
		return a.reportChanged(nil)
	}
	if err := durable.WriteFile(path, []byte(merged), 0o600); err != nil {
		return err
	}
	return a.reportChanged([]string{path})
}
