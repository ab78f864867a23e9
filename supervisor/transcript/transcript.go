// Package transcript tells a conversation from the journal, as events for people. It is not API.
package transcript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/engine/session"
	"github.com/mosaic-agents/mosaic/engine/tools"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/briefing"
)

// told are the entries that give events.
var told = []schemas.EntryType{
	schemas.EntryExecutionStarted,
	schemas.EntryExecutionStopping,
	schemas.EntryExecutionCompared,
	schemas.EntryExecutionNoticed,
	schemas.EntryTransferSettled,
	schemas.EntryInputDropped,
	schemas.EntryMessageChanged,
	schemas.EntryRemarkChanged,
	schemas.EntryTurnStarted,
	schemas.EntryModelReplied,
	schemas.EntryToolAnswered,
	schemas.EntryTurnSettled,
}

// maxShown bounds the text of one tool result. The journal has all of it.
const maxShown = 16 << 10

// Page returns the events of the entries that the filter's cursors and limit pick, oldest first, and the
// cursor of the next page in that direction, or 0.
func Page(
	v *records.View, scope schemas.Scope, session schemas.ID, f records.EntryFilter,
) (events []schemas.Event, next int64) {
	f.Scope = scope
	f.SessionID = session
	f.Types = told
	entries := v.Entries.List(f)
	if len(entries) == f.Limit && f.Latest {
		next = entries[0].Seq
	} else if len(entries) == f.Limit {
		next = entries[len(entries)-1].Seq
	}
	adoption, adopted := v.Sessions.Adoption(session)
	if adopted && adoption.Seq > f.After && (!f.Latest || next == 0 && (f.Before == 0 || adoption.Seq < f.Before)) {
		entries = slices.Insert(entries, 0, adoption)
	}
	for _, entry := range entries {
		for _, event := range eventsOf(v, entry) {
			event.Seq = entry.Seq
			event.Time = cmp.Or(event.Time, entry.Time)
			events = append(events, event)
		}
	}
	return events, next
}

func eventsOf(v *records.View, entry schemas.Entry) (events []schemas.Event) {
	switch entry.Type {
	case schemas.EntrySessionAdopted:
		events = records.Document[[]schemas.Event](v, records.BodyOf[schemas.SessionAdoption](v, entry).TranscriptRef)
	case schemas.EntryTurnStarted:
		if started := records.BodyOf[schemas.TurnStarted](v, entry); started.From != nil {
			events = append(events, schemas.Event{
				Kind: schemas.EventPrompt,
				From: started.From,
				Text: v.Artifacts.Text(&started.PromptRef),
			})
		}
	case schemas.EntryMessageChanged:
		m := records.BodyOf[schemas.Message](v, entry)
		events = append(events, schemas.Event{
			Kind: schemas.EventMessage,
			From: &m.From,
			Text: v.Artifacts.Text(&m.TextRef),
		})
	case schemas.EntryRemarkChanged:
		if remark := records.BodyOf[schemas.Remark](v, entry); !remark.Read {
			event := schemas.Event{Kind: schemas.EventMessage, From: &remark.From, Text: briefing.Remark(v, remark)}
			if file := remark.Attachment; file != nil && file.Picture {
				event.Pictures = []schemas.ArtifactRef{file.Ref}
			}
			events = append(events, event)
		}
	case schemas.EntryModelReplied:
		events = ofReply(records.Document[schemas.Reply](v, records.BodyOf[schemas.ModelReplied](v, entry).ReplyRef))
	case schemas.EntryToolAnswered:
		answered := records.BodyOf[schemas.ToolAnswered](v, entry)
		result := records.Document[schemas.ToolResult](v, answered.ResultRef)
		events = append(events, ofResult(answered.ToolCallID, result))
	case schemas.EntryTurnSettled:
		settled := records.BodyOf[schemas.TurnSettled](v, entry)
		event := schemas.Event{Kind: schemas.EventSettled, Outcome: string(settled.End)}
		harmless := []schemas.TurnEnd{schemas.TurnCompleted, schemas.TurnCutShort, schemas.TurnAborted}
		event.Failed = !slices.Contains(harmless, settled.End)
		if event.Failed {
			event.Text = v.Artifacts.Text(&settled.TextRef)
		}
		events = append(events, event)
	}
	if text := noticeOf(v, entry); text != "" {
		events = append(events, schemas.Event{Kind: schemas.EventNotice, Text: text})
	}
	return events
}

func ofReply(reply schemas.Reply) (events []schemas.Event) {
	if strings.TrimSpace(reply.Text) != "" {
		events = append(events, schemas.Event{Kind: schemas.EventReply, Text: reply.Text})
	}
	for _, call := range reply.Calls {
		subject := cmp.Or(tools.Subject(call.Tool, []byte(call.Arguments)), inert.Clip(call.Arguments, 400))
		events = append(events, schemas.Event{
			Kind:    schemas.EventCall,
			CallID:  call.ID,
			Tool:    call.Tool,
			Subject: subject,
		})
	}
	return events
}

func ofResult(call string, result schemas.ToolResult) schemas.Event {
	return schemas.Event{
		Kind: schemas.EventAnswer, CallID: call, Tool: result.Tool, Subject: result.Subject, Outcome: result.Outcome,
		Failed: result.IsError, Text: inert.Clip(result.Text, maxShown), Diff: result.Diff, Pictures: result.Pictures,
	}
}

// maxAdopted bounds the events that are shown of an adopted conversation. The model gets all of it.
const maxAdopted = 1000

// Adopted gives the latest events of a conversation that was held outside Mosaic. Its prompts have no proven sender.
func Adopted(history []session.Said) (events []schemas.Event) {
	for _, said := range history {
		first := len(events)
		switch said.Role {
		case "user":
			events = append(events, schemas.Event{Kind: schemas.EventPrompt, Text: said.Text})
		case "assistant":
			reply := schemas.Reply{Text: said.Text}
			for _, call := range said.Calls {
				reply.Calls = append(reply.Calls, schemas.ToolCall{
					ID:        call.ID,
					Tool:      call.Tool,
					Arguments: call.Arguments,
				})
			}
			events = append(events, ofReply(reply)...)
		case "tool":
			events = append(events, ofResult(said.CallID, schemas.ToolResult{
				Tool:    said.Tool,
				Outcome: "outside Mosaic",
				IsError: said.Failed,
				Text:    said.Text,
			}))
		default:
			events = append(events, schemas.Event{Kind: schemas.EventNotice, Text: "Summary: " + said.Text})
		}
		for i := first; i < len(events); i++ {
			events[i].Time = schemas.At(said.Time)
			events[i].Text = inert.Clip(events[i].Text, maxShown)
		}
	}
	return events[max(0, len(events)-maxAdopted):]
}
