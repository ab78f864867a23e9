package schemas

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// RequestVersion is the version of the request and response envelopes.
const RequestVersion = 1

// Request asks for one operation. Who asks is taken from the channel.
//
//schema:dispatch operation parameters
type Request struct {
	RequestVersion int       `json:"requestVersion" schema:"const=1"`
	RequestID      RequestID `json:"requestId"`
	Operation      Operation `json:"operation"`
	Scope          Scope     `json:"scope"`
	// Epoch, if given, must be the journal's. A retry that carries it is never taken for new by a restored or replaced
	// journal.
	Epoch ID `json:"epoch,omitzero"`
	// ExpectedRefs must all be current. They name the record being changed, and any delegation used.
	ExpectedRefs []RecordRef `json:"expectedRefs" schema:"uniqueItems=true"`
	// AssignmentRef is the one assignment whose rights the action uses.
	AssignmentRef *RecordRef     `json:"assignmentRef"`
	Parameters    jsontext.Value `json:"parameters"`
	// First are made in order before this request, in its transaction: all take effect, or none does.
	First []Part `json:"first,omitzero"`
}

// Part is a request that goes with another. It is authorized and recorded like any.
type Part struct {
	Operation    Operation   `json:"operation"`
	Scope        Scope       `json:"scope"`
	ExpectedRefs []RecordRef `json:"expectedRefs" schema:"uniqueItems=true"`
	// Parameters are those of the operation.
	Parameters jsontext.Value `json:"parameters"`
}

// Part turns a request into one that goes first in another.
func (r Request) Part(parameters any) (Part, error) {
	_, err := r.Encode(parameters)
	return Part{Operation: r.Operation, Scope: r.Scope, ExpectedRefs: r.ExpectedRefs, Parameters: r.Parameters}, err
}

// Outcome is how a request ended.
type Outcome string

// The outcomes. Accepted means durably admitted, not done.
const (
	Succeeded     Outcome = "succeeded"
	Accepted      Outcome = "accepted"
	AlreadyActive Outcome = "already-active"
	Refused       Outcome = "refused"
	Unknown       Outcome = "unknown"
)

// Reason is the closed code that explains an outcome.
type Reason string

// The reason codes.
const (
	ReasonAllowed               Reason = "allowed"
	ReasonInvalidRequest        Reason = "invalid-request"
	ReasonNotAuthorized         Reason = "not-authorized"
	ReasonStaleRevision         Reason = "stale-revision"
	ReasonMissingState          Reason = "missing-state"
	ReasonAlreadyActive         Reason = "already-active"
	ReasonControlConflict       Reason = "control-conflict"
	ReasonRetired               Reason = "retired"
	ReasonUnsupportedCapability Reason = "unsupported-capability"
	ReasonAuditUnavailable      Reason = "audit-unavailable"
	ReasonUnknownEffects        Reason = "unknown-effects"
	ReasonUnsafeReplacement     Reason = "unsafe-replacement"
	ReasonRequestIDConflict     Reason = "request-id-conflict"
	ReasonExpired               Reason = "expired"
)

// Receipt names the journal entry that admitted a request. Its hash covers all that the admission wrote.
type Receipt struct {
	Epoch ID     `json:"epoch"`
	ID    ID     `json:"id"`
	Seq   int64  `json:"seq" schema:"minimum=1"`
	Hash  Digest `json:"hash"`
}

// Response answers a request.
//
//schema:when outcome=succeeded|accepted set receipt requestId
//schema:when outcome=refused unset data executionId
//schema:when outcome=already-active set executionId
//schema:with {"if": {"properties": {"outcome": {"enum": ["succeeded", "accepted"]}}}, "then": {"properties": {"reason": {"const": "allowed"}}}, "else": {"properties": {"reason": {"not": {"const": "allowed"}}}}}
type Response struct {
	ResponseVersion int        `json:"responseVersion" schema:"const=1"`
	RequestID       *RequestID `json:"requestId"`
	Outcome         Outcome    `json:"outcome"`
	Reason          Reason     `json:"reason"`
	// Message explains anything but success to a person, with the fix where there is one.
	Message     string         `json:"message,omitzero"`
	ExecutionID ID             `json:"executionId,omitzero"`
	Receipt     *Receipt       `json:"receipt"`
	Data        jsontext.Value `json:"data,omitzero"`
	// SettingsProblem tells the owner why the settings file, as it is now, cannot be used.
	SettingsProblem string `json:"settingsProblem,omitzero"`
}

// Frame is one line of a streamed answer. The last holds the response.
//
//schema:with {"minProperties": 1, "maxProperties": 1}
type Frame struct {
	Stdout   []byte    `json:"stdout,omitzero"`
	Stderr   []byte    `json:"stderr,omitzero"`
	Progress *Progress `json:"progress,omitzero"`
	Event    *Event    `json:"event,omitzero"`
	Response *Response `json:"response,omitzero"`
}

// Upload answers a body sent ahead of the request that uses it.
type Upload struct {
	Staged Digest `json:"staged"`
	Bytes  int64  `json:"bytes"`
}

// Status describes a daemon.
type Status struct {
	PID     int    `json:"pid"`
	Ready   bool   `json:"ready"`
	Socket  string `json:"socket"`
	Version string `json:"version,omitzero"`
	Epoch   ID     `json:"epoch,omitzero"`
	Host    ID     `json:"host,omitzero"`
	// Journal is "sqlite" or, where hosts share it, "postgresql".
	Journal string `json:"journal,omitzero"`
	// Temporal is "embedded" or the address of an outside server.
	Temporal string `json:"temporal,omitzero"`
	// TemporalAccess is what a client of that server needs.
	TemporalAccess *TemporalAccess `json:"temporalAccess,omitzero"`
	// TemporalHealth tells the owner what is wrong with that server.
	TemporalHealth TemporalHealth `json:"temporalHealth,omitzero"`
	// Webhooks is the address at which it takes signed webhooks, if any.
	Webhooks string `json:"webhooks,omitzero"`
	// Network says which proxy and which certificate authorities it uses.
	Network string `json:"network,omitzero"`
	// Unenforced lists the ceilings that the daemon cannot enforce here, and Fix says how to change that.
	Unenforced []Ceiling `json:"unenforced,omitzero"`
	Fix        string    `json:"fix,omitzero"`
	// SettingsProblem tells the owner why the settings file, as it is now, cannot be used.
	SettingsProblem string `json:"settingsProblem,omitzero"`
}

// TemporalHealth is what is wrong with a daemon's Temporal.
type TemporalHealth struct {
	// Problem says why work has been waiting, and Since from when.
	Problem string `json:"problem,omitzero"`
	Since   Time   `json:"since,omitzero"`
	// Lacking lists the search attributes that could not be added to the namespace. Work goes on without them.
	Lacking []string `json:"lacking,omitzero"`
}

// TemporalAccess locates a Temporal namespace.
type TemporalAccess struct {
	Address   string `json:"address"`
	Namespace string `json:"namespace"`
	TemporalAuth
}

// TemporalAuth names the files with which a Temporal server is reached. The embedded server makes its own at each
// start.
type TemporalAuth struct {
	TLS         bool   `json:"tls,omitzero"`
	Authority   string `json:"authority,omitzero"`
	Certificate string `json:"certificate,omitzero"`
	Key         string `json:"key,omitzero"`
	ServerName  string `json:"serverName,omitzero"`
	APIKeyFile  string `json:"apiKeyFile,omitzero"`
}

// Encode completes a request with its version, its parameters and, if it has none, a new ID.
func (r *Request) Encode(parameters any) (frame []byte, err error) {
	r.RequestVersion = RequestVersion
	if r.RequestID == "" {
		r.RequestID = RequestID(NewID())
	}
	r.Parameters, err = json.Marshal(parameters)
	if err != nil {
		return nil, Refuse(ReasonInvalidRequest, "the request cannot be sent as JSON; text must be UTF-8 (%s)", err)
	}
	return json.Marshal(r)
}

// Decode reads any data into answer. Unless the request succeeded or was accepted, it
// returns a *[Refusal]; an acceptance with no data is [ErrUnanswered].
func (r Response) Decode(answer any) error {
	if r.Data != nil {
		if err := json.Unmarshal(r.Data, answer); err != nil {
			return err
		}
	}
	switch {
	case r.Outcome == Succeeded, r.Outcome == Accepted && r.Data != nil:
		return nil
	case r.Outcome == Accepted:
		return ErrUnanswered
	}
	return &Refusal{Reason: r.Reason, Message: r.Message, ExecutionID: r.ExecutionID, Uncertain: r.Outcome == Unknown}
}
