package access

import (
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Lent is a delegation that an agent could use now.
type Lent struct {
	Ref   schemas.RecordRef
	Basis schemas.DelegationBasis
	chain policy.Delegation
}

// LentTo lists the delegations that an agent could use from its workspace. That of a planning run is left to the
// tool that proposes the plan.
func LentTo(v *records.View, b policy.Binding) (all []Lent) {
	for _, ref := range v.Records.DelegatedTo(schemas.Actor{Kind: schemas.Agent, ID: b.Agent}, b.Workspace) {
		chain, err := policy.Delegate(v.Records, ref)
		if err != nil || chain.Unspent(v.Records) != nil {
			continue
		}
		basis := v.Records.Delegation(records.Known[schemas.Decision](v, ref).Payload.BasisRef)
		if time.Now().Before(basis.ExpiresAt.Time()) && !slices.Contains(basis.Operations, schemas.OpPlanPropose) {
			all = append(all, Lent{Ref: ref, Basis: basis, chain: chain})
		}
	}
	return all
}

// Rights resolves the layers of a request that names the delegation.
func (l Lent) Rights(v *records.View, b policy.Binding, target schemas.Scope) policy.Stack {
	asking := Request{Binding: b, Delegation: l.chain}
	asking.Actor = schemas.Actor{Kind: schemas.Agent, ID: b.Agent}
	return asking.rightsIn(v, target)
}

// AgentRights resolves the layers under which an agent's tools send an operation: its own or, where those lack the
// operation, those of the first delegation that has it.
func AgentRights(
	v *records.View, b policy.Binding, target schemas.Scope, operation schemas.Operation,
) (rights policy.Stack, delegation *schemas.RecordRef) {
	action := policy.Action{Operation: operation}
	own := policy.ForAgent(v.Records, b, target, false)
	if own.Check(action) == nil {
		return own, nil
	}
	for _, lent := range LentTo(v, b) {
		if rights := lent.Rights(v, b, target); rights.Check(action) == nil {
			return rights, &lent.Ref
		}
	}
	return own, nil
}
