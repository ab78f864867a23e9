package landing

import (
	"context"
	"slices"

	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

// RecordMerged records which of some results the checkout's branch has, as after a merge by hand, and reports whether
// it has any.
func (l Lander) RecordMerged(ctx context.Context, results []schemas.Mergeable) bool {
	if len(results) == 0 {
		return false
	}
	c, err := l.checkout.Find(ctx)
	ofCheckout := map[schemas.ID]bool{}
	results = slices.DeleteFunc(results, func(result schemas.Mergeable) bool {
		project := result.Scope.ProjectID
		if _, known := ofCheckout[project]; !known {
			ofCheckout[project] = l.scopes.IsOfCheckout(ctx, result.Scope)
		}
		return !ofCheckout[project] || string(result.Base) == c.FoundAt
	})
	if err != nil || len(results) == 0 {
		return false
	}
	target, _ := c.Target(ctx) // with no branch, nothing is recorded
	merges := flows.Merges{API: l.api, Download: l.transfers.Download, Checkout: c, Target: target}
	return len(merges.Record(ctx, results)) > 0
}
