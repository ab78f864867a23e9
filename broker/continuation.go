package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/engine"
	"github.com/mosaic-agents/mosaic/engine/harness"
	"github.com/mosaic-agents/mosaic/engine/session"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/records/timeline"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/briefing"
	"github.com/mosaic-agents/mosaic/supervisor/files"
	"github.com/mosaic-agents/mosaic/supervisor/transcript"
)

// continuation is all that it takes to go on from a moment in the past, worked out before the request's admission.
// A fork, a rewind and the choice of a candidate differ only in where they put it.
type continuation struct {
	moment timeline.Moment
	answer schemas.WentBack
	// start is a storage that began with the same files as the moment's, and was the record of one that names it.
	start records.Storage
	was   schemas.Workspace
	// storageID names the new files.
	storageID    schemas.ID
	conversation session.Prefix
	transcript   []schemas.Event
	// unheard is what the moment's last calls did, if a crash kept that out of the conversation.
	unheard string
	authors []schemas.Actor
	// baseline is set if one was taken on the files that the moment's work started from.
	baseline *schemas.Baseline
}

// continuationAt prepares to go on from a moment on a timeline of the request's workspace.
func continuationAt(c *call, v *records.View, past *timeline.Timeline, m timeline.Moment) (*continuation, error) {
	next := &continuation{moment: m, storageID: schemas.NewID()}
	if steps := past.StepsTo(m); len(steps) > 0 {
		next.answer.Step = cmp.Or(steps[len(steps)-1].Number, len(steps)) // a candidate's get their numbers later
	}
	next.answer.NotUndone = past.NotUndone(m)
	if err := cmp.Or(v.Hosts.Local(m.Scope), next.findStart(v, c.Scope)); err != nil {
		return nil, err
	}
	if err := next.cutConversation(v, c.Scope, c.Supervisor.Disk); err != nil {
		return nil, err
	}
	next.transcript = transcript.Until(v, m.Scope, m.SessionID, m.Seq)
	if next.conversation.Results < m.Unsettled {
		next.unheard = briefing.MissedBetween(v, m.Scope, m.CheckpointSeq, m.Seq)
	}
	next.authors = v.Storages.AuthorsAt(v.Storages.OrZero(m.StorageID), m.Seq)
	if run := v.Runs.OrZero(m.RunID); run.Baseline != nil && v.Storages.StartedAs(run.Scope, run.Baseline.Tree) == m.Seed {
		next.baseline = &schemas.Baseline{Tree: m.Seed, Checks: run.Baseline.Checks, TakenFor: run.Baseline.TakenFor}
	}
	return next, nil
}

// findStart also looks in the request's own workspace, since the one that a fork came from may have been pruned.
func (next *continuation) findStart(v *records.View, own schemas.Scope) error {
	storages := append([]records.Storage{v.Storages.OrZero(next.moment.StorageID)}, v.Storages.In(own)...)
	i := slices.IndexFunc(storages, func(s records.Storage) bool { return s.Seed == next.moment.Seed })
	if i < 0 || next.moment.Seed == "" {
		return schemas.Refuse(schemas.ReasonRetired, "the files of %s were pruned", next.moment.Scope)
	}
	next.start = storages[i]
	for ref := v.Workspaces.Known(next.start.Scope).Ref(); ref.Revision > 0; ref.Revision-- {
		next.was = records.Known[schemas.Workspace](v, ref).Payload
		if next.was.StorageID == next.start.ID {
			break
		}
	}
	if next.was.LocalRef != nil && v.Artifacts.IsPruned(*next.was.LocalRef) {
		next.was.LocalRef = nil
	}
	return nil
}

// cutConversation likewise falls back on the conversations that the request's own workspace went on from.
func (next *continuation) cutConversation(v *records.View, own schemas.Scope, disk *files.Disk) error {
	m := next.moment
	if m.SessionID == "" {
		return refuse.Missing("the agent had said nothing by then")
	}
	sessions := []schemas.ID{m.SessionID}
	for _, other := range records.All[schemas.Session](v, records.Filter{Scope: own}) {
		if other.Payload.Mode == schemas.SessionContinued {
			sessions = append(sessions, other.ID)
		}
	}
	var failure error
	for _, id := range sessions {
		file, err := recordedConversation(v, disk, id)
		if err == nil {
			next.conversation, err = session.Cut(file, session.FromRecorded(m.Checkpoint), m.Unsettled)
		}
		if err == nil {
			return nil
		}
		failure = cmp.Or(failure, err)
	}
	if errors.Is(failure, os.ErrNotExist) {
		failure = session.ErrMissing
	}
	return refuse.Missing("%s, so the work cannot go on from there; put it back from a backup", failure)
}

// recordedConversation reads as much of a session's file as the journal vouches for.
func recordedConversation(v *records.View, disk *files.Disk, id schemas.ID) ([]byte, error) {
	known := v.Sessions.Checkpoint(id)
	if entry, adopted := v.Sessions.Adoption(id); adopted && entry.Seq == known.Seq {
		return v.Artifacts.Content(records.BodyOf[schemas.SessionAdoption](v, entry).FileRef), nil
	}
	file, err := os.ReadFile(filepath.Join(disk.SessionDir(id), engine.SessionFile))
	if err != nil {
		return nil, err
	}
	whole, err := session.Cut(file, session.FromRecorded(known.Checkpoint), 0)
	return whole.File, err
}

// makeFiles makes the moment's files for a workspace, and then has adopt record them. If they replace a storage, its
// ignored files come along.
func (next *continuation) makeFiles(
	ctx context.Context, c *call, scope schemas.Scope, replaces schemas.ID, adopt func(*records.Tx, files.Seeded) error,
) (answer any, err error) {
	ahead := files.Ahead{
		Scope:        scope,
		Next:         schemas.Workspace{StorageID: next.storageID, LocalRef: next.was.LocalRef},
		Open:         c.Journal.Open,
		InheritsFrom: replaces,
		From:         &files.Past{Start: next.start, Snapshot: next.moment.Snapshot},
	}
	err = c.Supervisor.Workspaces.SeedAhead(ctx, ahead, func(seeded files.Seeded) (err error) {
		answer, err = c.admit(ctx, func(tx *records.Tx) (any, error) {
			err := adopt(tx, seeded)
			return next.answer, err
		})
		return err
	})
	return answer, err
}

// record moves a workspace to the new files, and its agent to the new conversation. News is what the agent is told.
func (next *continuation) record(tx *records.Tx, scope schemas.Scope, seeded files.Seeded, owner schemas.Actor, news string) {
	next.recordConversation(tx, scope)
	current := tx.Workspaces.Known(scope)
	workspace := current.Payload
	workspace.StorageID = next.storageID
	workspace.Source = next.was.Source
	workspace.Layers = next.was.Layers
	workspace.Conflicts = next.was.Conflicts
	workspace.LocalRef = next.was.LocalRef
	holdSources(tx, workspace)
	tx.Records.Publish(current.Ref(), workspace)

	if effects := next.answer.NotUndone; effects != nil {
		const text = "Later work, which you do not see here, acted outside the workspace. That is not undone: %s."
		news += "\n\n" + fmt.Sprintf(text, inert.Clip(strings.Join(effects, "; "), briefing.MaxExcerpt))
	}
	m := next.moment
	seeded.Continuing(schemas.Continuation{
		Scope:   m.Scope,
		AgentID: m.AgentID,
		RunID:   m.RunID,
		Seq:     m.Seq,
		Step:    next.answer.Step,
		Authors: next.authors,
		NoteRef: tx.Artifacts.PutText(schemas.ArtifactPrompt, strings.TrimSpace(next.unheard+"\n\n"+news)),
	}).Record(tx, owner)
}

func (next *continuation) recordConversation(tx *records.Tx, scope schemas.Scope) {
	id, m := schemas.NewID(), next.moment
	source := policy.FindOrZero[schemas.Session](tx.Records, m.Scope, m.SessionID)
	tx.Records.Publish(schemas.RecordRef{ID: id, Scope: scope}, schemas.Session{
		AgentID:        m.AgentID,
		Mode:           schemas.SessionContinued,
		PredecessorRef: new(source.Ref()),
		HarnessRef:     harness.Ref,
		NativeID:       source.Payload.NativeID,
		StorageID:      id,
		AdoptionRef:    source.Payload.AdoptionRef,
	})
	file := tx.Artifacts.Put(schemas.ArtifactSessionFile, next.conversation.File)
	tx.Append(records.Event{Type: schemas.EntrySessionAdopted, Scope: scope, Body: schemas.SessionAdoption{
		SessionID:     id,
		AgentID:       m.AgentID,
		OriginalRef:   file,
		Version:       session.FormatVersion,
		FileRef:       file,
		Checkpoint:    next.conversation.At.Recorded(),
		TranscriptRef: tx.Artifacts.PutJSON(schemas.ArtifactTranscript, next.transcript),
	}})
}

// isFinished reports whether a run that goes on from here has only to check its files, unless it is told more.
func (next *continuation) isFinished(text schemas.Text) bool {
	return next.moment.Summary != nil && text == ""
}

// event is what the continuation means for the run that goes on from it.
func (next *continuation) event(tx *records.Tx, finished bool) policy.WentBack {
	return policy.WentBack{
		Storage:  next.storageID,
		Prompt:   tx.Artifacts.PutText(schemas.ArtifactPrompt, "Go on with the task from here."),
		Summary:  next.moment.Summary,
		Finished: finished,
		Baseline: next.baseline,
	}
}
