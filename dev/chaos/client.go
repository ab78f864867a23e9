package main

import (
	"bytes"
	"context"
	"time"

	"github.com/mosaic-agents/mosaic/dev/chaos/witness"
	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/schemas"
)

// client is a program that runs commands in one workspace, some of them without waiting.
type client struct {
	standing schemas.Execution
	// receipts are for all that the daemon said it had.
	receipts []schemas.Receipt
}

// sendCommands does what clients are told to: it repeats a request until it is answered.
func (c *client) sendCommands(ctx context.Context, rig *harness.Rig, w *witness.Witness) {
	for n := 0; ctx.Err() == nil; n++ {
		request := schemas.Request{
			Operation:     schemas.OpCommandExecute,
			Scope:         c.standing.Scope,
			AssignmentRef: c.standing.AssignmentRef,
		}
		p := schemas.Shell(c.standing, w.LedgerScript())
		p.Detach = n%2 == 0
		frame, _ := request.Encode(p) // these parameters always encode
		for answered := c.send(rig, frame); !answered && pause(ctx, 200*time.Millisecond); {
			answered = c.send(rig, frame)
		}
		if !p.Detach { // otherwise the next has to wait for the lease
			pause(ctx, time.Second)
		}
	}
}

// send goes through the CLI, since the daemon knows its callers by their user.
func (c *client) send(rig *harness.Rig, frame []byte) (answered bool) {
	cmd := rig.CLI("--socket", rig.Paths().Socket(), "request")
	cmd.Stdin = bytes.NewReader(frame)
	responses, _ := harness.Lines[schemas.Response](harness.Start(cmd)()) // a fault may leave none
	for _, response := range responses {
		if response.Receipt != nil {
			c.receipts = append(c.receipts, *response.Receipt)
		}
	}
	return len(responses) > 0
}

// interruption is a row of `recover list`: a command, or a call of an MCP server.
type interruption struct {
	ID     schemas.ID           `json:"id"`
	Phase  schemas.CommandPhase `json:"phase"`
	Status schemas.CallStatus   `json:"status"`
}

// settleInterruptions is a person who keeps whatever an interrupted command did.
func (r *round) settleInterruptions(ctx context.Context) {
	for pause(ctx, time.Second) {
		interruptions, _ := list[interruption](r.ask("recover", "list")) // no answer means that it asks again
		for _, i := range interruptions {
			if i.Phase == schemas.CommandIsUndecided || i.Status == schemas.CallUnknown {
				r.ask("recover", "resolve", string(i.ID), "--keep", "--note", "Leave it at that.")
			}
		}
	}
}
