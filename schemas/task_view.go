package schemas

// RunView is a run as a person sees it.
type RunView struct {
	Status      RunStatus `json:"status"`
	Step        RunStep   `json:"step"`
	Attempts    int       `json:"attempts"`
	MaxAttempts int       `json:"maxAttempts"`
	AgentID     ID        `json:"agentId"`
	ReviewerID  ID        `json:"reviewerId,omitzero"`
	Model       Label     `json:"model,omitzero"`
	Folder      Path      `json:"folder,omitzero"`
	Priority    int       `json:"priority"`
	NotBefore   Time      `json:"notBefore,omitzero"`
	Note        string    `json:"note,omitzero"`
	Reason      Reason    `json:"reason,omitzero"`
	Usage       Usage     `json:"usage"`
	// GaveUp means that its agent failed it, and that Note quotes the agent.
	GaveUp bool `json:"gaveUp,omitzero"`
	// Host has its workspace, once any has.
	Host ID `json:"host,omitzero"`
	// Interrupted counts the commands in its workspace that a crash or a stop cut short.
	Interrupted int `json:"interrupted,omitzero"`
	// BlockedBy is an interrupted command that waits for a person's decision.
	BlockedBy ID `json:"blockedBy,omitzero"`
	// Need is what it waits for a person to do, if anything.
	Need *Need `json:"need,omitzero"`
	// Endpoints are those that it was granted.
	Endpoints []Endpoint `json:"endpoints,omitzero"`
	// Cold means that it uses no warm layer.
	Cold bool `json:"cold,omitzero"`
	// CheckOnly means that its latest round asks no model, as after a drop.
	CheckOnly bool `json:"checkOnly,omitzero"`
	// QuestionID names its open question, and Asked lists the endpoints that this asks for.
	QuestionID ID         `json:"questionId,omitzero"`
	Asked      []Endpoint `json:"asked,omitzero"`
	// Question is the text of that question, as its agent wrote it. It is untrusted.
	Question string `json:"question,omitzero"`
	// Unread is what was said to its agent and not read, oldest first.
	Unread []Unread `json:"unread,omitzero"`
	// BadKey is the account whose key it failed on.
	BadKey ID `json:"badKey,omitzero"`
	// WaitsFor lists the prerequisites that have no result yet.
	WaitsFor []ID      `json:"waitsFor,omitzero"`
	Source   RunSource `json:"source"`
	Budget   Budget    `json:"budget"`
	// Origin is absent for a run that began the work by itself.
	Origin *RunOrigin `json:"origin,omitzero"`
	// Class is that of its latest failure.
	Class    FailureClass `json:"class,omitzero"`
	Baseline *Baseline    `json:"baseline,omitzero"`
	// MissionID is what a planning run proposes.
	MissionID ID `json:"missionId,omitzero"`
	// Events is its history. It is given only when a task is asked for by its ID.
	Events []RunEvent `json:"events,omitzero"`
	// Time says where its time went, and is given only with the events.
	Time       *TimeSpent `json:"time,omitzero"`
	WorkflowID string     `json:"workflowId"`
	// History is the workflow's address in the Temporal UI or, with no UI, the command that prints it.
	History string `json:"history"`
}

// RunOrigin relates a run to those that it came of, or that it competes with.
type RunOrigin struct {
	// ForkOf is the task from whose step ForkStep it was forked.
	ForkOf   ID  `json:"forkOf,omitzero"`
	ForkStep int `json:"forkStep,omitzero"`
	// Candidates counts the runs that compete for its task, and Chosen numbers the one that it has gone on from.
	Candidates int `json:"candidates,omitzero"`
	Chosen     int `json:"chosen,omitzero"`
	// CandidateFor is the task that it competes for.
	CandidateFor ID `json:"candidateFor,omitzero"`
}

// RunEvent is one change of a run's status or step.
type RunEvent struct {
	Time    Time      `json:"time"`
	Status  RunStatus `json:"status"`
	Step    RunStep   `json:"step"`
	Attempt int       `json:"attempt"`
	Note    string    `json:"note,omitzero"`
}

// Verification says what the runtime's checks show.
type Verification string

// The states of verification.
const (
	Unchecked     Verification = "unchecked"
	ChecksPending Verification = "pending"
	ChecksPassed  Verification = "passed"
	ChecksFailed  Verification = "failed"
)

// TaskView is a task with its run and its result.
type TaskView struct {
	ID        ID          `json:"id"`
	Status    WorkStatus  `json:"status"`
	Project   ID          `json:"project"`
	Workspace ID          `json:"workspace,omitzero"`
	Purpose   Text        `json:"purpose"`
	Criteria  []Criterion `json:"criteria"`
	CreatedAt Time        `json:"createdAt"`
	Ref       RecordRef   `json:"ref"`
	MissionID ID          `json:"missionId,omitzero"`
	After     []ID        `json:"after,omitzero"`
	// Standing is where it stands, all told.
	Standing WorkStanding `json:"standing"`
	// Restrictions narrow its agent, and Capabilities are the privileged calls that it may ask for.
	Restrictions *Restrictions `json:"restrictions,omitzero"`
	Capabilities []ID          `json:"capabilities,omitzero"`
	// Base is the commit that its workspace stands on.
	Base         GitObject    `json:"base,omitzero"`
	AdHoc        bool         `json:"adHoc,omitzero"`
	Verification Verification `json:"verification"`
	Run          *RunView     `json:"run"`
	Result       *Result      `json:"result"`
	// Tests is given if its result touches tests.
	Tests *Tests `json:"tests,omitzero"`
	// Summary is the agent's last message, whole. It is untrusted.
	Summary string `json:"summary,omitzero"`
	// Unchanged means that its result changes no file.
	Unchanged bool `json:"unchanged,omitzero"`
	// EarlierRound means that its run has since gone on to work that the result does not have.
	EarlierRound bool `json:"earlierRound,omitzero"`
	// Reviews are the verdicts on its results, oldest first. They are given only when a task is asked for by its ID.
	Reviews []Review `json:"reviews,omitzero"`
	// Landing is set once its result is accepted or has landed.
	Landing *Landing `json:"landing,omitzero"`
	// Issue and PullRequest link it to its project's forge.
	Issue       *IssueView       `json:"issue,omitzero"`
	PullRequest *PullRequestView `json:"pullRequest,omitzero"`
	// Publishable means that it has no pull request, and that the reader could open one of its result.
	Publishable bool `json:"publishable,omitzero"`
	// Rounds lists its earlier results, oldest first. It is given only when a task is asked for by its ID.
	Rounds []Round `json:"rounds,omitzero"`
	// Withdrawn lists files that an earlier result changed and the latest does not. It is given only when a task is
	// asked for by its ID.
	Withdrawn []string `json:"withdrawn,omitzero"`
	// Stale lists the prerequisites that were revised, rejected or canceled after it was built on their results.
	Stale []ID `json:"stale,omitzero"`
}

// TimeSpent divides the time of a run's rounds, up to its latest entry, among what it went on.
type TimeSpent struct {
	// QueueMs is the wait for a slot, a prerequisite, a quota, the disk or the daemon's return.
	QueueMs int64 `json:"queueMs"`
	// SetupMs covers making workspaces and copies, their set-ups, and starting and stopping the engine.
	SetupMs int64 `json:"setupMs"`
	ModelMs int64 `json:"modelMs"`
	// CommandsMs covers all of the agents' tool calls, and ChecksMs the checks with their baseline.
	CommandsMs int64 `json:"commandsMs"`
	ChecksMs   int64 `json:"checksMs"`
	// PersonMs is the wait for an answer or an approval.
	PersonMs int64 `json:"personMs,omitzero"`
}

// Round is a result that a later one has replaced.
type Round struct {
	Tree        Digest       `json:"tree"`
	Base        GitObject    `json:"base,omitzero"`
	GitTree     GitObject    `json:"gitTree"`
	SubmittedAt Time         `json:"submittedAt"`
	PatchRef    ArtifactRef  `json:"patchRef"`
	ObjectsRef  *ArtifactRef `json:"objectsRef,omitzero"`
	SummaryRef  *ArtifactRef `json:"summaryRef,omitzero"`
}

// ProgressKind says what a line of progress reports.
type ProgressKind string

// The kinds of progress.
const (
	ProgressState   ProgressKind = "state"
	ProgressText    ProgressKind = "text"
	ProgressUsage   ProgressKind = "usage"
	ProgressCall    ProgressKind = "call"
	ProgressAnswer  ProgressKind = "answer"
	ProgressCheck   ProgressKind = "check"
	ProgressWarning ProgressKind = "warning"
)

// Progress is one event in the life of a run. All its text is untrusted.
type Progress struct {
	Kind ProgressKind `json:"kind"`
	// Seq is the journal entry behind it. Text that is still being written has none.
	Seq     int64  `json:"seq,omitzero"`
	Text    string `json:"text,omitzero"`
	Tool    string `json:"tool,omitzero"`
	Subject string `json:"subject,omitzero"`
	Outcome string `json:"outcome,omitzero"`
	Failed  bool   `json:"failed,omitzero"`
	Usage   *Usage `json:"usage,omitzero"`
}
