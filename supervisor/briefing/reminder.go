package briefing

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Reminder gives, word for word, what people have asked of an agent, since a summary may leave any of it out. The first
// request is always given. Of the later ones, the newest that fit in size bytes are.
func Reminder(v *records.View, e schemas.Execution, size int) string {
	asked := prompts(v, e)
	if e.RunID != "" {
		asked = requestsOfRun(v, e)
	}
	if len(asked) == 0 {
		return ""
	}
	first := inert.Clip(asked[0], MaxPrompt)
	var later []string
	for i, text := range slices.Backward(asked[1:]) {
		size -= len(text)
		if size < 0 {
			later = append(later, fmt.Sprintf("[%d remarks are left out here, for lack of room.]", i+1))
			break
		}
		later = append(later, text)
	}
	slices.Reverse(later)
	const heading = "This is what you were asked, word for word and in order. It counts for more than the summary."
	return strings.Join(append([]string{heading, first}, later...), "\n\n---\n\n")
}

func requestsOfRun(v *records.View, e schemas.Execution) []string {
	run := v.Runs.Known(e.RunID)
	statement := Statement(v.Tasks.Known(run.TaskRef).Payload)
	if e.AgentID != run.AgentID {
		statement = "Review the work on this task, and give your verdict with task_accept:\n\n" + statement
	}
	asked := []string{statement}
	for _, said := range v.Remarks.OnLine(v.Storages.Line(records.ThreadOf(run))) {
		switch m := said.Message; {
		case m == nil && e.AgentID == run.AgentID:
			asked = append(asked, Remark(v, *said.Remark))
		case m != nil && (m.Status == schemas.MessageHanded || m.Status == schemas.MessageDelivered):
			asked = append(asked, fmt.Sprintf("%s says:\n\n%s", m.From.ID, v.Artifacts.Text(&m.TextRef)))
		}
	}
	return asked
}

// prompts lists what people typed into a conversation, and into the parts of others that it goes on from.
func prompts(v *records.View, e schemas.Execution) (typed []string) {
	turns := records.EntryFilter{Scope: e.Scope, Types: []schemas.EntryType{schemas.EntryTurnStarted}}
	line := v.Storages.Line(records.Thread{Scope: e.Scope, AgentID: e.AgentID})
	for session := e.SessionID; session != ""; session = v.Sessions.ContinuedFrom(e.Scope, session) {
		turns.SessionID = session
		var own []string
		for _, entry := range v.Entries.List(turns) {
			started := records.BodyOf[schemas.TurnStarted](v, entry)
			if started.From != nil && (session == e.SessionID || line.Holds(entry.Scope, entry.Seq)) {
				own = append(own, v.Artifacts.Text(&started.PromptRef))
			}
		}
		typed = append(own, typed...)
	}
	return typed
}
