package transcript

import (
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Until gives the latest events of a conversation up to an entry, for one that goes on from there to begin with.
func Until(v *records.View, scope schemas.Scope, session schemas.ID, last int64) []schemas.Event {
	events, _ := Page(v, scope, session, records.EntryFilter{Before: last + 1, Latest: true, Limit: maxAdopted})
	return append([]schemas.Event{}, events[max(0, len(events)-maxAdopted):]...)
}
