package schemas

import "slices"

// PublicationStatus says how far a task is on its way through a pull request.
type PublicationStatus string

// The states of a publication. One that is awaited has no pull request yet.
const (
	PublicationAwaited PublicationStatus = "awaited"
	PublicationOpen    PublicationStatus = "open"
	PublicationMerged  PublicationStatus = "merged"
	PublicationClosed  PublicationStatus = "closed"
)

// Ended reports whether nothing more is published or followed.
func (s PublicationStatus) Ended() bool { return s == PublicationMerged || s == PublicationClosed }

// Publication takes the results of one run to one pull request. Each change records its whole state.
//
//schema:body publication.changed
type Publication struct {
	// ID is that of the run.
	ID      ID           `json:"id"`
	Scope   Scope        `json:"scope"`
	Address ForgeAddress `json:"address"`
	// Requester asked for it, and lends their rights to what is asked on the forge.
	Requester        Actor             `json:"requester"`
	AuthorizationRef ID                `json:"authorizationRef"`
	Status           PublicationStatus `json:"status"`

	// Branch is its own, and Target the one that its work is meant for. Both are chosen before the first push.
	Branch Label `json:"branch,omitzero"`
	Target Label `json:"target,omitzero"`
	// Pushing is the intent to push, and Pushed the last push that is known to have arrived.
	Pushing *Push `json:"pushing,omitzero"`
	Pushed  *Push `json:"pushed,omitzero"`
	// TakenIn is the latest commit of the branch whose changes the workspace has.
	TakenIn GitObject `json:"takenIn,omitzero"`
	// Behind means that a push found other commits on the branch, and BaseMoved that the target may need merging in.
	Behind    bool  `json:"behind,omitzero"`
	BaseMoved bool  `json:"baseMoved,omitzero"`
	Hold      *Hold `json:"hold,omitzero"`

	// Base is the branch that the pull request is against: the target, or that of a prerequisite. Before there is a
	// Number, it is the intent to open one.
	Base   Label `json:"base,omitzero"`
	Number int64 `json:"number,omitzero"`
	// Described is the result that its body tells of, and OpenedIn the admission of the round that it was opened in.
	Described Digest `json:"described,omitzero"`
	OpenedIn  ID     `json:"openedIn,omitzero"`
	// ReadUpTo is the forge's time of the last change whose comments have all been read.
	ReadUpTo Time `json:"readUpTo,omitzero"`
	CI       *CI  `json:"ci,omitzero"`
	// Repairs counts the rounds that failures of CI have started since a person last asked for one.
	Repairs int `json:"repairs,omitzero"`

	Cause *ForgeCause `json:"cause,omitzero"`
	// Ending is how the pull request was seen to end.
	Ending *Ending `json:"ending,omitzero"`
	// Problem says why its last step failed. The step is tried again.
	Problem string `json:"problem,omitzero"`
}

// Push is one result as a commit of a publication's branch.
type Push struct {
	Commit  GitObject `json:"commit"`
	Tree    Digest    `json:"tree"`
	GitTree GitObject `json:"gitTree"`
	// Round is the run's AuthorizationRef at the time. It is absent if the branch had that tree already.
	Round ID `json:"round,omitzero"`
}

// HoldReason is why a result is not published without a word from the owner.
type HoldReason string

// The reasons.
const (
	HeldForCI          HoldReason = "changes-ci"
	HeldForUncommitted HoldReason = "uncommitted-work"
	HeldForFilter      HoldReason = "filtered-path"
	HeldForUnpushed    HoldReason = "unpushed-commits"
)

// Hold keeps one result from being published.
type Hold struct {
	Tree    Digest       `json:"tree"`
	Reasons []HoldReason `json:"reasons" schema:"minItems=1,uniqueItems=true"`
	// Paths lists the first of the files that it is about.
	Paths []string `json:"paths,omitzero"`
	// Lifted means that the owner has let it go, and Commit is what their checkout made of it, if that was needed.
	Lifted bool      `json:"lifted,omitzero"`
	Commit GitObject `json:"commit,omitzero"`
}

// NeedsCheckout reports whether only the owner's checkout can make the result's commit.
func (h Hold) NeedsCheckout() bool {
	return slices.Contains(h.Reasons, HeldForUncommitted) || slices.Contains(h.Reasons, HeldForFilter)
}

// CIState sums up a commit's jobs and statuses.
type CIState string

// The states of CI. It has failed as soon as one job has.
const (
	CINone    CIState = "none"
	CIRunning CIState = "running"
	CIPassed  CIState = "passed"
	CIFailed  CIState = "failed"
)

// CI is what the forge says of the head of a pull request.
type CI struct {
	Commit GitObject `json:"commit"`
	State  CIState   `json:"state"`
	// Since is when that commit was first seen.
	Since Time `json:"since"`
}

// CauseKind says what on a forge led to work.
type CauseKind string

// The causes. Commits are a person's, on the branch; a base has moved; and a prerequisite has a new result.
const (
	CausedByLabel        CauseKind = "label"
	CausedByComment      CauseKind = "comment"
	CausedByAnswer       CauseKind = "answer"
	CausedByCI           CauseKind = "ci"
	CausedByCommits      CauseKind = "commits"
	CausedByBase         CauseKind = "base"
	CausedByPrerequisite CauseKind = "prerequisite"
)

// ForgeCause says that something on a forge, and not the run's requester, started a round or made it go on.
type ForgeCause struct {
	Kind CauseKind `json:"kind"`
	// Login is the person, if it was something that one said or did.
	Login Label `json:"login,omitzero"`
	// Round is the run's AuthorizationRef in that round.
	Round ID `json:"round"`
}

// Ending is the merge of a pull request or, with no Commit, its closing.
type Ending struct {
	// By is absent if the forge does not say.
	By Label `json:"by,omitzero"`
	// Commit is the head that was merged.
	Commit GitObject `json:"commit,omitzero"`
}

// Feedback is something on the forge that a run's agent is to hear. Each change records its whole state.
//
//schema:body feedback.changed
type Feedback struct {
	PublicationID ID `json:"publicationId"`
	// Key names it on the forge. None is heard twice.
	Key Label `json:"key"`
	// Login wrote it. With none, it is the failure of CI on Commit.
	Login   Label       `json:"login,omitzero"`
	Commit  GitObject   `json:"commit,omitzero"`
	TextRef ArtifactRef `json:"textRef"`
	// Answers is the question that it follows.
	Answers ID `json:"answers,omitzero"`
	// Taken means that it was passed to the run, or is out of date.
	Taken bool `json:"taken,omitzero"`
}

// ForgeComment is the intent to comment, and then the fact. Each change records its whole state.
//
//schema:body comment.changed
type ForgeComment struct {
	PublicationID ID `json:"publicationId"`
	// Key says what it is about, and makes its marker. There is one comment for each.
	Key Label `json:"key"`
	// OnIssue means that it goes on the task's issue, since there was no pull request yet.
	OnIssue bool        `json:"onIssue,omitzero"`
	TextRef ArtifactRef `json:"textRef"`
	Settled bool        `json:"settled,omitzero"`
	// Problem is why the forge refused it for good.
	Problem string `json:"problem,omitzero"`
}

// PublishTask has a task's result published as a pull request, and each later result of the task too.
//
//schema:parameters task.publish
//schema:answer none
type PublishTask struct {
	TaskID ID     `json:"taskId"`
	Tree   Digest `json:"tree"`
	// Anyway lifts the hold on that result. Only the owner may.
	Anyway bool `json:"anyway,omitzero"`
	// Commit is the result as the owner's checkout has committed it, for a hold that needs that.
	Commit GitObject `json:"commit,omitzero"`
}

// IssueView is the issue that a task is for.
type IssueView struct {
	Issue
	URL string `json:"url"`
}

// PullRequestView is a publication as a person sees it.
type PullRequestView struct {
	// ID is that of the publication.
	ID     ID                `json:"id"`
	Status PublicationStatus `json:"status"`
	Number int64             `json:"number,omitzero"`
	URL    string            `json:"url,omitzero"`
	Branch Label             `json:"branch,omitzero"`
	Base   Label             `json:"base,omitzero"`
	// Commit is the last that was pushed, and Current means that it has the task's latest result.
	Commit  GitObject `json:"commit,omitzero"`
	Current bool      `json:"current,omitzero"`
	CI      CIState   `json:"ci,omitzero"`
	// Busy means that a step is due or under way.
	Busy bool `json:"busy,omitzero"`
	// Hold is given while the latest result waits for the owner.
	Hold    *Hold  `json:"hold,omitzero"`
	Problem string `json:"problem,omitzero"`
	// Cause is given if the run's latest round came from the forge.
	Cause *ForgeCause `json:"cause,omitzero"`
	// EndedBy merged or closed it.
	EndedBy Label `json:"endedBy,omitzero"`
}
