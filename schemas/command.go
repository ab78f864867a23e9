package schemas

import "github.com/go-json-experiment/json/jsontext"

// CommandSpec is what a command is to run. It is evidence, not metadata.
type CommandSpec struct {
	ProfileRef      RegistryRef    `json:"profileRef"`
	ParameterSchema Digest         `json:"parameterSchema"`
	Parameters      jsontext.Value `json:"parameters"`
	Argv            []string       `json:"argv"`
	// Cwd is null for the workspace root.
	Cwd *Path `json:"cwd"`
}

// SandboxLimits states what a command was held to. A null ceiling was waived, and not enforced.
type SandboxLimits struct {
	ProfileRef RegistryRef `json:"profileRef"`
	// PolicyRef is the project policy that gave it its variables.
	PolicyRef    *RegistryRef `json:"policyRef,omitzero"`
	Paths        []PathGrant  `json:"paths"`
	Endpoints    []Endpoint   `json:"endpoints"`
	WallTimeMs   int64        `json:"wallTimeMs" schema:"minimum=1"`
	MemoryBytes  *int64       `json:"memoryBytes"`
	Processes    *int64       `json:"processes"`
	ScratchBytes int64        `json:"scratchBytes"`
	OutputBytes  int64        `json:"outputBytes"`
	// DiskBytes bounds what it writes to its workspace and its home.
	DiskBytes int64 `json:"diskBytes,omitzero"`
	// Mechanism names what enforced the memory and process ceilings.
	Mechanism   string `json:"mechanism"`
	Credentials string `json:"credentials" schema:"const=\"none\""`
	HostControl string `json:"hostControl" schema:"const=\"none\""`
}

// CommandIntent is committed before anything is built for a command.
//
//schema:body command.intent
type CommandIntent struct {
	Generation    int64     `json:"generation" schema:"minimum=1"`
	AssignmentRef RecordRef `json:"assignmentRef"`
	ToolCallID    string    `json:"toolCallId,omitzero"`
	// StorageID names the files that it runs on, and so its lease.
	StorageID ID   `json:"storageId"`
	Writes    bool `json:"writes"`
	// Attached means that its requester holds its streams, so it must not start without them.
	Attached  bool        `json:"attached"`
	SpecRef   ArtifactRef `json:"specRef"`
	LimitsRef ArtifactRef `json:"limitsRef"`
	Setup     *SetupStep  `json:"setup,omitzero"`
	// Background is set for a command that runs beside the others of its execution. It takes the lease only after its
	// end, to be accounted for.
	Background BackgroundKind `json:"background,omitzero"`
}

// BackgroundKind says what a command in the background is for.
type BackgroundKind string

// The kinds of command in the background: an agent's own, the one that holds its project's services, and an MCP server.
const (
	BackgroundProcess  BackgroundKind = "process"
	BackgroundServices BackgroundKind = "services"
	BackgroundServer   BackgroundKind = "server"
)

// CommandFenced takes the place of a permit, so that the command can never start.
//
//schema:body command.fenced
type CommandFenced struct {
	Reason Reason `json:"reason"`
}

// CommandStarted says that the program was seen to start.
//
//schema:body command.started
type CommandStarted struct {
	ObservedAt Time `json:"observedAt"`
}

// CommandConnected is committed before an endpoint is first dialled.
//
//schema:body command.connected
type CommandConnected struct {
	Endpoint Endpoint `json:"endpoint"`
	Address  string   `json:"address"`
}

// CommandOutcome is how a command ended. Success says nothing about a task.
type CommandOutcome string

// The outcomes of a command.
const (
	CommandSucceeded  CommandOutcome = "succeeded"
	CommandFailed     CommandOutcome = "failed"
	CommandNotStarted CommandOutcome = "not-started"
	CommandUnknown    CommandOutcome = "unknown"
)

// Cutoff is what ended a command early, or held it back.
type Cutoff string

// The cutoffs.
const (
	CutoffWallTime  Cutoff = "wall-time"
	CutoffMemory    Cutoff = "memory"
	CutoffProcesses Cutoff = "processes"
	CutoffScratch   Cutoff = "scratch"
	CutoffDisk      Cutoff = "disk"
	CutoffReserve   Cutoff = "disk-reserve"
	CutoffFullDisk  Cutoff = "disk-full"
	CutoffCancelled Cutoff = "cancelled"
)

// CommandFinished is the one first word on a command's end. Later knowledge is a CommandRecovered.
//
//schema:body command.finished
//schema:when outcome=succeeded set exitCode proof unset signal cutoff
//schema:when outcome=failed set proof
//schema:when outcome=not-started set proof unset exitCode signal
//schema:when outcome=unknown unset exitCode signal proof
//schema:with {"allOf": [{"if": {"properties": {"outcome": {"const": "succeeded"}}}, "then": {"properties": {"exitCode": {"const": 0}}}}, {"if": {"properties": {"outcome": {"const": "failed"}}}, "then": {"anyOf": [{"properties": {"exitCode": {"type": "integer", "minimum": 1}}}, {"properties": {"signal": {"type": "integer"}}}, {"required": ["cutoff"]}]}}]}
type CommandFinished struct {
	Outcome   CommandOutcome `json:"outcome"`
	ExitCode  *int           `json:"exitCode"`
	Signal    *int           `json:"signal"`
	Cutoff    Cutoff         `json:"cutoff,omitzero"`
	Proof     *Proof         `json:"proof"`
	ResultRef *ArtifactRef   `json:"resultRef"`
}

// Stream is the kept part of one output stream. Omitted bytes were cut out after HeadBytes.
type Stream struct {
	ContentRef   ArtifactRef `json:"contentRef"`
	HeadBytes    int64       `json:"headBytes"`
	OmittedBytes int64       `json:"omittedBytes"`
}

// CommandResult is the classified evidence of a command's end. Its outcome is in the entry that it names.
type CommandResult struct {
	OutcomeEventID ID `json:"outcomeEventId"`
	// Stdout holds both streams, in order, unless the requester was attached.
	Stdout *Stream `json:"stdout"`
	Stderr *Stream `json:"stderr"`
	// Refused lists the endpoints that it asked for without a grant.
	Refused []string `json:"refused"`
	// Problem says why it did not start.
	Problem string `json:"problem,omitzero"`
	// NotFound is true when the problem is that the program does not exist.
	NotFound bool `json:"notFound,omitzero"`
}

// CommandAccounted records a command's effects on the files, after the proof that it is gone.
//
//schema:body command.accounted
type CommandAccounted struct {
	Proof Proof `json:"proof"`
	// Effects is null when it could write to nothing that is kept.
	Effects *Effects `json:"effects"`
}

// CommandRecovered settles an unknown command, whose exit status stays unknown for ever.
//
//schema:body command.recovered
type CommandRecovered struct {
	PriorEventID ID `json:"priorEventId"`
	// CheckEventIDs are the entries that hold the proof and the files.
	CheckEventIDs []ID `json:"checkEventIds" schema:"minItems=1,uniqueItems=true"`
	ObservedAt    Time `json:"observedAt"`
	// NoteRef holds what a person found, when a person decided.
	NoteRef *ArtifactRef `json:"noteRef"`
}

// CommandPhase is how far a command has come.
type CommandPhase string

// The phases of a command. It holds its place in the lease until it is settled.
const (
	CommandIsWaiting   CommandPhase = "waiting"
	CommandIsPermitted CommandPhase = "permitted"
	CommandIsFenced    CommandPhase = "fenced"
	CommandIsRunning   CommandPhase = "running"
	CommandIsExited    CommandPhase = "exited"
	CommandIsUnknown   CommandPhase = "unknown"
	CommandIsUndecided CommandPhase = "undecided"
	CommandIsSettled   CommandPhase = "settled"
)

// Command is the state of one command, derived from its entries.
type Command struct {
	ID          ID    `json:"id"`
	Seq         int64 `json:"seq"`
	Scope       Scope `json:"scope"`
	ExecutionID ID    `json:"executionId"`
	Requester   Actor `json:"requester"`
	CommandIntent
	Host             ID                `json:"host"`
	AuthorizationRef ID                `json:"authorizationRef"`
	AdmittedAt       Time              `json:"admittedAt"`
	Phase            CommandPhase      `json:"phase"`
	Cohort           *Cohort           `json:"cohort,omitzero"`
	Fence            *CommandFenced    `json:"fence,omitzero"`
	Contacted        []Endpoint        `json:"contacted,omitzero"`
	Finished         *CommandFinished  `json:"finished,omitzero"`
	FinishedEventID  ID                `json:"finishedEventId,omitzero"`
	Accounted        *CommandAccounted `json:"accounted,omitzero"`
	AccountedEventID ID                `json:"accountedEventId,omitzero"`
	Recovered        *CommandRecovered `json:"recovered,omitzero"`
	// RolledBack means that the machine restarted before its files were recorded, so its changes to them are gone.
	RolledBack bool `json:"rolledBack,omitzero"`
	// Restored means that it was unsettled in a backup, so it may have contacted any endpoint that it was granted.
	Restored bool `json:"restored,omitzero"`
}
