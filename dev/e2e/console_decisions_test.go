//go:build browser

package e2e

import (
	"testing"

	"github.com/mosaic-agents/mosaic/schemas"
)

func TestBrowserResolvesAnInterruptedPrivilegedCall(t *testing.T) {
	t.Parallel()
	r := withHelper(t, notesOnce("priv_note_slow"))
	task := r.detach("take a note", "--capability", "note.slow")
	r.eventually("it has begun", func() bool { return r.notes() == "slow" })
	r.Kill()
	r.wait(4, task)

	b := launch(t)
	b.open(r.link())
	b.shows("#needs", "Unknown effect", "take a note")
	b.click("#needs a")
	b.click("#need a")
	b.shows("#unknown", "interrupted", "not proven stopped") // it has outlived the daemon
	equal(t, "whether it can be resolved", evaluate[bool](b, "document.querySelector('[value=settle]').disabled"), true)
	b.fill("[name=note]", "checked by hand")
	r.sh("touch ../go")
	b.until("!document.querySelector('[value=settle]').disabled")
	b.inspect("unknown-call")
	b.click("[value=settle]")
	b.shows("#standing", "Recovered")
	b.shows("#action", "checked by hand")
	b.click(".crumbs a[href^=tasks]")
	b.shows("#review", "waits for your review")
	equal(t, "notes", r.notes(), "slow")
}

func TestBrowserRejectsAResultAndHasItReworked(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, obedient)
	task := string(r.run(0, "<<echo one > list>>").ID)
	b := launch(t)
	b.open(r.link())
	b.open("tasks/" + task)
	b.click("#reject summary")
	b.fill("[name=reason]", "it lacks <<echo two >> list>>")
	b.inspect("reject")
	b.click("[value=reject]")
	b.shows("#talk", "sent it back", "it lacks", "exit 0")
	b.shows("#review", "waits for your review")
	b.click(".tabs a[href$=result]")
	b.shows("#diff", "one", "two")

	b.click("#reject summary")
	b.fill("[name=reason]", "and <<echo three >> list>>")
	b.click("[name=again]")
	b.click("[value=reject]")
	b.shows("#ended", "The result was rejected", "echo three")
	b.click("[value=retry]")
	b.shows("#talk", "echo three")
	b.shows("#review", "waits for your review")

	v := signIn(t, r.link())
	form := v.get(200, "tasks/"+task).form("do", "reject", "reason", "<<echo four >> list>>", "again", "on")
	v.post(200, "tasks/"+task, form)
	turns := r.wait(0, task).Run.Usage.Turns
	v.post(200, "tasks/"+task, form)
	equal(t, "turns after the same form again", r.wait(0, task).Run.Usage.Turns, turns)

	b.open("tasks/" + task)
	b.click("[value=accept]")
	b.shows("#accepted", "Accepted")
	mentions(t, r.ok("task diff", task), "+one\n+two\n+three\n+four")
}

func TestBrowserResumesASchedule(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, obedient)
	r.ok("schedule add nightly", "--cron", "0 3 29 2 *", "--for", "50000h", "<<touch made>>")
	r.ok("schedule pause nightly")
	b := launch(t)
	b.open(r.link())
	b.open("schedules")
	b.shows("main .badge", "Paused")
	b.click("[value=resume]")
	b.shows("main", "Active", "; next")
	equal(t, "status", lines[schemas.TriggerView](r, "schedule list")[0].Status, schemas.TriggerActive)
	b.click("[value=pause]")
	b.click("[value=resume]")
	b.click("[value=fire]")
	b.shows("#review", "waits for your review")
}

func TestBrowserApprovesAPlanAndAcceptsItsMission(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, proposing(fields{
		"objective": "Two steps",
		"criteria":  []string{"There is a copy"},
		"tasks": []fields{
			{"key": "make", "purpose": "<<cp greet.sh made>>"},
			{"key": "copy", "purpose": "<<cp made copy>>", "checks": []string{"true"}, "after": []string{"make"}},
		},
	}))
	plan := decode[proposedPlan](t, r.ok("plan --json", "copy the greeting"))
	v, page := signIn(t, r.link()), "missions/"+string(plan.Tasks[0].MissionID)
	stale := v.get(200, page).order("do", "approve")
	r.ok("task change", string(plan.Tasks[1].ID), "--check", "grep Helo copy")
	mentions(t, v.post(422, page, stale).text, "was amended")

	b := launch(t)
	b.open(r.link())
	b.click("#needs a")
	b.click("#plan a")
	b.shows("#proposed", "cp greet.sh made", "no check", "grep Helo copy")
	b.inspect("plan")
	b.fill("[name=turns]", "40")
	b.click("[value=approve]")
	b.shows("#standing", "Active")
	for _, task := range plan.Tasks {
		equal(t, "the budget", r.wait(0, string(task.ID)).Run.Budget.Turns, 40)
		equal(t, "offers to accept it", evaluate[int](b, "document.querySelectorAll('#finished').length"), 0)
		r.ok("task accept", string(task.ID))
	}
	equal(t, "the planning task", r.task(plan.ID).Status, schemas.WorkAccepted)
	b.shows("#finished", "There is a copy")
	b.inspect("mission-finished")
	b.click("[value=accept]")
	b.shows("#standing", "Accepted", "2 of 2 tasks")
	r.sound()
}
