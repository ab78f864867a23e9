package records

import (
	"errors"

	"github.com/mosaic-agents/mosaic/schemas"
)

const forges table[schemas.Forge] = "forge"

// Forges reads the projects' connections to forges.
type Forges struct{ v *View }

// ForgeWriter is [Forges] in a transaction that writes.
type ForgeWriter struct {
	Forges
	tx *Tx
}

// Of returns the forge of a scope's project, even if it was removed. With none, the zero one is not connected.
func (r Forges) Of(scope schemas.Scope) schemas.Forge {
	return forges.orZero(r.v, string(scope.ProjectID))
}

// Connected lists the forges in a scope that were not removed.
func (r Forges) Connected(scope schemas.Scope) []schemas.Forge {
	return forges.list(r.v, Filter{Scope: scope, Unsettled: true})
}

// IsHere reports whether this host has a forge's token and checkout.
func (r Forges) IsHere(f schemas.Forge) bool {
	return f.Host == r.v.journal.host || !r.v.journal.Shared()
}

// Watches lists the triggers of a project that queue labelled issues.
func (r Forges) Watches(project schemas.Scope) (watches []schemas.TriggerView) {
	for _, t := range r.v.Triggers.List(Filter{Scope: project, Unsettled: true}) {
		if t.Label != "" {
			watches = append(watches, t)
		}
	}
	return watches
}

// Save records a forge's new state.
func (w ForgeWriter) Save(f schemas.Forge) {
	w.tx.Append(Event{Type: schemas.EntryForgeChanged, Scope: f.Scope, Under: f.AuthorizationRef, Body: f})
}

func forgeChanged(v *View, entry schemas.Entry, f schemas.Forge) error {
	before := v.Forges.Of(f.Scope)
	before.Problem = f.Problem
	if f.Scope != entry.Scope || entry.Producer != broker && before != f {
		return errors.New("a forge stays in its project, and only the broker does more than note its problem")
	}
	forges.put(v, entry.Seq, row{name: string(f.Scope.ProjectID), scope: f.Scope, unsettled: !f.Removed}, f)
	return nil
}
