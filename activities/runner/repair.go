package runner

import (
	"fmt"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/formats/patchfile"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

const (
	// maxComparedBytes bounds the patches that are read to say what changed between two rounds.
	maxComparedBytes = 4 << 20
	maxNamedFiles    = 20
)

// whatFailed names a command, and says how it ended. It has nothing of its output.
func whatFailed(report schemas.CommandReport) string {
	report.Result = nil
	return fmt.Sprintf("`%s` (%s)", inert.Line(report.Spec.Line(), 120), report.Describe())
}

// changesSince lists the files in which a result differs from the round that a command failed on, each with the
// lines that it gains and loses. Known is false if that cannot be told.
func changesSince(v *records.View, failed schemas.Command, result schemas.Result) (files []string, known bool) {
	tree := v.Executions.OrZero(failed.ExecutionID).CopyOf
	for _, round := range v.Tasks.Rounds(result.TaskRef) {
		tooLarge := max(round.PatchRef.Bytes, result.PatchRef.Bytes) > maxComparedBytes
		if round.Tree != tree || tooLarge || v.Artifacts.IsPruned(round.PatchRef) {
			continue
		}
		between, err := patchfile.Between(v.Artifacts.Content(round.PatchRef), v.Artifacts.Content(result.PatchRef))
		files = patchfile.Summary(between)
		return files[:min(len(files), maxNamedFiles)], err == nil
	}
	return nil, false
}

// whatFixedIt says that in a sentence.
func whatFixedIt(files []string) string {
	if len(files) == 0 {
		return "It then passed on the same files, so the cause lay outside them."
	}
	return "It passed after changes to " + inert.Line(strings.Join(files, ", "), 240) + "."
}
