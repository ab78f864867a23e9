package runner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/internal/basics/buildinfo"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/formats/knowledge"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/briefing"
)

// learn keeps what an ended run has to teach, as a context source of its project: a lesson from a classified
// failure, a remediation from one that was repaired, and otherwise a pattern from delivered work.
// Other tasks read the entry, so it holds no output, and neither the agent's summary nor the run's note, which
// may quote some.
func learn(tx *records.Tx, run schemas.Run, task schemas.Task) {
	result := tx.Tasks.ResultOrZero(run.TaskRef)
	entry := knowledge.Entry{
		Title: string(task.Purpose), By: "mosaic/" + buildinfo.Version(), At: time.Now(),
		Sources: []knowledge.Source{knowledge.TaskSource(run.Scope.String(), string(run.TaskRef.ID))},
	}
	sections := []string{knowledge.Section(knowledge.TaskSection, inert.Clip(briefing.Statement(task), 2000))}
	failure := cmp.Or(run.Failure, &schemas.Failure{})
	passing := failure.Class == schemas.FailedNetwork || failure.Class == schemas.FailedProvider
	classified := failure.Class != "" && !passing
	command, byCommand := tx.Commands.Get(failure.CommandID)
	failed := " Its agent went round in circles."
	if classified {
		entry.Tags = []string{string(failure.Class)}
	}
	if classified && byCommand {
		report := tx.Commands.Report(command)
		failed = " What failed was " + whatFailed(report) + "."
		line := inert.Clip(report.Spec.Line(), 400)
		sections = append(sections, knowledge.Section(knowledge.CommandSection, "$ "+line))
		entry.Sources = append(entry.Sources, knowledge.FailureSource(run.Scope.String(), string(command.ID)))
	}
	givenUp := run.Status == schemas.RunDeadLetter || run.Status == schemas.RunFailed && failure.CommandID == ""
	switch delivered := run.Status == schemas.RunCompleted && result.FileCount > 0; {
	case delivered && classified:
		entry.Type = "Remediation"
		entry.Description = fmt.Sprintf("A %s failure was repaired, on attempt %d.", failure.Class, run.Attempts)
		if helped(tx.View, run, result) {
			entry.Tags = append(entry.Tags, "operator-fixed")
			entry.Description = fmt.Sprintf("A %s failure was repaired after a person stepped in.", failure.Class)
		}
		entry.Description += failed
		if files, known := changesSince(tx.View, command, result); known {
			entry.Description += " " + whatFixedIt(files)
			listed := cmp.Or(strings.Join(files, "\n"), "No file.")
			sections = append(sections, knowledge.Section(knowledge.RepairSection, listed))
		}
	case delivered:
		entry.Type = "Pattern"
		const text = "It was done by changing %d files; its checks: %s."
		entry.Description = fmt.Sprintf(text, result.FileCount, policy.Verify(task.Criteria, &result))
	case classified && givenUp:
		entry.Type = "Lesson"
		const text = "It was given up on attempt %d, after a %s failure.%s Nothing that was tried fixed it. %s"
		advice := knowledge.Class(failure.Class).Advice()
		entry.Description = fmt.Sprintf(text, run.Attempts, failure.Class, failed, advice)
	default:
		return
	}
	if result.FileCount > 0 {
		var files []string
		for _, file := range result.Files[:min(len(result.Files), 20)] {
			files = append(files, file.Path)
		}
		entry.Sources = append(entry.Sources, knowledge.PatchSource(string(result.PatchRef.Digest)))
		sections = append(sections, knowledge.Section(knowledge.FilesSection, strings.Join(files, "\n")))
	}
	entry.Body = strings.Join(sections, "\n\n")
	tx.Knowledge.Learn(run.Scope.Project(), entry, "")
}

// helped reports whether a person queued the run again, or changed its files.
func helped(v *records.View, run schemas.Run, result schemas.Result) bool {
	admission := v.Entries.Known(run.AuthorizationRef)
	return records.BodyOf[schemas.RequestAdmitted](v, admission).Operation == schemas.OpRunRetry ||
		slices.ContainsFunc(result.Authors, func(author schemas.Actor) bool { return author.Kind == schemas.Human })
}
