package records

import (
	"cmp"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/records/chain"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Tx appends entries, and sees its own.
type Tx struct {
	*View
	Origin

	last      *schemas.Entry
	artifacts []schemas.ArtifactRef // stored, and waiting for the entry that publishes them
	stir      stir
	// Revised lists the records that this transaction published.
	Revised []schemas.RecordRef
}

// Event is an entry before the recorder has sequenced it. An empty ID is allocated.
type Event struct {
	ID          schemas.ID
	Type        schemas.EntryType
	Scope       schemas.Scope
	ExecutionID schemas.ID
	CommandID   schemas.ID
	// Under is the admission to cite when the transaction has none of its own.
	Under schemas.ID
	// Quiet entries are left out of listings unless asked for.
	Quiet bool
	Body  any
}

// Append chains an event, with the artifacts stored since the last one, and projects it.
func (tx *Tx) Append(event Event) schemas.Entry {
	if tx.last == nil {
		head := tx.Head()
		tx.last = &head
	}
	entry := schemas.Entry{
		Seq: tx.last.Seq + 1, Previous: tx.last.Hash, ID: cmp.Or(event.ID, schemas.NewID()),
		Type: event.Type, Time: schemas.At(time.Now()), Scope: event.Scope,
		Actor: tx.Actor, Producer: tx.Producer, Host: tx.journal.host, AuthorizationRef: cmp.Or(tx.AuthorizationRef, event.Under),
		ExecutionID: event.ExecutionID, CommandID: event.CommandID, Artifacts: tx.artifacts,
	}
	var stored []byte
	var err error
	if entry.Body, err = json.Marshal(event.Body); err == nil {
		stored, err = chain.Seal(&entry)
	}
	if _, taken := tx.Entry(entry.ID); taken {
		err = fmt.Errorf("the event ID %s is taken", entry.ID)
	}
	var news schemas.Notice
	if err == nil {
		news = tx.newsOf(entry)
		err = tx.project(entry)
	}
	if err != nil && tx.err == nil {
		tx.err = fmt.Errorf("%w: %s: %w", ErrRejected, entry.Type, err)
	}
	tx.exec(`INSERT INTO entries VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`, entry.Seq, entry.ID, entry.Type,
		entry.Scope.ProjectID, entry.Scope.WorkspaceID, entry.ExecutionID, entry.CommandID, flag(event.Quiet), string(stored))
	tx.last, tx.artifacts = &entry, nil
	include(&tx.stir.Scopes, entry.Scope)
	if entry.Type == schemas.EntryPolicyPublished || entry.Type == schemas.EntryRecordPublished {
		include(&tx.stir.Scopes, Rights)
	}
	if entry.CommandID == "" && entry.Type != schemas.EntryToolAnswered && entry.Type != schemas.EntryRequestAdmitted {
		include(&tx.stir.Scopes, Executions(entry.Scope))
	}
	if !event.Quiet && entry.ExecutionID == "" && entry.Type != schemas.EntryRequestRefused {
		include(&tx.stir.Scopes, Milestones(entry.Scope), Milestones(schemas.System()))
	}
	tx.post(entry)
	tx.Notify(news)
	return entry
}

// Publish appends the revision after current, or the first if current is a ref with revision 0.
func (tx *Tx) Publish(current schemas.RecordRef, payload schemas.Payload) schemas.RecordRef {
	record := schemas.Record{Envelope: schemas.Envelope{
		SchemaVersion: 1, Kind: payload.RecordKind(), ID: current.ID, Scope: current.Scope, Revision: current.Revision + 1,
		CreatedAt: schemas.At(time.Now()), CreatedBy: tx.Actor, AuthorizationRef: tx.AuthorizationRef,
	}}
	if current.Revision > 0 {
		record.Supersedes = &current
	}
	var err error
	record.Payload, err = json.Marshal(payload)
	tx.check(err)
	tx.Append(Event{Type: schemas.EntryRecordPublished, Scope: current.Scope, Body: schemas.RecordPublished{Record: record}})
	tx.Revised = append(tx.Revised, record.Ref())
	return record.Ref()
}

// OnExecution appends an event of an execution.
func (tx *Tx) OnExecution(e schemas.Execution, kind schemas.EntryType, body any) schemas.Entry {
	return tx.Append(Event{Type: kind, Scope: e.Scope, ExecutionID: e.ID, Under: e.AuthorizationRef, Body: body})
}

// OnCommand appends an event of a command.
func (tx *Tx) OnCommand(c schemas.Command, kind schemas.EntryType, body any) schemas.Entry {
	return tx.Append(CommandEvent(c, kind, body))
}

// CommandEvent binds an event to a command.
func CommandEvent(c schemas.Command, kind schemas.EntryType, body any) Event {
	return Event{Type: kind, Scope: c.Scope, ExecutionID: c.ExecutionID, CommandID: c.ID, Under: c.AuthorizationRef, Body: body}
}

func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}
