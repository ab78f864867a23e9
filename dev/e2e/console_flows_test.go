//go:build browser

package e2e

import (
	"context"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

func TestBrowserTakesATaskFromSubmissionToAcceptance(t *testing.T) {
	t.Parallel()
	gates := []chan struct{}{make(chan struct{}), make(chan struct{})}
	steps := scripted.Steps(scripted.Bash("cat greet.sh"), fix, scripted.Say("It says **Hello** now."))
	r := ready(t, greeter, func(ctx context.Context, request scripted.Request) scripted.Reply {
		if turn := request.Turn(); turn < len(gates) {
			select {
			case <-gates[turn]:
			case <-ctx.Done():
			}
		}
		return steps(ctx, request)
	})
	b := launch(t)
	b.open(tunnel(t, r.link()))
	b.shows("h1", "Nothing needs you")
	b.do(chromedp.KeyEvent(strings.Repeat("\t", 11) + "\r")) // past the skip link and the sections, to "New task"
	b.until("document.activeElement.name == 'purpose'")
	b.do(chromedp.KeyEvent("fix the greeting\tsh test.sh"), chromedp.KeyEvent("\r", chromedp.KeyModifiers(chromedp.ModifierCtrl)))

	b.shows("#talk", "fix the greeting", "coder is working")
	evaluate[bool](b, "window.samePage = true")
	b.fill("#steer textarea", "mind the ")
	close(gates[0])
	b.shows("#talk", "cat greet.sh", "exit 0")
	b.do(chromedp.KeyEvent("capital")) // the update took neither the focus nor the text
	b.click("[value=steer]")
	b.until("document.querySelector('#steer textarea').value == ''")
	close(gates[1])
	b.shows("#talk", "mind the capital", "It says Hello now.")
	b.shows("#review", "waits for your review", "checks passed")
	equal(t, "whether it was live, with no reload", evaluate[bool](b, "window.samePage === true"), true)

	b.click(".tabs a[href$=commands]")
	b.click(".timeline .good summary")
	b.shows(".timeline", "baseline", "exit 0", "its processes are gone", "of scratch space", "echo Helo", "Wrote greet.sh")
	b.click(".tabs a[href$=result]")
	b.shows("#diff .deleted", "echo Helo")
	b.shows("#diff .added", "echo Hello")
	b.shows("#checks", "Passed", "sh test.sh")
	b.click("[value=accept]")
	b.shows("#accepted", "mosaic task land")
	task := decode[schemas.TaskView](t, r.ok("task list --json"))
	equal(t, "status", task.Status, schemas.WorkAccepted)

	b.tolerate("status of 401")
	b.open(evaluate[string](b, "location.origin") + "/tasks/" + string(task.ID) + "/history") // as a bookmark would
	b.shows("#tab", "Completed", "Checks, on a fresh copy")
	base := evaluate[string](b, "document.baseURI")
	b.click("#workflow")
	b.shows("body", task.Run.WorkflowID, "COMPLETED")
	b.click("a[href*='/history']")
	b.shows("body", "Workflow Execution Started", "Workflow Execution Completed")
	ends := map[string]string{"launch-": "COMPLETED", "command-": "failed: exit 1"} // the first is the baseline's check
	for page, kind := range map[string]string{"history": "launch-", "commands": "command-"} {
		b.open(base + "tasks/" + string(task.ID) + "/" + page)
		b.open(evaluate[string](b, `document.querySelector("a[href*='/workflows/`+kind+`']").href`))
		b.shows("body", kind, ends[kind])
	}
}

func TestBrowserResolvesAnUnknownEffect(t *testing.T) {
	t.Parallel()
	server := newCounter(t)
	r := ready(t, greeter, scripted.Steps(scripted.Bash(server.fetch()+"; touch half-done; sleep 600"), scripted.Say("Carried on.")))
	task := r.detach("deploy", "--allow-net", server.endpoint(), "--check", "test ! -e half-done")
	r.appears("half-done")
	r.Kill()
	r.wait(4, task)

	b := launch(t)
	b.open(r.link())
	b.shows("#needs", "Unknown effect", "deploy")
	b.click("#needs a")
	b.shows("#unknown", server.endpoint(), "half-done", "never run again")
	b.inspect("unknown-effect")
	b.fill("[name=note]", "the request did arrive")
	b.click("[name=files][value=undo]")
	b.click("[value=resolve]")
	b.shows("#review", "changed no file")
	mentions(t, r.prompts()[1], "the request did arrive", "half-done (deleted)")
	equal(t, "hits", server.hits.Load(), 1)

	b.click(".brand")
	b.shows("#needs", "No change", "deploy")
	b.shows("#link", "Live")
	r.ok("task accept", task)
	b.shows("h1", "Nothing needs you")
	b.tolerate("net::ERR_")
	r.ok("daemon stop")
	b.shows("#problem", "does not answer")
}

func TestBrowserShowsHostileTextAsText(t *testing.T) {
	t.Parallel()
	const script, name = "</textarea></title><script>window.ran=1</script>\u202e", `"><img src=x onerror=window.ran=1>`
	const spelled = `<script>window.ran=1</script>\u202e`
	r := ready(t, greeter, scripted.Steps(
		scripted.Bash("echo '"+script+"' | tee '"+name+"'; printf '\\033[2J'"),
		scripted.Say("Done: "+script+" [link](javascript:window.ran=1) ![](http://127.0.0.1:1/leak) &#x202e;\n\n<iframe src=x>"),
	))
	task := "tasks/" + string(r.run(0, script, "--check", "true '"+script+"'").ID)
	b := launch(t)
	b.open(r.link())
	for page, texts := range map[string][]string{
		"":                     {spelled},
		"tasks":                {spelled},
		task + "/result":       {spelled, name, "[link](javascript:window.ran=1)", "<iframe src=x>"},
		task + "/conversation": {spelled, name, "![](http://127.0.0.1:1/leak)"},
		task + "/commands":     {spelled, name, `\x1b[2J`},
	} {
		b.open(page)
		b.shows("#link", "Live")
		evaluate[any](b, "document.querySelectorAll('details').forEach((d) => d.open = true) ?? 0")
		b.shows("main", texts...)
		equal(t, page+": elements made from text", evaluate[int](b,
			"document.querySelectorAll('main :is(script, img, iframe, a[href^=javascript])').length"), 0)
		equal(t, page+": whether it ran", evaluate[bool](b, "'ran' in window"), false)
		omits(t, evaluate[string](b, "document.documentElement.textContent"), "\u202e", "\x1b")
	}
}

func TestBrowserRefusesAClickOnWhatChangedUnderIt(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, obedient)
	task := r.does(0, "echo one > made")
	b := launch(t)
	b.tolerate("422")
	b.open(r.link())
	b.click("a[href*='" + task + "']")
	b.shows("#review", "waits for your review")

	r.ok("task revise", task, "<<echo two > made>>")
	b.until("document.querySelector('#review [name=tree]')?.value == %s", r.task(task).Result.Tree)
	b.click("[value=accept]")
	b.shows("#problem", "did not go through")
	b.shows("#new", "two")
	equal(t, "the task", r.task(task).Status, schemas.WorkReadyForReview)
	b.click("[value=accept]")
	b.shows("#accepted", "Accepted")
}
