package policy

import (
	"slices"

	"github.com/mosaic-agents/mosaic/schemas"
)

// PublishingStep is one thing that a publication does, by the name of its activity.
type PublishingStep string

// The steps. The first five act on the forge, and the rest ask the broker.
const (
	PushBranch       PublishingStep = "PushBranch"
	OpenPullRequest  PublishingStep = "OpenPullRequest"
	EditPullRequest  PublishingStep = "EditPullRequest"
	ClosePullRequest PublishingStep = "ClosePullRequest"
	PostComment      PublishingStep = "PostComment"
	PassAnswer       PublishingStep = "PassAnswer"
	StartRound       PublishingStep = "StartRound"
	ConcludeTask     PublishingStep = "ConcludeTask"
)

// PublishingWait is what a publication waits for when it has no step to take.
type PublishingWait string

// The waits.
const (
	ForConnection   PublishingWait = "connection"
	ForResult       PublishingWait = "result"
	ForOwner        PublishingWait = "owner"
	ForPrerequisite PublishingWait = "prerequisite"
	ForReview       PublishingWait = "review"
)

// MaxRepairs bounds the rounds that failures of CI start, until a person asks for one again.
const MaxRepairs = 3

// Publishing is all that decides a publication's next step.
type Publishing struct {
	schemas.Publication
	Run    schemas.Run
	Result schemas.Result
	// Connected means that the project's forge is still the one that it began on.
	Connected bool
	// Passed means that the task stands by its latest result, whose checks have passed.
	Passed                 bool
	GivenUp, Landed, Stale bool
	// PrerequisiteBusy means that a task which it builds on is not yet published as it will stand.
	PrerequisiteBusy bool
	// WantedBase is the branch of the last prerequisite that has an open pull request, or else the target.
	WantedBase schemas.Label
	// Question is the one that the agent waits on, if any, and Feedback what it has yet to be passed.
	Question schemas.ID
	Feedback []schemas.Feedback
	// Unposted means that a comment is intended. The rest mean that one with that subject could be, and is not.
	Unposted                                bool
	QuestionUnsaid, RoundUnsaid, HoldUnsaid bool
}

// Next returns the step that is due, or else what is awaited. For a publication that has ended, both are empty.
func (f Publishing) Next() (PublishingStep, PublishingWait) {
	switch {
	case f.Status.Ended():
		return "", ""
	case f.Ending != nil:
		return ConcludeTask, ""
	case f.GivenUp && (!f.Connected || f.Base == ""):
		return ConcludeTask, ""
	case !f.Connected:
		return "", ForConnection
	case f.GivenUp:
		return ClosePullRequest, ""
	case f.Pushing != nil, f.Publishable() && !f.Held() && !f.Behind && !f.PrerequisiteBusy:
		return PushBranch, ""
	case f.Pushed != nil && f.Number == 0:
		return OpenPullRequest, ""
	case f.Number != 0 && (f.Base != f.WantedBase || f.Current() && f.Described != f.Result.Tree):
		return EditPullRequest, ""
	case f.Unposted || f.QuestionUnsaid || f.OwesHold() || f.OwesRound():
		return PostComment, ""
	case len(f.Answers()) > 0:
		return PassAnswer, ""
	case !f.Run.Status.Ended():
		return "", ForResult
	case f.PrerequisiteBusy && !f.Current():
		return "", ForPrerequisite
	case f.PrerequisiteBusy && f.Stale:
		return "", ForPrerequisite
	case f.needsRound():
		return StartRound, ""
	case f.Held():
		return "", ForOwner
	case f.Number == 0:
		return "", ForResult
	}
	return "", ForReview
}

// Current reports whether the branch has the task's latest result.
func (f Publishing) Current() bool { return f.Pushed != nil && f.Pushed.Tree == f.Result.Tree }

// Publishable reports whether there is a result for the branch. One that changes nothing opens no pull request.
func (f Publishing) Publishable() bool {
	return f.Passed && !f.Stale && !f.Current() && (f.Result.FileCount > 0 || f.Pushed != nil)
}

// Held reports whether the latest result waits for the owner.
func (f Publishing) Held() bool {
	return f.Publishable() && f.Hold != nil && f.Hold.Tree == f.Result.Tree && !f.Hold.Lifted
}

// OwesHold reports whether those who caused the round have yet to be told that its result waits for the owner.
func (f Publishing) OwesHold() bool { return f.HoldUnsaid && f.Held() }

// OwesRound reports whether those who caused the round have yet to be told how it ended. A new pull request says
// that by itself.
func (f Publishing) OwesRound() bool {
	onItsWay := f.Publishable() || f.Passed && f.Stale
	return f.RoundUnsaid && f.Run.Status.Ended() && !onItsWay && f.OpenedIn != f.Run.AuthorizationRef
}

// Answers lists the feedback that answers the open question.
func (f Publishing) Answers() []schemas.Feedback {
	return slices.DeleteFunc(slices.Clone(f.Feedback), func(heard schemas.Feedback) bool {
		return f.Question == "" || heard.Answers != f.Question
	})
}

// Asked reports whether a person's words wait for the agent.
func (f Publishing) Asked() bool {
	return slices.ContainsFunc(f.Feedback, func(heard schemas.Feedback) bool { return heard.Login != "" })
}

// needsRound lets a person restart any run. Nothing else restarts one that failed, was stopped or was rejected.
func (f Publishing) needsRound() bool {
	if f.Asked() {
		return true
	}
	troubled := f.Current() && (f.BaseMoved || len(f.Feedback) > 0)
	return f.Passed && !f.Landed && (f.Stale || f.Behind || troubled)
}
