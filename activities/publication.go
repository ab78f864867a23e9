package activities

import (
	"context"

	"github.com/mosaic-agents/mosaic/activities/publisher"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// ReadPublication says what a publication does next.
func (a *Activities) ReadPublication(ctx context.Context, id schemas.ID) (publisher.Standing, error) {
	return perform(ctx, a, id, func() (publisher.Standing, error) {
		return read(ctx, a, func(v *records.View) publisher.Standing { return publisher.StandingOf(v, id) })
	})
}

func (a *Activities) publish(
	ctx context.Context, id schemas.ID, step policy.PublishingStep,
) (publisher.Standing, error) {
	p := publisher.Publisher{Broker: a.Runner.Broker}
	return perform(ctx, a, id, func() (publisher.Standing, error) { return p.Take(ctx, id, step) })
}

// PushBranch pushes the latest result as one commit, unless it must wait for the owner or for another check.
func (a *Activities) PushBranch(ctx context.Context, id schemas.ID) (publisher.Standing, error) {
	return a.publish(ctx, id, policy.PushBranch)
}

// OpenPullRequest opens the pull request, unless the branch has one.
func (a *Activities) OpenPullRequest(ctx context.Context, id schemas.ID) (publisher.Standing, error) {
	return a.publish(ctx, id, policy.OpenPullRequest)
}

// EditPullRequest brings the pull request's body and base up to date.
func (a *Activities) EditPullRequest(ctx context.Context, id schemas.ID) (publisher.Standing, error) {
	return a.publish(ctx, id, policy.EditPullRequest)
}

// ClosePullRequest closes the pull request of a task that was given up.
func (a *Activities) ClosePullRequest(ctx context.Context, id schemas.ID) (publisher.Standing, error) {
	return a.publish(ctx, id, policy.ClosePullRequest)
}

// PostComment posts one comment, unless the forge has its marker.
func (a *Activities) PostComment(ctx context.Context, id schemas.ID) (publisher.Standing, error) {
	return a.publish(ctx, id, policy.PostComment)
}

// PassAnswer gives the run the answer that its question has had on the forge.
func (a *Activities) PassAnswer(ctx context.Context, id schemas.ID) (publisher.Standing, error) {
	return a.publish(ctx, id, policy.PassAnswer)
}

// StartRound queues the run again, with what has come up on the forge.
func (a *Activities) StartRound(ctx context.Context, id schemas.ID) (publisher.Standing, error) {
	return a.publish(ctx, id, policy.StartRound)
}

// ConcludeTask accepts the task of a pull request that was merged, or cancels that of one that was closed.
func (a *Activities) ConcludeTask(ctx context.Context, id schemas.ID) (publisher.Standing, error) {
	return a.publish(ctx, id, policy.ConcludeTask)
}
