package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/engine/conformance"
	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/internal/outside/signin"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/connect"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

type doctorResult struct {
	OK     bool      `json:"ok"`
	Checks []finding `json:"checks"`
}

// finding is one line of the doctor's report. A warning does not stop work.
type finding struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Detail string `json:"detail"`
}

// warning marks a probe's error as no obstacle.
type warning struct{ error }

type doctorOptions struct {
	io     *output.Streams
	home   home.Home
	policy local.Policy
	conn   *connect.Connection
	trial  *trial

	project bool

	// daemon is what the daemon said, unless unanswered is set. Several probes go by it.
	daemon     schemas.Status
	unanswered error
}

// Doctor makes the command doctor.
func Doctor(f *command.Factory) *cobra.Command {
	o := &doctorOptions{io: f.IO, home: f.Home, policy: f.Policy, conn: f.Conn}
	o.trial = &trial{conn: f.Conn, policy: f.Policy, scopes: f.Scopes, issuer: f.Issuer, seeder: f.Seeder}
	cmd := command.New(command.Spec{
		Use:     "doctor",
		Short:   "Probe this machine, and name the fix for whatever is wrong",
		Example: "doctor\n  mosaic doctor --project",
		Run:     o.run,
	})
	cmd.Flags().BoolVar(&o.project, "project", false,
		"also run this checkout's set-up and checks on a copy of HEAD, with no model")
	return cmd
}

type probe struct {
	name string
	run  func(context.Context) (detail string, err error)
}

// probes are run in order, so those after the daemon's have its answer.
func (o *doctorOptions) probes() []probe {
	return []probe{
		{"git", probeGit},
		{"sandbox", o.probeSandbox},
		{"daemon", o.probeDaemon},
		{"ceilings", o.probeCeilings},
		{"engine", o.probeEngine},
		{"config", o.probeConfig},
		{"edits", o.probeEdits},
		{"keys", o.probeKeys},
		{"packages", o.probeSharing},
		{"proxy", o.probeProxy},
		{"agents.md", o.probeOwnInstructions},
		{"disk", func(ctx context.Context) (string, error) { return local.Mosaicd(ctx, "probe-disk") }},
		{"journal", func(ctx context.Context) (string, error) { return local.Mosaicd(ctx, "probe-journal") }},
		{"temporal", o.probeTemporal},
		{"helper", o.probeHelper},
	}
}

func (o *doctorOptions) run(ctx context.Context, _ []string) (err error) {
	probes := o.probes()
	if o.project {
		own, unknown := o.trial.probes(ctx)
		if unknown != nil {
			return unknown
		}
		probes = append(probes, own...)
		defer func() { err = cmp.Or(err, o.trial.discard(ctx)) }()
	}
	report := doctorResult{OK: true}
	for _, probe := range probes {
		found := o.examine(ctx, probe)
		report.OK = report.OK && found.Status != "fail"
		report.Checks = append(report.Checks, found)
	}
	styles := map[string]output.Style{"ok": output.Green, "warn": output.Yellow, "fail": output.Red}
	err = o.io.Result(report, func() {
		for _, found := range report.Checks {
			detail := strings.ReplaceAll(found.Detail, "\n", "\n               ")
			o.io.Out.Text(styles[found.Status], fmt.Sprintf("%-5s", found.Status))
			o.io.Out.Text(output.Plain, fmt.Sprintf("%-9s %s\n", found.Name, detail))
		}
	})
	if err == nil && !report.OK {
		return exit.Silently(exit.Failed)
	}
	return err
}

func (o *doctorOptions) examine(ctx context.Context, p probe) finding {
	defer o.io.Err.Busy(ctx, "Probing "+p.name)()
	detail, err := p.run(ctx)
	if err == nil {
		return finding{Name: p.name, Status: "ok", Detail: detail}
	}
	_, mild := errors.AsType[warning](err)
	return finding{Name: p.name, Status: output.Choose(mild, "warn", "fail"), Detail: err.Error()}
}

func (o *doctorOptions) probeDaemon(ctx context.Context) (string, error) {
	o.daemon, o.unanswered = o.conn.Probe(ctx)
	switch {
	case errors.Is(o.unanswered, client.ErrUnresponsive):
		return "", errors.New(o.conn.Unresponsive())
	case errors.Is(o.unanswered, client.ErrNoDaemon), errors.Is(o.unanswered, client.ErrLost):
		return "not running; any command that needs it starts it", nil
	}
	return fmt.Sprintf("it answers as pid %d", o.daemon.PID), o.unanswered
}

// probeCeilings takes the daemon's word if one answers. Otherwise mosaicd looks from where a daemon would stand.
func (o *doctorOptions) probeCeilings(ctx context.Context) (_ string, err error) {
	fix := o.daemon.Fix
	if o.unanswered != nil {
		fix, err = local.Mosaicd(ctx, "ceilings")
		if err != nil {
			return "", warning{errors.New("not known until the sandbox works")}
		}
	}
	if fix != "" {
		return "", warning{fmt.Errorf("not every ceiling can be enforced, so profiles must waive it; fix: %s", fix)}
	}
	return "memory and processes are enforced", nil
}

func (o *doctorOptions) probeEngine(ctx context.Context) (string, error) {
	chosen, err := local.Engine(ctx, o.home)
	if err != nil {
		return "", warning{errors.New("not known until the settings are valid")}
	}
	installation, err := chosen.Find()
	if err != nil {
		return "", err
	}
	if err := installation.Probe(ctx); err != nil {
		return "", err
	}
	_, err = conformance.Admitted(installation)
	if err == nil && installation.Version != chosen.Wanted() {
		const text = "agents run on Pi %s, which lacks the current models, until `mosaic setup` installs %s"
		return "", warning{fmt.Errorf(text, installation.Version, chosen.Wanted())}
	}
	return fmt.Sprintf("Pi %s starts on Node %s", installation.Version, installation.NodeVersion), err
}

func (o *doctorOptions) probeConfig(ctx context.Context) (string, error) {
	_, err := local.Mosaicd(ctx, "check")
	return "the settings and policy in " + o.home.Config + " are valid", err
}

// probeEdits asks a daemon that is running which edits of the settings and the policy it has not taken up.
func (o *doctorOptions) probeEdits(ctx context.Context) (string, error) {
	err := o.unanswered
	var overview schemas.Overview
	if err == nil {
		request := client.In(schemas.System())
		overview, err = o.conn.Undelegated().ReadStatus(ctx, request, schemas.ReadStatus{Policy: true})
	}
	if errors.Is(err, client.ErrNoDaemon) {
		return "no daemon is running, and the next will read the settings", nil
	} else if err != nil {
		return "", warning{fmt.Errorf("not known, since the daemon does not answer: %w", err)}
	}
	var waiting []string
	for _, need := range overview.Needs {
		if need.Kind == schemas.NeedConfig {
			waiting = append(waiting, fmt.Sprintf("%s; run `%s`", need.Text, need.Next))
		}
	}
	if len(waiting) > 0 {
		return "", warning{errors.New(strings.Join(waiting, "\n"))}
	}
	return "the settings and policy are in force as they are written", nil
}

func (o *doctorOptions) probeKeys(context.Context) (string, error) {
	accounts := o.policy.IDs(schemas.Accounts)
	if len(accounts) == 0 {
		return "no account yet; `mosaic init` makes one", nil
	}
	var faults []error
	for _, id := range accounts {
		var account schemas.Account
		if !o.policy.Read(schemas.Accounts, id, &account) {
			continue
		}
		if lack := signin.LackOf(o.home, id, account); lack != nil {
			const text = "account %s has no usable %s (%w); run `%s`"
			faults = append(faults, fmt.Errorf(text, id, lack.What, lack.Why, lack.Mend))
		}
	}
	return "every account has its key (no provider was contacted)", errors.Join(faults...)
}
