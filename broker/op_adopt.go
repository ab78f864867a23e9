package broker

import (
	"cmp"
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/broker/work"
	"github.com/mosaic-agents/mosaic/engine/harness"
	"github.com/mosaic-agents/mosaic/engine/session"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/transcript"
)

// adoptSession takes effect in one transaction, so before that there is nothing to roll back but the
// upload. An approved file that turns out unfit leaves a receipt of its failure.
func adoptSession(ctx context.Context, c *call, p schemas.AdoptSession) (any, error) {
	if err := c.preflight(ctx); err != nil {
		return nil, err
	}
	var original []byte
	var imported session.Imported
	var unfit, err error
	if !c.Replayed {
		if original, err = c.Journal.Uploads.ReadBody(c.Actor, p.Snapshot, session.MaxImportBytes); err != nil {
			return nil, err
		}
		imported, unfit = session.Import(original)
	}
	answer, err := c.admit(ctx, func(tx *records.Tx) (any, error) {
		adoption := schemas.Adoption{AgentID: p.AgentID, Snapshot: schemas.DigestOf(original)}
		if err := mayAdopt(c.Request, tx.View, p.DecisionRef, adoption); err != nil {
			return nil, err
		} else if unfit != nil {
			failed := schemas.AdoptionFailed{
				Adoption: adoption,
				Refusal: schemas.Refusal{
					Reason: schemas.ReasonInvalidRequest, Message: inert.Printable(unfit.Error()),
				},
			}
			tx.Append(records.Event{Type: schemas.EntryAdoptionFailed, Scope: c.Scope, Body: failed})
			return failed, nil
		}
		return recordAdoption(c.Request, tx, p, original, imported), nil
	})
	var failed schemas.AdoptionFailed
	if err == nil && json.Unmarshal(answer, &failed) == nil && failed.Refusal.Reason != "" {
		return nil, &failed.Refusal
	}
	return answer, err
}

func mayAdopt(req *access.Request, v *records.View, ref schemas.RecordRef, adoption schemas.Adoption) error {
	agent := schemas.Actor{Kind: schemas.Agent, ID: adoption.AgentID}
	if err := cmp.Or(req.Visible(v, ref), policy.Member(v.Records, agent, req.Scope)); err != nil {
		return err
	}
	decision, err := policy.Approval(v.Records, &ref, schemas.DecideAdoption)
	if err != nil {
		return err
	}
	approved := records.Document[schemas.DecisionBasis](v, decision.Payload.BasisRef).Adoption
	subjects := decision.Payload.Subjects
	isHere := func(subject schemas.RecordRef) bool { return subject.Scope == req.Scope }
	if approved == nil || *approved != adoption || !slices.ContainsFunc(subjects, isHere) {
		const text = "decision %s did not approve this file for agent %s in %s"
		return refuse.Forbidden(text, ref.ID.Short(), adoption.AgentID, req.Scope)
	}
	for _, earlier := range records.All[schemas.Session](v, records.Filter{Scope: req.Scope}) {
		if work.SameOwner(earlier.Payload.AdoptionRef, &ref) {
			return refuse.Conflict("decision %s was used already, for session %s", ref.ID.Short(), earlier.ID.Short())
		}
	}
	if holder, held := v.Executions.Claim(req.Scope, adoption.AgentID); held {
		const text = "agent %s is active here; `mosaic execution stop %s` first"
		return schemas.Refuse(schemas.ReasonUnsafeReplacement, text, adoption.AgentID, holder.ID.Short())
	}
	return nil
}

func recordAdoption(
	req *access.Request, tx *records.Tx, p schemas.AdoptSession, original []byte, imported session.Imported,
) schemas.SessionAdoption {
	id, at := schemas.NewID(), imported.At
	record := schemas.Session{
		AgentID:     p.AgentID,
		Mode:        schemas.SessionAdopted,
		HarnessRef:  harness.Ref,
		StorageID:   id,
		AdoptionRef: &p.DecisionRef,
		NativeID:    schemas.Label(inert.Line(at.NativeID, 256)),
	}
	if earlier, ok := tx.Sessions.Current(req.Scope, p.AgentID); ok {
		record.PredecessorRef = new(earlier.Ref())
	}
	tx.Records.Publish(schemas.RecordRef{ID: id, Scope: req.Scope}, record)
	adoption := schemas.SessionAdoption{
		SessionID:     id,
		AgentID:       p.AgentID,
		Version:       imported.Version,
		LeftOut:       imported.LeftOut,
		OriginalRef:   tx.Artifacts.Put(schemas.ArtifactSessionFile, original),
		FileRef:       tx.Artifacts.Put(schemas.ArtifactSessionFile, imported.File),
		Checkpoint:    at.Recorded(),
		TranscriptRef: tx.Artifacts.PutJSON(schemas.ArtifactTranscript, transcript.Adopted(imported.Transcript)),
	}
	tx.Append(records.Event{Type: schemas.EntrySessionAdopted, Scope: req.Scope, Body: adoption})
	return adoption
}
