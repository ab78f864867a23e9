package schemas

import "fmt"

// Cohort identifies a sandbox's processes well enough to prove, after any crash, that they are gone.
type Cohort struct {
	BootID       string   `json:"bootId"`
	PIDNamespace string   `json:"pidNamespace"`
	PID          int      `json:"pid" schema:"minimum=1"`
	StartTime    int64    `json:"startTime"`
	Cgroups      []string `json:"cgroups"`
}

// ProofMethod is how it is known that a cohort can no longer act.
type ProofMethod string

// The proofs. A fence that won proves that nothing ever started. Restored says only that the cohort
// belongs to another epoch, and so has no way to these files or this daemon. Attested is no proof:
// it is the word of the owner, who wrote the cohort's host off.
const (
	ProofPidfd         ProofMethod = "pidfd"
	ProofReboot        ProofMethod = "reboot"
	ProofPIDAbsent     ProofMethod = "pid-absent"
	ProofCgroupRemoved ProofMethod = "cgroup-removed"
	ProofNeverStarted  ProofMethod = "never-started"
	ProofRestored      ProofMethod = "restored"
	ProofAttested      ProofMethod = "attested"
)

// Proof is a termination proof. ObservedAt is when it was seen, which may be long after the end.
type Proof struct {
	Method     ProofMethod `json:"method"`
	ObservedAt Time        `json:"observedAt"`
}

// Permit lets one cohort start. An execution or command has room for one permit or one fence.
//
//schema:body execution.permitted command.permitted
type Permit struct {
	Cohort Cohort `json:"cohort"`
}

// Launch is an admitted execution.
//
//schema:body execution.admitted
//schema:when engine=true set sessionId unset copyOf
type Launch struct {
	AgentID ID `json:"agentId"`
	// Launcher is whose authority it rests on.
	Launcher Actor `json:"launcher"`
	// Engine is false when a person or the runtime issues the commands. Only an engine takes the claim.
	Engine    bool `json:"engine"`
	SessionID ID   `json:"sessionId,omitzero"`
	// FirstUse is true when the agent has had no conversation in this workspace.
	FirstUse bool `json:"firstUse,omitzero"`
	// ConnectionID is the launcher's connection, which starts in control. Without one, the execution's own ID stands
	// for it.
	ConnectionID ID `json:"connectionId,omitzero"`
	// Context names the launcher's private context sources that it is to be given.
	Context []ID `json:"context,omitzero" schema:"uniqueItems=true"`
	// Fresh is true when the session is to follow an earlier one.
	Fresh         bool          `json:"fresh,omitzero"`
	Generation    int64         `json:"generation" schema:"minimum=1"`
	AssignmentRef *RecordRef    `json:"assignmentRef"`
	Restrictions  *Restrictions `json:"restrictions"`
	// Endpoints are open to each of its commands.
	Endpoints []Endpoint `json:"endpoints"`
	// CopyOf makes its commands run in a clean checkout of this result, which is then thrown away.
	CopyOf Digest `json:"copyOf,omitzero"`
	// Baseline means that CopyOf is a snapshot of the workspace, and no submission.
	Baseline bool `json:"baseline,omitzero"`
	// Trial means that the checkout has only that part of the result.
	Trial Trial `json:"trial,omitzero"`
	// SettingsID is its model: the agent's own or, while that one's account waits, an alternative that the owner
	// listed.
	SettingsID ID `json:"settingsId,omitzero"`
	// Model is the one that its run asked for, in place of the one in those settings.
	Model Label `json:"model,omitzero"`
	// Attachments are those of its run, which its commands can read.
	Attachments []Attachment `json:"attachments,omitzero"`
	// Folder is where its shell starts and what its tools' paths are relative to, if not the workspace's root.
	Folder Path `json:"folder,omitzero"`
	// RunID is the run that launched it.
	RunID ID `json:"runId,omitzero"`
	// LeadID is set if that is a candidate for another run, whose budget it spends.
	LeadID ID `json:"leadId,omitzero"`
}

// ExecutionStarted says that the engine was verified, and that its relay may open.
//
//schema:body execution.started
type ExecutionStarted struct {
	ManifestRef     ArtifactRef `json:"manifestRef"`
	AgentConfigHash Digest      `json:"agentConfigHash"`
	// AgentRef is the definition whose skills its commands see.
	AgentRef RecordRef `json:"agentRef"`
	Model    Label     `json:"model"`
	// Checkpoint is the conversation as the engine opened it.
	Checkpoint Checkpoint `json:"checkpoint"`
}

// StopReason says why an execution is stopped.
type StopReason string

// The reasons to stop.
const (
	StopRequested    StopReason = "requested"
	StopReplaced     StopReason = "replaced"
	StopRevoked      StopReason = "revoked"
	StopInterrupted  StopReason = "interrupted"
	StopEngineExited StopReason = "engine-exited"
	StopLaunchFailed StopReason = "launch-failed"
)

// ExecutionStopping closes admission. For an execution with no permit, it is the fence.
//
//schema:body execution.stopping
type ExecutionStopping struct {
	Reason StopReason `json:"reason"`
	// Code classifies a failed launch, where a reason code fits.
	Code      Reason       `json:"code,omitzero"`
	DetailRef *ArtifactRef `json:"detailRef,omitzero"`
}

// ExecutionStopped releases the claim.
//
//schema:body execution.stopped
type ExecutionStopped struct {
	Proof Proof `json:"proof"`
}

// ExecutionPhase is how far an execution has come.
type ExecutionPhase string

// The phases of an execution.
const (
	ExecutionIsAdmitted  ExecutionPhase = "admitted"
	ExecutionIsPermitted ExecutionPhase = "starting"
	ExecutionIsRunning   ExecutionPhase = "running"
	ExecutionIsStopping  ExecutionPhase = "stopping"
	ExecutionIsStopped   ExecutionPhase = "stopped"
)

// Execution is the state of one execution, derived from its entries.
type Execution struct {
	ID    ID    `json:"id"`
	Scope Scope `json:"scope"`
	Launch
	Host             ID                 `json:"host"`
	AuthorizationRef ID                 `json:"authorizationRef"`
	AdmittedAt       Time               `json:"admittedAt"`
	Phase            ExecutionPhase     `json:"phase"`
	Cohort           *Cohort            `json:"cohort,omitzero"`
	Started          *ExecutionStarted  `json:"started,omitzero"`
	Stop             *ExecutionStopping `json:"stop,omitzero"`
	Proof            *Proof             `json:"proof,omitzero"`
	// Restored means that it was unfinished in a backup from which the journal was restored.
	Restored bool `json:"restored,omitzero"`
	// TurnID is the last turn, and Turn how it settled: absent while it is open.
	TurnID ID           `json:"turnId,omitzero"`
	Turn   *TurnSettled `json:"turn,omitzero"`
	// Interrupting means that the open turn is to be aborted.
	Interrupting bool    `json:"interrupting,omitzero"`
	Control      Control `json:"control"`
	Queue        []Input `json:"queue,omitzero"`
	// Config is the last comparison whose result differed from the one before. With none, it matched at launch.
	Config *ConfigCheck `json:"config,omitzero"`
	// Chain and Hops are those of the furthest-travelled message that it has read since it was last prompted.
	Chain ID  `json:"chain,omitzero"`
	Hops  int `json:"hops,omitzero"`
}

// Opening says in a sentence which conversation an execution holds.
func (e Execution) Opening() string {
	switch {
	case e.FirstUse:
		return fmt.Sprintf("This is the first conversation of %s in %s.", e.AgentID, e.Scope)
	case e.Fresh:
		return fmt.Sprintf("This is a new conversation. %s knows nothing of the earlier ones.", e.AgentID)
	}
	return fmt.Sprintf("Conversation %s is resumed.", e.SessionID.Short())
}

// Working reports whether a turn is open.
func (e Execution) Working() bool { return e.TurnID != "" && e.Turn == nil && e.Open() }

// Open reports whether the execution still admits actions, or will once it has started.
func (e Execution) Open() bool {
	return e.Phase != ExecutionIsStopping && e.Phase != ExecutionIsStopped
}
