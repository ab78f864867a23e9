package conversations

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/connect"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/issue"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/cli/source"
	"github.com/mosaic-agents/mosaic/ui/terminal"
)

type connectOptions struct {
	workspaces source.Workspaces
	io         *output.Streams
	conn       *connect.Connection
	issuer     issue.Issuer

	mode  string
	seize bool
	after int64
}

func newConnect(f *command.Factory) *cobra.Command {
	o := &connectOptions{workspaces: f.Workspaces, io: f.IO, conn: f.Conn, issuer: f.Issuer}
	cmd := command.New(command.Spec{
		Use:   "connect [EXECUTION]",
		Short: "Watch a live conversation, or take control of it",
		More: "With no terminal, or with --json, it prints the events as lines, " +
			"and in control sends each line of its input as a prompt.",
		Example: "execution connect e81b --mode control",
		Run:     command.On(f.Finder.ExecutionArg, o.run),
	})
	cmd.Flags().StringVar(&o.mode, "mode", string(schemas.Observing), "observe or control")
	cmd.Flags().BoolVar(&o.seize, "seize", false, "take control even from someone else")
	cmd.Flags().Int64Var(&o.after, "after", 0, "print the events after this seq, in place of the latest")
	return cmd
}

func (o *connectOptions) run(ctx context.Context, e schemas.Execution) error {
	c := newConversation(o.conn, o.issuer, e, schemas.NewID())
	c.wantsControl = o.mode == string(schemas.Controlling)
	c.seize = o.seize
	if !c.wantsControl && o.mode != string(schemas.Observing) {
		return exit.Usage("--mode takes observe or control")
	}
	if o.io.Interactive() && o.after == 0 {
		c.news = o.workspaces.WithUncommitted(ctx, o.workspaces.BaseOf(ctx, e.Scope)).News()
		return attach(ctx, o.io, c)
	}
	return o.attachLines(ctx, c)
}

// attach holds a conversation in the terminal.
func attach(ctx context.Context, streams *output.Streams, c *conversation) error {
	ending, err := terminal.Run(ctx, c, streams.In, streams.Screen)
	if err != nil {
		return err
	}
	if rewind := c.rewinding.Swap(nil); rewind != nil && ending == terminal.Stopped {
		if err := c.goBack(ctx, *rewind); err != nil {
			return err
		}
		return attach(ctx, streams, c)
	}
	e := c.currentExecution()
	if ending == terminal.Detached {
		streams.Err.Line("%s is still running. `mosaic execution connect %s --mode control` comes back, "+
			"and `mosaic execution stop %[2]s` stops it.", e.AgentID, e.ID.Short())
	} else {
		streams.Err.Line("%s has stopped. `mosaic agent resume %[1]s` goes on with the conversation.", e.AgentID)
	}
	return nil
}

// attachLines holds a conversation over pipes. In control, it leaves once its input has ended and the agent is idle.
func (o *connectOptions) attachLines(ctx context.Context, c *conversation) error {
	ctx, leave := context.WithCancelCause(ctx)
	defer leave(nil)
	// awaited counts the turns that this connection has asked for and not yet seen end, and one for input that is still
	// open.
	var awaited atomic.Int64
	done := func() {
		if awaited.Add(-1) == 0 {
			leave(io.EOF)
		}
	}
	// own means that the turn under way is one of those.
	var controlling, own bool
	err := c.follow(ctx, cursor{seq: min(o.after, 1) + o.after}, func(event schemas.Event) error {
		if err := printEvent(o.io, event); err != nil {
			return err
		}
		switch s := event.Standing; {
		case !controlling && s != nil && s.Controller != nil && s.Controller.ID == c.id:
			controlling = true
			awaited.Add(1)
			go func() {
				if err := c.feed(ctx, o.io.In, &awaited); err != nil {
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
func (c *conversation) feed(ctx context.Context, input io.Reader, sent *atomic.Int64) error {
	lines := bufio.NewScanner(input)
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

func printEvent(streams *output.Streams, event schemas.Event) error {
	if streams.JSON {
		return streams.Out.JSON(event)
	}
	out := streams.Out
	from := cmp.Or(event.From, &schemas.Actor{ID: "user"})
	switch event.Kind {
	case schemas.EventPrompt:
		out.Styled(output.Bold, "%s> %s", from.ID, event.Text)
	case schemas.EventMessage:
		out.Styled(output.Bold, "message from %s> %s", from, event.Text)
	case schemas.EventReply:
		out.Line("  %s", strings.ReplaceAll(strings.TrimSpace(event.Text), "\n", "\n  "))
	case schemas.EventAnswer:
		style := output.Choose(event.Failed, output.Red, output.Cyan)
		subject := inert.Line(event.Subject, 100)
		out.Styled(style, "  %-5s %s  -> %s", event.Tool, subject, inert.Line(event.Outcome, 100))
	case schemas.EventSettled:
		if event.Outcome != string(schemas.TurnCompleted) {
			out.Warn("-- %s", cmp.Or(event.Text, "the turn ended: "+event.Outcome))
		}
	case schemas.EventNotice:
		out.Styled(output.Dim, "-- %s", event.Text)
	}
	return nil
}
