package schemas

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// RecordKind is one of the eleven kinds of declarative record.
type RecordKind string

// The record kinds.
const (
	KindAgentDefinition   RecordKind = "agent-definition"
	KindProject           RecordKind = "project"
	KindWorkspace         RecordKind = "workspace"
	KindRegistration      RecordKind = "registration"
	KindMission           RecordKind = "mission"
	KindTask              RecordKind = "task"
	KindAssignment        RecordKind = "assignment"
	KindDecision          RecordKind = "decision"
	KindSession           RecordKind = "session"
	KindContextSource     RecordKind = "context-source"
	KindAdapterCapability RecordKind = "adapter-capability"
)

// Envelope is what the publisher puts around a payload. A client never supplies one.
type Envelope struct {
	SchemaVersion int        `json:"schemaVersion" schema:"const=1"`
	Kind          RecordKind `json:"kind"`
	ID            ID         `json:"id"`
	Scope         Scope      `json:"scope"`
	Revision      Revision   `json:"revision"`
	CreatedAt     Time       `json:"createdAt"`
	CreatedBy     Actor      `json:"createdBy"`
	// Supersedes is the revision just before this one, and null for the first.
	Supersedes *RecordRef `json:"supersedes"`
	// AuthorizationRef is the journal entry that admitted the request behind this revision.
	AuthorizationRef ID `json:"authorizationRef"`
}

// Ref returns the exact reference to this revision.
func (e Envelope) Ref() RecordRef {
	return RecordRef{Kind: e.Kind, ID: e.ID, Scope: e.Scope, Revision: e.Revision}
}

// Record is one immutable revision of any kind.
//
//schema:dispatch kind payload
//schema:with {"if": {"properties": {"revision": {"const": 1}}}, "then": {"properties": {"supersedes": {"type": "null"}}}, "else": {"properties": {"supersedes": {"type": "object"}}}}
//schema:with {"if": {"properties": {"kind": {"enum": ["agent-definition"]}}}, "then": {"properties": {"scope": {"properties": {"kind": {"enum": ["system"]}}}}}}
//schema:with {"if": {"properties": {"kind": {"enum": ["project"]}}}, "then": {"properties": {"scope": {"properties": {"kind": {"enum": ["project"]}}}}}}
//schema:with {"if": {"properties": {"kind": {"enum": ["workspace", "assignment", "session"]}}}, "then": {"properties": {"scope": {"properties": {"kind": {"enum": ["workspace"]}}}}}}
//schema:with {"if": {"properties": {"kind": {"enum": ["registration", "mission", "task"]}}}, "then": {"properties": {"scope": {"properties": {"kind": {"enum": ["project", "workspace"]}}}}}}
type Record struct {
	Envelope
	Payload jsontext.Value `json:"payload"`
}

// Payload is the body of a record.
type Payload interface{ RecordKind() RecordKind }

// Typed is a record whose kind is known.
type Typed[P Payload] struct {
	Envelope
	Payload P `json:"payload"`
}

// As reads r as a record of P's kind.
func As[P Payload](r Record) (Typed[P], error) {
	typed := Typed[P]{Envelope: r.Envelope}
	if kind := typed.Payload.RecordKind(); r.Kind != kind {
		return typed, Refuse(ReasonInvalidRequest, "%s is named where a %s is needed", r.Ref(), kind)
	}
	err := json.Unmarshal(r.Payload, &typed.Payload)
	return typed, err
}
