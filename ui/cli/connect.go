package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/terminal"
)

func (a *app) connectCommand() *cobra.Command {
	c := conversation{app: a}
	var mode string
	var after int64
	cmd := a.onExecution("connect", "Watch a live conversation, or take control of it", " --mode control", func(e schemas.Execution) error {
		c.execution, c.wantsControl = e, mode == string(schemas.Controlling)
		if !c.wantsControl && mode != string(schemas.Observing) {
			return usage("--mode takes observe or control")
		} else if a.interactive() && after == 0 {
			return a.attach(&c)
		}
		return a.attachLines(&c, after)
	})
	cmd.Long = cmd.Short + ".\n\nWith no terminal, or with --json, it prints the events as lines, and in control sends each line of its input as a prompt."
	cmd.Flags().StringVar(&mode, "mode", string(schemas.Observing), "observe or control")
	cmd.Flags().BoolVar(&c.seize, "seize", false, "take control even from someone else")
	cmd.Flags().Int64Var(&after, "after", 0, "print the events after this seq, in place of the latest")
	return cmd
}

// attach holds a conversation in the terminal.
func (a *app) attach(c *conversation) error {
	c.id = cmp.Or(c.id, schemas.NewID())
	ending, err := terminal.Run(a.ctx, c, os.Stdin, os.Stdout)
	switch e, _ := c.current(); {
	case err != nil:
		return err
	case ending == terminal.Detached:
		a.err.line("%s is still running. `mosaic execution connect %s --mode control` comes back, and `mosaic execution stop %[2]s` stops it.", e.AgentID, e.ID.Short())
	default:
		a.err.line("%s has stopped. `mosaic agent resume %[1]s` goes on with the conversation.", e.AgentID)
	}
	return nil
}

// attachLines holds a conversation over pipes. In control, it leaves once its input has ended and the agent is idle.
func (a *app) attachLines(c *conversation, after int64) error {
	ctx, leave := context.WithCancelCause(a.ctx)
	defer leave(nil)
	c.id = cmp.Or(c.id, schemas.NewID())
	// awaited counts the turns that this connection has asked for and not yet seen end, and one for input that is still open.
	var awaited atomic.Int64
	done := func() {
		if awaited.Add(-1) == 0 {
			leave(io.EOF)
		}
	}
	controlling, own := false, false
	err := c.follow(ctx, cursor{seq: min(after, 1) + after}, func(event schemas.Event) error {
		if err := a.printEvent(event); err != nil {
			return err
		}
		switch s := event.Standing; {
		case !controlling && s != nil && s.Controller != nil && s.Controller.ID == c.id:
			controlling = true
			awaited.Add(1)
			go func() {
				if err := c.feed(ctx, &awaited); err != nil {
					leave(err)
				}
				done()
			}()
		case controlling && s != nil && (s.Controller == nil || s.Controller.ID != c.id):
			return schemas.Refuse(schemas.ReasonControlConflict, "control was transferred to another connection")
		case controlling && event.Kind == schemas.EventPrompt:
			own = true
		case own && event.Kind == schemas.EventSettled:
			own = false
			done()
		}
		return nil
	})
	if cause := context.Cause(ctx); errors.Is(cause, io.EOF) {
		return nil
	} else if cause != nil {
		return cause
	}
	return err
}

// feed sends each line of the input as a prompt.
func (c *conversation) feed(ctx context.Context, sent *atomic.Int64) error {
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, schemas.MaxFrameBytes)
	for lines.Scan() {
		if text := strings.TrimSpace(lines.Text()); text != "" {
			sent.Add(1)
			if err := c.Say(ctx, text); err != nil {
				return err
			}
		}
	}
	return lines.Err()
}

func (a *app) printEvent(event schemas.Event) error {
	if a.json {
		return a.out.json(event)
	}
	switch out, from := a.out, cmp.Or(event.From, &schemas.Actor{ID: "user"}); event.Kind {
	case schemas.EventPrompt:
		out.styled(bold, "%s> %s", from.ID, event.Text)
	case schemas.EventMessage:
		out.styled(bold, "message from %s> %s", from, event.Text)
	case schemas.EventReply:
		out.line("  %s", strings.ReplaceAll(strings.TrimSpace(event.Text), "\n", "\n  "))
	case schemas.EventAnswer:
		out.styled(map[bool]style{true: red, false: cyan}[event.Failed], "  %-5s %s  -> %s", event.Tool, inert.Line(event.Subject, 100), inert.Line(event.Outcome, 100))
	case schemas.EventSettled:
		if event.Outcome != string(schemas.TurnCompleted) {
			out.styled(yellow, "-- %s", cmp.Or(event.Text, "the turn ended: "+event.Outcome))
		}
	case schemas.EventNotice:
		out.styled(dim, "-- %s", event.Text)
	}
	return nil
}
