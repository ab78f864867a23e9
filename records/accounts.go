package records

import (
	"cmp"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

const (
	accountWaits table[schemas.AccountWait] = "account-wait"
	reached      table[bool]                = "account-reached"
)

// Accounts reads the state of provider accounts.
type Accounts struct{ v *View }

// AccountWriter is [Accounts] in a transaction that writes.
type AccountWriter struct {
	Accounts
	tx *Tx
}

// Wait returns the wait that has the account, the model and the workspace of another. It may be over and not yet
// tried. If there is none, it has no time.
func (r Accounts) Wait(of schemas.AccountWait) schemas.AccountWait {
	if wait, ok := accountWaits.get(r.v, nameOfWait(of)); ok {
		return wait
	}
	return of.Ended()
}

func nameOfWait(wait schemas.AccountWait) string {
	if wait.Model == "" && wait.Workspace == "" {
		return string(wait.Account)
	}
	return join(wait.Account, wait.Model, wait.Workspace)
}

// Requester is where model requests come from, and where they go.
type Requester struct {
	Account   schemas.ID
	Model     schemas.Label
	Workspace schemas.ID
}

// WaitsOver returns the three waits that could hold up a request: its account's, its model's and its own.
func (r Accounts) WaitsOver(q Requester) [3]schemas.AccountWait {
	return [3]schemas.AccountWait{
		r.Wait(schemas.AccountWait{Account: q.Account}),
		r.Wait(schemas.AccountWait{Account: q.Account, Model: q.Model}),
		r.Wait(schemas.AccountWait{Account: q.Account, Model: q.Model, Workspace: q.Workspace}),
	}
}

// Longest returns the wait that ends last.
func Longest(waits [3]schemas.AccountWait) schemas.AccountWait {
	return slices.MaxFunc(waits[:], func(a, b schemas.AccountWait) int { return cmp.Compare(a.Until, b.Until) })
}

// Waits lists them all.
func (r Accounts) Waits() []schemas.AccountWait { return accountWaits.list(r.v, Filter{}) }

// SaveWait records an account's new state.
func (w AccountWriter) SaveWait(wait schemas.AccountWait) {
	w.tx.Append(Event{Type: schemas.EntryAccountChanged, Scope: schemas.System(), Body: wait})
}

func accountChanged(v *View, entry schemas.Entry, wait schemas.AccountWait) error {
	if wait.Until == "" {
		accountWaits.remove(v, nameOfWait(wait))
	} else {
		accountWaits.put(v, entry.Seq, row{name: nameOfWait(wait), id: wait.Account}, wait)
	}
	return nil
}

// Reached reports whether an account's provider has ever answered at an address.
func (r Accounts) Reached(at schemas.AccountReached) bool {
	_, ever := reached.get(r.v, join(at.Account, at.BaseURL))
	return ever
}

// SaveReached records that it has, unless that is known.
func (w AccountWriter) SaveReached(at schemas.AccountReached) {
	if !w.Reached(at) {
		w.tx.Append(Event{Type: schemas.EntryAccountReached, Scope: schemas.System(), Body: at})
	}
}

func accountReached(v *View, entry schemas.Entry, at schemas.AccountReached) error {
	reached.put(v, entry.Seq, row{name: join(at.Account, at.BaseURL)}, true)
	return nil
}

// OwnSettings names the model settings that an agent has in a workspace.
func (r Accounts) OwnSettings(scope schemas.Scope, agent schemas.ID) schemas.ID {
	definition := policy.DefinedOrZero[schemas.AgentPolicy](r.v.Records, schemas.Agents, agent)
	projectPolicy := policy.ProjectPolicyOrZero(r.v.Records, scope)
	return cmp.Or(definition.Settings, projectPolicy.Settings)
}

// Routing asks for the settings of a launch.
type Routing struct {
	Scope   schemas.Scope
	AgentID schemas.ID
	// Model is one that is asked for by name. It is served on the agent's own account, and has no alternatives.
	Model schemas.Label
	// Cause names who but the owner brought the work about, as [Causes] does. It is called only for a plan.
	Cause func() string
}

// RoutingOf asks for the settings of one of a run's agents.
func (r Accounts) RoutingOf(run schemas.Run, agent schemas.ID) Routing {
	return Routing{run.Scope, agent, run.ModelOf(agent), func() string { return r.v.Causes.OfRun(run) }}
}

// Route picks the agent's own settings, or else the first of their alternatives that need not wait. If all must, it
// gives the one whose wait ends first, with that wait. Another person's work takes the settings that a plan names for it.
func (r Accounts) Route(q Routing, now time.Time) (chosen schemas.ID, shortest schemas.AccountWait) {
	scope, model := q.Scope, q.Model
	own := r.OwnSettings(scope, q.AgentID)
	first := policy.DefinedOrZero[schemas.Settings](r.v.Records, schemas.ModelSettings, own)
	if first.ForOthers != "" && q.Cause() != "" {
		own = first.ForOthers
		first.Alternatives = nil
	}
	if model != "" {
		first.Alternatives = nil
	}
	for _, id := range append([]schemas.ID{own}, first.Alternatives...) {
		settings := policy.DefinedOrZero[schemas.Settings](r.v.Records, schemas.ModelSettings, id)
		wait := Longest(r.WaitsOver(Requester{settings.Account, cmp.Or(model, settings.Model), scope.WorkspaceID}))
		if !now.Before(wait.Until.Time()) {
			return id, schemas.AccountWait{}
		}
		if chosen == "" || wait.Until < shortest.Until {
			chosen = id
			shortest = wait
		}
	}
	return chosen, shortest
}
