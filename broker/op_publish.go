package broker

import (
	"context"
	"slices"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/broker/work"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// publishTask begins a publication. For one that has begun, it lifts a hold if asked to, and has a step that failed
// tried again at once.
func publishTask(req *access.Request, tx *records.Tx, p schemas.PublishTask) (any, error) {
	run, err := req.RunOf(tx.View, p.TaskID)
	if err != nil {
		return nil, err
	} else if req.Actor.Kind != schemas.Human {
		return nil, refuse.Forbidden("a result is published by a person")
	}
	publication, begun := tx.Publications.Get(run.ID)
	if !begun {
		if publication, err = newPublication(req, tx, run); err != nil {
			return nil, err
		}
	}
	facts := tx.Publications.Facts(publication)
	if err := publishable(tx.View, facts, p); err != nil {
		return nil, err
	}
	if p.Anyway && facts.Held() {
		if req.Principal() != policy.Owner {
			return nil, refuse.Forbidden("only the owner publishes a result that is held")
		} else if publication.Hold.NeedsCheckout() != (p.Commit != "") {
			const text = "a result with uncommitted work or a filtered path, and no other, " +
				"is committed by its checkout; run `mosaic task pr %s` there"
			return nil, refuse.Invalid(text, p.TaskID.Short())
		}
		publication.Hold.Lifted = true
		publication.Hold.Commit = p.Commit
	}
	publication.Problem = ""
	tx.Publications.Save(publication)
	return struct{}{}, nil
}

func publishable(v *records.View, facts policy.Publishing, p schemas.PublishTask) error {
	id := p.TaskID.Short()
	switch {
	case facts.Status.Ended():
		const text = "the pull request of task %s is %s; further work needs a task of its own"
		return refuse.Invalid(text, id, facts.Status)
	case !facts.Connected:
		const text = "task %s is published to %s; `mosaic forge add` connects that again"
		return refuse.Missing(text, id, facts.Address.Page())
	case facts.Result.Tree != p.Tree:
		const text = "task %[1]s has a newer result; read it with `mosaic task diff %[1]s`"
		return schemas.Refuse(schemas.ReasonStaleRevision, text, id)
	case facts.Pushed != nil:
		return nil
	case !facts.Passed:
		const text = "task %[1]s has no result that it stands by and whose checks passed; see `mosaic task show %[1]s`"
		return refuse.Missing(text, id)
	case facts.Result.FileCount == 0:
		return refuse.Invalid("the result of task %s changes no file, so there is nothing to publish", id)
	}
	return work.NotStale(v, facts.Result)
}

func newPublication(req *access.Request, tx *records.Tx, run schemas.Run) (schemas.Publication, error) {
	f := tx.Forges.Of(run.Scope)
	publication := schemas.Publication{
		ID:               run.ID,
		Scope:            run.Scope,
		Address:          f.ForgeAddress,
		Requester:        req.Principal(),
		AuthorizationRef: tx.AuthorizationRef,
		Status:           schemas.PublicationAwaited,
	}
	switch {
	case !f.Connected():
		return publication, schemas.NoForge(run.Scope)
	case tx.Workspaces.Known(run.Scope).Payload.Source == nil:
		const text = "workspace %s did not start from a commit, so it has no pull request"
		return publication, refuse.Invalid(text, run.Scope)
	case !req.May(tx.View, schemas.OpTaskPublish, run.Scope):
		return publication, refuse.Forbidden("%s needs task.publish for a pull request", req.Principal().ID)
	}
	return publication, req.ReadsFiles(tx.View, run.Scope)
}

// publishWhenDone begins the publication of a run that has just been queued, if its terms ask for one. A run that
// plans only passes that term on to its tasks, and a candidate leaves it to the task that it competes for.
func publishWhenDone(c *call, tx *records.Tx, id schemas.ID) error {
	run := tx.Runs.Known(id)
	if !run.PullRequest || run.LeadID != "" {
		return nil
	}
	publication, err := newPublication(c.Request, tx, run)
	if err != nil || run.Planning != nil {
		return err
	}
	if labelled := c.Caller.labelled; labelled != nil {
		publication.Cause = &schemas.ForgeCause{
			Kind:  schemas.CausedByLabel,
			Login: labelled.By,
			Round: run.AuthorizationRef,
		}
	}
	// Merging a person's commits in takes both the mirror and the workspace.
	if c.Journal.Shared() && tx.Forges.IsHere(tx.Forges.Of(run.Scope)) {
		c.compose(tx).placeHere(run.Scope)
	}
	tx.Publications.Save(publication)
	return nil
}

// plannedWithPullRequests reports whether the run that proposed a mission was asked for pull requests.
func plannedWithPullRequests(v *records.View, mission schemas.RecordRef) bool {
	if !v.Forges.Of(mission.Scope).Connected() {
		return false
	}
	return slices.ContainsFunc(v.Runs.List(records.Filter{Scope: mission.Scope}), func(run schemas.Run) bool {
		return run.PullRequest && run.Planning != nil && run.Planning.MissionID == mission.ID
	})
}

// withoutPullRequest is for a fork, which is an experiment until a person publishes it.
func withoutPullRequest(terms schemas.Terms) schemas.Terms {
	terms.PullRequest = false
	return terms
}

// followPublishing extends the wait for a run that has ended to the push and the pull request that its result calls
// for. That takes another round if a person has pushed meanwhile.
func followPublishing(ctx context.Context, c *call, view schemas.TaskView) (schemas.TaskView, error) {
	if view.PullRequest == nil || !view.Run.Status.Ended() {
		return view, nil
	}
	err := c.Journal.Await(ctx, records.Milestones(schemas.System()), func(v *records.View) (_ bool, err error) {
		if view, err = c.viewer().RunView(v, view.ID); err != nil {
			return false, err
		}
		pull := view.PullRequest
		away := v.Hosts.Away(v.Forges.Of(c.Scope).Host)
		return view.Run.Need != nil || view.Run.Status.Ended() && (!pull.Busy || pull.Problem != "" || away), nil
	})
	return view, err
}
