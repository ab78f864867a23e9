package show

import (
	"fmt"

	"github.com/mosaic-agents/mosaic/internal/formats/pulllines"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

// printForge links a task's issue and its pull request.
func printForge(out *output.Printer, view schemas.TaskView) {
	if view.Issue != nil {
		out.Field("issue", view.Issue.URL)
	}
	pull := view.PullRequest
	if view.Publishable {
		out.Field("pr", fmt.Sprintf("none; `mosaic task pr %s` opens one", view.ID.Short()))
	}
	if pull == nil {
		return
	}
	if pull.URL == "" {
		out.Field("pr", pulllines.State(pull))
	} else {
		out.Field("pr", fmt.Sprintf("%s  (%s)", pull.URL, pulllines.State(pull)))
	}
	out.Field("ci", pulllines.CI(pull))
	out.Field("FORGE", obstacle(view))
}

func obstacle(view schemas.TaskView) string {
	text := pulllines.Obstacle(view.PullRequest)
	switch {
	case text == "":
		return ""
	case view.PullRequest.Hold != nil:
		const form = "%s. Read it with `mosaic task diff %[2]s`; `mosaic task pr %[2]s` then publishes it"
		return fmt.Sprintf(form, text, view.ID.Short())
	case view.PullRequest.Busy:
		return fmt.Sprintf("%s. Mosaic keeps trying, and `mosaic task pr %s` tries at once", text, view.ID.Short())
	}
	return text
}

// Unpublished gives the exit for a task whose pull request is held up, or nil.
func Unpublished(view schemas.TaskView) error {
	if pull := view.PullRequest; obstacle(view) == "" || pull.Current && !pull.Busy {
		return nil
	}
	return exit.With(exit.NeedsPerson, "%s", obstacle(view))
}
