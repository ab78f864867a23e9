package schemas

// LaunchMode says what an execution starts from.
type LaunchMode string

// The launch modes.
const (
	LaunchResume   LaunchMode = "resume"
	LaunchFresh    LaunchMode = "fresh"
	LaunchNoEngine LaunchMode = "no-engine"
)

// LaunchExecution starts an agent in the request's workspace. With no assignment it only reads.
//
//schema:parameters execution.launch
//schema:when mode=resume unset copyOf
//schema:when mode=fresh unset sessionId copyOf
//schema:when mode=no-engine unset sessionId
type LaunchExecution struct {
	AgentID ID         `json:"agentId"`
	Mode    LaunchMode `json:"mode"`
	// SessionID picks a conversation other than the current one.
	SessionID    ID            `json:"sessionId,omitzero"`
	Restrictions *Restrictions `json:"restrictions,omitzero"`
	Endpoints    []Endpoint    `json:"endpoints,omitzero" schema:"uniqueItems=true"`
	// CopyOf runs its commands in a throw-away copy of the task's submitted tree.
	CopyOf Digest `json:"copyOf,omitzero"`
}

// ControlAction is input to an execution.
type ControlAction string

// The control actions.
const (
	ControlPrompt ControlAction = "prompt"
	ControlStop   ControlAction = "stop"
)

// ControlExecution prompts or stops an execution, and answers when the turn has settled or the stop is proven.
//
//schema:parameters execution.control
//schema:when action=prompt set text
//schema:when action=stop unset text
type ControlExecution struct {
	ExecutionID ID            `json:"executionId"`
	Generation  int64         `json:"generation" schema:"minimum=1"`
	Action      ControlAction `json:"action"`
	Text        Text          `json:"text,omitzero"`
}

// Controlled answers execution.control.
type Controlled struct {
	Execution Execution `json:"execution"`
	// Text is the reply to a prompt, or what went wrong.
	Text string `json:"text,omitzero"`
}

// TransferExecution hands control to another connection.
//
//schema:parameters execution.transfer
type TransferExecution struct {
	ExecutionID        ID    `json:"executionId"`
	ToConnectionID     ID    `json:"toConnectionId"`
	ExpectedGeneration int64 `json:"expectedGeneration" schema:"minimum=1"`
}

// ReadConversation reads a page of a conversation.
//
//schema:parameters conversation.read
type ReadConversation struct {
	SessionID ID `json:"sessionId"`
	Page
}

// ObserveConversation follows a live execution from a cursor.
//
//schema:parameters conversation.observe
type ObserveConversation struct {
	ExecutionID ID    `json:"executionId"`
	After       int64 `json:"after,omitzero" schema:"minimum=0"`
}

// Routing says which conversation a message is for.
type Routing string

// The routing modes.
const (
	ToCurrentSession Routing = "current-scoped-session"
	ToExactSession   Routing = "exact-session"
	ToExactExecution Routing = "exact-execution"
)

// MessageClass says what a message is.
type MessageClass string

// The classes of message.
const (
	MessageNotice   MessageClass = "notice"
	MessageResult   MessageClass = "result"
	MessageApproval MessageClass = "approval"
)

// SendMessage writes to an agent. A result or an approval goes to one exact execution.
//
//schema:parameters message.send
//schema:when routing=current-scoped-session unset sessionId executionId
//schema:when routing=exact-session set sessionId unset executionId
//schema:when routing=exact-execution set sessionId executionId
//schema:when class=result|approval set executionId
//schema:when class=approval set decisionRef
type SendMessage struct {
	AgentID     ID           `json:"agentId"`
	Scope       Scope        `json:"scope"`
	Routing     Routing      `json:"routing"`
	SessionID   ID           `json:"sessionId,omitzero"`
	ExecutionID ID           `json:"executionId,omitzero"`
	Class       MessageClass `json:"class"`
	Text        Text         `json:"text"`
	Subjects    []RecordRef  `json:"subjects,omitzero" schema:"uniqueItems=true"`
	DecisionRef *RecordRef   `json:"decisionRef,omitzero"`
	ReplyTo     ID           `json:"replyTo,omitzero"`
	ExpiresAt   Time         `json:"expiresAt"`
}

// AdoptSession takes over a plain Pi session file under a reviewed decision.
//
//schema:parameters session.adopt
type AdoptSession struct {
	AgentID     ID        `json:"agentId"`
	DecisionRef RecordRef `json:"decisionRef"`
	Snapshot    Body      `json:"snapshot"`
}
