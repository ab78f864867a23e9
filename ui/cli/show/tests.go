package show

import (
	"github.com/mosaic-agents/mosaic/internal/formats/testlines"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

// withCaveat keeps a verdict from reading as more than it is: one of an earlier round, one on no change at all, or a
// pass that its tests cast doubt on.
func withCaveat(verdict string, view schemas.TaskView) string {
	passed := view.Verification == schemas.ChecksPassed
	switch caveat := testlines.Caveat(view.Result); {
	case view.EarlierRound && (passed || view.Verification == schemas.ChecksFailed):
		return "in the earlier round, " + verdict
	case passed && view.Standing.State == schemas.StateNoChange:
		return verdict + ", but with no change"
	case passed && caveat != "":
		return verdict + ", but " + caveat
	}
	return verdict
}

// printTests says what a result's tests prove.
func printTests(out *output.Printer, view schemas.TaskView) {
	if view.Tests == nil {
		return
	}
	for i, line := range testlines.Of(view.Result) {
		label := output.Choose(i == 0, "tests", "")
		if line.Tone == testlines.Alarm || line.Tone == testlines.Doubt {
			label = "TESTS"
		}
		if line.Files != nil {
			line.Text += "  (" + output.SomeOf(line.Files, len(line.Files)) + ")"
		}
		if line.Command != "" {
			line.Text += "  (command " + line.Command.Short() + ")"
		}
		out.Field(label, line.Text)
	}
}
