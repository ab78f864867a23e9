package records

import (
	"errors"

	"github.com/mosaic-agents/mosaic/schemas"
)

const (
	requests       table[schemas.ID] = "request"
	delegationUses table[int64]      = "delegation-uses"
)

func requestAdmitted(v *View, entry schemas.Entry, body schemas.RequestAdmitted) error {
	name := join(entry.Actor, body.RequestID)
	if _, seen := requests.get(v, name); seen {
		return errors.New("the request was admitted before")
	}
	requests.put(v, entry.Seq, row{name: name}, entry.ID)
	for _, delegation := range body.Delegations {
		delegationUses.put(v, entry.Seq, row{name: join(delegation.Scope, delegation.ID)}, v.Uses(delegation)+1)
	}
	return nil
}

// Admission finds the entry that admitted an actor's request.
func (v *View) Admission(actor schemas.Actor, request schemas.RequestID) (schemas.Entry, bool) {
	id, ok := requests.get(v, join(actor, request))
	if !ok {
		return schemas.Entry{}, false
	}
	return v.Entry(id)
}

// Uses counts the requests admitted under a delegation or one derived from it.
func (v *View) Uses(delegation schemas.RecordRef) int64 {
	uses, _ := delegationUses.get(v, join(delegation.Scope, delegation.ID))
	return uses
}

// Delegation reads the basis of a delegation.
func (v *View) Delegation(basis schemas.ArtifactRef) schemas.DelegationBasis {
	return Document[schemas.DelegationBasis](v, basis)
}
