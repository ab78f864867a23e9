package broker

import (
	"cmp"
	"context"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/broker/views"
	"github.com/mosaic-agents/mosaic/internal/formats/calendar"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// changeTrigger binds each standing order to a delegation of its own, and revokes the one before.
func changeTrigger(c *call, tx *records.Tx, p schemas.ChangeTrigger) (any, error) {
	before, exists := tx.Triggers.Named(c.Scope, p.Name)
	t, m := before.Trigger, c.compose(tx)
	live := exists && t.Status != schemas.TriggerRemoved
	switch {
	case c.Actor != policy.Owner:
		const text = "only the owner sets up a trigger, since it reads a repository as the daemon's account"
		return nil, refuse.Forbidden(text)
	case !live && (p.Order == nil || p.Status == schemas.TriggerRemoved):
		return nil, refuse.Missing("there is no schedule or webhook %s in %s", p.Name, c.Scope)
	case p.Status == schemas.TriggerEnded && (p.Order != nil || views.Lapsed(tx.View, before) == nil):
		return nil, refuse.Invalid("%s has not ended; pause it, or remove it", p.Name)
	case p.Order == nil && p.Status == schemas.TriggerActive && views.Lapsed(tx.View, before) != nil:
		const text = "%s has ended, since %s; `mosaic %s add` gives it a new version"
		why := views.AsItStands(tx.View, before).EndedBecause
		return nil, schemas.Refuse(schemas.ReasonExpired, text, p.Name, why, t.Kind())
	case p.Order == nil && p.Status == schemas.TriggerActive && tx.Hosts.WrittenOff(before.Host):
		const text = "the repository of %s was lost with host %s; " +
			"`mosaic %s add` in a checkout on another makes it anew"
		return nil, refuse.Missing(text, p.Name, tx.Hosts.Get(before.Host), t.Kind())
	case live && p.Order != nil && p.Order.Kind() != t.Kind():
		return nil, refuse.Conflict("%s is the name of a %s; remove that, or choose another name", p.Name, t.Kind())
	}
	_, revoked := policy.Approval(tx.Records, &t.DelegationRef, schemas.DecideDelegation)
	if live && revoked == nil && (p.Order != nil || p.Status == schemas.TriggerRemoved) {
		m.part(in(c.Scope, schemas.OpDecisionIssue, t.DelegationRef), schemas.IssueDecision{
			ID:           t.DelegationRef.ID,
			DecisionKind: schemas.DecideDelegation,
			Outcome:      schemas.Revoked,
		})
	}
	if order := p.Order; order != nil {
		m.admitReviewer(c.Scope, order.Template.AgentID, order.Template.ReviewerID)
		if err := cmp.Or(m.err, workable(c.Request, tx.View, *order)); err != nil {
			return nil, err
		}
		t = schemas.Trigger{
			ID:            cmp.Or(t.ID, schemas.NewID()),
			Name:          p.Name,
			Scope:         c.Scope,
			Version:       t.Version + 1,
			StandingOrder: *order,
			Issuer:        c.Actor,
		}
		t.DelegationRef = m.delegate(c.Scope, schemas.DelegationBasis{
			Grantee:    views.ServiceOf(t),
			Operations: []schemas.Operation{schemas.OpTriggerFire},
			ExpiresAt:  order.ExpiresAt,
			MaxUses:    order.MaxFirings,
		})
	}
	t.Status = p.Status
	t.Repository = cmp.Or(p.MovedTo, t.Repository)
	if m.err != nil {
		return nil, m.err
	}
	tx.Triggers.Save(t)
	view := tx.Triggers.Known(t.ID)
	return views.AsItStands(tx.View, view), nil
}

// workable finds now what would fail every firing.
func workable(req *access.Request, v *records.View, order schemas.StandingOrder) error {
	if table := order.Timetable; table != nil {
		if _, err := calendar.Parse(string(table.Cron), string(table.Timezone)); err != nil {
			return refuse.Invalid("%s", err)
		}
	}
	if err := workableOnForge(v, req.Scope, order); err != nil {
		return err
	}
	author := order.Template.AgentID
	for _, agent := range []schemas.ID{author, cmp.Or(order.Template.ReviewerID, author)} {
		if err := policy.Member(v.Records, schemas.Actor{Kind: schemas.Agent, ID: agent}, req.Scope); err != nil {
			return err
		}
	}
	return nil
}

// Fire asks as a trigger, under its delegation. A repeated delivery is answered as before, and takes none of its uses.
// A time that comes after a schedule's end asks for nothing.
func (b *Broker) Fire(ctx context.Context, t schemas.Trigger, p schemas.FireTrigger) (schemas.Firing, error) {
	ended := false
	earlier, err := records.Get(ctx, b.Journal, func(v *records.View) (schemas.Firing, error) {
		ended = p.Due && views.Lapsed(v, v.Triggers.OrZero(t.ID)) != nil
		// A key that has not fired has no outcome.
		firing, _ := v.Triggers.Firing(t.ID, p.Key)
		return firing, nil
	})
	if err != nil || earlier.Outcome != "" || ended {
		return earlier, err
	}
	p.Name = t.Name
	return b.As(Caller{Actor: views.ServiceOf(t)}).FireTrigger(ctx, client.In(t.Scope, t.DelegationRef), p)
}
