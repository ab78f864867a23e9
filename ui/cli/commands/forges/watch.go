package forges

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/flags"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

type watchOptions struct {
	io  *output.Streams
	api client.Operations
	now func() time.Time

	template      flags.Template
	label, branch string
	lasts         time.Duration
	firings       int64
}

func newWatch(f *command.Factory) *cobra.Command {
	o := &watchOptions{io: f.IO, api: f.API, now: f.Now}
	cmd := command.New(command.Spec{
		Use:   "watch [INSTRUCTIONS]",
		Short: "Queue a task, with a pull request, for each issue that a person with write access labels",
		More: "Each open issue that has the label is queued once, also if it had the label before. " +
			"INSTRUCTIONS follow the issue in each task.",
		Example: `forge watch --label mosaic --check "make test"`,
		Run:     command.In(f.Scopes.Project, o.run),
	})
	o.template.Declare(cmd)
	set := cmd.Flags()
	set.Lookup("pr").Hidden = true // it goes without saying
	set.StringVar(&o.label, "label", "", "the label to watch")
	set.StringVar(&o.branch, "from", "", "the forge's branch that each run starts from, in place of its default one")
	set.DurationVar(&o.lasts, "for", 365*24*time.Hour, "how long its delegation lasts")
	set.Int64Var(&o.firings, "max-firings", 1000, "how many issues it may queue")
	return cmd
}

// maxLabel is longer than any forge's own limit but GitLab's.
const maxLabel = 100

func (o *watchOptions) run(ctx context.Context, project schemas.Scope, args []string) error {
	o.label = strings.TrimSpace(o.label)
	if o.label == "" || len(o.label) > maxLabel || strings.Contains(o.label, ",") {
		return exit.Usage("give --label one label, of at most %d bytes and with no comma", maxLabel)
	}
	if o.lasts <= 0 || o.firings < 1 {
		return exit.Usage("--for and --max-firings must be above 0")
	}
	template, err := o.template.For(cmp.Or(strings.Join(args, ""), "Make the change that the issue asks for."))
	if err != nil {
		return err
	}
	template.PullRequest = true
	found, err := o.api.ReadForge(ctx, client.In(project), schemas.ReadForge{})
	if err != nil {
		return err
	} else if len(found.Items) == 0 {
		return schemas.NoForge(project)
	}
	forge := found.Items[0]
	order := schemas.StandingOrder{
		Template:   template,
		Label:      schemas.Label(o.label),
		Overlap:    schemas.OverlapAllow,
		Repository: forge.Checkout,
		Ref:        cmp.Or(schemas.Label(o.branch), forge.DefaultBranch),
		ExpiresAt:  schemas.At(o.now().Add(o.lasts)),
		MaxFirings: o.firings,
	}
	p := schemas.ChangeTrigger{Name: watchName(o.label), Status: schemas.TriggerActive, Order: &order}
	t, err := o.api.ChangeTrigger(ctx, client.In(project), p)
	if err != nil {
		return err
	}
	return o.io.Result(t, func() {
		o.io.Out.Line("Watching %s for the label %q, until %.10s or for %s.",
			forge.Repository, t.Label, t.ExpiresAt, output.Count(int(t.MaxFirings), "issue"))
		o.io.Err.Line("It looks only while the daemon runs; `mosaic service install` keeps that running.")
	})
}

// watchName is the name of a label's trigger.
func watchName(label string) schemas.ID {
	label = strings.ToLower(strings.TrimSpace(label))
	if name := "label-" + label; flags.FitsID(name) {
		return schemas.ID(name)
	}
	return schemas.ID(fmt.Sprintf("label-%.12s", schemas.DigestOf([]byte(label)).Hex()))
}
