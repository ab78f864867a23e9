package schemas

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"
)

// EntryType says what a journal entry records, and so which body it has.
type EntryType string

// The entry types.
const (
	EntryRequestAdmitted    EntryType = "request.admitted"
	EntryRequestRefused     EntryType = "request.refused"
	EntryPolicyPublished    EntryType = "policy.published"
	EntryRecordPublished    EntryType = "record.published"
	EntryWorkProposed       EntryType = "work.proposed"
	EntryWorkspaceSeeded    EntryType = "workspace.seeded"
	EntryWorkspaceRepaired  EntryType = "workspace.repaired"
	EntryWorkspacePruned    EntryType = "workspace.pruned"
	EntryWorkspacePlaced    EntryType = "workspace.placed"
	EntryHostChanged        EntryType = "host.changed"
	EntryJournalRestored    EntryType = "journal.restored"
	EntryExecutionAdmitted  EntryType = "execution.admitted"
	EntryExecutionPermit    EntryType = "execution.permitted"
	EntryExecutionStarted   EntryType = "execution.started"
	EntryExecutionStopping  EntryType = "execution.stopping"
	EntryExecutionStopped   EntryType = "execution.stopped"
	EntryExecutionCompared  EntryType = "execution.compared"
	EntryExecutionNoticed   EntryType = "execution.noticed"
	EntryTransferRequested  EntryType = "transfer.requested"
	EntryTransferSettled    EntryType = "transfer.settled"
	EntryInputQueued        EntryType = "input.queued"
	EntryInputDropped       EntryType = "input.dropped"
	EntryTurnInterrupted    EntryType = "turn.interrupted"
	EntryMessageChanged     EntryType = "message.changed"
	EntrySessionAdopted     EntryType = "session.adopted"
	EntryAdoptionFailed     EntryType = "session.adoption-failed"
	EntryTurnStarted        EntryType = "turn.started"
	EntryModelReplied       EntryType = "model.replied"
	EntryModelCharged       EntryType = "model.charged"
	EntryToolAnswered       EntryType = "tool.answered"
	EntryTurnSettled        EntryType = "turn.settled"
	EntryCommandIntent      EntryType = "command.intent"
	EntryCommandPermit      EntryType = "command.permitted"
	EntryCommandFence       EntryType = "command.fenced"
	EntryCommandStarted     EntryType = "command.started"
	EntryCommandConnected   EntryType = "command.connected"
	EntryCommandFinished    EntryType = "command.finished"
	EntryCommandAccounted   EntryType = "command.accounted"
	EntryCommandRecovered   EntryType = "command.recovered"
	EntryFileIntent         EntryType = "file.intent"
	EntryFileFinished       EntryType = "file.finished"
	EntryResultSubmitted    EntryType = "result.submitted"
	EntryResultChecked      EntryType = "result.checked"
	EntryResultTested       EntryType = "result.tested"
	EntryAccountChanged     EntryType = "account.changed"
	EntryAccountReached     EntryType = "account.reached"
	EntryTriggerChanged     EntryType = "trigger.changed"
	EntryTriggerFired       EntryType = "trigger.fired"
	EntryCallChanged        EntryType = "call.changed"
	EntryQuestionChanged    EntryType = "question.changed"
	EntryLandingChanged     EntryType = "landing.changed"
	EntryRemarkChanged      EntryType = "remark.changed"
	EntryNoticeChanged      EntryType = "notice.changed"
	EntryForgeChanged       EntryType = "forge.changed"
	EntryPublicationChanged EntryType = "publication.changed"
	EntryFeedbackChanged    EntryType = "feedback.changed"
	EntryCommentChanged     EntryType = "comment.changed"
	EntryRunChanged         EntryType = "run.changed"
)

// Producer is the part of the daemon that vouches for an entry.
type Producer string

// The producers. The broker admits; the supervisor observes.
const (
	ByBroker     Producer = "broker"
	BySupervisor Producer = "supervisor"
)

// Entry is one link of the journal's hash chain.
//
//schema:dispatch type body
type Entry struct {
	Seq      int64     `json:"seq" schema:"minimum=1"`
	ID       ID        `json:"id"`
	Type     EntryType `json:"type"`
	Time     Time      `json:"time"`
	Scope    Scope     `json:"scope"`
	Actor    Actor     `json:"actor"`
	Producer Producer  `json:"producer"`
	Host     ID        `json:"host"`
	// AuthorizationRef is the request.admitted entry under which this happened.
	AuthorizationRef ID `json:"authorizationRef,omitzero"`
	ExecutionID      ID `json:"executionId,omitzero"`
	CommandID        ID `json:"commandId,omitzero"`
	// Artifacts were made durable before this entry, and are published by it.
	Artifacts []ArtifactRef  `json:"artifacts,omitzero"`
	Body      jsontext.Value `json:"body"`
	// Previous is the hash of the entry before, and for the first the digest of the epoch.
	Previous Digest `json:"previous"`
	// Hash is the fingerprint of the entry without this field.
	Hash Digest `json:"hash,omitzero"`
}

// RequestAdmitted authorizes the entries of its transaction, which it closes.
//
//schema:body request.admitted
type RequestAdmitted struct {
	RequestID     RequestID `json:"requestId"`
	Operation     Operation `json:"operation"`
	RequestDigest Digest    `json:"requestDigest"`
	// OnBehalfOf is the person whose authority a service used.
	OnBehalfOf *Actor `json:"onBehalfOf,omitzero"`
	// PartOf is the admission of the request that this one was made for, in the same transaction.
	PartOf        ID          `json:"partOf,omitzero"`
	AssignmentRef *RecordRef  `json:"assignmentRef,omitzero"`
	Delegations   []RecordRef `json:"delegations,omitzero"`
	// Answer is what a retry is told. A read stores none, and is answered anew.
	Answer jsontext.Value `json:"answer,omitzero"`
}

// RequestRefused notes a well-formed request that was turned down.
//
//schema:body request.refused
type RequestRefused struct {
	RequestID RequestID `json:"requestId"`
	Operation Operation `json:"operation"`
	Reason    Reason    `json:"reason"`
	// These are set if it was not authorized: the file that it named, and who or what refused.
	Path    Path   `json:"path,omitzero"`
	Problem string `json:"problem,omitzero"`
}

// PolicyPublished is the difference that one application of policy made.
//
//schema:body policy.published
type PolicyPublished struct {
	Published []Definition  `json:"published"`
	Withdrawn []RegistryRef `json:"withdrawn"`
}

// RecordPublished adds a revision.
//
//schema:body record.published
type RecordPublished struct {
	Record Record `json:"record"`
}

// ProposalMade is a suggestion. It approves nothing.
//
//schema:body work.proposed
type ProposalMade struct {
	ProposalRef ArtifactRef `json:"proposalRef"`
}

// WorkspaceSeeded says on which host a workspace's files were made.
//
//schema:body workspace.seeded
type WorkspaceSeeded struct {
	StorageID ID     `json:"storageId"`
	Snapshot  Digest `json:"snapshot"`
	BootID    string `json:"bootId"`
	// Base is the snapshot that its changes are measured from, if that is not Snapshot.
	Base Digest `json:"base,omitzero"`
	// Conflicts lists the files in which its source's layers left conflict markers.
	Conflicts []string `json:"conflicts,omitzero"`
	// GuidanceRef holds the Guidance of its commit, if that has any.
	GuidanceRef *ArtifactRef `json:"guidanceRef,omitzero"`
	// From is set if its files are those of some moment in the past, and not a checkout.
	From *Continuation `json:"from,omitzero"`
}

// Seed is the snapshot that the storage's changes are measured from.
func (s WorkspaceSeeded) Seed() Digest { return cmp.Or(s.Base, s.Snapshot) }

// WorkspaceRepaired says that the files were compared with their snapshot after a reboot.
//
//schema:body workspace.repaired
type WorkspaceRepaired struct {
	StorageID ID     `json:"storageId"`
	BootID    string `json:"bootId"`
	Restored  int    `json:"restored"`
	Snapshot  Digest `json:"snapshot"`
}
