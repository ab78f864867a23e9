package records

import (
	"cmp"
	"fmt"
	"math"

	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Causes finds out whether anyone but the owner has brought some work about. Each method names who or what did, in
// words that follow "caused by", and gives "" for the owner's own work. That includes the owner's schedules.
type Causes struct{ v *View }

// OfRun goes by a run's latest round. One that a webhook or a forge ordered stays theirs in every round.
func (r Causes) OfRun(run schemas.Run) string { return r.now().ofRun(run) }

// OfExecution goes by an engine's run or, with none, by its launch and its latest turn.
func (r Causes) OfExecution(e schemas.Execution) string { return r.now().ofExecution(e) }

// OfRequest goes by who asks for something now. An agent asks from an execution.
func (r Causes) OfRequest(who schemas.Actor, from schemas.ID) string {
	return r.now().ofActor(who, from)
}

// inquiry looks only at what came before an entry. It follows an agent back to whoever had that agent act, and since
// each such step is to an earlier entry, it ends.
type inquiry struct {
	v      *View
	before int64
}

func (r Causes) now() inquiry { return inquiry{r.v, math.MaxInt64} }

func (q inquiry) ofActor(who schemas.Actor, from schemas.ID) string {
	if who == policy.Owner {
		return ""
	}
	if e, found := q.v.Executions.Get(from); found && who.Kind == schemas.Agent {
		return q.ofExecution(e)
	}
	return string(who.ID)
}

// ofAdmission goes by the request that an entry admitted, which was made in the name of who.
func (q inquiry) ofAdmission(who schemas.Actor, admission schemas.ID) string {
	if who.Kind != schemas.Agent {
		return q.ofActor(who, "")
	}
	entry := q.v.Entries.Known(admission)
	if entry.Seq >= q.before {
		return ""
	}
	return inquiry{q.v, entry.Seq}.ofActor(who, entry.ExecutionID)
}

func (q inquiry) ofRun(run schemas.Run) string {
	origin := run
	if run.LeadID != "" {
		origin = q.v.Runs.Known(run.LeadID)
	}
	switch forge := q.v.Publications.CauseOf(run); {
	case origin.Source.Kind == schemas.FromWebhook:
		return fmt.Sprint("the webhook ", origin.Source.Name)
	case origin.Source.Kind == schemas.FromForge:
		return "a label on the forge"
	case forge != nil:
		return cmp.Or(string(forge.Login), "an event") + " on the forge"
	}
	cause := q.ofAdmission(run.Requester, run.AuthorizationRef)
	since := EntryFilter{
		Scope: run.Scope,
		After: q.v.Entries.Known(run.AuthorizationRef).Seq,
		Types: []schemas.EntryType{schemas.EntryRemarkChanged, schemas.EntryMessageChanged, schemas.EntryCallChanged},
	}
	for _, entry := range q.v.Entries.List(since) {
		cause = cmp.Or(cause, q.ofEntry(entry, ""))
	}
	return cause
}

func (q inquiry) ofExecution(e schemas.Execution) string {
	if e.RunID != "" {
		return q.ofRun(q.v.Runs.Known(e.RunID))
	}
	all := EntryFilter{
		Scope: e.Scope,
		After: q.v.Entries.Known(e.AuthorizationRef).Seq,
		Types: []schemas.EntryType{schemas.EntryTurnStarted, schemas.EntryTurnSettled, schemas.EntryMessageChanged},
	}
	ofTurn := ""
	for _, entry := range q.v.Entries.List(all) {
		if entry.Type == schemas.EntryTurnSettled && entry.ExecutionID == e.ID && entry.Seq < q.before {
			ofTurn = ""
		}
		ofTurn = cmp.Or(ofTurn, q.ofEntry(entry, e.ID))
	}
	return cmp.Or(q.ofAdmission(e.Launcher, e.AuthorizationRef), ofTurn)
}

// ofEntry goes by something that was said to an execution or, if that is empty, to any.
func (q inquiry) ofEntry(entry schemas.Entry, to schemas.ID) string {
	if entry.Seq >= q.before {
		return ""
	}
	switch entry.Type {
	case schemas.EntryRemarkChanged:
		return q.ofActor(BodyOf[schemas.Remark](q.v, entry).From, "")
	case schemas.EntryCallChanged:
		if by := BodyOf[schemas.Call](q.v, entry).DecidedBy; by != nil && by.Kind == schemas.Human {
			return q.ofActor(*by, "")
		}
	case schemas.EntryMessageChanged:
		if m := BodyOf[schemas.Message](q.v, entry); m.ReceiverID != "" && cmp.Or(to, m.ReceiverID) == m.ReceiverID {
			return q.ofAdmission(m.From, m.AuthorizationRef)
		}
	case schemas.EntryTurnStarted:
		if from := BodyOf[schemas.TurnStarted](q.v, entry).From; from != nil && entry.ExecutionID == to {
			return q.ofAdmission(*from, entry.AuthorizationRef)
		}
	}
	return ""
}
