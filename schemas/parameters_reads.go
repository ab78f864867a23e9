package schemas

// WorkView picks what work.read returns.
type WorkView string

// The views of work.
const (
	ViewRecords       WorkView = "records"
	ViewTasks         WorkView = "tasks"
	ViewMissions      WorkView = "missions"
	ViewAgents        WorkView = "agents"
	ViewExecutions    WorkView = "execution-status"
	ViewConfiguration WorkView = "configuration"
	ViewStanding      WorkView = "standing"
	ViewMessages      WorkView = "messages"
	ViewTriggers      WorkView = "triggers"
	ViewCalls         WorkView = "calls"
	ViewDefinitions   WorkView = "definitions"
	ViewProposals     WorkView = "proposals"
	ViewSteps         WorkView = "steps"
)

// ReadWork lists what the caller may see in the request's scope and the scopes inside it, oldest first.
//
//schema:parameters work.read
//schema:answer Work
//schema:list ReadRecords records Records
//schema:list ReadTasks tasks Tasks
//schema:list ReadMissions missions Missions
//schema:list ReadAgents agents Agents
//schema:list ReadExecutions execution-status Executions
//schema:list ReadMessages messages Messages
//schema:list ReadTriggers triggers Triggers
//schema:list ReadCalls calls Calls
//schema:list ReadProposals proposals Proposals
//schema:list ReadSteps steps Steps
//schema:form ReadConfiguration configuration Configuration
//schema:form ReadStanding standing Standing
//schema:form ReadDefinitions definitions Definitions
//schema:when view=configuration|standing set id
type ReadWork struct {
	View WorkView   `json:"view"`
	Kind RecordKind `json:"kind,omitzero"`
	// ID picks one object, and Prefix all whose IDs start with it.
	ID     ID `json:"id,omitzero"`
	Prefix ID `json:"prefix,omitzero"`
	// Revision picks an earlier revision of one record.
	Revision Revision `json:"revision,omitzero"`
	// Open leaves out executions that have stopped, messages and calls that are settled, triggers that were removed and
	// tasks that are neither blocked nor ready for review.
	Open bool `json:"open,omitzero"`
	// Latest starts from the newest, and gives one page.
	Latest bool `json:"latest,omitzero"`
	// Before lists backwards from this cursor, newest first. The answer's next is then the next before.
	Before int64 `json:"before,omitzero" schema:"minimum=1"`
	// MissionID keeps the tasks that serve this mission, and gives them all at once.
	MissionID ID `json:"missionId,omitzero"`
	// Search keeps the tasks that have each of its words in the first 2,000 characters of their purpose, in any case,
	// or at the start of their ID.
	Search Label `json:"search,omitzero"`
	// State and Awaits keep the tasks that stand so.
	State  WorkState `json:"state,omitzero"`
	Awaits Party     `json:"awaits,omitzero"`
	Page
}

// Page continues a listing.
type Page struct {
	// After is the next value of the page before.
	After int64 `json:"after,omitzero" schema:"minimum=0"`
	Limit int   `json:"limit,omitzero" schema:"minimum=1,maximum=1024"`
}

// Proposal is work that someone suggested.
type Proposal struct {
	ID       ID    `json:"id"`
	Scope    Scope `json:"scope"`
	Proposer Actor `json:"proposer"`
	Time     Time  `json:"time"`
	ProposeWork
}

// Work answers work.read. Of the lists, only that of the chosen view is set.
type Work struct {
	// Reader is who the broker took the caller to be.
	Reader        Actor         `json:"reader"`
	Records       []Record      `json:"records,omitzero"`
	Tasks         []TaskView    `json:"tasks,omitzero"`
	Missions      []MissionView `json:"missions,omitzero"`
	Agents        []AgentFit    `json:"agents,omitzero"`
	Executions    []Execution   `json:"executions,omitzero"`
	Configuration *ConfigCheck  `json:"configuration,omitzero"`
	Standing      *Standing     `json:"standing,omitzero"`
	Messages      []MessageView `json:"messages,omitzero"`
	Calls         []CallView    `json:"calls,omitzero"`
	Triggers      []TriggerView `json:"triggers,omitzero"`
	Definitions   []RegistryRef `json:"definitions,omitzero"`
	Proposals     []Proposal    `json:"proposals,omitzero"`
	Steps         []Step        `json:"steps,omitzero"`
	// Copy and Packages come with the definitions: what a new workspace in the scope is to get from the checkout.
	Copy     []Glob     `json:"copy,omitzero"`
	Packages []Packages `json:"packages,omitzero"`
	// Next is set when there may be more.
	Next int64 `json:"next,omitzero"`
}

// AuditView picks what audit.read returns.
type AuditView string

// The views of the journal.
const (
	ViewEntries  AuditView = "entries"
	ViewArtifact AuditView = "artifact"
	ViewCommands AuditView = "commands"
)

// ReadAudit reads the journal's entries in the request's scope, one artifact published there, or
// its commands with their evidence.
//
//schema:parameters audit.read
//schema:answer Audit
//schema:list ReadEntries entries Entries
//schema:list ReadCommands commands Commands
//schema:form ReadArtifact artifact Content
//schema:stream StreamArtifact content artifact
//schema:when view=artifact set artifact
//schema:when view=entries|commands unset artifact
type ReadAudit struct {
	View     AuditView    `json:"view"`
	Artifact *ArtifactRef `json:"artifact,omitzero"`
	// Type keeps the entries whose type starts with it.
	Type        string `json:"type,omitzero" schema:"pattern=^[a-z.-]+$"`
	CommandID   ID     `json:"commandId,omitzero"`
	ExecutionID ID     `json:"executionId,omitzero"`
	// Prefix keeps the commands whose IDs start with it. It is only for the view of commands.
	Prefix ID `json:"prefix,omitzero"`
	// TaskID keeps the entries of that task's workspace, and those of its project that name it.
	TaskID ID `json:"taskId,omitzero"`
	// Subjects also asks what each entry was about, where only its artifacts or an earlier entry say.
	Subjects bool `json:"subjects,omitzero"`
	// Reads includes the admissions of people's reads, which are otherwise left out.
	Reads bool `json:"reads,omitzero"`
	// Before lists backwards from this cursor, newest first. The answer's next is then the next before.
	Before int64 `json:"before,omitzero" schema:"minimum=1"`
	Page
}

// Audit answers audit.read.
type Audit struct {
	Entries  []Entry         `json:"entries,omitzero"`
	Next     int64           `json:"next,omitzero"`
	Artifact *Artifact       `json:"artifact,omitzero"`
	Content  []byte          `json:"content,omitzero"`
	Commands []CommandReport `json:"commands,omitzero"`
	// Subjects has a command, a path or a tool's call under the ID of each entry that has one. They are untrusted.
	Subjects map[string]string `json:"subjects,omitzero"`
}

// VerifyAudit checks the chain, the artifacts and the projections.
//
//schema:parameters audit.verify
//schema:answer Verified
type VerifyAudit struct {
	// Head is a hash kept elsewhere, which the chain must still contain.
	Head Digest `json:"head,omitzero"`
}

// Verified answers audit.verify.
type Verified struct {
	Intact    bool   `json:"intact"`
	Entries   int64  `json:"entries"`
	Artifacts int64  `json:"artifacts"`
	Head      Digest `json:"head,omitzero"`
	// Problem describes the first fault, and Seq names its entry where it has one.
	Problem string `json:"problem,omitzero"`
	Seq     int64  `json:"seq,omitzero"`
}

// Bundle is a self-contained set of policy and records, for a preview.
type Bundle struct {
	Definitions []Definition `json:"definitions"`
	Records     []Record     `json:"records"`
}

// Explain asks whether an agent may do something in the request's scope, under the request's assignment.
//
//schema:parameters policy.explain
//schema:answer Explanation
type Explain struct {
	AgentID   ID        `json:"agentId"`
	Operation Operation `json:"operation"`
	Path      Path      `json:"path,omitzero"`
	Endpoint  Endpoint  `json:"endpoint,omitzero"`
	// AssignmentID or ExecutionID says which work the action would be part of.
	AssignmentID ID `json:"assignmentId,omitzero"`
	ExecutionID  ID `json:"executionId,omitzero"`
	// Bundle is used in place of the journal, and grants nothing.
	Bundle *Bundle `json:"bundle,omitzero"`
}

// ApplyConfig validates the policy folder and publishes what differs.
//
//schema:parameters config.apply
//schema:answer Applied
type ApplyConfig struct {
	DryRun bool `json:"dryRun,omitzero"`
	// Only limits the change to these definitions, each as REGISTRY/ID. Other edits stay unpublished.
	Only []string `json:"only,omitzero" schema:"uniqueItems=true"`
}

// PolicyChange is one definition that differs from what was published.
type PolicyChange struct {
	Registry Registry   `json:"registry"`
	ID       ID         `json:"id"`
	Kind     ChangeKind `json:"kind"`
	Diff     string     `json:"diff"`
}

// Applied answers config.apply.
type Applied struct {
	Changes []PolicyChange `json:"changes"`
}
