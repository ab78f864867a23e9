package e2e

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

func TestAnAgentThatGivesUpFailsItsRunThroughACrashAndGoesOnWhenRetried(t *testing.T) {
	t.Parallel()
	const reason = "no `spec` for <b>this</b>\x1b[2J"
	r := ready(t, greeter, func(_ context.Context, request scripted.Request) scripted.Reply {
		switch last := request.Last(); {
		case strings.Contains(last.Text, "Created"):
			return scripted.Use("give_up", map[string]any{"reason": reason})
		case len(request.Messages) <= 2:
			return scripted.Use("write", map[string]any{"path": "draft.txt", "content": "half\n"})
		default:
			return scripted.Say("Done.")
		}
	})
	gaveUp := func(task schemas.TaskView) {
		equal(t, "the run", task.Run.Status, schemas.RunFailed)
		equal(t, "attempts", task.Run.Attempts, 1)
		equal(t, "its result", task.Result, nil)
		mentions(t, task.Run.Note, "its agent gave up", reason)
	}
	ran := r.exits(1, words("run --max-attempts 3", "follow the spec"))
	mentions(t, ran.Stdout, "its agent gave up, and said: “no `spec`")
	first := decode[schemas.TaskView](t, r.ok("task show --json"))
	gaveUp(first)
	mentions(t, r.lastRequest().System, "give_up")
	shown := r.ok("task show", string(first.ID))
	mentions(t, shown, "no `spec` for <b>this</b>\\x1b[2J")
	omits(t, shown, "\x1b")
	mentions(t, r.ok("task log", string(first.ID)), "give_up", "gave up")
	page := signIn(t, r.link()).get(http.StatusOK, "tasks/"+string(first.ID))
	mentions(t, page.text, "The agent could not do it", "no `spec` for &lt;b&gt;this&lt;/b&gt;")
	omits(t, page.text, "<b>this", "<code>spec")

	r.ok("task retry", "try once more")
	r.wait(0, string(first.ID))
	mentions(t, r.lastRequest().Last().Text, "try once more", "You gave this task up")

	check(t, r.Arm("admitted.run.abandon"))
	task := r.detach("follow the other spec", "--max-attempts", "3")
	r.eventually("the crash", func() bool { return !r.Armed("admitted.run.abandon") })
	gaveUp(r.wait(1, task))

	r.ok("task retry", task, "the spec is in the README")
	retried := r.wait(0, task)
	equal(t, "the mark", retried.Run.GaveUp, false)
	mentions(t, r.lastRequest().Last().Text, "the spec is in the README", "You gave this task up")
	mentions(t, r.ok("task diff", task), "+half")
	r.sound()
}
