package agents

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/mosaic-agents/mosaic/engine"
	"github.com/mosaic-agents/mosaic/engine/tools"
	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/briefing"
	"github.com/mosaic-agents/mosaic/supervisor/budgets"
	"github.com/mosaic-agents/mosaic/supervisor/messages"
	"github.com/mosaic-agents/mosaic/supervisor/observe"
)

// conversation gives an engine its admitted prompts, and records all that it says. Replies and tool results are
// recorded lazily: whatever follows from one is a permit, a model request or the end of the turn, and each of
// those flushes.
type conversation struct {
	journal   *records.Journal
	drafts    *Drafts
	execution schemas.Execution
	engine    *engine.Engine
	account   budgets.Account
	guard     *budgets.Guard
	tools     *tools.Set
	guide     *briefing.Guide
	// untold is what happened during a turn that a crash cut short. It goes before the next prompt.
	untold string
	// remarks are those that the engine was given, and that no checkpoint is known to hold yet.
	remarks []schemas.Remark

	// served counts the calls that were run.
	served atomic.Int64

	// toldBlind means that people have been told that the model cannot see.
	toldBlind bool

	replyID schemas.ID
	reply   strings.Builder
}

func checkpointOf(e *engine.Engine) (schemas.Checkpoint, error) {
	at, err := e.Checkpoint()
	return at.Recorded(), err
}

// Text implements [engine.Handler].
func (c *conversation) Text(delta string) {
	c.reply.WriteString(delta)
	if c.replyID == "" {
		c.replyID = schemas.NewID()
	}
	c.drafts.set(c.execution.ID, Draft{ID: c.replyID, Text: c.reply.String()})
}

// Message implements [engine.Handler]. Its failure kills the engine: nothing goes on unrecorded.
func (c *conversation) Message(m engine.Message) error {
	checkpoint, err := checkpointOf(c.engine)
	if err != nil {
		return err
	}
	err = c.guard.Book(func(due schemas.Usage) error {
		return observe.Record(records.Lazily(context.Background()), c.journal, func(tx *records.Tx) error {
			if m.Compaction {
				c.recordCompaction(tx, m, due, checkpoint)
			} else {
				c.recordReply(tx, replyOf(m), due, checkpoint)
				c.markHeld(tx)
			}
			return nil
		})
	})
	c.replyID = ""
	c.reply = strings.Builder{}
	c.drafts.set(c.execution.ID, Draft{})
	return err
}

func replyOf(m engine.Message) schemas.Reply {
	reply := schemas.Reply{Text: inert.Valid(m.Text)}
	for _, call := range m.Calls {
		reply.Calls = append(reply.Calls, schemas.ToolCall{
			ID:        inert.Valid(call.ID),
			Tool:      inert.Valid(call.Tool),
			Arguments: inert.Valid(string(call.Arguments)),
		})
	}
	return reply
}

func (c *conversation) recordReply(tx *records.Tx, reply schemas.Reply, usage schemas.Usage, at schemas.Checkpoint) {
	tx.Append(records.Event{
		ID:          c.replyID,
		Type:        schemas.EntryModelReplied,
		Scope:       c.execution.Scope,
		ExecutionID: c.execution.ID,
		Under:       c.execution.AuthorizationRef,
		Body: schemas.ModelReplied{
			ReplyRef:   tx.Artifacts.PutJSON(schemas.ArtifactReply, reply),
			Usage:      usage,
			Checkpoint: at,
		},
	})
}

func (c *conversation) recordCompaction(tx *records.Tx, m engine.Message, usage schemas.Usage, at schemas.Checkpoint) {
	news := "The conversation could not be summarized, so it stays whole: " + inert.Line(m.Text, 400)
	if m.Stop == engine.StopDone {
		news = "The older part of the conversation was summarized, to fit the model's context window."
		usage.Compactions = 1
		c.guide.Forget()
	}
	c.recordReply(tx, schemas.Reply{}, usage, at)
	tx.Executions.Announce(c.execution, news)
}

// bookTheRest records what an engine that is gone had spent on an answer that it never finished.
func (c *conversation) bookTheRest() {
	// If this fails the journal cannot be written, and nothing else can spend either.
	_ = c.guard.Book(func(due schemas.Usage) error {
		if due.Tokens() == 0 {
			return nil
		}
		return observe.Record(context.Background(), c.journal, func(tx *records.Tx) error {
			tx.Executions.Append(c.execution, schemas.EntryModelCharged, schemas.ModelCharged{Usage: due})
			return nil
		})
	})
}

// Call implements [engine.Handler].
func (c *conversation) Call(ctx context.Context, call engine.Call) engine.Result {
	call.ID = inert.Valid(call.ID)
	served := c.tools.Within(c.engine.ResultBytes()).Serve(ctx, call)
	result := served.ToolResult
	if !result.Rejected {
		c.served.Add(1)
	}
	result.Text = tools.Fit(result.Text, c.engine.ResultBytes())
	guidance, digests := c.guide.Visit(served.Paths, c.engine.ResultBytes())
	err := observe.Record(records.Lazily(ctx), c.journal, func(tx *records.Tx) error {
		if result.IsError {
			served.Shown = nil // the engine gives a model only the text of an error
		}
		if len(served.Shown) > 0 && !c.engine.Sees() {
			served.Shown = nil
			result.Text += " " + c.tellBlind(tx)
		}
		for _, shown := range served.Shown {
			result.Pictures = append(result.Pictures, tx.Artifacts.Put(schemas.ArtifactPicture, shown.Content))
		}
		storage := tx.Storages.OrZero(tx.Workspaces.Known(c.execution.Scope).Payload.StorageID)
		result.Text += c.guard.Note(call, result, storage.Snapshot) + guidance
		if waiting := tx.Messages.For(c.execution, schemas.MessageOffered); len(waiting) > 0 {
			result.Text += "\n\n" + tools.MessageWaits
		}
		tx.Executions.Append(c.execution, schemas.EntryToolAnswered, schemas.ToolAnswered{
			ToolCallID: call.ID,
			ResultRef:  tx.Artifacts.PutJSON(schemas.ArtifactToolResult, result),
			Guidance:   digests,
		})
		return nil
	})
	if err != nil {
		c.engine.Kill()
	}
	crashpoint.At("tool.answered")
	return engine.Result{Text: result.Text, IsError: result.IsError, Pictures: served.Shown}
}

// Reminder implements [engine.Handler].
func (c *conversation) Reminder(ctx context.Context, size int) (string, error) {
	return records.Get(ctx, c.journal, func(v *records.View) (string, error) {
		return briefing.Reminder(v, c.execution, size), nil
	})
}

// Dialog hears of a dialog that the engine opened. None is approved, so each is cancelled, where all can see.
func (c *conversation) Dialog(kind, title string) {
	err := observe.Record(context.Background(), c.journal, func(tx *records.Tx) error {
		const text = "The engine opened a %s dialog, %q. Mosaic supports none, and cancelled it."
		tx.Executions.Announce(c.execution, fmt.Sprintf(text, kind, inert.Clip(title, 200)))
		return nil
	})
	if err != nil {
		c.engine.Kill()
	}
}

// markHeld records that the conversation durably holds all that it was handed.
func (c *conversation) markHeld(tx *records.Tx) {
	messages.Settle(tx, c.execution, schemas.MessageDelivered)
	for _, remark := range c.remarks {
		tx.Remarks.MarkRead(c.execution, remark)
	}
	c.remarks = nil
}
