package runner

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Bounds, in bytes, on a whole prompt and on what it quotes.
const (
	maxPrompt  = 128 << 10
	maxPatch   = 80 << 10
	maxExcerpt = 12 << 10
)

// clip keeps the start and the end of a long text, and says that it did.
func clip(text string, limit int) string {
	if len(text) > limit {
		half := limit/2 - 40
		text = fmt.Sprintf("%s\n[%d bytes left out]\n%s", text[:half], len(text)-2*half, text[len(text)-half:])
	}
	return strings.ToValidUTF8(text, "?")
}

func (e *effort) statement() string {
	var checks, others []string
	for _, criterion := range e.task.Payload.Criteria {
		if criterion.Check != "" {
			checks = append(checks, string(criterion.Check))
		} else if criterion.Text != schemas.DoesWhatItSays {
			others = append(others, string(criterion.Text))
		}
	}
	text := string(e.task.Payload.Purpose)
	if others != nil {
		text += "\n\nThe result must meet these criteria:\n- " + strings.Join(others, "\n- ")
	}
	if checks != nil {
		text += "\n\nThese checks are run on a fresh copy of the result, and must pass:\n- " + strings.Join(checks, "\n- ")
	}
	return text
}

// workPrompt says only what the conversation does not hold yet: its checkpoint marks how far it knows.
func (e *effort) workPrompt(v *records.View, execution schemas.Execution) string {
	var parts []string
	known := v.Checkpoint(execution.SessionID).Seq
	if known == 0 {
		parts = append(parts, e.statement())
	}
	if known > e.PromptedAt {
		parts = append(parts, "You were interrupted before you finished. Go on with the task from where you were.")
	} else if e.PromptRef != nil {
		parts = append(parts, v.Text(e.PromptRef))
	} else if known > 0 {
		parts = append(parts, "Your task is now this:", e.statement())
	}
	if missed := e.missed(v, known); missed != nil {
		parts = append(parts, "This conversation does not show the following, which did happen. None of it will be repeated for you, so look before you do any of it again.\n\n"+
			clip(strings.Join(missed, "\n\n"), maxPrompt/2))
	}
	return strings.Join(parts, "\n\n")
}

// missed describes every command and file change in the workspace after an entry, finished or not.
func (e *effort) missed(v *records.View, after int64) (events []string) {
	for _, entry := range v.Entries(records.EntryFilter{Scope: e.Scope, After: after}) {
		switch entry.Type {
		case schemas.EntryCommandIntent:
			command, _ := v.Command(entry.CommandID)
			if command.Requester == actor {
				continue // the set-up and the checks are reported in their own words
			}
			report := v.Report(command)
			events = append(events, describe(report)+changed(report.Files))
		case schemas.EntryFileIntent:
			change, _ := v.FileChange(entry.ID)
			finished, outcome := cmp.Or(change.Finished, &schemas.FileFinished{}), "not completed"
			if finished.Applied {
				outcome = "applied"
			}
			events = append(events, fmt.Sprintf("File change (%s %s): %s.%s", change.Action, change.Path, outcome, changed(v.Listed(finished.Effects).Files)))
		case schemas.EntryCommandRecovered:
			if note := v.Text(records.BodyOf[schemas.CommandRecovered](v, entry).NoteRef); note != "" {
				events = append(events, entry.Actor.String()+" looked into the interrupted command and noted: "+note)
			}
		case schemas.EntryWorkspaceRepaired:
			events = append(events, "The machine restarted. The files are as last recorded; ignored files and your home folder may be gone.")
		}
	}
	return events
}

func describe(report schemas.CommandReport) string {
	text := fmt.Sprintf("$ %s\nResult: %s.", clip(report.Spec.Line(), 2000), report.Describe())
	if output := strings.TrimSpace(string(report.Output)); output != "" {
		text += "\n<output>\n" + clip(output, maxExcerpt) + "\n</output>"
	}
	return text
}

func changed(files []schemas.FileEffect) string {
	if len(files) == 0 {
		return "\nNo file changed."
	}
	var names []string
	for _, file := range files {
		names = append(names, fmt.Sprintf("%s (%s)", file.Path, file.Kind))
	}
	return "\nFiles: " + clip(strings.Join(names, ", "), 4000)
}

// checkSummary tells a person which check failed and, if the sandbox is the likely cause, what to change.
func checkSummary(failure schemas.CommandReport) string {
	causes := []string{failure.Describe()}
	if refused := failure.Result.Refused; len(refused) > 0 {
		causes = append(causes, "it was refused a connection, which `mosaic task retry --allow-net "+strings.Join(refused[:min(len(refused), 4)], ",")+"` allows")
	} else if code := failure.Finished.ExitCode; code != nil && *code == 127 {
		causes = append(causes, "if the program is installed, add it to policy/sandboxes/"+string(failure.Limits.ProfileRef.ID)+".yaml")
	}
	return fmt.Sprintf("`%s` failed (%s)", clip(failure.Spec.Line(), 200), strings.Join(causes, "; "))
}

func checkFeedback(failures []schemas.CommandReport) string {
	parts := []string{"Your work was checked on a fresh copy, which has no ignored files and nothing from your home folder. This failed:"}
	for _, failure := range failures {
		parts = append(parts, describe(failure))
	}
	return strings.Join(append(parts, "Find the cause and fix it, then finish as before."), "\n\n")
}

func (e *effort) reviewPrompt(v *records.View) (string, error) {
	result, _ := v.Result(e.TaskRef)
	subject, err := json.Marshal(struct {
		TaskRef schemas.RecordRef `json:"taskRef"`
		Tree    schemas.Digest    `json:"tree"`
	}{e.task.Ref(), result.Tree})
	checks := "The task has no checks."
	if len(result.Checks) > 0 {
		checks = "The checks passed."
	}
	return fmt.Sprintf("Review this work by %s. %s\n\n<task>\n%s\n</task>\n\n<summary>\n%s\n</summary>\n\n<patch>\n%s\n</patch>\n\nCall task_accept with your verdict, your reason and exactly these values:\n%s",
		e.AgentID, checks, clip(e.statement(), 2*maxExcerpt), v.Text(result.SummaryRef), clip(string(v.Content(result.PatchRef)), maxPatch), subject), err
}
