package console

import (
	"context"
	"slices"

	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

// worktrees lists the working trees of a project's checkouts. They are the owner's, so anybody else has none.
func (v *visit) worktrees(ctx context.Context, project schemas.ID) (all []checkout.Worktree) {
	if v.console.Repositories == nil || v.session.actor != policy.Owner {
		return nil
	}
	for _, repository := range v.console.Repositories(project) {
		found, _ := checkout.Worktrees(ctx, repository) // one that is gone has none
		all = append(all, found...)
	}
	return all
}

// recordMerged records which of some results a checkout's branch has taken in, and reports whether there are any.
func (v *visit) recordMerged(results []schemas.Mergeable) (recorded bool) {
	ctx, cancel := context.WithTimeout(v.r.Context(), standingPatience)
	defer cancel()
	byProject := map[schemas.ID][]schemas.Mergeable{}
	for _, result := range results {
		byProject[result.Scope.ProjectID] = append(byProject[result.Scope.ProjectID], result)
	}
	for project, results := range byProject {
		for _, w := range v.worktrees(ctx, project) {
			recorded = v.recordMergedIn(ctx, w, results) || recorded
		}
	}
	return recorded
}

func (v *visit) recordMergedIn(ctx context.Context, w checkout.Worktree, results []schemas.Mergeable) bool {
	target := checkout.Target{Branch: w.Branch, Commit: w.Commit}
	key := func(result schemas.Mergeable) standingKey { return standingKey{target, result.TaskRef.ID, result.Tree} }
	results = slices.DeleteFunc(slices.Clone(results), func(result schemas.Mergeable) bool {
		_, looked := v.console.lookedFor.get(key(result))
		return looked
	})
	api := v.console.Broker.As(v.caller())
	landed := flows.Merges{API: api, Download: v.download, Checkout: w.Checkout, Target: target}.Record(ctx, results)
	for _, result := range results {
		if ctx.Err() == nil {
			v.console.lookedFor.put(key(result), struct{}{})
		}
	}
	return len(landed) > 0
}
