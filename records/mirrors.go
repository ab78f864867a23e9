package records

import (
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// A mirror is a projection that follows from the others alone, and makes something quick to find. Each of its rows has
// the place of the row that it mirrors, so it comes out the same whether it was kept all along or made at a migration.
const (
	delegations table[schemas.RecordRef] = "delegation"
	// undelivered has the notices that were given up, under their channels.
	undelivered table[schemas.ID] = "undelivered-notice"
)

// seqOf gives the entry that first made a row.
func (t table[T]) seqOf(v *View, name string) (seq int64) {
	const query = `SELECT seq FROM projections WHERE kind = $1 AND name = $2`
	v.each(query, []any{string(t), name}, []any{&seq}, func() {})
	return seq
}

// mirror is put for a row whose parent may have changed.
func (t table[T]) mirror(v *View, seq int64, r row, state T) {
	t.remove(v, r.name)
	t.put(v, seq, r, state)
}

// mirrorRecord follows a record's new revision.
func mirrorRecord(v *View, record schemas.Record) {
	switch record.Kind {
	case schemas.KindTask:
		summarize(v, record.Ref())
	case schemas.KindWorkspace, schemas.KindProject:
		if record.Revision > 1 { // it may have been retired or reopened
			summarizeWithin(v, record.Scope)
		}
	case schemas.KindDecision:
		decision, _ := schemas.As[schemas.Decision](record) // one that is not valid delegates nothing
		mirrorDecision(v, decision)
	}
}

func mirrorDecision(v *View, decision schemas.Typed[schemas.Decision]) {
	name := join(decision.Kind, decision.Scope, decision.ID)
	switch {
	case decision.Payload.DecisionKind != schemas.DecideDelegation:
	case decision.Payload.Outcome == schemas.Approved:
		found := row{name: name, id: decision.ID, scope: decision.Scope}
		delegations.put(v, heads.seqOf(v, name), found, decision.Ref())
	default:
		delegations.remove(v, name)
	}
}

// mirrorNotice follows a notice's new state. A test that failed has said so to whoever asked for it.
func mirrorNotice(v *View, n schemas.Notice) {
	name := string(n.ID)
	if n.Status == schemas.NoticeFailed && n.Event != schemas.TestEvent {
		undelivered.put(v, notices.seqOf(v, name), row{name: name, parent: schemas.ID(n.Channel)}, n.ID)
	} else {
		undelivered.remove(v, name)
	}
}

// makeMirrors makes them for a journal of format 1, which has none.
func makeMirrors(v *View) {
	summarizeWithin(v, schemas.System())
	for _, decision := range All[schemas.Decision](v, Filter{}) {
		mirrorDecision(v, decision)
	}
	const query = `SELECT state FROM projections WHERE kind = $1`
	for _, n := range documents[schemas.Notice](v, query, string(notices)) {
		mirrorNotice(v, n)
	}
}

// Undelivered lists the notices that were given up on a channel, oldest first.
func (r Notices) Undelivered(channel string) []schemas.Notice {
	return lookUp(undelivered.list(r.v, Filter{Parent: schemas.ID(channel)}), r.Get)
}

// DelegatedTo lists the delegations that were issued to someone in a workspace or above it, and not revoked.
func (r Records) DelegatedTo(grantee schemas.Actor, workspace schemas.Scope) (refs []schemas.RecordRef) {
	for _, scope := range []schemas.Scope{workspace, workspace.Project(), schemas.System()} {
		for _, ref := range delegations.list(r.v, Filter{Scope: scope, Exact: true}) {
			decision, err := policy.Exact[schemas.Decision](r, ref)
			if err == nil && r.Delegation(decision.Payload.BasisRef).Grantee == grantee {
				refs = append(refs, ref)
			}
		}
	}
	return refs
}
