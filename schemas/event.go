package schemas

// EventKind says what happened in a conversation.
type EventKind string

// The kinds of event.
const (
	// EventPrompt is what From told the agent.
	EventPrompt EventKind = "prompt"
	// EventDelta is a piece of a reply that is still being written. The next reply or settled event replaces all the
	// pieces.
	EventDelta EventKind = "delta"
	// EventReply is a whole reply, in Markdown.
	EventReply EventKind = "reply"
	// EventCall is a tool call, and EventAnswer what the call with the same CallID was told.
	EventCall   EventKind = "call"
	EventAnswer EventKind = "answer"
	// EventMessage is a message that From sent to the agent.
	EventMessage EventKind = "message"
	// EventSettled ends a turn. Its Outcome is a [TurnEnd], and after a failure its Text has the cause and the fix.
	EventSettled EventKind = "settled"
	// EventNotice is the runtime's own word, such as a change of controller.
	EventNotice EventKind = "notice"
	// EventStanding replaces the last Standing.
	EventStanding EventKind = "standing"
)

// Event is one thing that happened in a conversation. All its text is untrusted.
type Event struct {
	Kind EventKind `json:"kind"`
	// Seq is the journal entry behind it, and the cursor to go on from. An entry may give several events; a delta or a
	// standing has none.
	Seq  int64  `json:"seq,omitzero"`
	Time Time   `json:"time,omitzero"`
	From *Actor `json:"from,omitzero"`
	Text string `json:"text,omitzero"`
	// Subject is a call's command, path or pattern, and Outcome a few words on how it went.
	CallID  string `json:"callId,omitzero"`
	Tool    string `json:"tool,omitzero"`
	Subject string `json:"subject,omitzero"`
	Outcome string `json:"outcome,omitzero"`
	Failed  bool   `json:"failed,omitzero"`
	// Pictures are those that a call gave, or that a person attached.
	Pictures []ArtifactRef `json:"pictures,omitzero"`
	// Diff is a unified diff of the file that a call wrote or edited.
	Diff     string    `json:"diff,omitzero"`
	Standing *Standing `json:"standing,omitzero"`
}

// ConnectionMode says what a connection is for.
type ConnectionMode string

// The modes of a connection.
const (
	Observing   ConnectionMode = "observe"
	Controlling ConnectionMode = "control"
)

// Connection is one client's attachment to an execution.
type Connection struct {
	ID    ID    `json:"id"`
	Actor Actor `json:"actor"`
}

// ConfigStatus says whether an execution still runs on the approved configuration.
type ConfigStatus string

// The results of a comparison. Unknown is never taken for matching.
const (
	ConfigMatching ConfigStatus = "matching"
	ConfigChanged  ConfigStatus = "changed"
	ConfigUnknown  ConfigStatus = "unknown"
)

// Standing is how an execution stands, as one connection sees it.
type Standing struct {
	ExecutionID ID             `json:"executionId"`
	SessionID   ID             `json:"sessionId,omitzero"`
	AgentID     ID             `json:"agentId"`
	Scope       Scope          `json:"scope"`
	Model       Label          `json:"model,omitzero"`
	Phase       ExecutionPhase `json:"phase"`
	// Working is true during a turn, and Queued counts the input that waits for it to end.
	Working bool `json:"working"`
	Queued  int  `json:"queued"`
	// TaskID is what the agent is assigned to. With none it only reads.
	TaskID ID `json:"taskId,omitzero"`
	// ConnectionID is the viewer's own. It is in control if it is the Controller's.
	ConnectionID ID           `json:"connectionId,omitzero"`
	Controller   *Connection  `json:"controller"`
	Connections  []Connection `json:"connections"`
	// Generation must be named by input and by a transfer. Each transfer raises it.
	Generation int64        `json:"generation"`
	Config     ConfigStatus `json:"config"`
	// Usage covers the whole conversation.
	Usage Usage `json:"usage"`
}
