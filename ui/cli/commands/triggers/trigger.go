// Package triggers has the commands that queue tasks with nobody there: schedule and webhook. It is not API.
package triggers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/flags"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
	"github.com/mosaic-agents/mosaic/ui/cli/lookup"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

// standingOrder has what adding a schedule and adding a webhook have in common.
type standingOrder struct {
	now      func() time.Time
	api      client.Operations
	checkout *local.Checkout

	template     flags.Template
	ref, overlap string
	lasts        time.Duration
	firings      int64
}

func newStandingOrder(f *command.Factory) *standingOrder {
	return &standingOrder{now: f.Now, api: f.API, checkout: f.Checkout}
}

func (o *standingOrder) declare(cmd *cobra.Command, overlap schemas.Overlap) {
	o.template.Declare(cmd)
	set := cmd.Flags()
	set.StringVar(&o.ref, "from", "",
		"the branch that each run starts from, in place of the one that is checked out now")
	set.StringVar(&o.overlap, "overlap", string(overlap),
		"while its last run goes on: forbid another, replace that, or allow both")
	set.DurationVar(&o.lasts, "for", 365*24*time.Hour, "how long its delegation lasts")
	set.Int64Var(&o.firings, "max-firings", 1000000, "how often it may fire")
}

var overlaps = []schemas.Overlap{schemas.OverlapForbid, schemas.OverlapReplace, schemas.OverlapAllow}

// add sets a trigger up on this checkout's repository, or gives one a new version. A webhook has no timetable.
func (o *standingOrder) add(
	ctx context.Context, project schemas.Scope, name, objective string, timetable *schemas.Timetable,
) (schemas.TriggerView, error) {
	var none schemas.TriggerView
	if !flags.FitsID(name) {
		return none, exit.Usage("the ID %q may hold only lower-case letters, digits, dots, dashes and underscores",
			name)
	}
	if !slices.Contains(overlaps, schemas.Overlap(o.overlap)) || o.lasts <= 0 || o.firings < 1 {
		return none, exit.Usage("--overlap takes forbid, replace or allow, and --for and --max-firings must be above 0")
	}
	template, err := o.template.For(objective)
	if err != nil {
		return none, err
	}
	c, err := o.checkout.Find(ctx)
	if err != nil {
		return none, err
	}
	ref, err := storedRef(ctx, c, cmp.Or(o.ref, "HEAD"))
	if err != nil {
		return none, err
	}
	order := schemas.StandingOrder{
		Template:   template,
		Repository: schemas.HostPath(c.Root),
		Ref:        schemas.Label(ref),
		Timetable:  timetable,
		Overlap:    schemas.Overlap(o.overlap),
		ExpiresAt:  schemas.At(o.now().Add(o.lasts)),
		MaxFirings: o.firings,
	}
	p := schemas.ChangeTrigger{Name: schemas.ID(name), Status: schemas.TriggerActive, Order: &order}
	return o.api.ChangeTrigger(ctx, client.In(project), p)
}

// storedRef returns a ref's full name or, if it has none, its commit.
func storedRef(ctx context.Context, c checkout.Checkout, typed string) (string, error) {
	ref, err := c.Qualify(ctx, typed)
	if err != nil {
		return "", err
	}
	commit, err := c.Resolve(ctx, ref)
	if err != nil {
		return "", err
	}
	name := c.FullName(ctx, ref)
	if !strings.HasPrefix(name, "refs/") {
		return commit, nil
	}
	if utf8.RuneCountInString(name) > checkout.MaxName {
		return "", exit.Usage("the branch's full name is longer than %d characters, which a schedule or webhook "+
			"cannot store; give --from a shorter one", checkout.MaxName)
	}
	return name, nil
}

// manageOptions are those of the verbs that both kinds have.
type manageOptions struct {
	io     *output.Streams
	api    client.Operations
	finder lookup.Finder

	kind schemas.SourceKind
}

func manageCommands(f *command.Factory, kind schemas.SourceKind) []*cobra.Command {
	o := &manageOptions{io: f.IO, api: f.API, finder: f.Finder, kind: kind}
	noun := string(kind)
	move := func(verb, short string, status schemas.TriggerStatus) *cobra.Command {
		run := func(ctx context.Context, project schemas.Scope, args []string) error {
			return o.move(ctx, project, verb, schemas.ChangeTrigger{Name: schemas.ID(args[0]), Status: status})
		}
		return command.New(command.Spec{
			Use:     verb + " " + strings.ToUpper(noun),
			Short:   fmt.Sprintf(short, noun),
			Example: noun + " " + verb + " nightly",
			Run:     command.In(f.Scopes.Project, run),
		})
	}
	return []*cobra.Command{
		move("pause", "Keep a %s from firing", schemas.TriggerPaused),
		move("resume", "Let a paused %s fire again; what it missed stays missed", schemas.TriggerActive),
		move("remove", "Remove a %s and revoke its delegation; its runs go on", schemas.TriggerRemoved),
		command.New(command.Spec{
			Use:     "list",
			Short:   "List " + noun + "s",
			Example: noun + " list",
			Run:     command.In(f.Scopes.Widest, o.list),
		}),
	}
}

func (o *manageOptions) move(ctx context.Context, project schemas.Scope, verb string, p schemas.ChangeTrigger) error {
	// The two kinds share their names, and one operation. Someone who may not list them is not warned.
	otherKind := output.Choose(o.kind == schemas.FromSchedule, schemas.FromWebhook, schemas.FromSchedule)
	others, _ := o.finder.Triggers(ctx, project, otherKind)
	if slices.ContainsFunc(others, func(t schemas.TriggerView) bool { return t.Name == p.Name }) {
		return exit.Usage("%[1]s is a %[2]s; use `mosaic %[2]s %[3]s %[1]s`", p.Name, otherKind, verb)
	}
	t, err := o.api.ChangeTrigger(ctx, client.In(project), p)
	if err != nil {
		return err
	}
	return o.io.Say(t, "The %s %s is %s.", t.Kind(), t.Name, t.Status)
}

func (o *manageOptions) list(ctx context.Context, scope schemas.Scope, _ []string) error {
	found, err := o.finder.Triggers(ctx, scope, o.kind)
	if err != nil {
		return err
	}
	return output.List(o.io, found, "ID STATUS WHEN NEXT LAST EXPIRES OBJECTIVE", triggerRow)
}

func nextFiring(t schemas.TriggerView) string {
	if t.Next == "" {
		return "-"
	}
	return output.Clock(t.Next)
}

func triggerRow(t schemas.TriggerView) []string {
	when := "on delivery"
	if t.Timetable != nil {
		when = fmt.Sprintf("%s (%s)", t.Timetable.Cron, t.Timetable.Timezone)
	}
	last := "-"
	if t.Last != nil {
		last = string(t.Last.Outcome)
		if t.Last.TaskRef != nil {
			last += " " + t.Last.TaskRef.ID.Short()
		} else {
			last += " (" + inert.Line(t.Last.Why(), 60) + ")"
		}
	}
	expires := t.ExpiresAt.Time().Local().Format(time.DateOnly)
	objective := inert.Line(string(t.Template.Purpose), 60)
	return []string{string(t.Name), string(t.Status), when, nextFiring(t), last, expires, objective}
}
