package cli

import (
	"fmt"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

// printDoubts shows what makes passing checks mean less: how they went before any work, and changes to what they rest on.
func (a *app) printDoubts(view schemas.TaskView) {
	if view.Run != nil && view.Run.Baseline != nil {
		label := "baseline"
		for _, check := range view.Run.Baseline.Checks {
			outcome, remark := "fail  ", "command "+check.CommandID.Short()
			if check.Passed {
				outcome, remark = "pass  ", "passed before any work, so it proves nothing about the task"
			}
			a.out.field(label, fmt.Sprintf("%s%s  (%s)", outcome, inert.Line(string(check.Script), 100), remark))
			label = ""
		}
	}
	if view.Result == nil || len(view.Result.Flags) == 0 {
		return
	}
	flags := view.Result.Flags
	a.out.field("FLAGGED", "the work changes what its checks rest on, or adds what git ignores; read these in the diff")
	for _, flag := range flags[:min(len(flags), shownFiles)] {
		a.out.field("", fmt.Sprintf("%s %s %s", flag.Kind, flag.Concern, inert.Line(flag.Path, 0)))
	}
	if len(flags) > shownFiles {
		a.out.field("", fmt.Sprintf("and %d more, which --json lists", len(flags)-shownFiles))
	}
}
