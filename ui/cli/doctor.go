package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/engine/conformance"
	"github.com/mosaic-agents/mosaic/engine/install"
	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) setupCommand() *cobra.Command {
	return a.command("setup", "Install the version of Pi that the settings choose, and a Node for it if need be", "setup", func([]string) error {
		version, err := a.engineVersion()
		if err != nil {
			return err
		}
		installation, err := install.EnsureVersion(a.ctx, a.home.Cache, version, os.Stderr)
		if err != nil {
			return err
		} else if _, err := conformance.Admitted(installation); err != nil {
			a.err.styled(yellow, "No agent can be launched yet: %s.", err)
		}
		return a.result(setupResult{installation.Version, installation.NodeVersion, installation.Dir}, func() {
			a.out.line("Pi %s is installed in %s, on Node %s.", installation.Version, installation.Dir, installation.NodeVersion)
		})
	})
}

// finding is one line of the doctor's report. A warning does not stop work.
type finding struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Detail string `json:"detail"`
}

// warning marks a probe's error as no obstacle.
type warning struct{ error }

func (a *app) doctorCommand() *cobra.Command {
	return a.command("doctor", "Probe this machine, and name the fix for whatever is wrong", "doctor", func([]string) error {
		report := doctorResult{OK: true}
		daemon := sync.OnceValues(func() (schemas.Status, error) { return a.connection().Status(a.ctx) })
		for _, probe := range []struct {
			name string
			run  func() (string, error)
		}{
			{"git", probeGit}, {"sandbox", a.probeSandbox},
			{"daemon", func() (string, error) { return a.probeDaemon(daemon()) }},
			{"ceilings", func() (string, error) { return a.probeCeilings(daemon()) }}, {"engine", a.probeEngine},
			{"config", a.probeConfig}, {"edits", func() (string, error) { return a.probeEdits(daemon()) }}, {"keys", a.probeKeys},
			{"journal", func() (string, error) { return a.mosaicd("probe-journal") }}, {"temporal", func() (string, error) { return a.mosaicd("probe-temporal") }},
		} {
			done := a.busy("Probing " + probe.name)
			detail, err := probe.run()
			done()
			found := finding{Name: probe.name, Status: "ok", Detail: detail}
			if _, mild := errors.AsType[warning](err); mild {
				found.Status, found.Detail = "warn", err.Error()
			} else if err != nil {
				found.Status, found.Detail, report.OK = "fail", err.Error(), false
			}
			report.Checks = append(report.Checks, found)
		}
		err := a.result(report, func() {
			for _, found := range report.Checks {
				a.out.text(map[string]style{"ok": green, "warn": yellow, "fail": red}[found.Status], fmt.Sprintf("%-5s", found.Status))
				a.out.text(plain, fmt.Sprintf("%-9s %s\n", found.Name, strings.ReplaceAll(found.Detail, "\n", "\n               ")))
			}
		})
		if err == nil && !report.OK {
			return &exit{code: exitFailed}
		}
		return err
	})
}

func probeGit() (string, error) {
	version, err := exec.Command("git", "--version").Output()
	if err != nil {
		return "", errors.New("git is not installed; install it with your system's package manager")
	}
	var major, minor int
	if _, err := fmt.Sscanf(string(version), "git version %d.%d", &major, &minor); err == nil && major == 2 && minor < 38 {
		return "", fmt.Errorf("this is git %d.%d, and merging work needs 2.38 or later; upgrade it", major, minor)
	}
	return strings.TrimSpace(string(version)), nil
}

// withHost opens a sandbox host of the doctor's own.
func withHost(use func(*sandbox.Host) error) error {
	program, err := home.Sibling("mosaic-init")
	if err != nil {
		return err
	}
	host, err := sandbox.Open(sandbox.Config{Init: program, Name: fmt.Sprint("mosaic-doctor-", os.Getpid())})
	if err != nil {
		return err
	}
	defer host.Close()
	return use(host)
}

func (a *app) probeSandbox() (string, error) {
	err := withHost(func(host *sandbox.Host) error { return host.Probe(a.ctx) })
	if _, unsupported := errors.AsType[*sandbox.UnsupportedError](err); unsupported && sandbox.NeedsAppArmor() {
		if _, absent := exec.LookPath("bwrap"); absent == nil {
			path := filepath.Join(a.home.Config, "bwrap.apparmor")
			if err := writePolicyFile(path, []byte(sandbox.AppArmorProfile())); err != nil {
				return "", err
			}
			return "", fmt.Errorf("AppArmor keeps bubblewrap from making a sandbox; install the profile written for it:\n"+
				"sudo install -m 644 '%s' /etc/apparmor.d/mosaic-bwrap && sudo apparmor_parser -r /etc/apparmor.d/mosaic-bwrap", strings.ReplaceAll(path, "'", `'\''`))
		}
	}
	return "a command ran under bubblewrap", err
}

func (a *app) probeDaemon(status schemas.Status, err error) (string, error) {
	switch {
	case errors.Is(err, client.ErrUnresponsive):
		return "", errors.New(a.unresponsive())
	case errors.Is(err, client.ErrNoDaemon), errors.Is(err, client.ErrLost):
		return "not running; any command that needs it starts it", nil
	}
	return fmt.Sprintf("it answers as pid %d", status.PID), err
}

// probeCeilings takes the daemon's word if one answers, and otherwise has mosaicd look from where a daemon would stand.
func (a *app) probeCeilings(status schemas.Status, err error) (string, error) {
	fix := status.Fix
	if err != nil {
		if fix, err = a.mosaicd("ceilings"); err != nil {
			return "", warning{errors.New("not known until the sandbox works")}
		}
	}
	if fix != "" {
		return "", warning{fmt.Errorf("not every ceiling can be enforced, so profiles must waive it; fix: %s", fix)}
	}
	return "memory and processes are enforced", nil
}

func (a *app) mosaicd(args ...string) (string, error) {
	program, err := home.Sibling("mosaicd")
	if err != nil {
		return "", err
	}
	out, err := exec.CommandContext(a.ctx, program, args...).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New(strings.TrimPrefix(strings.TrimSpace(string(failed.Stderr)), "mosaicd: "))
	}
	return strings.TrimSpace(string(out)), err
}

func (a *app) probeEngine() (string, error) {
	chosen, err := a.engineVersion()
	if err != nil {
		return "", warning{errors.New("not known until the settings are valid")}
	}
	installation, err := install.FindVersion(a.home.Cache, chosen)
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(a.ctx, installation.Node, installation.Entry(), "--version")
	cmd.Env = []string{"HOME=/nonexistent", "PI_OFFLINE=1"}
	if version, err := cmd.CombinedOutput(); err != nil || strings.TrimSpace(string(version)) != installation.Version {
		return "", fmt.Errorf("the engine does not start (%.200s); remove %s and run `mosaic setup`", version, installation.Dir)
	}
	_, err = conformance.Admitted(installation)
	return fmt.Sprintf("Pi %s starts on Node %s", installation.Version, installation.NodeVersion), err
}

func (a *app) probeConfig() (string, error) {
	_, err := a.mosaicd("check")
	return "the settings and policy in " + a.home.Config + " are valid", err
}

func (a *app) probeKeys() (string, error) {
	files, _ := os.ReadDir(filepath.Join(a.home.Policy(), string(schemas.Accounts)))
	var faults []error
	for _, file := range files {
		var account schemas.Account
		id := schemas.ID(strings.TrimSuffix(file.Name(), ".yaml"))
		if _, err := a.home.Key(id); err != nil && a.readPolicy(schemas.Accounts, id, &account) && !account.Keyless {
			faults = append(faults, fmt.Errorf("account %[1]s has no usable key (%[2]w); run `mosaic account set-key %[1]s`", id, err))
		}
	}
	if len(files) == 0 {
		return "no account yet; `mosaic init` makes one", nil
	}
	return "every account has its key (no provider was contacted)", errors.Join(faults...)
}
