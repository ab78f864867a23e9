package workers

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/broker/views"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// occasion is why the journal is swept.
type occasion int

const (
	// atInterval looks only for what should be moving.
	atInterval occasion = iota
	// afterLoss makes every workflow and Schedule again, since Temporal has forgotten them.
	afterLoss
	// atStart does that too, and tells the workflows that their activities are lost.
	atStart
)

func (o occasion) signal() records.Signal {
	if o == atStart {
		return records.SignalRestart
	}
	return ""
}

// unsettled lists a letter for everything that needs a workflow, and is not another host's.
func (d *dispatcher) unsettled(v *records.View, when occasion) (letters []records.Letter) {
	add := func(workflow records.Workflow, subject schemas.ID, signal records.Signal) {
		letters = append(letters, records.Letter{Workflow: workflow, Subject: subject, Signal: signal})
	}
	signal := when.signal()
	open := records.Filter{Unsettled: true}
	for _, c := range v.Commands.List(open) {
		add(records.CommandWorkflow, c.ID, signal)
	}
	for _, e := range v.Executions.List(open) {
		if e.Control.Transfer != nil {
			add(records.TransferWorkflow, e.ID, signal)
		}
		if e.Engine || !e.Open() {
			add(records.LaunchWorkflow, e.ID, cmp.Or(signal, d.ifOrphaned(v, e)))
		}
	}
	for _, call := range v.Calls.List(open) {
		add(records.CapabilityWorkflow, call.ID, signal)
	}
	for _, n := range v.Notices.Pending() {
		add(records.NotificationWorkflow, n.ID, signal)
	}
	for _, p := range v.Publications.List(open) {
		if step, _ := v.Publications.Facts(p).Next(); step != "" { // a signal starts one that only waits
			add(records.PublicationWorkflow, p.ID, signal)
		}
	}
	for _, m := range v.Messages.List(open) {
		add(records.DeliveryWorkflow, m.ID, signal)
	}
	for _, workspace := range v.Workspaces.Retirements(schemas.System()) {
		add(records.RetirementWorkflow, workspace.Payload.StorageID, signal)
	}
	for _, h := range v.Hosts.List() {
		if h.Status == schemas.HostWrittenOff { // Temporal's listing may have lagged at the time
			add(records.Abandonment, h.ID, "")
		}
	}
	firings, schedules := triggerLetters(v, when)
	due, waiting := d.runLetters(v, when)
	letters = slices.Concat(letters, firings, due, schedules, waiting)
	return slices.DeleteFunc(letters, func(l records.Letter) bool { return d.foreign(v, l) })
}

// ifOrphaned gives the signal for an execution whose workflow may wait for one that a reset or a failed write has
// kept from it.
func (d *dispatcher) ifOrphaned(v *records.View, e schemas.Execution) records.Signal {
	gone := e.Phase != schemas.ExecutionIsAdmitted && !d.supervisor.Agents.Alive(e.ID)
	if gone && v.Commands.Undecided(e.Scope) == "" {
		return records.SignalEngineLost
	}
	return ""
}

func triggerLetters(v *records.View, when occasion) (firings, schedules []records.Letter) {
	by := time.Now()
	if when == atInterval {
		// One that is overdue has a Temporal Schedule that was lost, or paused by hand.
		by = by.Add(-30 * time.Second)
	}
	for _, t := range v.Triggers.List(records.Filter{Unsettled: true}) {
		if _, due := records.Due(t, by); due && views.Lapsed(v, t) == nil {
			firings = append(firings, records.Letter{Workflow: records.FiringWorkflow, Subject: t.ID})
		} else if when == atInterval {
			continue
		}
		schedules = append(schedules, records.Letter{Workflow: records.TemporalSchedule, Subject: t.ID})
	}
	return firings, schedules
}

func (d *dispatcher) foreign(v *records.View, letter records.Letter) bool {
	keeper := v.Outbox.Keeper(letter)
	return keeper != "" && keeper != d.journal.Host()
}

// queuedPerSweep bounds how many of the runs that wait for a slot are looked at in one sweep.
const queuedPerSweep = 50

// nothingDue says that no run has a step to take before until, as long as the journal ends at head.
type nothingDue struct {
	head  int64
	until time.Time
}

// longestQuiet bounds how long the runs go unread, should a reading have failed.
const longestQuiet = 15 * time.Minute

// runLetters lists the runs that have a step to take, in the order in which they should get a slot. At an interval it
// leaves out those that wait, since a signal or a later sweep finds each when it is due.
func (d *dispatcher) runLetters(v *records.View, when occasion) (due, waiting []records.Letter) {
	head := v.Entries.Head().Seq
	now := time.Now().Round(0) // the wall clock, which runs wait by and which counts a suspension
	if when == atInterval && head == d.nothingDue.head && now.Before(d.nothingDue.until) {
		return nil, nil
	}
	if when == atStart {
		d.unwoken = map[schemas.ID]bool{}
	}
	quiet := longestQuiet
	runs := v.Runs.List(records.Filter{Unsettled: true})
	slices.SortStableFunc(runs, func(a, b schemas.Run) int { return a.Priority - b.Priority })
	var queued []records.Letter
	for _, run := range runs {
		letter := records.Letter{Workflow: records.RunWorkflow, Subject: run.ID}
		next := d.runner.Standing(v, run)
		if next.Wait != "" {
			quiet = min(quiet, next.Wait.Duration())
			if when == atStart {
				d.unwoken[run.ID] = true
			}
		}
		switch {
		case !next.Due():
			waiting = append(waiting, letter)
		case d.foreign(v, letter):
		case next.UnderWay:
			due = append(due, letter)
		default:
			queued = append(queued, letter)
		}
	}
	d.nothingDue = nothingDue{}
	if len(due)+len(queued) == 0 {
		d.nothingDue = nothingDue{head, now.Add(quiet)}
	}
	if when == atInterval {
		queued = queued[:min(len(queued), queuedPerSweep)]
		waiting = nil
	}
	due = append(due, queued...)
	for i, letter := range due {
		if when == atStart || d.unwoken[letter.Subject] {
			due[i].Signal = records.SignalRestart
		}
		delete(d.unwoken, letter.Subject)
	}
	return due, waiting
}

// sweep first takes up what an earlier daemon left, and then at each interval recreates any workflow that
// is missing: ended by hand, or lost with Temporal's database. A loss that is noticed does not wait for the interval.
func (d *dispatcher) sweep(ctx context.Context, letters []records.Letter, interval time.Duration) {
	for round := 0; ; round++ {
		if round < 2 { // Temporal's listing may have lagged the first time
			letters = append(letters, records.Letter{Workflow: records.Succession})
		}
		for _, letter := range letters {
			d.dispatch(ctx, letter)
		}
		when := atInterval
		select {
		case <-time.After(interval):
		case <-d.forgotten:
			when = afterLoss
		case <-ctx.Done():
			return
		}
		// A journal that cannot be read now is read at the next sweep.
		letters, _ = records.Get(ctx, d.journal, func(v *records.View) ([]records.Letter, error) {
			return d.unsettled(v, when), nil
		})
	}
}
