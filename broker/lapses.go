package broker

import (
	"context"
	"errors"
	"slices"

	"github.com/mosaic-agents/mosaic/broker/views"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// EndLapsed records the end of what has lapsed with no request: triggers that can no longer fire, and calls that the
// helper's registry has overtaken.
func (b *Broker) EndLapsed(ctx context.Context) error {
	return errors.Join(b.endTriggers(ctx), b.Supervisor.Calls.WithdrawOvertaken(ctx))
}

func (b *Broker) endTriggers(ctx context.Context) error {
	lapsed := func(v *records.View) ([]schemas.TriggerView, error) {
		return slices.DeleteFunc(v.Triggers.List(records.Filter{Unsettled: true}), func(t schemas.TriggerView) bool {
			return t.Status == schemas.TriggerEnded || t.Host != b.Journal.Host() || views.Lapsed(v, t) == nil
		}), nil
	}
	if found, err := records.Get(ctx, b.Journal, lapsed); err != nil || len(found) == 0 {
		return err
	}
	return b.Journal.Write(ctx, records.Supervisor, func(tx *records.Tx) error {
		found, err := lapsed(tx.View)
		for _, t := range found {
			tx.AuthorizationRef = records.Known[schemas.Decision](tx.View, t.DelegationRef).AuthorizationRef
			t.Status = schemas.TriggerEnded
			tx.Triggers.Save(t.Trigger)
		}
		return err
	})
}
