package records

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/schemas"
)

const remarks table[schemas.Remark] = "remark"

// Remarks lists all that was remarked to a run's agent, oldest first.
func (v *View) Remarks(run schemas.ID) []schemas.Remark { return remarks.list(v, Filter{Parent: run}) }

// UnreadRemarks lists those that its conversation does not hold yet.
func (v *View) UnreadRemarks(run schemas.ID) []schemas.Remark {
	return remarks.list(v, Filter{Parent: run, Unsettled: true})
}

// AddRemark keeps something for a run's agent to read at its next turn.
func (tx *Tx) AddRemark(run schemas.Run, kind schemas.RemarkKind, from schemas.Actor, text string) {
	tx.addRemark(run, schemas.Remark{Kind: kind, From: from, TextRef: tx.PutText(schemas.ArtifactPrompt, text)})
}

// AddAnswer keeps the answer to a question, with the question, which a new conversation would not know.
func (tx *Tx) AddAnswer(run schemas.Run, q schemas.Question) {
	tx.addRemark(run, schemas.Remark{Kind: schemas.RemarkAnswer, From: *q.AnsweredBy, TextRef: *q.AnswerRef, QuestionRef: q.TextRef})
}

func (tx *Tx) addRemark(run schemas.Run, remark schemas.Remark) {
	remark.ID, remark.RunID = schemas.NewID(), run.ID
	tx.Append(Event{ID: remark.ID, Type: schemas.EntryRemarkChanged, Scope: run.Scope, Body: remark})
}

// HandRemark records, in an execution's conversation, that its engine is being given a remark.
func (tx *Tx) HandRemark(e schemas.Execution, remark schemas.Remark) {
	remark.Read = false
	tx.OnExecution(e, schemas.EntryRemarkChanged, remark)
}

// MarkRead records that an execution's conversation durably holds a remark.
func (tx *Tx) MarkRead(e schemas.Execution, remark schemas.Remark) {
	remark.Read = true
	tx.OnExecution(e, schemas.EntryRemarkChanged, remark)
}

func remarkChanged(v *View, entry schemas.Entry, remark schemas.Remark) error {
	run, _ := v.Run(remark.RunID)
	before, exists := remarks.get(v, string(remark.ID))
	before.Read = remark.Read
	switch {
	case run.Scope != entry.Scope:
		return errors.New("a remark lies in the workspace of its run")
	case exists && !reflect.DeepEqual(before, remark):
		return errors.New("a remark keeps its run, kind, sender and text")
	case !exists && remark.ID != entry.ID:
		return errors.New("a remark has the ID of the entry that made it")
	}
	remarks.put(v, entry.Seq, row{name: string(remark.ID), parent: run.ID, unsettled: !remark.Read}, remark)
	return nil
}

// Said is one thing that was said to an agent. Either Remark or Message is set.
type Said struct {
	Remark  *schemas.Remark
	Message *schemas.Message
	Time    schemas.Time
	seq     int64
}

// InOrder merges remarks and messages into the order in which the journal took them.
func (v *View) InOrder(remarks []schemas.Remark, messages []schemas.Message) (all []Said) {
	for _, remark := range remarks {
		made, _ := v.Entry(remark.ID)
		all = append(all, Said{Remark: &remark, Time: made.Time, seq: made.Seq})
	}
	for _, m := range messages {
		admitted, _ := v.Entry(m.AuthorizationRef)
		all = append(all, Said{Message: &m, Time: m.SentAt, seq: admitted.Seq})
	}
	slices.SortStableFunc(all, func(a, b Said) int { return cmp.Compare(a.seq, b.seq) })
	return all
}

// MessagesFromPeople lists, oldest first, the messages that people have sent a run's agent in its workspace.
func (v *View) MessagesFromPeople(run schemas.Run) []schemas.Message {
	return slices.DeleteFunc(v.Messages(Filter{Scope: run.Scope}), func(m schemas.Message) bool {
		return m.From.Kind != schemas.Human || m.AgentID != run.AgentID
	})
}

// MessageAwaits reports whether a person's message would be given to a run's agent, if that took another turn now.
func (v *View) MessageAwaits(run schemas.Run) bool {
	return slices.ContainsFunc(v.MessagesFromPeople(run), func(m schemas.Message) bool {
		if m.Status.Settled() || m.Routing != schemas.ToCurrentSession {
			return false
		}
		_, refusal := v.Deliverable(m, time.Now())
		return refusal == nil
	})
}
