package schemas

// WorkState is where a task or a mission stands, in one word. It takes in the task's status, its run's, its result
// and its landing.
type WorkState string

// The states in which a task moves by itself.
const (
	StateQueued       WorkState = "queued"
	StateRunning      WorkState = "running"
	StateRetrying     WorkState = "retrying"
	StateInterrupted  WorkState = "interrupted"
	StateWaitingQuota WorkState = "waiting_quota"
	StateWaitingDisk  WorkState = "waiting_disk"
)

// The states in which a run goes on only once a person has acted.
const (
	StateWaitingAnswer   WorkState = "waiting_answer"
	StateWaitingApproval WorkState = "waiting_approval"
	StateUnknownEffect   WorkState = "unknown-effect"
	StateHostAway        WorkState = "host-away"
	StateBlocked         WorkState = "blocked"
)

// The states of work that has no run.
const (
	StateProposed WorkState = "proposed"
	StateReady    WorkState = "ready"
	StateActive   WorkState = "active"
	StateAdHoc    WorkState = "ad-hoc"
)

// The states of a task whose run has ended without a result that stands.
const (
	StateFailed     WorkState = "failed"
	StateDeadLetter WorkState = "dead_letter"
	StateStopped    WorkState = "stopped"
	StateRejected   WorkState = "rejected"
)

// The states of work that was delivered, or put aside.
const (
	StateReadyForReview WorkState = "ready-for-review"
	StateNoChange       WorkState = "no-change"
	StatePlanned        WorkState = "planned"
	StateAccepted       WorkState = "accepted"
	StateLanded         WorkState = "landed"
	StateGivenUp        WorkState = "given-up"
	StateRetired        WorkState = "retired"
	StateCandidate      WorkState = "candidate"
)

// WorkStates lists them, from those that move to those that are closed.
func WorkStates() []WorkState {
	return []WorkState{
		StateQueued, StateRunning, StateRetrying, StateInterrupted, StateWaitingQuota, StateWaitingDisk,
		StateWaitingAnswer, StateWaitingApproval, StateUnknownEffect, StateHostAway, StateBlocked,
		StateProposed, StateReady, StateActive, StateAdHoc,
		StateFailed, StateDeadLetter, StateStopped, StateRejected,
		StateReadyForReview, StateNoChange, StatePlanned, StateAccepted, StateLanded, StateGivenUp, StateRetired,
		StateCandidate,
	}
}

// Party is who must act for work to go on.
type Party string

// The parties.
const (
	PartyPerson Party = "person"
	PartyMosaic Party = "mosaic"
	PartyNobody Party = "nobody"
)

// WorkStanding says where a task or a mission stands.
type WorkStanding struct {
	State WorkState `json:"state"`
	// Why may quote an agent, so it is untrusted.
	Why    string `json:"why"`
	Awaits Party  `json:"awaits"`
	// Need is the kind under which the status lists it, if it awaits a person.
	Need NeedKind `json:"need,omitzero"`
	// Next is the command to type. Choices are those for someone who has just been shown all of it.
	Next    string   `json:"next,omitzero"`
	Choices []string `json:"choices,omitzero"`
}

// Review is one verdict on a result.
type Review struct {
	By      Actor     `json:"by"`
	Verdict Judgement `json:"verdict"`
	// Reason is untrusted.
	Reason Text   `json:"reason,omitzero"`
	Tree   Digest `json:"tree"`
	Time   Time   `json:"time"`
}

// MissionView is a mission with where it stands.
type MissionView struct {
	ID       ID           `json:"id"`
	Ref      RecordRef    `json:"ref"`
	Mission  Mission      `json:"mission"`
	Standing WorkStanding `json:"standing"`
	// ChangedAt is the time of its latest revision.
	ChangedAt Time `json:"changedAt"`
	// PlannerID is the task that proposed it, if one did.
	PlannerID ID `json:"plannerId,omitzero"`
}

// Mergeable is what it takes to look for a result in a checkout.
type Mergeable struct {
	TaskRef  RecordRef   `json:"taskRef"`
	Scope    Scope       `json:"scope"`
	Tree     Digest      `json:"tree"`
	Base     GitObject   `json:"base"`
	GitTree  GitObject   `json:"gitTree"`
	PatchRef ArtifactRef `json:"patchRef"`
	// Paths are the first few that it changes.
	Paths []string `json:"paths"`
}

// AgentFit says what an agent could be given in a project.
type AgentFit struct {
	ID ID `json:"id"`
	// Works means that it could change files and submit them, and Reviews that it could judge another's.
	Works   bool `json:"works"`
	Reviews bool `json:"reviews"`
}

// maxMergeablePaths bounds those of a [Mergeable].
const maxMergeablePaths = 8

// MergeableOf returns nil unless a result, which may be nil, changes files of a commit.
func MergeableOf(task RecordRef, result *Result) *Mergeable {
	if result == nil || result.Base == "" || result.FileCount == 0 {
		return nil
	}
	m := Mergeable{
		TaskRef:  task,
		Scope:    result.Scope,
		Tree:     result.Tree,
		Base:     result.Base,
		GitTree:  result.GitTree,
		PatchRef: result.PatchRef,
	}
	for _, file := range result.Files[:min(len(result.Files), maxMergeablePaths)] {
		m.Paths = append(m.Paths, file.Path)
	}
	return &m
}
