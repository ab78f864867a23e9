package records

import (
	"cmp"
	"errors"
	"time"

	"github.com/mosaic-agents/mosaic/internal/formats/calendar"
	"github.com/mosaic-agents/mosaic/schemas"
)

const (
	triggers table[schemas.TriggerView] = "trigger"
	firings  table[schemas.Firing]      = "firing"
)

// Triggers reads schedules and webhooks.
// A filter's ID is a trigger's name, and the unsettled ones are those that were not removed.
type Triggers struct{ index[schemas.TriggerView] }

// TriggerWriter is [Triggers] in a transaction that writes.
type TriggerWriter struct {
	Triggers
	tx *Tx
}

// Named finds a project's trigger, even one that was removed.
func (r Triggers) Named(project schemas.Scope, name schemas.ID) (schemas.TriggerView, bool) {
	return first(r.List(Filter{Scope: project, ID: name}))
}

// Firing finds what came of a trigger's key.
func (r Triggers) Firing(trigger schemas.ID, key schemas.Label) (schemas.Firing, bool) {
	return firings.get(r.v, join(trigger, key))
}

// Save records a trigger's new state.
func (w TriggerWriter) Save(t schemas.Trigger) {
	w.tx.Append(Event{Type: schemas.EntryTriggerChanged, Scope: t.Scope, Body: t})
}

// Due returns the latest nominal time of an active schedule that has come and has not fired.
func Due(t schemas.TriggerView, now time.Time) (time.Time, bool) {
	if t.Status != schemas.TriggerActive || t.Timetable == nil || !now.Before(t.ExpiresAt.Time()) {
		return time.Time{}, false
	}
	// It was checked when it was admitted.
	times, _ := calendar.Parse(string(t.Timetable.Cron), string(t.Timetable.Timezone))
	return times.Latest(t.Mark.Time(), now)
}

func putTrigger(v *View, seq int64, t schemas.TriggerView) {
	triggers.put(v, seq, row{
		name:      string(t.ID),
		id:        t.Name,
		scope:     t.Scope,
		unsettled: t.Status != schemas.TriggerRemoved,
	}, t)
}

func triggerChanged(v *View, entry schemas.Entry, t schemas.Trigger) error {
	view := v.Triggers.OrZero(t.ID)
	halts := t.Status == schemas.TriggerPaused || t.Status == schemas.TriggerEnded
	if t.Scope != entry.Scope || entry.Producer != broker && !halts {
		return errors.New("a trigger stays in its project, and only the broker does more than pause or end one")
	}
	if t.Version != view.Version {
		view.Started = 0
		view.Host = entry.Host
	}
	// Nothing fires for the time before a change, or for the time that it was paused.
	view.Trigger = t
	view.Mark = max(view.Mark, entry.Time)
	if view.Last != nil && view.Last.Outcome == schemas.FiringFailed {
		view.Last = nil
	}
	putTrigger(v, entry.Seq, view)
	return nil
}

func triggerFired(v *View, entry schemas.Entry, firing schemas.Firing) error {
	view := v.Triggers.OrZero(firing.TriggerID)
	_, fired := v.Triggers.Firing(firing.TriggerID, firing.Key)
	if fired || view.Scope != entry.Scope || firing.Nominal != "" && firing.Nominal <= view.Mark {
		return errors.New("that has fired already")
	}
	view.Last = &firing
	view.Mark = max(view.Mark, firing.Nominal)
	view.LastTaskRef = cmp.Or(firing.TaskRef, view.LastTaskRef)
	view.Started = max(view.Started, firing.Ordinal)
	firings.put(v, entry.Seq, row{name: join(firing.TriggerID, firing.Key)}, firing)
	putTrigger(v, entry.Seq, view)
	return nil
}
