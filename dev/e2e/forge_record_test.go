//go:build fixtures

package e2e

import (
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/testforge"
	"github.com/mosaic-agents/mosaic/schemas"
)

// recordPublication records a pull request that is reviewed once, and then merged.
func recordPublication(t *testing.T, dir string) {
	r := connectedTo(t, testforge.GitHub(t))
	task := r.run(0, "--pr", mendIt)
	r.forge.CommentOnPull(testforge.Writer, 1, "@mosaic RUN{touch more}")
	r.replied(task, 1)
	r.forge.Merge(testforge.Writer, 1)
	task = r.until(task.ID, "it has landed", func(view schemas.TaskView) bool { return view.Landing.Done() })
	r.recordHistories(dir, []string{strings.Replace(task.Run.WorkflowID, "run-", "publication-", 1)})
}
