package views

import (
	"fmt"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/agents"
)

// story turns a workspace's entries into progress.
type story struct {
	scope schemas.Scope
	emit  func(schemas.Frame) error
	run   schemas.ID
	after int64
	lines []schemas.Progress
	// private leaves out what was said and done, for a watcher who may not read the conversation and the files.
	private bool

	drafting
	state string
	// candidates has the status that was last told of each.
	candidates [schemas.MaxCandidates]schemas.RunStatus
}

// drafting knows the reply last told of: how many of its bytes, and whether that was all.
type drafting struct {
	replyID  schemas.ID
	told     int
	complete bool
}

func (s *story) flush() error {
	for _, line := range s.lines {
		if err := s.emit(schemas.Frame{Progress: &line}); err != nil {
			return err
		}
	}
	s.lines = nil
	return nil
}

func (s *drafting) unsaid(id schemas.ID, text string) string {
	if id != s.replyID {
		s.replyID = id
		s.told = 0
		s.complete = false
	}
	rest := text[min(s.told, len(text)):]
	s.told = len(text)
	return rest
}

func (s *story) draft(d agents.Draft) {
	if d.ID == "" || d.ID == s.replyID && s.complete {
		return
	}
	if rest := s.unsaid(d.ID, d.Text); rest != "" {
		s.lines = append(s.lines, schemas.Progress{Kind: schemas.ProgressText, Text: rest})
	}
}

// read tells of the next page of entries, and reports whether there may be more.
func (s *story) read(v *records.View) bool {
	entries := v.Entries.List(records.EntryFilter{Scope: s.scope, After: s.after, Limit: defaultPage})
	for _, entry := range entries {
		s.after = entry.Seq
		if e := v.Executions.OrZero(entry.ExecutionID); entry.ExecutionID == "" || e.RunID == s.run && !s.private {
			for _, line := range s.tell(v, entry, e) {
				line.Seq = entry.Seq
				s.lines = append(s.lines, line)
			}
		}
	}
	return len(entries) == defaultPage
}

func (s *story) tell(v *records.View, entry schemas.Entry, e schemas.Execution) (lines []schemas.Progress) {
	switch entry.Type {
	case schemas.EntryRunChanged:
		run := records.BodyOf[schemas.Run](v, entry)
		if state := stateOf(run); run.ID == s.run && state != s.state && !run.Status.Ended() {
			s.state = state
			lines = append(lines, schemas.Progress{
				Kind:    schemas.ProgressState,
				Text:    state,
				Outcome: v.Artifacts.Text(run.NoteRef),
			})
		}
	case schemas.EntryModelReplied:
		replied := records.BodyOf[schemas.ModelReplied](v, entry)
		reply := records.Document[schemas.Reply](v, replied.ReplyRef)
		if rest := s.unsaid(entry.ID, reply.Text); rest != "" {
			lines = append(lines, schemas.Progress{Kind: schemas.ProgressText, Text: rest})
		}
		s.complete = true
		lines = append(lines, schemas.Progress{Kind: schemas.ProgressUsage, Usage: &replied.Usage})
	case schemas.EntryExecutionNoticed:
		text := v.Artifacts.Text(new(records.BodyOf[schemas.ExecutionNoticed](v, entry).TextRef))
		lines = append(lines, schemas.Progress{Kind: schemas.ProgressWarning, Text: text})
	case schemas.EntryToolAnswered:
		result := records.Document[schemas.ToolResult](v, records.BodyOf[schemas.ToolAnswered](v, entry).ResultRef)
		lines = append(lines, schemas.Progress{
			Kind:    schemas.ProgressAnswer,
			Tool:    result.Tool,
			Subject: result.Subject,
			Outcome: result.Outcome,
			Failed:  result.IsError,
		})
	case schemas.EntryCommandIntent:
		intent := records.BodyOf[schemas.CommandIntent](v, entry)
		spec := records.Document[schemas.CommandSpec](v, intent.SpecRef)
		lines = append(lines, schemas.Progress{
			Kind:    schemas.ProgressCall,
			Tool:    purposeOf(e, intent),
			Subject: spec.Line(),
		})
	case schemas.EntryCommandFinished:
		command := v.Commands.Known(entry.CommandID)
		report := v.Commands.Report(command)
		if unknown := report.Finished.Outcome == schemas.CommandUnknown; unknown || !e.Engine {
			line := schemas.Progress{
				Kind: schemas.ProgressCheck, Tool: purposeOf(e, command.CommandIntent), Subject: report.Spec.Line(),
				Outcome: report.Describe(), Failed: report.Finished.Outcome != schemas.CommandSucceeded,
			}
			if hoped := e.Trial == schemas.TrialWithoutFix && command.Setup == nil; hoped && !unknown {
				line.Failed = !line.Failed // these are meant to fail
			} else if line.Failed && !unknown {
				line.Text = lastLines(string(report.Output), 15)
			}
			lines = append(lines, line)
		}
		for _, note := range report.Refusals() {
			lines = append(lines, schemas.Progress{Kind: schemas.ProgressWarning, Text: note})
		}
	}
	return lines
}

func purposeOf(e schemas.Execution, intent schemas.CommandIntent) string {
	switch {
	case intent.Background == schemas.BackgroundProcess:
		return "background"
	case intent.Background != "":
		return string(intent.Background)
	case intent.Setup != nil:
		return "setup"
	case e.Baseline:
		return "baseline"
	case e.Trial != "":
		return string(e.Trial)
	case e.Engine:
		return "bash"
	}
	return "check"
}

func stateOf(run schemas.Run) string {
	switch {
	case run.Status == schemas.RunWaitingQuota:
		return "waiting until " + run.NotBefore.Time().Local().Format(time.DateTime+" MST")
	case run.Status == schemas.RunQueued, strings.HasPrefix(string(run.Status), "waiting"):
		return strings.Replace(string(run.Status), "_", " for ", 1)
	case run.Step == schemas.StepSubmit, run.Step == schemas.StepCheck:
		return "submitting the result"
	case run.Step == schemas.StepProve:
		return "putting its tests to the test"
	case run.Step == schemas.StepReview:
		return fmt.Sprintf("review by %s", run.ReviewerID)
	case run.Resumes > 0:
		return fmt.Sprintf("attempt %d of %d, resumed", run.Attempts, run.MaxAttempts)
	}
	return fmt.Sprintf("attempt %d of %d", run.Attempts, run.MaxAttempts)
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
