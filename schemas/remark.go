package schemas

// RemarkKind says how something was said to a run's agent.
type RemarkKind string

// The kinds of remark. A message is kept as a [Message], and has this kind only where it is listed as [Unread].
const (
	RemarkRevision   RemarkKind = "revision"
	RemarkRejection  RemarkKind = "rejection"
	RemarkDrop       RemarkKind = "drop"
	RemarkAnswer     RemarkKind = "answer"
	RemarkAttachment RemarkKind = "attachment"
	RemarkMessage    RemarkKind = "message"
)

// Remark is what someone told a run's agent about its task. It waits, with no expiry, for the agent's next turn.
// Each change records its whole state.
//
//schema:body remark.changed
type Remark struct {
	// ID is that of the entry that made it.
	ID      ID          `json:"id"`
	RunID   ID          `json:"runId"`
	Kind    RemarkKind  `json:"kind"`
	From    Actor       `json:"from"`
	TextRef ArtifactRef `json:"textRef"`
	// QuestionRef is what an answer answers.
	QuestionRef *ArtifactRef `json:"questionRef,omitzero"`
	// Attachment is set for that kind, whose text is the file's name.
	Attachment *Attachment `json:"attachment,omitzero"`
	// Read means that the agent's conversation durably holds it.
	Read bool `json:"read,omitzero"`
}

// Unread is a remark, or a person's message, that a run's agent has not read.
type Unread struct {
	Kind   RemarkKind `json:"kind"`
	From   Actor      `json:"from"`
	SaidAt Time       `json:"saidAt"`
	// Text is absent if the reader may not see it.
	Text string `json:"text,omitzero"`
	// Lapsed is set for a message that will never be given to the agent, such as one that has expired.
	Lapsed MessageStatus `json:"lapsed,omitzero"`
}
