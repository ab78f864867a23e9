package console

import (
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

const (
	chartDays = 30
	// shownEnded bounds the tasks of each kind that have ended and wait. Needs that hold up a run are all shown.
	shownEnded = 8
)

type home struct {
	schemas.Overview
	Asks []need
	// Waiting counts all needs, and Hidden those that are not among the Asks.
	Waiting, Hidden           int
	Working, Queued, MoreRuns int
	Conversations             []schemas.Execution
	Chart                     chart
	Today, ThisMonth          schemas.Usage
}

// need is one row of what waits for a person.
type need struct {
	schemas.Need
	Title, Detail, Link string
	Task                *schemas.TaskView
}

func showHome(v *visit) page {
	h := home{Overview: ask[schemas.Overview](v, schemas.OpStatusRead, schemas.System(), schemas.ReadStatus{Days: chartDays})}
	h.Waiting, h.Hidden, h.Chart = len(h.Needs)+h.MoreNeeds, h.MoreNeeds, chartOf(h.Spend)
	var ended []schemas.TaskView
	if len(h.Needs) > 0 {
		ended = v.work(schemas.System(), schemas.ReadWork{View: schemas.ViewTasks, Open: true, Latest: true, Page: schemas.Page{Limit: 3 * shownEnded}}).Tasks
	}
	kinds := map[schemas.NeedKind]int{}
	for _, n := range h.Needs {
		kinds[n.Kind]++
		if kinds[n.Kind] > shownEnded && (n.Kind == schemas.NeedReview || n.Kind == schemas.NeedRetry) {
			h.Hidden++
		} else {
			h.Asks = append(h.Asks, describeNeed(n, ended, h.Runs))
		}
	}
	for status, n := range h.Counts {
		if status == string(schemas.RunRunning) || status == string(schemas.RunClaimed) {
			h.Working += n
		} else {
			h.Queued += n
		}
	}
	h.MoreRuns = h.Working + h.Queued - len(h.Runs)
	h.Runs = slices.DeleteFunc(h.Runs, func(run schemas.ActiveRun) bool {
		return awaitsPerson(run.Status) && slices.ContainsFunc(h.Needs, func(n schemas.Need) bool { return n.TaskID == run.TaskID })
	})
	for _, day := range h.Spend {
		h.Today, h.ThisMonth = day.Usage, h.ThisMonth.Plus(day.Usage)
	}
	open := v.work(schemas.System(), schemas.ReadWork{View: schemas.ViewExecutions, Open: true, Latest: true}).Executions
	h.Conversations = slices.DeleteFunc(open, func(e schemas.Execution) bool { return !e.Engine || e.RunID != "" })
	title := "Home"
	if h.Waiting > 0 {
		title = count(h.Waiting, "thing") + " for you"
	}
	return page{Template: "home", Title: title, Section: "home", Live: liveIn(schemas.System()), Data: h}
}

// describeNeed parts a need's text into the task's title and the rest, where the task is at hand.
func describeNeed(n schemas.Need, ended []schemas.TaskView, runs []schemas.ActiveRun) need {
	row := need{Need: n, Title: capital(n.Text), Link: linkOf(n)}
	if i := slices.IndexFunc(ended, func(task schemas.TaskView) bool { return task.ID == n.TaskID }); i >= 0 {
		row.Task, row.Title = &ended[i], title(ended[i].Purpose)
		row.Detail = strings.TrimPrefix(n.Text, inert.Line(string(ended[i].Purpose), 60)+": ")
		if run := row.Task.Run; n.Kind == schemas.NeedRetry && run != nil && run.Note != "" {
			row.Detail = inert.Line(run.Note, 200)
		}
	} else if i := slices.IndexFunc(runs, func(run schemas.ActiveRun) bool { return run.TaskID == n.TaskID }); i >= 0 {
		row.Title, row.Detail = runs[i].Purpose, strings.TrimPrefix(n.Text, runs[i].Purpose+": ")
	}
	return row
}

// linkOf is the page on which a need is met, or "" if it takes a terminal.
func linkOf(n schemas.Need) string {
	switch {
	case n.Kind == schemas.NeedApproval:
		return "calls/" + string(n.Subject)
	case n.TaskID != "":
		return "tasks/" + string(n.TaskID)
	case n.Kind == schemas.NeedRecovery:
		return "commands/" + string(n.Subject)
	case n.Kind == schemas.NeedTrigger:
		return "schedules"
	}
	return ""
}
