package broker

import (
	"context"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/internal/outside/privilege"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/calls"
)

// decideApproval has the helper check a signature before it is taken, so that a bad one costs nothing. The
// helper checks it again when the call is made, and trusts nothing that is recorded here.
func decideApproval(ctx context.Context, c *call, p schemas.DecideApproval) (any, error) {
	var call schemas.Call
	undecided := func(v *records.View) error {
		call = v.Calls.OrZero(p.CallID)
		overdue := call.Status == schemas.CallWaiting && !time.Now().Before(call.ExpiresAt.Time())
		switch {
		case call.Scope != c.Scope:
			return refuse.Missing("there is no privileged call %s in %s", p.CallID, c.Scope)
		case call.DecidedBy != nil:
			verdict := "denied"
			if call.Signature != nil {
				verdict = "approved"
			}
			return refuse.Conflict("call %s was already %s by %s", call.ID.Short(), verdict, call.DecidedBy.ID)
		case call.Status == schemas.CallExpired || overdue:
			return schemas.Refuse(schemas.ReasonExpired, "call %s expired at %s", call.ID.Short(), call.ExpiresAt)
		case call.Status == schemas.CallWithdrawn:
			return refuse.Conflict("call %s waits for no approval: it is withdrawn (%s)", call.ID.Short(), call.Outcome)
		case call.Status != schemas.CallWaiting:
			return refuse.Conflict("call %s waits for no approval: it is %s", call.ID.Short(), call.Status)
		}
		return nil
	}
	err := c.preflight(ctx)
	if err == nil && !c.Replayed && p.Signature != nil {
		err = c.Supervisor.Calls.WithdrawOvertaken(ctx)
	}
	if err == nil && !c.Replayed {
		err = c.Journal.Read(ctx, undecided)
	}
	var signer privilege.Signer
	here := call.Host == c.Journal.Host() // another host's helper is asked by that host, when it makes the call
	if err == nil && !c.Replayed && p.Signature != nil && here {
		signer, err = askHelper(ctx, func(ctx context.Context) (privilege.Signer, error) {
			return c.Supervisor.Calls.Helper.Check(ctx, calls.AsCall(call), *calls.AsApproval(call, *p.Signature))
		})
	}
	var answer any
	if err == nil {
		answer, err = c.admit(ctx, func(tx *records.Tx) (any, error) {
			if err := undecided(tx.View); err != nil {
				return nil, err
			}
			status := schemas.CallApproved
			call.DecidedBy = new(c.Principal())
			call.Signature = p.Signature
			if p.Signature == nil {
				status = schemas.CallDenied
				call.Outcome = "approval denied"
			} else {
				call.Signer = strings.TrimSpace(signer.Name + " " + signer.Fingerprint)
				call.ExpiresAt = p.Signature.ExpiresAt
			}
			if p.Reason != "" {
				call.NoteRef = new(tx.Artifacts.PutText(schemas.ArtifactNote, string(p.Reason)))
			}
			err := tx.Calls.Move(call, status)
			call.Status = status
			return call, err
		})
	}
	late := schemas.ReasonOf(err) == schemas.ReasonControlConflict && call.DecidedBy != nil
	if here && (late || err == nil && call.Status == schemas.CallDenied) {
		// The journal has it either way.
		_, _ = askHelper(ctx, func(ctx context.Context) (any, error) {
			decision := privilege.Denied
			if late {
				decision = privilege.Superseded
			}
			return nil, c.Supervisor.Calls.Helper.Note(ctx, calls.AsCall(call), decision, c.Principal().String())
		})
	}
	return answer, err
}

// resolveCall settles an interrupted call on a person's word, once the helper has proven it stopped.
func resolveCall(req *access.Request, tx *records.Tx, call schemas.Call, p schemas.ResolveRecovery) error {
	switch {
	case call.Scope != req.Scope || call.Status != schemas.CallUnknown:
		return refuse.Missing("there is no interrupted call %s in %s", call.ID, req.Scope)
	case p.Undo:
		return refuse.Invalid("a call cannot be undone from here; put right what it did, then use --keep")
	case call.Proof == "" && call.Tool != nil:
		const text = "the server of call %s is not proven stopped yet; try again in a moment"
		return schemas.Refuse(schemas.ReasonUnknownEffects, text, call.ID.Short())
	case call.Proof == "":
		const text = "call %s is not proven stopped yet, and no decision can stand in for that; " +
			"is mosaic-priv running?"
		return schemas.Refuse(schemas.ReasonUnknownEffects, text, call.ID.Short())
	}
	call.NoteRef = new(tx.Artifacts.PutText(schemas.ArtifactNote, string(p.Note)))
	return tx.Calls.Move(call, schemas.CallRecovered)
}
