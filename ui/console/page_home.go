package console

import (
	"context"
	"slices"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

const (
	chartDays = 30
	// shownOfKind bounds the tasks of each kind that have ended and wait. Needs that hold up a run are all shown.
	shownOfKind = 25
)

type home struct {
	schemas.Overview
	// Waiting counts all needs, and MoreRuns the runs that are not listed.
	Waiting, MoreRuns int
	// Working, Interrupted and Queued count all runs that have not ended.
	Working, Interrupted, Queued int
	Conversations                []schemas.Execution
	Chart                        chart
	Today, ThisMonth             schemas.Usage
}

func showHome(v *visit) page {
	p := schemas.ReadStatus{Days: chartDays, Each: shownOfKind}
	h := home{Overview: get(v.read, v.read.api.ReadStatus, schemas.System(), p)}
	if v.recordMerged(flows.MergeablesAmong(h.Needs)) {
		h.Overview = get(v.read, v.read.api.ReadStatus, schemas.System(), p)
	}
	h.Waiting = len(h.Needs) + h.MoreNeeds
	h.Chart = chartOf(h.Spend)
	for state, n := range h.States {
		switch schemas.WorkState(state) {
		case schemas.StateRunning:
			h.Working += n
		case schemas.StateInterrupted:
			h.Interrupted += n
		default:
			h.Queued += n
		}
	}
	h.MoreRuns = h.Working + h.Interrupted + h.Queued - len(h.Runs)
	h.Runs = slices.DeleteFunc(h.Runs, func(run schemas.ActiveRun) bool {
		return run.Standing.Awaits == schemas.PartyPerson
	})
	for _, day := range h.Spend {
		h.Today = day.Usage
		h.ThisMonth = h.ThisMonth.Plus(day.Usage)
	}
	open := v.read.executions(schemas.System(), schemas.ReadWork{Open: true, Latest: true})
	h.Conversations = slices.DeleteFunc(open, func(e schemas.Execution) bool { return !e.Engine || e.RunID != "" })
	title := "Home"
	if h.Waiting > 0 {
		title = count(h.Waiting, "thing") + " for you"
	}
	return page{Template: "home", Title: title, Section: "home", Live: liveIn(schemas.System()), Data: h}
}

// linkOf is the page on which a need is met, or "" if there is none.
func linkOf(n schemas.Need) string {
	switch {
	case n.Kind == schemas.NeedApproval:
		return "calls/" + string(n.Subject)
	case n.TaskID != "":
		return "tasks/" + string(n.TaskID)
	case n.MissionID != "":
		return "missions/" + string(n.MissionID)
	case n.Kind == schemas.NeedRecovery:
		return "commands/" + string(n.Subject)
	case n.Kind == schemas.NeedTrigger:
		return "schedules"
	}
	return ""
}

var homeActions = map[string]action{"resend": resend, "discard": resend}

func resend(ctx context.Context, v *visit) (string, error) {
	p := schemas.ResendNotices{
		Channel: schemas.Label(v.form.field("channel")),
		Discard: v.form.field("do") == "discard",
	}
	_, err := v.submit.ResendNotice(ctx, client.In(schemas.System()), p)
	return "", err
}
