package transcript

import (
	"fmt"
	"strings"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

var stopped = map[schemas.StopReason]string{
	schemas.StopRequested:    "The agent was stopped.",
	schemas.StopReplaced:     "The agent was stopped, to be launched anew.",
	schemas.StopRevoked:      "The agent was stopped, since it lost its standing:",
	schemas.StopEngineExited: "The agent's engine ended:",
	schemas.StopLaunchFailed: "The agent could not be launched:",
}

var compared = map[schemas.ConfigStatus]string{
	schemas.ConfigChanged: "The agent's configuration has changed since this launch. It goes on as it was; " +
		"a fresh start takes up the change.",
	schemas.ConfigUnknown: "The agent's configuration can no longer be resolved, " +
		"so whether it has changed is unknown.",
	schemas.ConfigMatching: "The agent's configuration matches this launch again.",
}

// noticeOf gives the runtime's own word on an entry, if it has one.
func noticeOf(v *records.View, entry schemas.Entry) string {
	switch entry.Type {
	case schemas.EntrySessionAdopted:
		return "The conversation up to here was adopted from a Pi session file. Mosaic mediated none of it."
	case schemas.EntryExecutionStarted:
		e := v.Executions.Known(entry.ExecutionID)
		return e.Opening()
	case schemas.EntryExecutionStopping:
		why := records.BodyOf[schemas.ExecutionStopping](v, entry)
		switch cut := v.Executions.CutBy(entry); {
		case why.Reason == schemas.StopInterrupted:
			return fmt.Sprintf("The agent was interrupted when %s.", cut)
		case cut != nil && cut.Kind == schemas.CutByCancel:
			return fmt.Sprintf("The agent was stopped, since %s.", cut)
		}
		return strings.TrimSpace(stopped[why.Reason] + " " + v.Artifacts.Text(why.DetailRef))
	case schemas.EntryExecutionCompared:
		if check := records.BodyOf[schemas.ConfigCheck](v, entry); !check.Repeat {
			return compared[check.Status]
		}
	case schemas.EntryExecutionNoticed:
		return v.Artifacts.Text(new(records.BodyOf[schemas.ExecutionNoticed](v, entry).TextRef))
	case schemas.EntryInputDropped:
		const text = "Queued input was dropped (%d). The agent never saw it."
		return fmt.Sprintf(text, len(records.BodyOf[schemas.InputDropped](v, entry).Inputs))
	case schemas.EntryTransferSettled:
		settled := records.BodyOf[schemas.TransferSettled](v, entry)
		if settled.Refusal != nil {
			return fmt.Sprintf("Control stays with %s: %s.", settled.Holder.Actor.ID, settled.Refusal.Message)
		}
		return fmt.Sprintf("%s is in control, on connection %s.", settled.Holder.Actor.ID, settled.Holder.ID.Short())
	}
	return ""
}
