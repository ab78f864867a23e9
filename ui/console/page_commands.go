package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// shownOutput bounds a command's output anywhere but on its own page.
const shownOutput = 6 << 10

type command struct {
	schemas.CommandReport
	Tone, Took, History string
	// Text is the output, or with Clipped its end.
	Text    string
	Clipped bool
	// Changed counts the paths that it changed.
	Changed int
}

// Undecided is the command if it waits for a person's decision, and otherwise nil.
func (c command) Undecided() *command {
	if c.Phase != schemas.CommandIsUndecided {
		return nil
	}
	return &c
}

var outcomeTones = map[schemas.CommandOutcome]string{schemas.CommandSucceeded: "good", schemas.CommandUnknown: "wait"}

func (v *visit) describeCommand(report schemas.CommandReport, room int) command {
	c := command{
		CommandReport: report,
		Tone:          "busy",
		History:       v.histories.of(records.CommandWorkflow, report.ID),
		Text:          string(report.Output),
	}
	if report.Result != nil && report.Result.Stdout != nil && report.Result.Stdout.OmittedBytes > 0 {
		kept := report.Result.Stdout
		head := min(int(kept.HeadBytes), len(c.Text))
		c.Text = fmt.Sprintf("%s\n[%s were not kept]\n%s", c.Text[:head], bytesOf(kept.OmittedBytes), c.Text[head:])
	}
	c.Clipped = len(c.Text) > room
	if c.Clipped {
		c.Text = strings.ToValidUTF8(c.Text[len(c.Text)-room:], "")
	}
	if end := report.Finished; end != nil {
		c.Tone = cmp.Or(outcomeTones[end.Outcome], "bad")
		if end.Proof != nil && end.Outcome != schemas.CommandNotStarted {
			took := end.Proof.ObservedAt.Time().Sub(report.AdmittedAt.Time())
			c.Took = took.String()
			if took > time.Second {
				c.Took = took.Round(100 * time.Millisecond).String()
			}
		}
	}
	if report.Accounted != nil && report.Accounted.Effects != nil {
		c.Changed = report.Accounted.Effects.Changed
	}
	return c
}

func (v *visit) report(scope schemas.Scope, id schemas.ID) schemas.CommandReport {
	if id == "" {
		v.fail(invalid("the form names no command; reload the page"))
	}
	return find(v, "command", id, v.commandsIn(scope))
}

func (v *visit) command(scope schemas.Scope, id schemas.ID) command {
	return v.describeCommand(v.report(scope, id), shownOutput)
}

func showCommand(v *visit) page {
	// A need names an interrupted command and an interrupted privileged call alike.
	if len(v.read.calls(schemas.ReadWork{ID: v.form.id()}).Items) > 0 {
		p := showCall(v)
		p.Here = "calls/" + string(v.form.id())
		return p
	}
	v.takeFault() // what is no ID names nothing
	idOf := func(report schemas.CommandReport) schemas.ID { return report.ID }
	report := named(v, "command", v.commandsIn(schemas.System()), idOf)
	p := page{
		Template: "command",
		Title:    "Command " + report.ID.Short(),
		Section:  "tasks",
		Data:     v.describeCommand(report, 1<<20),
	}
	if report.Phase != schemas.CommandIsSettled {
		p.Live = liveIn(report.Scope)
	}
	return p
}

// timeline is a page of what was done in a workspace, oldest first.
type timeline struct {
	Moments []moment
	Earlier string
}

// moment is a command, a change of files, or a command that changed files.
type moment struct {
	seq     int64
	Command *command
	Step    *schemas.Step
	Path    schemas.Path
}

func (v *visit) timeline(scope schemas.Scope, path string) timeline {
	commands := v.read.commands(scope, schemas.ReadAudit{Before: v.form.before()})
	t := timeline{Earlier: v.form.earlier(path, commands.Next)}
	since := schemas.ReadWork{Page: schemas.Page{After: commands.Next, Limit: schemas.MaxListItems}}
	steps := get(v.read, v.read.api.ReadSteps, scope, since).Items
	for _, report := range commands.Items {
		m := moment{seq: report.Seq, Command: new(v.describeCommand(report, shownOutput))}
		m.Step = first(steps, func(step schemas.Step) bool { return step.ID == report.ID })
		t.Moments = append(t.Moments, m)
	}
	paths := v.read.changedPaths(scope, commands.Next)
	for _, step := range steps {
		if step.Action != "command" && step.Seq < v.form.before() {
			t.Moments = append(t.Moments, moment{seq: step.Seq, Step: &step, Path: paths[step.ID]})
		}
	}
	slices.SortFunc(t.Moments, func(a, b moment) int { return cmp.Compare(a.seq, b.seq) })
	return t
}
