//go:build forge

package e2e

import (
	"net/http"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/testforge"
	"github.com/mosaic-agents/mosaic/schemas"
)

func consoleOpensOne(t *testing.T, g *testforge.Gitea) {
	r := connectedTo(t, g)
	g.OpenIssue(testforge.Writer, "Add a job", "RUN{mkdir -p .gitea/workflows; touch .gitea/workflows/x.yml}")
	task := r.run(0, "--issue", "1")
	equal(t, "pull requests without --pr", len(g.Pulls()), 0)
	mentions(t, r.ok("task show"), "mosaic task pr")
	browser, path := signIn(t, r.link()), "tasks/"+string(task.ID)
	page := browser.get(200, path)
	mentions(t, page.text, `href="`+g.Address().IssuePage(1)+`"`, "Open a pull request")

	// A form that did not show the hold does not lift it.
	browser.post(200, path, page.form("do", "publish"))
	r.until(task.ID, "it is held", func(view schemas.TaskView) bool { return view.PullRequest.Hold != nil })
	page = browser.get(200, path)
	mentions(t, page.text, ".gitea/workflows/x.yml", "Publish it all the same")
	equal(t, "pull requests while it is held", len(g.Pulls()), 0)
	browser.post(200, path, page.form("do", "publish"))
	task = r.until(task.ID, "it is open", func(view schemas.TaskView) bool { return view.PullRequest.Number != 0 })

	passed := testforge.Object{"state": "success", "context": "ci"}
	g.Call(testforge.Writer, http.MethodPost, "statuses/"+string(task.PullRequest.Commit), passed, nil)
	r.until(task.ID, "CI has passed", func(view schemas.TaskView) bool { return view.PullRequest.CI == schemas.CIPassed })
	page = browser.get(200, path)
	mentions(t, page.text, `href="`+g.Address().PullPage(2)+`"`, "CI: passed")
	omits(t, page.text, "Open a pull request", "held up")

	r.ok("forge watch --label good-first-task")
	mentions(t, browser.get(200, "schedules").text, "When an issue is labelled <code>good-first-task</code>")
}
