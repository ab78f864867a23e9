// Package access decides what the sender of a request may do and see. It only reads the journal. It is not API.
package access

import (
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Identity is who is asking, as the channel proved it.
type Identity struct {
	Actor schemas.Actor
	// ExecutionID and ToolCallID are set on an agent's own channel.
	ExecutionID schemas.ID
	ToolCallID  string
	// RunID is set when a run asks, with no more authority than OnBehalfOf, who submitted it.
	RunID      schemas.ID
	OnBehalfOf *schemas.Actor
}

// Principal is whose rights count.
func (i Identity) Principal() schemas.Actor {
	if i.OnBehalfOf != nil {
		return *i.OnBehalfOf
	}
	return i.Actor
}

// Need is what an operation asks for beyond its requester's grant. Each includes the one before.
type Need int

const (
	// GrantOnly asks for nothing more.
	GrantOnly Need = iota
	// OpenScope asks for an active project and workspace.
	OpenScope
	// Performer asks for an assignment, whose agent must hold the grant too.
	Performer
)

// Rule is an operation's part in authorization.
type Rule struct {
	Scopes []schemas.ScopeKind
	Needs  Need
	// Concerns lists the kinds of record that the operation has to name, in its own scope or its project's.
	// Its holder can learn whether those exist; any other reference needs work.read.
	Concerns []schemas.RecordKind
}

// Request is one request, with who sent it and what they may do.
type Request struct {
	schemas.Request
	Identity
	Rule Rule
	// Digest tells a retry from another request with the same ID, and JournalEpoch a request to another journal.
	Digest       schemas.Digest
	JournalEpoch schemas.ID
	// Composed is true for a request that the broker itself makes as part of another.
	Composed bool

	// Authorize fills in the rest.

	Stack      policy.Stack
	Delegation policy.Delegation
	Assignment schemas.Typed[schemas.Assignment]
	// Binding is that of an agent that is asking.
	Binding policy.Binding
	// Replayed is true when an earlier request with this ID was admitted.
	Replayed bool
	// competes is true for an agent that works on a candidate.
	competes bool
	// allowed remembers the answers of May.
	allowed map[rightIn]bool
}
