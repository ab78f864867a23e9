package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/mosaic-agents/mosaic/engine"
	"github.com/mosaic-agents/mosaic/internal/crashpoint"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Draft is a reply that the model is still writing. ID will be that of its model.replied entry.
type Draft struct {
	ID   schemas.ID
	Text string
}

// Draft returns what an engine in a workspace is writing now, if anything.
func (s *Supervisor) Draft(scope schemas.Scope) Draft {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.drafts[scope]
}

func (s *Supervisor) setDraft(scope schemas.Scope, draft Draft) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drafts[scope] = draft; draft.ID == "" {
		delete(s.drafts, scope)
	}
}

type account struct {
	id schemas.ID
	schemas.Account
}

// conversation gives an engine its admitted prompts, and records all that it says.
type conversation struct {
	*Supervisor
	execution schemas.Execution
	engine    *engine.Engine
	account   account
	model     string

	replyID schemas.ID
	reply   strings.Builder
}

// hold takes turns until ctx ends or the engine dies.
func (c *conversation) hold(ctx context.Context) error {
	for {
		var prompt string
		err := c.Journal.Await(ctx, c.execution.Scope, func(v *records.View) (bool, error) {
			e, _ := v.Execution(c.execution.ID)
			entry, prompted := v.Entry(e.TurnID)
			if prompted = prompted && e.Turn == nil; prompted {
				prompt = string(v.Content(records.BodyOf[schemas.TurnStarted](v, entry).PromptRef))
			}
			return prompted, nil
		})
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		crashpoint.At("turn.started")
		turn, err := c.engine.Prompt(context.WithoutCancel(ctx), prompt)
		if err != nil {
			return err
		}
		crashpoint.At("turn.ended")
		settled, text := c.judge(turn)
		if settled.Checkpoint, err = checkpointOf(c.engine); err != nil {
			return err
		}
		err = c.observe(ctx, func(tx *records.Tx) error {
			settled.TextRef = tx.PutText(schemas.ArtifactPrompt, text)
			tx.OnExecution(c.execution, schemas.EntryTurnSettled, settled)
			return nil
		})
		if err != nil {
			return err
		}
	}
}

func checkpointOf(e *engine.Engine) (schemas.Checkpoint, error) {
	at, err := e.Checkpoint()
	return schemas.Checkpoint{Bytes: at.Bytes, Digest: schemas.Digest(at.Digest), NativeID: at.NativeID, Leaf: at.Leaf, Entries: at.Entries}, err
}

// judge classifies the end of a turn, and returns the reply or, for a failure, its cause and its fix.
func (c *conversation) judge(turn engine.Turn) (settled schemas.TurnSettled, text string) {
	switch turn.Stop {
	case "stop":
		return schemas.TurnSettled{End: schemas.TurnCompleted}, turn.Text
	case "length":
		return schemas.TurnSettled{End: schemas.TurnCutShort}, turn.Text
	}
	// With no word from the relay, the answer broke off after it had begun.
	settled.End, text = schemas.TurnOutage, turn.Error
	if f := turn.Failure; f != nil {
		if settled.End, text = schemas.TurnEnd(f.Class), f.Detail; f.Status != 0 {
			text = strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", f.Status, f.Detail), ": ")
		}
		if !f.RetryAt.IsZero() {
			settled.RetryAt = schemas.At(f.RetryAt)
		}
	}
	return settled, fmt.Sprintf(failureTexts[settled.End], c.account.id, text, c.model, c.account.BaseURL)
}

// failureTexts take the account, the provider's words, the model and the base URL.
var failureTexts = map[schemas.TurnEnd]string{
	schemas.TurnBadKey:      "the provider refused the key of account %[1]s (%[2]s); store a good one with `mosaic account set-key %[1]s`",
	schemas.TurnNoKey:       "account %[1]s has no usable key (%[2]s); store one with `mosaic account set-key %[1]s`",
	schemas.TurnBadModel:    "account %[1]s at %[4]s does not serve the model %[3]q (%[2]s); choose another with `mosaic init --model ID`",
	schemas.TurnQuota:       "account %[1]s is over its quota (%[2]s)",
	schemas.TurnOutage:      "the provider of account %[1]s is failing (%[2]s)",
	schemas.TurnUnreachable: "account %[1]s cannot be reached at %[4]s (%[2]s); check that the server is up, or correct it with `mosaic init --base-url URL`",
	schemas.TurnBadRequest:  "the provider of account %[1]s rejected the request for model %[3]q (%[2]s); check the model's settings in the policy folder",
}

// Text implements [engine.Handler].
func (c *conversation) Text(delta string) {
	c.reply.WriteString(delta)
	if c.replyID == "" {
		c.replyID = schemas.NewID()
	}
	c.setDraft(c.execution.Scope, Draft{ID: c.replyID, Text: c.reply.String()})
}

// Message implements [engine.Handler]. Its failure kills the engine: nothing goes on unrecorded.
func (c *conversation) Message(m engine.Message) (err error) {
	replied := schemas.ModelReplied{Usage: schemas.Usage{
		InputTokens: m.Usage.Input, OutputTokens: m.Usage.Output,
		CacheReadTokens: m.Usage.CacheRead, CacheWriteTokens: m.Usage.CacheWrite, CostUSD: m.Usage.CostUSD,
	}}
	if replied.Checkpoint, err = checkpointOf(c.engine); err != nil {
		return err
	}
	reply := schemas.Reply{Text: valid(m.Text)}
	for _, call := range m.Calls {
		reply.Calls = append(reply.Calls, schemas.ToolCall{ID: valid(call.ID), Tool: valid(call.Tool), Arguments: valid(string(call.Arguments))})
	}
	e := c.execution
	err = c.observe(context.Background(), func(tx *records.Tx) error {
		replied.ReplyRef = tx.PutJSON(schemas.ArtifactReply, reply)
		tx.Append(records.Event{ID: c.replyID, Type: schemas.EntryModelReplied, Scope: e.Scope, ExecutionID: e.ID, Under: e.AuthorizationRef, Body: replied})
		return nil
	})
	c.replyID, c.reply = "", strings.Builder{}
	c.setDraft(e.Scope, Draft{})
	return err
}

// Call implements [engine.Handler].
func (c *conversation) Call(ctx context.Context, call engine.Call) engine.Result {
	call.ID = valid(call.ID)
	result := c.Agents.Serve(ctx, c.execution, call)
	result.Subject, result.Text = valid(result.Subject), valid(result.Text)
	err := c.observe(ctx, func(tx *records.Tx) error {
		tx.OnExecution(c.execution, schemas.EntryToolAnswered, schemas.ToolAnswered{ToolCallID: call.ID, ResultRef: tx.PutJSON(schemas.ArtifactToolResult, result)})
		return nil
	})
	if err != nil {
		c.engine.Kill()
	}
	crashpoint.At("tool.answered")
	return engine.Result{Text: result.Text, IsError: result.IsError}
}

func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
