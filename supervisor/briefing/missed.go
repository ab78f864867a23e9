package briefing

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mosaic-agents/mosaic/engine/tools"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/formats/screen"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Missed tells an agent of what its conversation does not show, or returns "" if there is nothing.
func Missed(v *records.View, scope schemas.Scope, after int64) string {
	events := missed(v, records.EntryFilter{Scope: scope, After: after})
	if events == nil {
		return ""
	}
	const heading = "This conversation does not show the following, which did happen. " +
		"None of it will be repeated for you, so look before you do any of it again.\n\n"
	return heading +
		inert.Clip(strings.Join(events, "\n\n"), MaxPrompt/2)
}

// MissedBetween describes what happened from one entry to another, for a later [Missed] to tell.
func MissedBetween(v *records.View, scope schemas.Scope, after, last int64) string {
	events := missed(v, records.EntryFilter{Scope: scope, After: after, Before: last + 1})
	return inert.Clip(strings.Join(events, "\n\n"), MaxPrompt/4)
}

// missed describes every command and file change among some entries, finished or not.
func missed(v *records.View, among records.EntryFilter) (events []string) {
	for _, entry := range v.Entries.List(among) {
		switch entry.Type {
		case schemas.EntryCommandIntent:
			command := v.Commands.Known(entry.CommandID)
			if command.Background != "" && command.Finished != nil {
				continue // its end is told
			}
			if command.Requester.Kind == schemas.Service {
				continue // the set-up and the checks are reported in their own words
			}
			report := v.Commands.Report(command)
			events = append(events, Describe(report)+changedBy(report))
		case schemas.EntryCommandFinished:
			if command := v.Commands.Known(entry.CommandID); command.Background != "" {
				events = append(events, endOfBackground(v.Commands.Report(command)))
			}
		case schemas.EntryFileIntent:
			change := v.FileChanges.Known(entry.ID)
			outcome := outcomeOf(v, change.Finished)
			events = append(events, fmt.Sprintf("File change (%s %s): %s", change.Action, change.Path, outcome))
		case schemas.EntryCommandRecovered:
			if note := v.Artifacts.Text(records.BodyOf[schemas.CommandRecovered](v, entry).NoteRef); note != "" {
				events = append(events, entry.Actor.String()+" looked into the interrupted command and noted: "+note)
			}
		case schemas.EntryCallChanged:
			call := records.BodyOf[schemas.Call](v, entry)
			if call.Told && entry.Actor == records.Supervisor.Actor { // in a tool's answer, and not a prompt
				events = append(events, Call(v.Artifacts, call))
			}
			// A run waits for the end of an interrupted call, and tells of it then.
			isToolOfNoRun := call.Tool != nil && call.RunID == ""
			if now := v.Calls.Known(call.ID); isToolOfNoRun && call.Status == schemas.CallApproved && !now.Told {
				now.Outcome = cmp.Or(now.Outcome, "it was interrupted, and what it did is unknown")
				events = append(events, Call(v.Artifacts, now))
			}
		case schemas.EntryWorkspaceSeeded:
			if from := records.BodyOf[schemas.WorkspaceSeeded](v, entry).From; from != nil {
				events = append(events, v.Artifacts.Text(&from.NoteRef))
			}
		case schemas.EntryWorkspaceRepaired:
			events = append(events, "The machine restarted. The files are as last recorded; "+
				"ignored files and your home folder may be gone.")
		}
	}
	return events
}

func endOfBackground(report schemas.CommandReport) string {
	switch report.Background {
	case schemas.BackgroundServices:
		return "The project's services were stopped. They start empty at your next command."
	case schemas.BackgroundServer:
		return fmt.Sprintf("The MCP server %s was stopped. It starts anew at your next call.", report.Spec.ProfileRef.ID)
	}
	const text = "Your background process %s has ended, and was not started again.\n%s"
	return fmt.Sprintf(text, report.ID.Short(), Describe(report)+changedBy(report))
}

// Describe gives a command with its outcome and output.
func Describe(report schemas.CommandReport) string {
	text := fmt.Sprintf("$ %s\nResult: %s.", inert.Clip(report.Spec.Line(), 2000), report.Describe())
	if contacts := tools.Contacts(report.Command); contacts != "" {
		text += "\n" + contacts
	}
	if output := strings.TrimSpace(screen.Render(report.Output)); output != "" {
		text += "\n<output>\n" + inert.Clip(output, MaxExcerpt) + "\n</output>"
	}
	return text
}

// changedBy says that no file changed only if somebody has looked.
func changedBy(report schemas.CommandReport) string {
	switch {
	case report.FilesLost():
		return ""
	case report.Accounted == nil && report.Phase != schemas.CommandIsSettled:
		return "\nWhich files it changes is not known yet."
	}
	return changed(report.Files)
}

func outcomeOf(v *records.View, finished *schemas.FileFinished) string {
	switch {
	case finished == nil:
		return "not finished yet."
	case finished.Applied:
		effects := v.Storages.Listed(finished.Effects)
		return "applied." + changed(effects.Files) + unrestored(effects.Unrestored)
	case finished.Refusal != nil && finished.Refusal.Reason == schemas.ReasonUnknownEffects:
		return "not completed: " + finished.Refusal.Message + "."
	}
	return "not completed." + changed(v.Storages.Listed(finished.Effects).Files)
}

func changed(files []schemas.FileEffect) string {
	if len(files) == 0 {
		return "\nNo file changed."
	}
	var names []string
	for _, file := range files {
		names = append(names, fmt.Sprintf("%s (%s)", file.Path, file.Kind))
	}
	return "\nFiles: " + inert.Clip(strings.Join(names, ", "), 4000)
}

func unrestored(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	return "\nThese could not be put back, since ignored and very large files are not stored: " +
		inert.Clip(schemas.ListOfPaths(paths).String(), 4000)
}

// Call gives a call of the privileged helper or of an MCP server, with its outcome and output.
func Call(artifacts records.Artifacts, call schemas.Call) string {
	view := schemas.CallView{Call: call, Output: artifacts.Text(call.OutputRef), Note: artifacts.Text(call.NoteRef)}
	if call.Tool != nil {
		view.Input = artifacts.Text(&call.Tool.ArgumentsRef)
	}
	return tools.CallOutcome(view)
}
