package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/internal/outside/webhook"
	"github.com/mosaic-agents/mosaic/schemas"
)

// triggerFlags describe what a schedule and a webhook have in common.
type triggerFlags struct {
	templateFlags
	ref, overlap string
	lasts        time.Duration
	firings      int64
}

func (f *triggerFlags) declare(cmd *cobra.Command, overlap schemas.Overlap) {
	f.templateFlags.declare(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.ref, "from", "", "the branch that each run starts from, in place of the one that is checked out now")
	flags.StringVar(&f.overlap, "overlap", string(overlap), "while its last run goes on: forbid another, replace that, or allow both")
	flags.DurationVar(&f.lasts, "for", 365*24*time.Hour, "how long its delegation lasts")
	flags.Int64Var(&f.firings, "max-firings", 1000000, "how often it may fire")
}

// addTrigger sets a trigger up on this checkout's repository, or gives one a new version.
func (a *app) addTrigger(project schemas.Scope, args []string, f *triggerFlags, table *schemas.Timetable) (t schemas.TriggerView, err error) {
	order := schemas.StandingOrder{Timetable: table, Overlap: schemas.Overlap(f.overlap), ExpiresAt: schemas.At(time.Now().Add(f.lasts)), MaxFirings: f.firings}
	if notInID().MatchString(args[0]) {
		return t, usage("the ID %q may hold only lower-case letters, digits, dots, dashes and underscores", args[0])
	} else if !slices.Contains([]schemas.Overlap{schemas.OverlapForbid, schemas.OverlapReplace, schemas.OverlapAllow}, order.Overlap) || f.lasts <= 0 || f.firings < 1 {
		return t, usage("--overlap takes forbid, replace or allow, and --for and --max-firings must be above 0")
	}
	c, noCheckout := checkout.Find(a.ctx)
	order.Template, err = f.template(args[1])
	if err := cmp.Or(err, noCheckout); err != nil {
		return t, err
	}
	ref, err := c.Qualify(a.ctx, cmp.Or(f.ref, "HEAD"))
	if err != nil {
		return t, err
	}
	commit, err := c.Resolve(a.ctx, ref)
	if err != nil {
		return t, err
	}
	order.Repository, order.Ref = schemas.HostPath(c.Root), schemas.Label(c.FullName(a.ctx, ref))
	if !strings.HasPrefix(string(order.Ref), "refs/") {
		order.Ref = schemas.Label(commit)
	} else if utf8.RuneCountInString(string(order.Ref)) > checkout.MaxName {
		return t, usage("the branch's full name is longer than %d characters, which a schedule or webhook cannot store; give --from a shorter one", checkout.MaxName)
	}
	return ask[schemas.TriggerView](a, on(schemas.OpTriggerChange, project), schemas.ChangeTrigger{Name: schemas.ID(args[0]), Status: schemas.TriggerActive, Order: &order})
}

func (a *app) projectScope() (schemas.Scope, error) {
	scope, err := a.workspaceScope()
	return scope.Project(), err
}

func (a *app) triggers(scope schemas.Scope, kind schemas.SourceKind) ([]schemas.TriggerView, error) {
	all, err := readAll(a, scope, schemas.ReadWork{View: schemas.ViewTriggers, Open: true}, func(w schemas.Work) []schemas.TriggerView { return w.Triggers })
	return slices.DeleteFunc(all, func(t schemas.TriggerView) bool { return t.Kind() != kind }), err
}

// triggerCommands are the verbs that both kinds have.
func (a *app) triggerCommands(kind schemas.SourceKind) []*cobra.Command {
	noun := string(kind)
	move := func(verb, short string, status schemas.TriggerStatus) *cobra.Command {
		return a.command(verb+" "+strings.ToUpper(noun), fmt.Sprintf(short, noun), noun+" "+verb+" nightly", inScope(a.projectScope, func(project schemas.Scope, args []string) error {
			// The two kinds share their names, and one operation.
			others, _ := a.triggers(project, map[bool]schemas.SourceKind{true: schemas.FromWebhook, false: schemas.FromSchedule}[kind == schemas.FromSchedule])
			if slices.ContainsFunc(others, func(t schemas.TriggerView) bool { return string(t.Name) == args[0] }) {
				return usage("%[1]s is a %[2]s; use `mosaic %[2]s %[3]s %[1]s`", args[0], others[0].Kind(), verb)
			}
			t, err := ask[schemas.TriggerView](a, on(schemas.OpTriggerChange, project), schemas.ChangeTrigger{Name: schemas.ID(args[0]), Status: status})
			if err != nil {
				return err
			}
			return a.result(t, func() { a.out.line("The %s %s is %s.", t.Kind(), t.Name, t.Status) })
		}))
	}
	return []*cobra.Command{
		move("pause", "Keep a %s from firing", schemas.TriggerPaused),
		move("resume", "Let a paused %s fire again; what it missed stays missed", schemas.TriggerActive),
		move("remove", "Remove a %s and revoke its delegation; its runs go on", schemas.TriggerRemoved),
		a.command("list", "List "+noun+"s", noun+" list", inScope(a.widestScope, func(scope schemas.Scope, _ []string) error {
			found, err := a.triggers(scope, kind)
			if err != nil {
				return err
			}
			return list(a, found, "ID STATUS WHEN NEXT LAST EXPIRES OBJECTIVE", triggerRow)
		})),
	}
}

func triggerRow(t schemas.TriggerView) []string {
	when, next, last := "on delivery", "-", "-"
	if t.Timetable != nil {
		when = fmt.Sprintf("%s (%s)", t.Timetable.Cron, t.Timetable.Timezone)
	}
	if t.Next != "" {
		next = clock(t.Next)
	}
	if t.Last != nil {
		last = strings.TrimSpace(string(t.Last.Outcome) + " " + cmp.Or(t.Last.TaskRef, &schemas.RecordRef{}).ID.Short())
	}
	return []string{string(t.Name), string(t.Status), when, next, last, t.ExpiresAt.Time().Local().Format(time.DateOnly), inert.Line(string(t.Template.Purpose), 60)}
}

func (a *app) webhookCommands() *cobra.Command {
	var f triggerFlags
	add := a.command("add ID OBJECTIVE", "Queue a task for each signed delivery, and print the new secret once", `webhook add triage "find the cause of this alert" --max-firings 100`,
		inScope(a.projectScope, func(project schemas.Scope, args []string) error {
			status, err := a.status()
			if err != nil || status.Webhooks == "" {
				return cmp.Or(err, usage("the daemon takes no webhooks; put `webhook: {listen: 127.0.0.1:7480}` in %s, then run `mosaic daemon stop`", a.home.Settings()))
			}
			t, err := a.addTrigger(project, args, &f, nil)
			answer := webhookResult{t, fmt.Sprintf("http://%s/hooks/%s/%s", status.Webhooks, project.ProjectID, t.Name), webhook.NewSecret()}
			if err == nil {
				err = a.home.SetKey(home.WebhookKey(t.ID), answer.Secret)
			}
			if err != nil {
				return err
			}
			return a.result(answer, func() {
				a.out.field("url", answer.URL)
				a.out.field("secret", answer.Secret)
				a.err.line("Sign each delivery as Standard Webhooks says. The secret is not shown again; adding the webhook again replaces it.")
			})
		}))
	f.declare(add, schemas.OverlapAllow)
	return group("webhook", "Let another program queue tasks", append(a.triggerCommands(schemas.FromWebhook), add)...)
}
