package schemas

// FileStat summarizes one file of a patch.
type FileStat struct {
	Path    string     `json:"path"`
	OldPath string     `json:"oldPath,omitzero"`
	Kind    ChangeKind `json:"kind"`
	Added   int        `json:"added"`
	Deleted int        `json:"deleted"`
	Binary  bool       `json:"binary,omitzero"`
}

// Submission freezes one tree. Checks, review, diff, branch and acceptance all bind to it.
//
//schema:body result.submitted
type Submission struct {
	TaskRef RecordRef `json:"taskRef"`
	Tree    Digest    `json:"tree"`
	// Base is absent for a workspace that started empty.
	Base     GitObject   `json:"base,omitzero"`
	GitTree  GitObject   `json:"gitTree"`
	PatchRef ArtifactRef `json:"patchRef"`
	// Files lists the first 1,024 of the FileCount files in the patch.
	Files      []FileStat   `json:"files"`
	FileCount  int          `json:"fileCount"`
	SummaryRef *ArtifactRef `json:"summaryRef"`
	// Authors is derived from who changed the workspace. None of them can accept the work.
	Authors []Actor `json:"authors" schema:"uniqueItems=true"`
}

// CheckResult is the evidence for one criterion.
type CheckResult struct {
	CriterionID ID   `json:"criterionId"`
	Script      Text `json:"script"`
	CommandID   ID   `json:"commandId"`
	Passed      bool `json:"passed"`
}

// ResultChecked records the runtime's checks of a submission.
//
//schema:body result.checked
type ResultChecked struct {
	TaskRef RecordRef     `json:"taskRef"`
	Tree    Digest        `json:"tree"`
	Checks  []CheckResult `json:"checks"`
}

// Result is a task's latest submission, with its checks.
type Result struct {
	Scope Scope `json:"scope"`
	Submission
	Checks []CheckResult `json:"checks"`
}

// RunStatus is the lifecycle of a run.
type RunStatus string

// The states of a run.
const (
	RunQueued       RunStatus = "queued"
	RunRunning      RunStatus = "running"
	RunRetrying     RunStatus = "retrying"
	RunWaitingQuota RunStatus = "waiting_quota"
	RunCompleted    RunStatus = "completed"
	RunFailed       RunStatus = "failed"
	RunDeadLetter   RunStatus = "dead_letter"
	RunCancelled    RunStatus = "cancelled"
)

// Ended reports whether a run in this state does nothing more unless it is retried.
func (s RunStatus) Ended() bool {
	return s == RunCompleted || s == RunFailed || s == RunDeadLetter || s == RunCancelled
}

// RunStep is what a run does next.
type RunStep string

// The steps of a run.
const (
	StepWork   RunStep = "work"
	StepSubmit RunStep = "submit"
	StepCheck  RunStep = "check"
	StepReview RunStep = "review"
)

// Run is the unattended effort at a task, which has at most one. Each change records its whole state.
//
//schema:body run.changed
type Run struct {
	ID           ID        `json:"id"`
	TaskRef      RecordRef `json:"taskRef"`
	Scope        Scope     `json:"scope"`
	AssignmentID ID        `json:"assignmentId"`
	AgentID      ID        `json:"agentId"`
	ReviewerID   ID        `json:"reviewerId,omitzero"`
	Requester    Actor     `json:"requester"`
	// AuthorizationRef admitted it, or its latest retry.
	AuthorizationRef ID         `json:"authorizationRef"`
	Priority         int        `json:"priority" schema:"minimum=0,maximum=4"`
	Endpoints        []Endpoint `json:"endpoints"`
	Status           RunStatus  `json:"status"`
	Step             RunStep    `json:"step"`
	Attempts         int        `json:"attempts"`
	MaxAttempts      int        `json:"maxAttempts" schema:"minimum=1"`
	// Resumes counts the times that this attempt went on after an interruption. They use up no attempt.
	Resumes int `json:"resumes"`
	// FalseStarts counts the launches in a row that did not come up.
	FalseStarts int `json:"falseStarts,omitzero"`
	// Fresh asks for a new conversation at the next launch.
	Fresh bool `json:"fresh,omitzero"`
	// PromptRef is what this attempt is to tell the agent, when that is not the task itself.
	PromptRef *ArtifactRef `json:"promptRef,omitzero"`
	// ExecutionID is the engine last launched for this step.
	ExecutionID ID `json:"executionId,omitzero"`
	// PromptedAt is where the journal stood when this step first prompted an engine.
	PromptedAt int64 `json:"promptedAt,omitzero"`
	// SetUpIn is the boot during which the project's set-up last ran. A reboot drops what it made.
	SetUpIn string `json:"setUpIn,omitzero"`
	// SummaryRef is the agent's last reply.
	SummaryRef *ArtifactRef `json:"summaryRef,omitzero"`
	NotBefore  Time         `json:"notBefore,omitzero"`
	// NoteRef explains this state to a person, and Reason gives its code where one fits.
	NoteRef *ArtifactRef `json:"noteRef,omitzero"`
	Reason  Reason       `json:"reason,omitzero"`
}

// RunView is a run as a person sees it.
type RunView struct {
	Status      RunStatus `json:"status"`
	Step        RunStep   `json:"step"`
	Attempts    int       `json:"attempts"`
	MaxAttempts int       `json:"maxAttempts"`
	Agent       ID        `json:"agent"`
	Reviewer    ID        `json:"reviewer,omitzero"`
	Priority    int       `json:"priority"`
	NotBefore   Time      `json:"notBefore,omitzero"`
	Note        string    `json:"note,omitzero"`
	Reason      Reason    `json:"reason,omitzero"`
	Usage       Usage     `json:"usage"`
	// Interrupted counts the commands in its workspace that a crash cut short.
	Interrupted int `json:"interrupted,omitzero"`
	// BlockedBy is an interrupted command that waits for a person's decision.
	BlockedBy  ID     `json:"blockedBy,omitzero"`
	WorkflowID string `json:"workflowId"`
	// History is the workflow's address in the Temporal UI or, with no UI, the command that prints it.
	History string `json:"history"`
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
	ID           ID           `json:"id"`
	Status       WorkStatus   `json:"status"`
	Project      ID           `json:"project"`
	Workspace    ID           `json:"workspace,omitzero"`
	Purpose      Text         `json:"purpose"`
	Criteria     []Criterion  `json:"criteria"`
	CreatedAt    Time         `json:"createdAt"`
	Ref          RecordRef    `json:"ref"`
	AdHoc        bool         `json:"adHoc,omitzero"`
	Verification Verification `json:"verification"`
	Run          *RunView     `json:"run"`
	Result       *Result      `json:"result"`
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

// DoesWhatItSays is the text of the criterion that a task gets when it is given no other.
const DoesWhatItSays = "The result does what the task asks."
