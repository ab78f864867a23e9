package workflows

import (
	"testing"
	"time"

	"github.com/mosaic-agents/mosaic/activities/publisher"
	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

func TestAPublicationTakesEachStepThatIsDueAndWaitsOutTrouble(t *testing.T) {
	reads := func(standing publisher.Standing) answer { return gives("ReadPublication", standing) }
	due := func(step policy.PublishingStep) answer {
		return reads(publisher.Standing{Status: schemas.PublicationOpen, Step: step})
	}
	done := func(step policy.PublishingStep) answer { return gives(string(step), publisher.Standing{}) }
	fails := func(trouble forge.Trouble, wait schemas.Duration) answer {
		return gives("PushBranch", publisher.Standing{Trouble: trouble, Wait: wait})
	}
	push := due(policy.PushBranch)
	merged := reads(publisher.Standing{Status: schemas.PublicationMerged})
	idle := reads(publisher.Standing{Status: schemas.PublicationOpen, WaitsFor: policy.ForReview})
	const pushes, completed = "ReadPublication\nPushBranch once\n", "ReadPublication\n" + `completed {"status":"merged"}`
	play(t, Publication, subject, map[string]scenario{
		"from a push to a merge": {
			answers: []answer{
				push, done(policy.PushBranch), due(policy.OpenPullRequest), done(policy.OpenPullRequest), idle,
				due(policy.ConcludeTask), done(policy.ConcludeTask), merged,
			},
			events: []event{signal(time.Second, records.SignalForge)},
			trace: pushes + "ReadPublication\nOpenPullRequest once\nReadPublication\n" +
				"Wait for a review, CI or a merge (signal forge), up to 1h0m0s\n" +
				"1s: ReadPublication\nConcludeTask once\n" + completed,
		},
		"an outage, a lost activity and a rate limit": {
			answers: []answer{push, fails(forge.Outage, ""), push, lost("PushBranch"), push, fails(forge.Limited, "10m"), merged},
			trace: pushes + "Wait for the next attempt, up to 3s\n3s: " + pushes + "Wait for the next attempt, up to 6s\n9s: " +
				pushes + "Wait for the rate limit to end, up to 10m0s\n10m9s: " + completed,
		},
		"an expired token, until a new one is added": {
			answers: []answer{push, fails(forge.BadToken, ""), merged},
			events:  []event{signal(time.Second, records.SignalForge)},
			trace:   pushes + "Wait for a new token (signal forge), up to 5m0s\n1s: " + completed,
		},
		"closed": {
			answers: []answer{reads(publisher.Standing{Status: schemas.PublicationClosed})},
			trace:   "ReadPublication\ncancelled",
		},
		"started by hand": {answers: []answer{reads(publisher.Standing{})}, trace: "ReadPublication\nended as unadmitted"},
	})
}
