package schemas

// RunStatus is the lifecycle of a run.
type RunStatus string

// The states of a run. One that is claimed has a slot, and waits for the proof that its earlier executions are gone.
const (
	RunQueued          RunStatus = "queued"
	RunClaimed         RunStatus = "claimed"
	RunRunning         RunStatus = "running"
	RunRetrying        RunStatus = "retrying"
	RunWaitingQuota    RunStatus = "waiting_quota"
	RunWaitingDisk     RunStatus = "waiting_disk"
	RunWaitingApproval RunStatus = "waiting_approval"
	RunWaitingAnswer   RunStatus = "waiting_answer"
	RunCompleted       RunStatus = "completed"
	RunFailed          RunStatus = "failed"
	RunDeadLetter      RunStatus = "dead_letter"
	RunCancelled       RunStatus = "cancelled"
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
	StepProve  RunStep = "prove"
	StepReview RunStep = "review"
)

// Run is the unattended work on a task, which has at most one. Each change records its whole state.
//
//schema:body run.changed
type Run struct {
	ID           ID        `json:"id"`
	TaskRef      RecordRef `json:"taskRef"`
	Scope        Scope     `json:"scope"`
	AssignmentID ID        `json:"assignmentId"`
	AgentID      ID        `json:"agentId"`
	Requester    Actor     `json:"requester"`
	// AuthorizationRef admitted it, or its latest retry.
	AuthorizationRef ID `json:"authorizationRef"`
	Terms
	// OwnBudget, if set, is the part of Budget that a person gave it. The rest came from the settings.
	OwnBudget *Budget   `json:"ownBudget,omitzero"`
	Source    RunSource `json:"source"`
	// IntentRef approved a task that is to be assigned only when its prerequisites have results.
	IntentRef *RecordRef `json:"intentRef,omitzero"`
	// Planning is set for a run that proposes a mission.
	Planning *Planning `json:"planning,omitzero"`
	// Contest is set for a run that has candidates, and LeadID for each of those: it names that run.
	Contest  *Contest  `json:"contest,omitzero"`
	LeadID   ID        `json:"leadId,omitzero"`
	Status   RunStatus `json:"status"`
	Step     RunStep   `json:"step"`
	Attempts int       `json:"attempts"`
	// Resumes counts the times that this attempt went on after an interruption. They use up no attempt.
	Resumes int `json:"resumes"`
	// FalseStarts counts the launches in a row that did not come up.
	FalseStarts int `json:"falseStarts,omitzero"`
	// BriefedOn is the storage that its agent last finished a turn on. Of any other, it has yet to be told.
	BriefedOn ID `json:"briefedOn,omitzero"`
	// CutShort counts the answers in a row that ran out of output tokens.
	CutShort int `json:"cutShort,omitzero"`
	// CompactedBefore is how many of its compactions came before its latest retry, and count against no limit.
	CompactedBefore int64 `json:"compactedBefore,omitzero"`
	// Unassigned marks a run that failed before it had assigned its task, whose status therefore does not show it.
	Unassigned bool `json:"unassigned,omitzero"`
	// GaveUp marks a run that its agent failed. Its note then quotes the agent.
	GaveUp bool `json:"gaveUp,omitzero"`
	// Failure is its latest.
	Failure *Failure `json:"failure,omitzero"`
	// CheckOnly marks a round that asks no model: it has no review, and a failed check ends it.
	CheckOnly bool `json:"checkOnly,omitzero"`
	// Fresh asks for a new conversation at the next launch.
	Fresh bool `json:"fresh,omitzero"`
	// PromptRef is what this attempt is to tell the agent, when that is not the task itself.
	PromptRef *ArtifactRef `json:"promptRef,omitzero"`
	// ExecutionID is the engine last launched for this step.
	ExecutionID ID `json:"executionId,omitzero"`
	// PromptedAt is where the journal stood when this step first prompted an engine.
	PromptedAt int64 `json:"promptedAt,omitzero"`
	// SetUpIn names the storage and the boot for which the project's set-up last ran. A reboot drops what it made.
	SetUpIn string `json:"setUpIn,omitzero"`
	// Baseline is absent until it has been taken.
	Baseline *Baseline `json:"baseline,omitzero"`
	// SummaryRef is the agent's last reply.
	SummaryRef *ArtifactRef `json:"summaryRef,omitzero"`
	NotBefore  Time         `json:"notBefore,omitzero"`
	// NoteRef explains this state to a person, and Reason gives its code where one fits.
	NoteRef *ArtifactRef `json:"noteRef,omitzero"`
	Reason  Reason       `json:"reason,omitzero"`
}

// BudgetUnder is what the run may spend while the settings allow a task that much. A setting that has been
// lowered binds it, except in a measure for which it has a budget of its own.
func (r Run) BudgetUnder(setting Budget) Budget {
	if r.OwnBudget == nil {
		return r.Budget
	}
	setting = setting.Or(r.Budget)
	return r.OwnBudget.Or(Budget{
		USD:    min(setting.USD, r.Budget.USD),
		Tokens: min(setting.Tokens, r.Budget.Tokens),
		Turns:  min(setting.Turns, r.Budget.Turns),
	})
}

// Failure is why a run was sent back or given up.
type Failure struct {
	Class FailureClass `json:"class"`
	// CommandID is the check that failed, if it was one.
	CommandID ID `json:"commandId,omitzero"`
	// Account is the one whose key was missing or refused.
	Account ID `json:"account,omitzero"`
}

// Question is a run's latest exchange with a person. Each change records its whole state.
//
//schema:body question.changed
type Question struct {
	// ID tells a run's questions apart. Where it is absent, the run's ID stands for it.
	ID    ID `json:"id,omitzero"`
	RunID ID `json:"runId"`
	// TextRef is absent if a person granted endpoints unasked.
	TextRef    *ArtifactRef `json:"textRef,omitzero"`
	Endpoints  []Endpoint   `json:"endpoints,omitzero"`
	AnsweredBy *Actor       `json:"answeredBy,omitzero"`
	AnswerRef  *ArtifactRef `json:"answerRef,omitzero"`
	Granted    []Endpoint   `json:"granted,omitzero"`
	// Closed means that the agent has been given the answer, or that the run has ended.
	Closed bool `json:"closed,omitzero"`
}

// Planning is the bounded authority of a run that plans.
type Planning struct {
	MissionID     ID        `json:"missionId"`
	DelegationRef RecordRef `json:"delegationRef"`
}

// DoesWhatItSays is the text of the criterion that a task gets when it is given no other.
const DoesWhatItSays = "The result does what the task asks."

// ModelOf is the model that the run asks for on an agent's behalf, if any. A reviewer keeps its own.
func (r Run) ModelOf(agent ID) Label {
	if agent != r.AgentID {
		return ""
	}
	return r.Model
}
