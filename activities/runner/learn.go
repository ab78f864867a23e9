package runner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/internal/briefing"
	"github.com/mosaic-agents/mosaic/internal/buildinfo"
	"github.com/mosaic-agents/mosaic/internal/knowledge"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// classOf classifies a command that failed, and gives the lines that show why.
func classOf(report schemas.CommandReport) (schemas.FailureClass, string) {
	class, excerpt := knowledge.Classify(report.Spec.Line(), string(report.Output), *cmp.Or(report.Finished.ExitCode, new(-1)))
	if len(report.Result.Refused) > 0 {
		class = knowledge.Network
	}
	return schemas.FailureClass(class), excerpt
}

// learn keeps what an ended run has to teach, as a context source of its project: a lesson from a classified
// failure, a remediation from one that was repaired, and otherwise a pattern from delivered work.
func (e *effort) learn(tx *records.Tx) {
	result, _ := tx.Result(e.TaskRef)
	task := e.task.Payload
	entry := knowledge.Entry{
		Title: string(task.Purpose), By: "mosaic/" + buildinfo.Version(), At: time.Now(),
		Sources: []knowledge.Source{{ID: "task", Resource: fmt.Sprintf("mosaic:%s/task/%s", e.Scope, e.TaskRef.ID)}},
	}
	body := "# Task\n\n" + knowledge.Quote(briefing.Clip(briefing.Statement(task), 2000))
	failure := cmp.Or(e.Failure, &schemas.Failure{})
	classified := failure.Class != "" && failure.Class != schemas.FailedNetwork && failure.Class != schemas.FailedProvider
	if classified {
		cause := tx.Text(e.NoteRef)
		if command, ok := tx.Command(failure.CommandID); ok {
			report := tx.Report(command)
			_, excerpt := classOf(report)
			cause = "$ " + briefing.Clip(report.Spec.Line(), 400) + "\n" + excerpt
			entry.Sources = append(entry.Sources, knowledge.Source{ID: "failure", Resource: fmt.Sprintf("mosaic:%s/command/%s", e.Scope, command.ID)})
		}
		entry.Tags, body = []string{string(failure.Class)}, body+"\n\n# What failed\n\n"+knowledge.Quote(cause)
	}
	switch delivered := e.Status == schemas.RunCompleted && result.FileCount > 0; {
	case delivered && classified:
		entry.Type, entry.Description = "Remediation", fmt.Sprintf("A %s failure was repaired, on attempt %d.", failure.Class, e.Attempts)
		if e.helped(tx.View, result) {
			entry.Tags, entry.Description = append(entry.Tags, "operator-fixed"), fmt.Sprintf("A %s failure was repaired after a person stepped in.", failure.Class)
		}
	case delivered:
		entry.Type, entry.Description = "Pattern", fmt.Sprintf("It was done by changing %d files; its checks: %s.", result.FileCount, policy.Verify(task.Criteria, &result))
	case classified && (e.Status == schemas.RunDeadLetter || e.Status == schemas.RunFailed && failure.CommandID == ""):
		entry.Type, entry.Description = "Lesson", fmt.Sprintf("It was given up on attempt %d, after a %s failure. %s", e.Attempts, failure.Class, knowledge.Class(failure.Class).Advice())
	default:
		return
	}
	if result.FileCount > 0 {
		var files []string
		for _, file := range result.Files[:min(len(result.Files), 20)] {
			files = append(files, file.Path)
		}
		entry.Sources = append(entry.Sources, knowledge.Source{ID: "patch", Resource: "mosaic:artifact/" + string(result.PatchRef.Digest)})
		body += "\n\n# Files changed\n\n" + knowledge.Quote(strings.Join(files, "\n"))
	}
	if summary := tx.Text(result.SummaryRef); summary != "" {
		body += "\n\n# The agent's own account\n\n" + knowledge.Quote(briefing.Clip(summary, 1500))
	}
	entry.Body = body
	tx.Learn(e.Scope.Project(), entry, "")
}

// helped reports whether a person queued the run again, or changed its files.
func (e *effort) helped(v *records.View, result schemas.Result) bool {
	admission, _ := v.Entry(e.AuthorizationRef)
	return records.BodyOf[schemas.RequestAdmitted](v, admission).Operation == schemas.OpRunRetry ||
		slices.ContainsFunc(result.Authors, func(author schemas.Actor) bool { return author.Kind == schemas.Human })
}
