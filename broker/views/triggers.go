package views

import (
	"cmp"
	"time"

	"github.com/mosaic-agents/mosaic/internal/formats/calendar"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

func ServiceOf(t schemas.Trigger) schemas.Actor {
	return schemas.Actor{Kind: schemas.Service, ID: t.ID}
}

// AsItStands adds a trigger's next firing or, from the moment that it has lapsed, shows it as ended.
func AsItStands(v *records.View, t schemas.TriggerView) schemas.TriggerView {
	if t.Status == schemas.TriggerRemoved {
		return t
	}
	if lapse := Lapsed(v, t); lapse != nil {
		t.Status = schemas.TriggerEnded
		t.EndedBecause = whyEnded(v, t, lapse)
	}
	if table := t.Timetable; table != nil && t.Status == schemas.TriggerActive {
		// It was checked when it was admitted.
		times, _ := calendar.Parse(string(table.Cron), string(table.Timezone))
		if next := times.Next(time.Now()); next.Before(t.ExpiresAt.Time()) {
			t.Next = schemas.At(next)
		}
	}
	return t
}

// whyEnded speaks of the trigger, where the refusal speaks of its delegation.
func whyEnded(v *records.View, t schemas.TriggerView, lapse error) string {
	switch {
	case max(t.Started, v.Records.Uses(t.DelegationRef)) >= t.MaxFirings:
		return "it has had all of its firings"
	case !time.Now().Before(t.ExpiresAt.Time()):
		return "it has expired"
	}
	return "its delegation no longer stands: " + lapse.Error()
}

// Lapsed says why a trigger may no longer fire, or nil. A person's firing takes none of the delegation's
// uses, so the runs are counted too.
func Lapsed(v *records.View, t schemas.TriggerView) error {
	if t.Started >= t.MaxFirings {
		return schemas.Refuse(schemas.ReasonExpired, "%s has reached its --max-firings of %d", t.Name, t.MaxFirings)
	}
	delegation, err := policy.Delegate(v.Records, t.DelegationRef)
	rights := delegation.Layers(v.Records, ServiceOf(t.Trigger), t.Scope, time.Now())
	return cmp.Or(err, rights.Broken(), delegation.Unspent(v.Records))
}
