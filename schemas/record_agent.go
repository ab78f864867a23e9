package schemas

// Instruction is one named text that shapes an agent.
type Instruction struct {
	ID         ID          `json:"id"`
	ContentRef ArtifactRef `json:"contentRef"`
}

// Skill is a named, versioned folder of files. Its content is a JSON object from path to text.
type Skill struct {
	ID         ID          `json:"id"`
	Version    Label       `json:"version"`
	ContentRef ArtifactRef `json:"contentRef"`
}

// AgentDefinition is a reviewed agent with its texts resolved. Only applying policy publishes one.
//
//schema:payload agent-definition
type AgentDefinition struct {
	DisplayName  Label         `json:"displayName"`
	Type         ID            `json:"type"`
	SourceRef    RegistryRef   `json:"sourceRef"`
	HarnessRef   RegistryRef   `json:"harnessRef"`
	SoulRef      ArtifactRef   `json:"soulRef"`
	Instructions []Instruction `json:"instructions"`
	Skills       []Skill       `json:"skills"`
	CeilingRef   RegistryRef   `json:"ceilingRef"`
	// SettingsRef is null when the agent uses its project's model.
	SettingsRef *RegistryRef `json:"settingsRef"`
	// Commands lists the command profiles that it may run.
	Commands []ID `json:"commands" schema:"uniqueItems=true"`
}

// SessionMode says how a conversation began.
type SessionMode string

// The ways in which a conversation begins.
const (
	SessionInitial SessionMode = "initial"
	SessionFresh   SessionMode = "fresh"
	SessionAdopted SessionMode = "adopted"
	// SessionContinued begins with a part of its predecessor, after a fork or a rewind.
	SessionContinued SessionMode = "continued"
)

// Session is the identity of a conversation. It has one revision.
//
//schema:payload session
//schema:when mode=initial unset predecessorRef
type Session struct {
	AgentID ID          `json:"agentId"`
	Mode    SessionMode `json:"mode"`
	// PredecessorRef is lineage only: nothing of that conversation is loaded, unless this one is continued from it.
	PredecessorRef *RecordRef  `json:"predecessorRef"`
	HarnessRef     RegistryRef `json:"harnessRef"`
	NativeID       Label       `json:"nativeId"`
	StorageID      ID          `json:"storageId"`
	// AdoptionRef is the decision that an adopted session rests on. Once that is revoked, it cannot be resumed.
	AdoptionRef *RecordRef `json:"adoptionRef,omitzero"`
}

// ContextCategory classifies context.
type ContextCategory string

// The categories of context.
const (
	ContextPreference ContextCategory = "general-preference"
	ContextPersonal   ContextCategory = "personal"
	ContextProject    ContextCategory = "project"
	ContextWork       ContextCategory = "work"
)

// Sharing says who may be given a context source.
type Sharing string

// The sharing designations.
const (
	SharingPrivate Sharing = "private"
	SharingScoped  Sharing = "scoped"
	SharingDefault Sharing = "shared-by-default"
)

// ContextSource is text that may be put before an agent. Only a general preference is shared by default.
//
//schema:payload context-source
//schema:with {"if": {"properties": {"sharing": {"const": "shared-by-default"}}}, "then": {"properties": {"category": {"const": "general-preference"}}}}
type ContextSource struct {
	DisplayName Label           `json:"displayName"`
	Category    ContextCategory `json:"category"`
	ContentRef  ArtifactRef     `json:"contentRef"`
	Owner       Actor           `json:"owner"`
	Scopes      []Scope         `json:"scopes" schema:"uniqueItems=true"`
	Sharing     Sharing         `json:"sharing"`
	// Agents is its audience. With none, that is every agent in its scopes.
	Agents []ID `json:"agents,omitzero" schema:"uniqueItems=true"`
	// Generated marks what the runtime learned from earlier runs. Nobody has verified it.
	Generated bool `json:"generated,omitzero"`
	Withdrawn bool `json:"withdrawn,omitzero"`
}

// Coverage says how a capability is known.
type Coverage string

// The grades of coverage.
const (
	CoverageDocumented Coverage = "documented"
	CoverageInspected  Coverage = "inspected"
	CoverageVerified   Coverage = "verified"
)

// AdapterCapability states what one exact engine image can be held to. Verified needs evidence.
//
//schema:payload adapter-capability
//schema:with {"if": {"properties": {"coverage": {"const": "verified"}}}, "then": {"properties": {"evidence": {"minItems": 1}}}}
type AdapterCapability struct {
	HarnessRef     RegistryRef   `json:"harnessRef"`
	PackageVersion Label         `json:"packageVersion"`
	Image          Digest        `json:"image"`
	Operations     []Operation   `json:"operations" schema:"uniqueItems=true"`
	Observable     []ID          `json:"observable" schema:"uniqueItems=true"`
	Enforceable    []ID          `json:"enforceable" schema:"uniqueItems=true"`
	Coverage       Coverage      `json:"coverage"`
	Evidence       []ArtifactRef `json:"evidence" schema:"uniqueItems=true"`
	Limitations    []Text        `json:"limitations"`
}

// RecordKind implements [Payload].
func (AgentDefinition) RecordKind() RecordKind { return KindAgentDefinition }

// RecordKind implements [Payload].
func (Session) RecordKind() RecordKind { return KindSession }

// RecordKind implements [Payload].
func (ContextSource) RecordKind() RecordKind { return KindContextSource }

// RecordKind implements [Payload].
func (AdapterCapability) RecordKind() RecordKind { return KindAdapterCapability }
