package broker

import (
	"context"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// changeForge asks the forge before it records anything, so a token that cannot do the work is never kept.
func changeForge(ctx context.Context, c *call, p schemas.ChangeForge) (any, error) {
	if err := c.preflight(ctx); err != nil {
		return nil, err
	} else if c.Actor != policy.Owner {
		return nil, refuse.Forbidden("only the owner sets up a forge, since the daemon then acts there with a token")
	}
	var before, after schemas.Forge
	if add := p.Add; add != nil && !c.Replayed {
		var err error
		after, err = c.Forges.Check(ctx, schemas.Forge{
			ID:           add.ID,
			Scope:        c.Scope,
			ForgeAddress: schemas.ForgeAddress{Kind: add.Kind, URL: add.URL, Repository: add.Repository},
			Checkout:     add.Checkout,
			Host:         c.Journal.Host(),
		})
		if err != nil {
			return nil, refusalOfForge(err)
		}
	}
	answer, err := c.admit(ctx, func(tx *records.Tx) (any, error) {
		before = tx.Forges.Of(c.Scope)
		if p.Add == nil {
			after = before
			after.Removed = p.Remove
			if p.MovedTo != "" {
				after.Checkout = p.MovedTo
			}
		}
		if p.Add == nil && !before.Connected() {
			return nil, schemas.NoForge(c.Scope)
		}
		after.AuthorizationRef = tx.AuthorizationRef
		tx.Forges.Save(after)
		if after.Removed || after.ForgeAddress != before.ForgeAddress {
			return after, removeWatches(c, tx)
		}
		return after, nil
	})
	if err == nil && before.Connected() && (after.Removed || after.ID != before.ID) {
		if err := c.Forges.Forget(before, after.Removed); err != nil {
			c.Log.Warn("a forge's old token or mirror could not be deleted", "error", err)
		}
	}
	return answer, err
}

// removeWatches keeps a delegation that was given for one repository from serving another.
func removeWatches(c *call, tx *records.Tx) error {
	m := c.compose(tx)
	for _, watch := range tx.Forges.Watches(c.Scope) {
		removal := schemas.ChangeTrigger{Name: watch.Name, Status: schemas.TriggerRemoved}
		m.part(in(c.Scope, schemas.OpTriggerChange), removal)
	}
	return m.err
}

// localForge returns a project's forge, if this host has its token.
func localForge(v *records.View, scope schemas.Scope) (schemas.Forge, error) {
	f := v.Forges.Of(scope)
	switch {
	case !f.Connected():
		return f, schemas.NoForge(scope)
	case !v.Forges.IsHere(f):
		const text = "the forge of project %s was added on host %s; ask there, or add it again here"
		return f, refuse.Missing(text, scope.ProjectID, v.Hosts.Get(f.Host))
	}
	return f, nil
}

func refusalOfForge(err error) error {
	cause := forge.Cause(err)
	if cause.Trouble == forge.Limited {
		const text = "the forge's rate limit is reached; try again after %s"
		return refuse.Missing(text, cause.Until.Format("15:04:05 MST"))
	}
	if cause.Trouble == forge.Outage {
		return refuse.Missing("%s; check its address, or try again later", cause)
	}
	return refuse.Forbidden("%s", cause)
}

func readForges(req *access.Request, v *records.View, _ schemas.ReadForge) (any, error) {
	var all schemas.Forges
	for _, f := range v.Forges.Connected(req.Scope) {
		if !req.May(v, req.Operation, f.Scope) {
			continue
		}
		view := schemas.ForgeView{Forge: f}
		for _, p := range v.Publications.List(records.Filter{Scope: f.Scope, Unsettled: true}) {
			if p.Status == schemas.PublicationOpen && p.Address == f.ForgeAddress {
				view.Following++
			}
		}
		for _, watch := range v.Forges.Watches(f.Scope) {
			if watch.Status == schemas.TriggerActive {
				view.Labels = append(view.Labels, watch.Label)
			}
		}
		all.Items = append(all.Items, view)
	}
	return all, nil
}

func readIssue(ctx context.Context, c *call, p schemas.ReadIssue) (any, error) {
	if _, err := c.admit(ctx, nil); err != nil {
		return nil, err
	} else if c.Actor.Kind != schemas.Human {
		return nil, refuse.Forbidden("an issue is read by a person, since that uses the forge's token")
	}
	f, err := records.Get(ctx, c.Journal, func(v *records.View) (schemas.Forge, error) {
		return localForge(v, c.Scope)
	})
	if err != nil {
		return nil, err
	}
	connection, err := c.Forges.Of(f)
	if err != nil {
		return nil, refusalOfForge(err)
	}
	task, err := connection.ReadIssue(ctx, p.Number)
	if err != nil {
		return nil, refusalOfForge(err)
	}
	return task, nil
}
