//go:build browser

package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (b *browser) value(selector string) string {
	b.t.Helper()
	return evaluate[string](b, fmt.Sprintf("document.querySelector(%q).value", selector))
}

// centre scrolls to an element, and gives its middle.
func (b *browser) centre(selector string) (x, y float64) {
	b.t.Helper()
	b.until("document.querySelector(%s).checkVisibility()", selector)
	point := evaluate[[2]float64](b, fmt.Sprintf(`(() => {
		const element = document.querySelector(%q);
		element.scrollIntoView({ block: "center" });
		const box = element.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	})()`, selector))
	return point[0], point[1]
}

func (b *browser) moveTo(x, y float64) { b.do(chromedp.MouseEvent(chromedp.MouseMoved, x, y)) }

func (b *browser) pressCtrlEnter() {
	b.do(chromedp.KeyEvent("\r", chromedp.KeyModifiers(chromedp.ModifierCtrl)))
}

type proposedPlan struct {
	ID    string             `json:"id"`
	Tasks []schemas.TaskView `json:"tasks"`
}

func TestBrowserAmendsAPlanAndApprovesOnlyWhatItShowed(t *testing.T) {
	t.Parallel()
	wide := strings.Repeat("支払い画面の通貨表示を直す", 4) + strings.Repeat("W", 30)
	r := ready(t, greeter, proposing(fields{"objective": wide, "tasks": []fields{
		{"key": "wide", "purpose": wide},
		{"key": "base", "purpose": "lay the base"},
		{"key": "top", "purpose": "build on it", "checks": []string{"true\ntrue"}, "after": []string{"base"}},
	}}))
	plan := decode[proposedPlan](t, r.ok("plan --json", "three things"))
	first, base, top := string(plan.Tasks[0].ID), string(plan.Tasks[1].ID), string(plan.Tasks[2].ID)
	shownCommit := strings.TrimSpace(r.sh("git worktree add -q -b side ../side; cd ../side; git commit -q --allow-empty -m Side; git rev-parse HEAD"))
	b := launch(t)
	b.tolerate("422")
	b.open(r.link())
	b.open("missions/" + plan.Tasks[0].MissionID.Short())
	b.shows("#link", "Live")
	equal(t, "boxes that their titles overflow", evaluate[int](b, `[...document.querySelectorAll(".graph g")]
		.filter((box) => box.getBBox().width > 217 || box.querySelector("p").scrollWidth > 190).length`), 0)
	evaluate[bool](b, "window.confirm = () => true, document.querySelector('[name=start]').selectedIndex = 1, true")
	chosen := b.value("[name=start]")
	mentions(t, chosen, shownCommit)

	r.sh("git commit -q --allow-empty -m Later; cd ../side; git commit -q --allow-empty -m Later")
	r.ok("task change --only-write docs", first)
	r.ok("task cancel", base)
	b.shows("#proposed", "Only these files", "docs", "was given up, so this could never run")
	equal(t, "the choice after an update", b.value("[name=start]"), chosen)
	b.inspect("plan-amended")
	b.click("[value=approve]")
	b.shows("#problem", "was amended", "“lay the base” was removed")
	b.click("[value=approve]")
	b.shows("#problem", "“build on it” comes after a task that was given up")

	b.click("#planned-" + top + " summary")
	b.click("#amend-" + top + " [name=after]:checked")
	b.click("#amend-" + top + " [name=after]")
	b.click("#amend-" + top + " [value=amend]")
	b.until("!document.querySelector('#proposed').innerText.includes('never run')")
	amended := r.task(top)
	equal(t, "what it comes after", fmt.Sprint(amended.After), "["+first+"]")
	equal(t, "its check of two lines", amended.Criteria[0].Check, "true\ntrue")

	b.click("#addition summary")
	b.fill("#amend-new [name=purpose]", "one more")
	b.pressCtrlEnter()
	b.shows("#standing", "0 of 3 tasks")
	b.click("#planned-" + top + " [value=remove]")
	b.shows("#standing", "0 of 2 tasks")
	b.click("[value=approve]")
	b.shows("#tasks", "one more", "Given up")
	equal(t, "the commit", string(r.wait(0, first).Base), shownCommit)

	other := decode[proposedPlan](t, r.ok("plan --json", "three more"))
	b.open("missions/" + string(other.Tasks[0].MissionID))
	evaluate[bool](b, "window.confirm = () => true, true")
	b.click("[value=reject]")
	b.shows("#standing", "Given up")
	equal(t, "its planner", r.task(other.ID).Standing.State, schemas.StateGivenUp)
	equal(t, "its task", r.task(string(other.Tasks[0].ID)).Standing.State, schemas.StateGivenUp)
}

func TestBrowserKeepsWhatIsTypedAndWhatIsUnderThePointer(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, obedient)
	task := r.does(0, "echo one > made", "--budget-turns", "2")
	b := launch(t)
	b.tolerate("422")
	b.open(r.link())
	b.open("tasks/" + task[:8] + "/conversation")
	b.shows("#link", "Live")
	b.click("#reject summary")
	b.fill("[name=reason]", "it needs <<echo two > made>>")
	b.pressCtrlEnter()
	b.shows("#problem", "budget is spent", "“in turns”")
	equal(t, "the task, with no rework", r.task(task).Standing.State, schemas.StateReadyForReview)
	equal(t, "the reason", b.value("[name=reason]"), "it needs <<echo two > made>>")

	b.moveTo(b.centre("[value=accept]"))
	r.ok("task reject --reason", "not from here", task)
	b.shows("#held", "The page has changed")
	b.shows("#review", "Accept")
	b.moveTo(1, 1)
	b.shows("#ended", "rejected its result: not from here")
	b.shows("#rescued", "it needs <<echo two > made>>")
	b.inspect("rescued")

	r.ok("task retry --budget-turns 4", task, "<<echo three > made>>")
	r.wait(0, task)
	b.until("document.querySelector('#review [name=tree]')?.value == %s", r.task(task).Result.Tree)
	equal(t, "the reason, once its form is back", b.value("[name=reason]"), "it needs <<echo two > made>>")
	b.click("[value=accept]")
	b.shows("#problem", "has changed since this page first showed it")
	b.shows("#new", "three")
	b.shows("#verdicts", "Rejected", "by owner", "not from here", "in an earlier round")
	b.fill("#reject [name=turns]", "9")
	b.pressCtrlEnter()
	b.shows("#talk", "echo two > made")
	equal(t, "the budget", r.wait(0, task).Run.Budget.Turns, 9)
}

func TestBrowserActsOnceOnADoubleClickAndFromItsHistory(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, obedient)
	r.ok("schedule add nightly --timezone Europe/Berlin --for 50000h --cron", "0 3 29 2 *", holds)
	b := launch(t)
	_, err := chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "America/New_York"})
	check(t, err)
	b.open(r.link())
	earlier := evaluate[string](b, "document.baseURI")
	b.open(r.link())
	r.ok("schedule fire nightly")
	r.ok("schedule fire nightly")
	b.open("schedules")
	b.shows("main", "Feb 29, 03:00 CET", "Feb 28, 21:00:00 EST", "Skipped", "Its last run had not ended")

	x, y := b.centre("[value=pause]")
	b.do(chromedp.MouseClickXY(x, y))
	b.shows("main .badge", "Paused")
	b.settle()
	b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	x, y = b.centre("[value=resume]")
	b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))

	b.open("new")
	b.fill("[name=purpose]", "just once")
	b.click("[value=order]")
	b.shows("h1", "just once")
	evaluate[bool](b, "setTimeout(() => history.back()), true")
	b.shows("h1", "New task")
	equal(t, "the form in the history", b.value("[name=purpose]"), "")
	equal(t, "the schedule", lines[schemas.TriggerView](r, "schedule list")[0].Status, schemas.TriggerPaused)

	b.tolerate("status of 401")
	b.click("footer button")
	b.shows("h1", "You are signed out")
	b.open(earlier)
	b.shows("h1", "You are signed out")
}

func TestBrowserShowsAQuestionAsWrittenAndAllowsByCtrlEnter(t *testing.T) {
	t.Parallel()
	const question = "may I run `this`?\n\n```sh\ncurl  -s `hostname`\n```"
	server := newCounter(t)
	var stalls atomic.Bool
	steps := scripted.Steps(
		scripted.Use("ask_owner", fields{"question": question, "endpoints": []string{server.endpoint()}}),
		scripted.Say("Waiting."),
		scripted.Bash(server.fetch()+"; touch fetched"),
		scripted.Say("Fetched."),
	)
	r := ready(t, greeter, func(ctx context.Context, request scripted.Request) scripted.Reply {
		if stalls.Load() {
			<-ctx.Done()
		}
		return steps(ctx, request)
	})
	task := string(r.run(4, "fetch it", "--check", "true").ID)
	b := launch(t)
	b.open(r.link())
	b.click("#needs a")
	b.shows("#asked", question)
	b.inspect("fenced")
	b.fill("#question textarea", "go ahead")
	b.pressCtrlEnter()
	b.shows("#review", "checks passed")
	equal(t, "hits", server.hits.Load(), 1)

	stalls.Store(true)
	r.ok("task revise --detach", task, "once more")
	b.open("tasks/" + task + "/result")
	b.shows("#earlier", "an earlier round")
	b.inspect("second-round")
	b.open("tasks?q=FETCH&state=moving")
	b.shows("main .rows", "result of an earlier round")
	omits(t, evaluate[string](b, "document.querySelector('main').innerText"), "checks passed")
}
