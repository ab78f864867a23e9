package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

// watch passes a run's progress to show, which may be nil, and returns the task as the stream left it.
// If the daemon dies, it is started again and the story goes on where it broke off.
func (a *app) watch(ctx context.Context, task schemas.TaskView, p schemas.WatchRun, show func(schemas.Progress) error) (schemas.TaskView, error) {
	p.TaskID = task.ID
	receive := func(frame schemas.Frame) error {
		p.After = max(p.After, frame.Progress.Seq)
		return show(*frame.Progress)
	}
	var warn sync.Once
	view, err := persevere(a, func() (view schemas.TaskView, err error) {
		request := on(schemas.OpRunWatch, scopeOf(task))
		if err := a.present(&request); err != nil {
			return task, err
		}
		view, err = reach(a, func(c *client.Client) (schemas.TaskView, error) {
			if show == nil {
				return client.Do[schemas.TaskView](ctx, c, &request, p)
			}
			return client.Stream[schemas.TaskView](ctx, c, &request, p, nil, receive)
		})
		if errors.Is(err, client.ErrLost) {
			warn.Do(func() { a.err.styled(yellow, "The daemon went away. Starting it again; the run resumes.") })
		}
		return view, err
	})
	if a.ctx.Err() != nil {
		return task, &exit{exitInterrupted, fmt.Sprintf("the task goes on; `mosaic task log -f %[1]s` follows it, and `mosaic task cancel %[1]s` stops it", task.ID.Short())}
	} else if errors.Is(err, schemas.ErrUnanswered) {
		return task, &exit{exitNeedsPerson, "the daemon was stopped; the task resumes at `mosaic daemon start`"}
	}
	return view, err
}

// progress draws a run as it goes.
type progress struct {
	*printer
	spent schemas.Usage
	// running is the command that was announced and has no outcome yet.
	running string
}

func (p *progress) show(line schemas.Progress) error {
	switch line.Kind {
	case schemas.ProgressState:
		p.styled(bold, "== %s", strings.TrimSuffix(line.Text+": "+line.Outcome, ": "))
	case schemas.ProgressText:
		p.text(plain, line.Text)
	case schemas.ProgressUsage:
		p.endLine()
		p.spent = p.spent.Plus(*line.Usage)
	case schemas.ProgressCall:
		p.endLine()
		p.announce(line)
	case schemas.ProgressAnswer, schemas.ProgressCheck:
		if !p.midLine || p.running == "" {
			p.endLine()
			p.announce(line)
		}
		outcome := green
		if line.Failed {
			outcome = red
		}
		p.text(outcome, "  -> "+inert.Line(line.Outcome, 200))
		if line.Kind == schemas.ProgressAnswer && p.spent.Tokens() > 0 {
			p.text(dim, "  ["+spending(p.spent)+"]")
		}
		p.endLine()
		p.running = ""
		if line.Text != "" {
			p.styled(dim, "      %s", strings.ReplaceAll(line.Text, "\n", "\n      "))
		}
	case schemas.ProgressWarning:
		p.styled(yellow, "  %s", line.Text)
	}
	return nil
}

func (p *progress) announce(line schemas.Progress) {
	p.running = line.Tool
	p.text(cyan, fmt.Sprintf("  %-5s ", line.Tool))
	p.text(plain, inert.Line(line.Subject, 100))
}

func spending(usage schemas.Usage) string {
	tokens := fmt.Sprintf("%d tokens", usage.Tokens())
	if usage.Tokens() >= 10000 {
		tokens = fmt.Sprintf("%dk tokens", usage.Tokens()/1000)
	}
	if usage.CostUSD == 0 {
		return tokens
	} else if usage.CostUSD < 0.1 {
		return fmt.Sprintf("%s, $%.4f", tokens, usage.CostUSD)
	}
	return fmt.Sprintf("%s, $%.2f", tokens, usage.CostUSD)
}
