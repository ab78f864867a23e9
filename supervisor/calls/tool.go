package calls

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/formats/picture/scale"
	"github.com/mosaic-agents/mosaic/internal/outside/toolserver"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/observe"
)

const (
	// maxAnswerBytes is how much of a tool's text is kept, and maxPictures how many of its pictures.
	maxAnswerBytes = 1 << 20
	maxPictures    = 4
	mayHaveActed   = "It may have acted, so look before you call it again."
)

// attempt is an agent that waits for a call. When its context ends, the call is interrupted.
type attempt struct {
	requester context.Context
	session   *Session
	arguments []byte
}

// Expect registers the requester of a call that is about to be admitted. A call without one is never made.
func (s *Sessions) Expect(requester context.Context, call schemas.ID, session *Session, arguments []byte) (leave func()) {
	s.attempts.Store(call, attempt{requester, session, arguments})
	return func() { s.attempts.Delete(call) }
}

// runTool makes an approved call of a server's tool, if it can win its one permit.
func (c Calls) runTool(ctx context.Context, call schemas.Call) error {
	crashpoint.At("mcp.intent")
	found, waits := c.Sessions.attempts.Load(call.ID)
	call, err := c.move(ctx, call, func(tx *records.Tx, call *schemas.Call) schemas.CallStatus {
		e := tx.Executions.Known(call.Tool.ExecutionID)
		if !waits || !e.Open() {
			call.Outcome = "it was not made, since its turn was cut short"
			return schemas.CallWithdrawn
		}
		if err := tx.Authority.MayCallTool(e, call.Capability, call.Tool.Name); err != nil {
			call.Outcome = "it was not made: " + err.Error()
			call.Told = true
			return schemas.CallWithdrawn
		}
		return schemas.CallPermitted
	})
	if err != nil || call.Status != schemas.CallPermitted {
		return err
	}
	crashpoint.At("mcp.permitted")
	got := c.send(ctx, call, found.(attempt))
	crashpoint.At("mcp.returned")
	_, err = c.move(context.WithoutCancel(ctx), call, func(tx *records.Tx, call *schemas.Call) schemas.CallStatus {
		e := tx.Executions.Known(call.Tool.ExecutionID)
		if got.interrupted && !observe.AskedToStop(tx.View, e, tx.Entries.Known(call.AuthorizationRef).Seq) {
			return interrupt(call)
		}
		got.record(tx, call)
		return schemas.CallFinished
	})
	return err
}

// answer is what came of a call that was sent.
type answer struct {
	toolserver.Result
	outcome     string
	interrupted bool
}

func (c Calls) send(ctx context.Context, call schemas.Call, a attempt) answer {
	server := a.session.Server
	calling, cancel := context.WithTimeout(ctx, server.Patience())
	defer cancel()
	defer context.AfterFunc(a.requester, cancel)()
	c.Sessions.Builder.Backgrounds.Look(call.Tool.ExecutionID)

	result, err := a.session.client.Call(calling, call.Tool.Name, a.arguments)
	if err == nil {
		return answerOf(result)
	}
	got := answer{outcome: "no answer came", interrupted: ctx.Err() != nil || a.requester.Err() != nil}
	got.Failed = true
	got.Text = fmt.Sprintf("The MCP server %s failed: %s. %s", server.Ref.ID, server.explain(calling, err), mayHaveActed)
	switch {
	case errors.Is(err, toolserver.ErrNotSent):
		got.outcome = "it was not sent"
		got.interrupted = false
		got.Text = fmt.Sprintf("The MCP server %s was not reached: %s.", server.Ref.ID, server.explain(calling, err))
	case got.interrupted:
		got.outcome = "it was interrupted"
		got.Text = "The call was interrupted. " + mayHaveActed
	}
	if a.session.CommandID != "" {
		got.Text += " The server was stopped, and starts anew at your next call."
	}
	got.Text = withLog(got.Text, a.session.end())
	return got
}

// answerOf brings a tool's result within the limits.
func answerOf(result toolserver.Result) answer {
	got := answer{outcome: "it answered"}
	if result.Failed {
		got.outcome = "it answered with an error"
	}
	got.Failed = result.Failed
	got.Text = inert.Clip(inert.Valid(result.Text), maxAnswerBytes)
	for i, content := range result.Pictures {
		if i == maxPictures {
			got.Text += fmt.Sprintf("\n[%d more pictures are not shown]", len(result.Pictures)-i)
			break
		}
		fitted, err := scale.Fit(content)
		if err != nil {
			got.Text += fmt.Sprintf("\n[A picture is not shown: %s]", err)
			continue
		}
		got.Text += fmt.Sprintf("\n[A picture of %s]", fitted)
		got.Pictures = append(got.Pictures, fitted.Content)
	}
	return got
}

func (a answer) record(tx *records.Tx, call *schemas.Call) {
	use := *call.Tool
	use.Failed = a.Failed
	for _, content := range a.Pictures {
		use.Pictures = append(use.Pictures, tx.Artifacts.Put(schemas.ArtifactPicture, content))
	}
	call.Tool = &use
	call.Outcome = a.outcome
	call.OutputRef = new(tx.Artifacts.PutText(schemas.ArtifactOutput, a.Text))
	call.Told = true
}

// interrupt leaves a call for the owner to look into, unless the owner has said that its tool is safe to call twice.
func interrupt(call *schemas.Call) schemas.CallStatus {
	if !call.Tool.Repeatable {
		call.Outcome = "it was interrupted, and what it did is unknown"
		return schemas.CallUnknown
	}
	use := *call.Tool
	use.Failed = true
	call.Tool = &use
	call.Outcome = "it was interrupted, and is safe to make again"
	return schemas.CallFinished
}

// advanceTool is [Calls.Advance] for a call of a server's tool.
func (c Calls) advanceTool(ctx context.Context, call schemas.Call) (progress Progress, err error) {
	if call.Status == schemas.CallPermitted {
		call, err = c.move(ctx, call, func(_ *records.Tx, call *schemas.Call) schemas.CallStatus { return interrupt(call) })
	}
	if err == nil && call.Status == schemas.CallUnknown && call.Proof == "" {
		progress.Wait, err = c.proveTool(ctx, call)
	}
	progress.Ready = call.Status == schemas.CallApproved
	progress.Settled = call.Status.Settled()
	return progress, err
}

// proveTool records that nothing of an interrupted call runs here. While its server may, it says when to look again.
func (c Calls) proveTool(ctx context.Context, call schemas.Call) (wait time.Duration, err error) {
	proof, err := records.Get(ctx, c.Journal, func(v *records.View) (string, error) {
		server, runsHere := v.Commands.Get(call.Tool.CommandID)
		switch {
		case !runsHere:
			return "its connection is closed; the server is elsewhere, and may have gone on", nil
		case server.Accounted != nil:
			return string(server.Accounted.Proof.Method), nil
		}
		return "", nil
	})
	if proof == "" {
		return helperInterval, err
	}
	_, err = c.move(ctx, call, func(_ *records.Tx, call *schemas.Call) schemas.CallStatus {
		call.Proof = proof
		return schemas.CallUnknown
	})
	return 0, err
}
