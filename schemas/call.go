package schemas

// CallAction is exactly what a privileged call does, as the helper resolved it.
type CallAction struct {
	Host           string            `json:"host"`
	Capability     string            `json:"capability"`
	Class          string            `json:"class"`
	Argv           []string          `json:"argv"`
	User           string            `json:"user"`
	UID            uint32            `json:"uid"`
	GID            uint32            `json:"gid"`
	Cwd            string            `json:"cwd"`
	Env            map[string]string `json:"env"`
	TimeoutSeconds int               `json:"timeoutSeconds"`
}

// CallStatus is how far a privileged call has come.
type CallStatus string

// The states of a call. One that is permitted may have started. One that is unknown stays so until a person has looked.
const (
	CallWaiting   CallStatus = "waiting"
	CallApproved  CallStatus = "approved"
	CallPermitted CallStatus = "permitted"
	CallUnknown   CallStatus = "unknown"
	CallFinished  CallStatus = "finished"
	CallRecovered CallStatus = "recovered"
	CallDenied    CallStatus = "denied"
	CallExpired   CallStatus = "expired"
	CallRefused   CallStatus = "refused"
	CallWithdrawn CallStatus = "withdrawn"
)

// Settled reports whether nothing more will come of a call in this state.
func (s CallStatus) Settled() bool {
	return s != CallWaiting && s != CallApproved && s != CallPermitted && s != CallUnknown
}

// Signature is an SSH signature of a call's ID, task, action and this expiry.
type Signature struct {
	ExpiresAt Time   `json:"expiresAt"`
	Armored   string `json:"armored" schema:"maxLength=16384"`
}

// Call is one use of a capability of the privileged helper, or of an MCP server's tool. Each change records its whole state.
//
//schema:body call.changed
type Call struct {
	ID    ID    `json:"id"`
	Scope Scope `json:"scope"`
	// TaskID is "by-hand" for a person's own call.
	TaskID           ID                `json:"taskId"`
	RunID            ID                `json:"runId,omitzero"`
	Requester        Actor             `json:"requester"`
	AuthorizationRef ID                `json:"authorizationRef"`
	Host             ID                `json:"host"`
	Capability       ID                `json:"capability"`
	Arguments        map[string]string `json:"arguments"`
	// Tool is set for a call that goes to an MCP server, and not to the helper.
	Tool *ToolUse `json:"tool,omitzero"`
	// Action is absent if the helper refused to resolve it. An approval binds its digest, and not the rationale.
	Action       *CallAction  `json:"action,omitzero"`
	Digest       Digest       `json:"digest,omitzero"`
	RationaleRef *ArtifactRef `json:"rationaleRef,omitzero"`
	RequestedAt  Time         `json:"requestedAt"`
	// ExpiresAt is when it is given up, unless it has been permitted by then.
	ExpiresAt Time       `json:"expiresAt"`
	Status    CallStatus `json:"status"`
	DecidedBy *Actor     `json:"decidedBy,omitzero"`
	Signature *Signature `json:"signature,omitzero"`
	// Signer is the name and fingerprint of the key, as the helper knows it.
	Signer string `json:"signer,omitzero"`
	// Outcome is a few words on how it ended or, if that is unknown, on what the helper saw.
	Outcome   string       `json:"outcome,omitzero"`
	ExitCode  *int         `json:"exitCode,omitzero"`
	OutputRef *ArtifactRef `json:"outputRef,omitzero"`
	// Proof is how the helper knows that its processes are gone.
	Proof   string       `json:"proof,omitzero"`
	NoteRef *ArtifactRef `json:"noteRef,omitzero"`
	// Told means that its agent has been given the outcome.
	Told bool `json:"told,omitzero"`
}

// CallView is a call with its texts, for a reader who may see them. The rationale and the output are untrusted.
type CallView struct {
	Call
	Rationale string `json:"rationale,omitzero"`
	// Input is the arguments of a tool.
	Input  string `json:"input,omitzero"`
	Output string `json:"output,omitzero"`
	Note   string `json:"note,omitzero"`
}

// ReadCapabilities asks the helper for its registry.
//
//schema:parameters capability.read
//schema:answer Capabilities
type ReadCapabilities struct {
	// Name picks one capability.
	Name ID `json:"name,omitzero"`
}

// Capability is one entry of the helper's registry.
type Capability struct {
	Name        string              `json:"name"`
	Description string              `json:"description"`
	Class       string              `json:"class"`
	Argv        []string            `json:"argv"`
	Arguments   map[string][]string `json:"arguments"`
	User        string              `json:"user"`
}

// Capabilities answers capability.read.
type Capabilities struct {
	Version      int          `json:"version"`
	Capabilities []Capability `json:"capabilities"`
}

// CallCapability asks for a privileged call. It answers with the CallView when that has ended, or at once if it needs
// an approval.
//
//schema:parameters capability.call
//schema:answer CallView
type CallCapability struct {
	Capability ID                `json:"capability"`
	Arguments  map[string]string `json:"arguments,omitzero" schema:"maxProperties=32"`
	Rationale  Text              `json:"rationale,omitzero"`
}

// DecideApproval approves or denies a call that waits. The first decision stands.
//
//schema:parameters approval.decide
//schema:answer Call
//schema:when verdict=accept set signature
//schema:when verdict=reject unset signature
type DecideApproval struct {
	CallID    ID         `json:"callId"`
	Verdict   Judgement  `json:"verdict"`
	Signature *Signature `json:"signature,omitzero"`
	Reason    Text       `json:"reason,omitzero"`
}
