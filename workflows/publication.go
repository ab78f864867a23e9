package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/mosaic-agents/mosaic/activities/publisher"
	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Publication takes a run's results to one pull request, and what happens there back to the run, until that is merged
// or closed. No step is repeated blindly: after any failure it reads the journal, and the step then looks on the forge
// for what it had set out to do.
func Publication(ctx workflow.Context, subject Subject) (publisher.Standing, error) {
	l := begin(ctx, subject)
	defer l.close()
	failures := 0
	for {
		standing, err := surely(l, a.ReadPublication, "Read what is due")
		switch {
		case err != nil:
			return standing, err
		case standing.Status == schemas.PublicationMerged:
			return standing, l.succeed(string(standing.Status))
		case standing.Status == schemas.PublicationClosed:
			return standing, l.cancel(string(standing.Status))
		case standing.Status == "":
			return standing, l.fail(unadmitted)
		case l.outgrown():
			return standing, workflow.NewContinueAsNewError(ctx, Publication, subject)
		case standing.Step == "":
			l.wait(publishingWait(standing.WaitsFor), 0)
			continue
		}
		step, summary := publishingStep(standing.Step)
		if after, err := once(l, step, summary); err != nil || after.Trouble != "" {
			failures++
			l.wait(pauseAfter(after, failures))
		} else {
			failures = 0
		}
	}
}

func publishingStep(name policy.PublishingStep) (step activity[publisher.Standing], summary string) {
	switch name {
	case policy.PushBranch:
		return a.PushBranch, "Push the result, unless it is there"
	case policy.OpenPullRequest:
		return a.OpenPullRequest, "Open the pull request, unless it is there"
	case policy.EditPullRequest:
		return a.EditPullRequest, "Bring its body and its base up to date"
	case policy.ClosePullRequest:
		return a.ClosePullRequest, "Close it, since the task was given up"
	case policy.PostComment:
		return a.PostComment, "Post a comment, unless it is there"
	case policy.PassAnswer:
		return a.PassAnswer, "Give the run its answer"
	case policy.StartRound:
		return a.StartRound, "Start the run's next round"
	}
	return a.ConcludeTask, "End the task as its pull request has ended"
}

func publishingWait(wait policy.PublishingWait) awaited {
	switch wait {
	case policy.ForConnection:
		return awaited{"its forge to be added again", records.SignalForge}
	case policy.ForOwner:
		return awaited{"the owner to let its result go", records.SignalForge}
	case policy.ForPrerequisite:
		return awaited{"a prerequisite to be published", records.SignalPrerequisite}
	case policy.ForReview:
		return awaited{"a review, CI or a merge", records.SignalForge}
	}
	return awaited{"a result that passes its checks", records.SignalResult}
}

const (
	// After an outage the pause doubles from firstPause to longestPause. A refusal is tried again after refusalPause.
	firstPause   = 3 * time.Second
	longestPause = time.Minute
	refusalPause = 5 * time.Minute
)

func pauseAfter(failed publisher.Standing, failures int) (awaited, time.Duration) {
	switch failed.Trouble {
	case forge.Limited:
		return awaited{what: "the rate limit to end"}, failed.Wait.Duration()
	case forge.BadToken:
		return awaited{"a new token", records.SignalForge}, refusalPause
	case forge.Refused:
		return awaited{"a refusal to be mended", records.SignalForge}, refusalPause
	}
	return awaited{what: "the next attempt"}, min(firstPause<<min(failures-1, 8), longestPause)
}
