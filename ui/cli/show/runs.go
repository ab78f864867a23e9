package show

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/connect"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
	"github.com/mosaic-agents/mosaic/ui/cli/lookup"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/cli/seen"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

// Runs follows runs, and prints where their tasks then stand.
type Runs struct {
	IO        *output.Streams
	Streaming client.Operations
	Finder    lookup.Finder
	Notes     seen.Notes
	Transfers connect.Transfers
	Checkout  *local.Checkout
}

// Watch passes a run's progress to show, which may be nil, and returns the task as the stream left it.
// If the daemon dies, it is started again and the progress goes on where it broke off.
func (r Runs) Watch(
	ctx context.Context, task schemas.TaskView, p schemas.WatchRun, show func(schemas.Progress) error,
) (schemas.TaskView, error) {
	p.TaskID = task.ID
	watch := func() (schemas.TaskView, error) {
		request := client.In(flows.ScopeOf(task))
		if show == nil {
			return r.Streaming.WatchRun(ctx, request, p)
		}
		return r.Streaming.StreamRun(ctx, request, p, func(line schemas.Progress) error {
			p.After = max(p.After, line.Seq)
			return show(line)
		})
	}
	warn := sync.OnceFunc(func() { r.IO.Err.Warn("The daemon went away. Starting it again; the run resumes.") })
	view, err := connect.Persevere(ctx, func() (schemas.TaskView, error) {
		view, err := watch()
		if errors.Is(err, client.ErrLost) {
			warn()
		}
		return view, err
	})
	if errors.Is(ctx.Err(), context.Canceled) {
		return task, exit.With(exit.Interrupted,
			"the task goes on; `mosaic task log -f %[1]s` follows it, and `mosaic task cancel %[1]s` stops it",
			task.ID.Short())
	}
	if errors.Is(err, schemas.ErrUnanswered) {
		return task, exit.With(exit.NeedsPerson, "the daemon was stopped; the task resumes at `mosaic daemon start`")
	}
	return view, err
}

// Follow draws a run from a journal entry on, until it ends or needs a person, and then concludes.
func (r Runs) Follow(ctx context.Context, task schemas.TaskView, after int64) error {
	ended, err := r.Watch(ctx, task, schemas.WatchRun{Follow: true, After: after}, Progress(r.IO.Err))
	if err != nil {
		return err
	}
	return r.Conclude(ctx, ended)
}

// Queued notes a run that this person has just queued, and follows it unless told to detach.
func (r Runs) Queued(ctx context.Context, task schemas.TaskView, detach bool) error {
	r.Notes.Started(ctx, "task", task.Project, task.ID)
	if detach {
		return r.IO.Result(task, func() {
			r.IO.Out.Line("%s", task.ID)
			r.IO.Err.Line("Queued. `mosaic task log -f %s` follows it.", task.ID.Short())
		})
	}
	r.IO.Err.Styled(output.Dim, "Task %s in %s. Ctrl-C leaves it running.", task.ID.Short(), flows.ScopeOf(task))
	return r.Follow(ctx, task, 0)
}

// Conclude prints a task whose run has ended or needs a person, and gives the exit code for that.
func (r Runs) Conclude(ctx context.Context, view schemas.TaskView) error {
	r.IO.Err.EndLine()
	if !r.IO.JSON {
		r.IO.Err.Line("")
	}
	err := r.Show(ctx, view, false)
	switch run := view.Run; {
	case err != nil:
		return err
	case run.Need != nil:
		return exit.With(exit.NeedsPerson, "the run waits for you: %s; see `%s`", run.Need.Text, run.Need.Next)
	case run.Status == schemas.RunCompleted:
		return Unpublished(view)
	case !r.IO.JSON:
		return exit.Silently(exit.Failed)
	case run.Note == "":
		return exit.With(exit.Failed, "the run is %s", run.Status)
	default:
		return exit.With(exit.Failed, "the run is %s: %s", run.Status, run.Note)
	}
}

// Now reads a task again, after a request about it, and prints it.
func (r Runs) Now(ctx context.Context, task schemas.TaskView) error {
	view, err := r.Finder.Task(ctx, string(task.ID))
	if err != nil {
		return err
	}
	return r.Show(ctx, view, false)
}

// Show prints a task, and notes that it was shown. Whole adds its purpose, its terms and its history.
func (r Runs) Show(ctx context.Context, view schemas.TaskView, whole bool) error {
	r.Notes.SawTask(view)
	return r.IO.Result(view, func() { printTask(r.IO.Out, view, r.surroundingsOf(ctx, view), whole) })
}

// progress draws a run as it goes.
type progress struct {
	out   *output.Printer
	spent schemas.Usage
	// running is the command that was announced and has no outcome yet.
	running string
}

// Progress returns a function that draws a run as it goes.
func Progress(out *output.Printer) func(schemas.Progress) error { return (&progress{out: out}).show }

func (p *progress) show(line schemas.Progress) error {
	switch line.Kind {
	case schemas.ProgressState:
		p.out.Styled(output.Bold, "== %s", strings.TrimSuffix(line.Text+": "+line.Outcome, ": "))
	case schemas.ProgressText:
		p.out.Text(output.Plain, line.Text)
	case schemas.ProgressUsage:
		p.out.EndLine()
		p.spent = p.spent.Plus(*line.Usage)
	case schemas.ProgressCall:
		p.out.EndLine()
		p.announce(line)
	case schemas.ProgressAnswer, schemas.ProgressCheck:
		if !p.out.MidLine() || p.running == "" {
			p.out.EndLine()
			p.announce(line)
		}
		outcome := output.Choose(line.Failed, output.Red, output.Green)
		p.out.Text(outcome, "  -> "+inert.Line(line.Outcome, 200))
		if line.Kind == schemas.ProgressAnswer && p.spent.Tokens() > 0 {
			p.out.Text(output.Dim, "  ["+output.Spending(p.spent)+"]")
		}
		p.out.EndLine()
		p.running = ""
		if line.Text != "" {
			p.out.Styled(output.Dim, "      %s", strings.ReplaceAll(line.Text, "\n", "\n      "))
		}
	case schemas.ProgressWarning:
		p.out.Warn("  %s", line.Text)
	}
	return nil
}

func (p *progress) announce(line schemas.Progress) {
	p.running = line.Tool
	p.out.Text(output.Cyan, fmt.Sprintf("  %-5s ", line.Tool))
	p.out.Text(output.Plain, inert.Line(line.Subject, 100))
}
