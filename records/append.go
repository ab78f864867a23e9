package records

import (
	"cmp"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/records/chain"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Tx appends entries, and sees its own. It has a writer in place of each reader whose subject can be changed.
type Tx struct {
	*View
	Origin

	Artifacts    ArtifactWriter
	Records      RecordWriter
	Tasks        TaskWriter
	Runs         RunWriter
	Executions   ExecutionWriter
	Commands     CommandWriter
	Messages     MessageWriter
	Remarks      RemarkWriter
	Questions    QuestionWriter
	Calls        CallWriter
	Knowledge    KnowledgeWriter
	Accounts     AccountWriter
	Triggers     TriggerWriter
	Notices      NoticeWriter
	Hosts        HostWriter
	Forges       ForgeWriter
	Publications PublicationWriter
	Outbox       OutboxWriter

	last      *schemas.Entry
	artifacts []schemas.ArtifactRef // stored, and waiting for the entry that publishes them
	wakeups   wakeups
	// Revised lists the records that this transaction published.
	Revised []schemas.RecordRef
}

func newTx(v *View, origin Origin) *Tx {
	tx := &Tx{View: v, Origin: origin}
	tx.Artifacts = ArtifactWriter{v.Artifacts, tx}
	tx.Records = RecordWriter{v.Records, tx}
	tx.Tasks = TaskWriter{v.Tasks, tx}
	tx.Runs = RunWriter{v.Runs, tx}
	tx.Executions = ExecutionWriter{v.Executions, tx}
	tx.Commands = CommandWriter{v.Commands, tx}
	tx.Messages = MessageWriter{v.Messages, tx}
	tx.Remarks = RemarkWriter{v.Remarks, tx}
	tx.Questions = QuestionWriter{v.Questions, tx}
	tx.Calls = CallWriter{v.Calls, tx}
	tx.Knowledge = KnowledgeWriter{v.Knowledge, tx}
	tx.Accounts = AccountWriter{v.Accounts, tx}
	tx.Triggers = TriggerWriter{v.Triggers, tx}
	tx.Notices = NoticeWriter{v.Notices, tx}
	tx.Hosts = HostWriter{v.Hosts, tx}
	tx.Forges = ForgeWriter{v.Forges, tx}
	tx.Publications = PublicationWriter{v.Publications, tx}
	tx.Outbox = OutboxWriter{v.Outbox, tx}
	return tx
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
		head := tx.Entries.Head()
		tx.last = &head
	}
	entry := schemas.Entry{
		Seq:              tx.last.Seq + 1,
		Previous:         tx.last.Hash,
		ID:               cmp.Or(event.ID, schemas.NewID()),
		Type:             event.Type,
		Time:             schemas.At(time.Now()),
		Scope:            event.Scope,
		Actor:            tx.Actor,
		Producer:         tx.Producer,
		Host:             tx.journal.host,
		AuthorizationRef: cmp.Or(tx.AuthorizationRef, event.Under),
		ExecutionID:      event.ExecutionID,
		CommandID:        event.CommandID,
		Artifacts:        tx.artifacts,
	}
	var stored []byte
	var err error
	entry.Body, err = json.Marshal(event.Body)
	if err == nil {
		stored, err = chain.Seal(&entry)
	}
	if _, taken := tx.Entries.Get(entry.ID); taken {
		err = fmt.Errorf("the event ID %s is taken", entry.ID)
	}
	var news schemas.Notice
	var was schemas.RunStatus
	if err == nil {
		news = newsOf(tx.View, entry)
		was = statusBefore(tx.View, entry)
		err = project(tx.View, entry)
	}
	if err != nil && tx.err == nil {
		tx.err = fmt.Errorf("%w: %s: %w", ErrRejected, entry.Type, err)
	}
	tx.exec(`INSERT INTO entries VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`, entry.Seq, entry.ID, entry.Type,
		entry.Scope.ProjectID, entry.Scope.WorkspaceID, entry.ExecutionID, entry.CommandID,
		flag(event.Quiet), string(stored))
	tx.last = &entry
	tx.artifacts = nil
	include(&tx.wakeups.Scopes, entry.Scope)
	if entry.Type == schemas.EntryPolicyPublished || entry.Type == schemas.EntryRecordPublished {
		include(&tx.wakeups.Scopes, Rights)
	}
	if entry.CommandID == "" && entry.Type != schemas.EntryToolAnswered && entry.Type != schemas.EntryRequestAdmitted {
		include(&tx.wakeups.Scopes, ExecutionChanges(entry.Scope))
	}
	if !event.Quiet && entry.ExecutionID == "" && entry.Type != schemas.EntryRequestRefused {
		include(&tx.wakeups.Scopes, Milestones(entry.Scope), Milestones(schemas.System()))
	}
	tx.Outbox.post(entry, was)
	tx.Outbox.postToPublications(entry)
	tx.Notices.Queue(news)
	return entry
}

func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}
