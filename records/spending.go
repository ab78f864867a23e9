package records

import (
	"cmp"
	"time"

	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

const (
	days         table[schemas.Usage]       = "day"
	accountWaits table[schemas.AccountWait] = "account-wait"
	reached      table[bool]                = "account-reached"
)

// Day names the UTC day of an instant.
func Day(at time.Time) string { return at.UTC().Format(time.DateOnly) }

// NextDay is when the UTC day after an instant's begins.
func NextDay(at time.Time) time.Time { return at.UTC().Truncate(24 * time.Hour).Add(24 * time.Hour) }

// SpentOn sums all model usage of a day.
func (v *View) SpentOn(day string) schemas.Usage {
	sum, _ := days.get(v, day)
	return sum
}

// AccountWait returns an account's wait, which may be over and not yet tried. An open account has the zero value.
func (v *View) AccountWait(account schemas.ID) schemas.AccountWait {
	wait, _ := accountWaits.get(v, string(account))
	return wait
}

// AccountWaits lists them all.
func (v *View) AccountWaits() []schemas.AccountWait { return accountWaits.list(v, Filter{}) }

// SaveWait records an account's new state.
func (tx *Tx) SaveWait(wait schemas.AccountWait) {
	tx.Append(Event{Type: schemas.EntryAccountChanged, Scope: schemas.System(), Body: wait})
}

func accountChanged(v *View, entry schemas.Entry, wait schemas.AccountWait) error {
	if wait.Until == "" {
		accountWaits.remove(v, string(wait.Account))
	} else {
		accountWaits.put(v, entry.Seq, row{name: string(wait.Account), id: wait.Account}, wait)
	}
	return nil
}

// Reached reports whether an account's provider has ever answered at an address.
func (v *View) Reached(at schemas.AccountReached) bool {
	_, ever := reached.get(v, join(at.Account, at.BaseURL))
	return ever
}

// SaveReached records that it has, unless that is known.
func (tx *Tx) SaveReached(at schemas.AccountReached) {
	if !tx.Reached(at) {
		tx.Append(Event{Type: schemas.EntryAccountReached, Scope: schemas.System(), Body: at})
	}
}

func accountReached(v *View, entry schemas.Entry, at schemas.AccountReached) error {
	reached.put(v, entry.Seq, row{name: join(at.Account, at.BaseURL)}, true)
	return nil
}

// OwnSettings names the model settings that an agent has in a workspace.
func (v *View) OwnSettings(scope schemas.Scope, agent schemas.ID) schemas.ID {
	definition, _, _ := policy.Defined[schemas.AgentPolicy](v, schemas.Agents, agent)
	place, _, _ := policy.PlacePolicy(v, scope)
	return cmp.Or(definition.Settings, place.Settings)
}

// Route picks the settings for a launch: the agent's own, or else the first of their alternatives whose
// account is not waiting. If all are, it gives the one whose wait ends first, with that wait.
func (v *View) Route(scope schemas.Scope, agent schemas.ID, now time.Time) (chosen schemas.ID, shortest schemas.AccountWait) {
	own := v.OwnSettings(scope, agent)
	first, _, _ := policy.Defined[schemas.Settings](v, schemas.ModelSettings, own)
	for _, id := range append([]schemas.ID{own}, first.Alternatives...) {
		settings, _, _ := policy.Defined[schemas.Settings](v, schemas.ModelSettings, id)
		if wait := v.AccountWait(settings.Account); !now.Before(wait.Until.Time()) {
			return id, schemas.AccountWait{}
		} else if chosen == "" || wait.Until < shortest.Until {
			chosen, shortest = id, wait
		}
	}
	return chosen, shortest
}
