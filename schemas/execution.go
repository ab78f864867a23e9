package schemas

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
// belongs to another epoch, and so has no way to these files or this daemon.
const (
	ProofPidfd         ProofMethod = "pidfd"
	ProofReboot        ProofMethod = "reboot"
	ProofPIDAbsent     ProofMethod = "pid-absent"
	ProofCgroupRemoved ProofMethod = "cgroup-removed"
	ProofNeverStarted  ProofMethod = "never-started"
	ProofRestored      ProofMethod = "restored"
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
	// Fresh is true when the session is to follow an earlier one.
	Fresh         bool          `json:"fresh,omitzero"`
	Generation    int64         `json:"generation" schema:"minimum=1"`
	AssignmentRef *RecordRef    `json:"assignmentRef"`
	Restrictions  *Restrictions `json:"restrictions"`
	// Endpoints are open to each of its commands.
	Endpoints []Endpoint `json:"endpoints"`
	// CopyOf makes its commands run in a fresh copy of this frozen tree, which is then thrown away.
	CopyOf Digest `json:"copyOf,omitzero"`
	// RunID is the run that launched it.
	RunID ID `json:"runId,omitzero"`
}

// ExecutionStarted says that the engine was verified, and that its relay may open.
//
//schema:body execution.started
type ExecutionStarted struct {
	ManifestRef     ArtifactRef `json:"manifestRef"`
	AgentConfigHash Digest      `json:"agentConfigHash"`
	// Checkpoint is the conversation as the engine opened it.
	Checkpoint Checkpoint `json:"checkpoint"`
}

// StopReason says why an execution is stopped.
type StopReason string

// The reasons to stop.
const (
	StopRequested    StopReason = "requested"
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
}

// Open reports whether the execution still admits actions, or will once it has started.
func (e Execution) Open() bool {
	return e.Phase != ExecutionIsStopping && e.Phase != ExecutionIsStopped
}

// Component is one hashed part of an agent's configuration.
type Component struct {
	ID      ID     `json:"id"`
	Version Label  `json:"version,omitzero"`
	Digest  Digest `json:"digest"`
}

// BaseProjection is the part of a launch that can be compared between launches.
type BaseProjection struct {
	HashScopeVersion    int         `json:"hashScopeVersion" schema:"const=1"`
	AgentID             ID          `json:"agentId"`
	SoulDigest          Digest      `json:"soulDigest"`
	Instructions        []Component `json:"instructions"`
	Skills              []Component `json:"skills"`
	Harness             Component   `json:"harness"`
	ModelSettingsDigest Digest      `json:"modelSettingsDigest"`
	RoleConfigDigest    Digest      `json:"roleConfigDigest"`
}

// Manifest is everything that an engine was started with. Its artifact's digest is its fingerprint.
type Manifest struct {
	ExecutionID     ID             `json:"executionId"`
	Launch          Launch         `json:"launch"`
	AgentRef        RecordRef      `json:"agentRef"`
	SessionRef      RecordRef      `json:"sessionRef"`
	Resumed         *Checkpoint    `json:"resumed"`
	Base            BaseProjection `json:"base"`
	Policy          []RegistryRef  `json:"policy"`
	Account         ID             `json:"account"`
	Model           Label          `json:"model"`
	Context         []RecordRef    `json:"context"`
	SystemPromptRef ArtifactRef    `json:"systemPromptRef"`
	Tools           []string       `json:"tools"`
	Effective       Grant          `json:"effective"`
}
