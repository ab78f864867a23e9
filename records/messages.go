package records

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

const (
	messages table[schemas.Message] = "message"
	chains   table[Chain]           = "message-chain"
)

// Chain counts the messages that one message has led to. Ended means that one of them met a limit.
type Chain struct {
	Messages int  `json:"messages"`
	Ended    bool `json:"ended"`
}

// Chain returns the state of the chain that began with a message.
func (v *View) Chain(first schemas.ID) Chain {
	chain, _ := chains.get(v, string(first))
	return chain
}

// Message finds a message.
func (v *View) Message(id schemas.ID) (schemas.Message, bool) { return messages.get(v, string(id)) }

// Messages lists messages by their recipient's scope.
func (v *View) Messages(f Filter) []schemas.Message { return messages.list(v, f) }

// MessagesFor lists the messages that are bound to an execution and have a status.
func (v *View) MessagesFor(e schemas.Execution, status schemas.MessageStatus) []schemas.Message {
	return slices.DeleteFunc(v.Messages(Filter{Scope: e.Scope, Unsettled: true}), func(m schemas.Message) bool {
		return m.ReceiverID != e.ID || m.Status != status
	})
}

// MoveMessage records a message's new status. Once it is handed over, its entries belong to the receiver's conversation.
func (tx *Tx) MoveMessage(m schemas.Message, status schemas.MessageStatus) {
	event := Event{Type: schemas.EntryMessageChanged, Scope: m.Scope, Under: m.AuthorizationRef}
	m.Status = status
	if status == schemas.MessageHanded {
		event.ExecutionID = m.ReceiverID
	}
	event.Body = m
	tx.Append(event)
}

// RefuseMessage ends a message that [View.Receiver] refused.
func (tx *Tx) RefuseMessage(m schemas.Message, why error) {
	m.Refusal = &schemas.Refusal{Reason: cmp.Or(schemas.ReasonOf(why), schemas.ReasonMissingState), Message: why.Error()}
	if m.Refusal.Reason == schemas.ReasonExpired && !time.Now().Before(m.ExpiresAt.Time()) {
		tx.MoveMessage(m, schemas.MessageExpired)
	} else {
		tx.MoveMessage(m, schemas.MessageRefused)
	}
}

// Receiver checks all that a message's delivery rests on, as it is now, and returns the running
// execution that it is for. With none and no error, the message may go on waiting.
func (v *View) Receiver(m schemas.Message, now time.Time) (receiver schemas.Execution, err error) {
	if !now.Before(m.ExpiresAt.Time()) {
		return receiver, schemas.Refuse(schemas.ReasonExpired, "it expired at %s", m.ExpiresAt)
	}
	rights := policy.ForAgent(v, policy.Binding{Agent: m.AgentID, Workspace: m.Scope, Supposed: true}, m.Scope, false)
	if err := rights.Broken(); err != nil {
		return receiver, err
	}
	for _, subject := range m.Subjects {
		there := policy.ForAgent(v, policy.Binding{Agent: m.AgentID, Workspace: m.Scope}, subject.Scope, false)
		if subject.Scope != m.Scope && there.Check(policy.Action{Operation: schemas.OpWorkRead}) != nil {
			return receiver, schemas.Refuse(schemas.ReasonNotAuthorized, "agent %s may not read the %s that the message is about", m.AgentID, subject.Kind)
		}
	}
	active, _ := v.Claim(m.Scope, m.AgentID)
	switch {
	case m.Routing == schemas.ToExactExecution && (active.ID != m.ExecutionID || active.SessionID != m.SessionID || !active.Open()):
		return receiver, schemas.Refuse(schemas.ReasonControlConflict, "agent %s is not running as execution %s of that session", m.AgentID, m.ExecutionID.Short())
	case m.Class == schemas.MessageApproval:
		if err := v.approves(m.DecisionRef, active); err != nil {
			return receiver, err
		}
	}
	if active.Phase == schemas.ExecutionIsRunning && (m.Routing == schemas.ToCurrentSession || active.SessionID == m.SessionID) {
		receiver = active
	}
	return receiver, nil
}

// approves checks that a decision stands by itself, and is about the plan that an execution works on.
func (v *View) approves(ref *schemas.RecordRef, e schemas.Execution) error {
	decision, err := policy.Approval(v, ref, schemas.DecideIntent, schemas.DecideAssignment, schemas.DecideCheckpoint)
	if err != nil {
		return err
	}
	assignment, _ := policy.Find[schemas.Assignment](v, e.Scope, policy.BindingOf(e).Assignment)
	task, _ := policy.Latest[schemas.Task](v, assignment.Payload.TaskRef)
	if !decision.Scope.Contains(e.Scope) || !slices.ContainsFunc(decision.Payload.Subjects, func(subject schemas.RecordRef) bool {
		return policy.SamePlan(v, subject, task.Ref())
	}) {
		return schemas.Refuse(schemas.ReasonNotAuthorized, "decision %s is not about the plan that execution %s works on", decision.ID.Short(), e.ID.Short())
	}
	return nil
}

// Deliverable is [View.Receiver] for a message that was admitted earlier, so its sender's rights are checked again.
func (v *View) Deliverable(m schemas.Message, now time.Time) (schemas.Execution, error) {
	receiver, err := v.Receiver(m, now)
	return receiver, cmp.Or(err, v.RightsNow(m.AuthorizationRef, m.Scope, now).Check(policy.Action{Operation: schemas.OpMessageSend}))
}

func messageChanged(v *View, entry schemas.Entry, m schemas.Message) error {
	before, exists := v.Message(m.ID)
	if m.Scope != entry.Scope || exists && (before.From != m.From || before.TextRef != m.TextRef || before.Recipient != m.Recipient) {
		return errors.New("a message keeps its sender, recipient and text")
	} else if !exists && entry.Producer != broker {
		return errors.New("only the broker admits a message")
	}
	if err := policy.MessageLife.Check(before.Status, m.Status); err != nil {
		return err
	}
	if chain := v.Chain(m.Chain); !exists {
		chains.put(v, entry.Seq, row{name: string(m.Chain)}, Chain{Messages: chain.Messages + 1, Ended: chain.Ended || m.Status == schemas.MessageRefused})
	}
	if e, _ := v.Execution(m.ReceiverID); m.Status == schemas.MessageHanded && m.Hops > e.Hops {
		e.Chain, e.Hops = m.Chain, m.Hops
		putExecution(v, entry.Seq, e)
	}
	messages.put(v, entry.Seq, row{name: string(m.ID), id: m.ID, scope: m.Scope, unsettled: !m.Status.Settled()}, m)
	return nil
}
