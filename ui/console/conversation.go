package console

import (
	"fmt"
	"slices"

	"github.com/mosaic-agents/mosaic/schemas"
)

// conversation is a page of one session.
type conversation struct {
	// Sessions has the latest execution of each conversation in the workspace, and Execution that of this one.
	Sessions  []schemas.Execution
	Execution schemas.Execution
	Path      string
	Items     []item
	Earlier   string
	// Latest is false for a page that later events follow.
	Latest bool
}

// item is an event. A tool call is one item with its answer.
type item struct {
	schemas.Event
	// Key stays the same while the page is live.
	Key      string
	Answered bool
	Changes  diff
}

// latestConversation reads the session that the query names, or else the one that was at work last.
func (v *visit) latestConversation(scope schemas.Scope, path string) conversation {
	var sessions []schemas.Execution
	for _, e := range v.executions(scope) {
		if e.Started != nil && e.Engine && !slices.ContainsFunc(sessions, func(other schemas.Execution) bool { return other.SessionID == e.SessionID }) {
			sessions = append(sessions, e.Execution)
		}
	}
	if sessions == nil {
		return conversation{Latest: true}
	}
	chosen := max(0, slices.IndexFunc(sessions, func(e schemas.Execution) bool { return string(e.SessionID) == v.field("session") }))
	c := v.conversation(sessions[chosen], path)
	c.Sessions, c.Latest = sessions, c.Latest && chosen == 0
	return c
}

func (v *visit) conversation(e schemas.Execution, path string) conversation {
	read := ask[schemas.Transcript](v, schemas.OpConversationRead, e.Scope, schemas.ReadConversation{SessionID: e.SessionID, Before: v.before()})
	return conversation{Execution: e, Path: path, Items: itemsOf(read.Events), Earlier: v.earlier(path, read.Next), Latest: v.before() == newest}
}

func itemsOf(events []schemas.Event) (items []item) {
	calls, within := map[string]int{}, map[int64]int{}
	for _, event := range events {
		within[event.Seq]++
		one := item{Event: event, Key: fmt.Sprintf("event-%d-%d", event.Seq, within[event.Seq])}
		switch event.Kind {
		case schemas.EventSettled:
			if event.Outcome == string(schemas.TurnCompleted) {
				continue
			}
		case schemas.EventCall:
			calls[event.CallID] = len(items)
		case schemas.EventAnswer:
			one.Kind, one.Answered, one.Changes = schemas.EventCall, true, parseDiff(event.Diff)
			if i, called := calls[event.CallID]; called {
				one.Key, one.Subject = items[i].Key, items[i].Subject
				items[i] = one
				delete(calls, event.CallID)
				continue
			}
		}
		items = append(items, one)
	}
	return items
}
