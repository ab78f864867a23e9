package schemas

// Checkpoint is a durable prefix of a conversation's file.
type Checkpoint struct {
	Bytes    int64  `json:"bytes"`
	Digest   Digest `json:"digest"`
	NativeID string `json:"nativeId"`
	Leaf     string `json:"leaf"`
	Entries  int    `json:"entries"`
}

// Usage counts tokens, and their cost at the prices in the engine's catalogue.
type Usage struct {
	InputTokens      int64   `json:"inputTokens"`
	OutputTokens     int64   `json:"outputTokens"`
	CacheReadTokens  int64   `json:"cacheReadTokens"`
	CacheWriteTokens int64   `json:"cacheWriteTokens"`
	CostUSD          float64 `json:"costUsd"`
	// Turns counts the model's answers, and Compactions those that summarized a conversation.
	Turns       int64 `json:"turns,omitzero"`
	Compactions int64 `json:"compactions,omitzero"`
	// Estimated means that a provider did not report some of the tokens, or that a model's price is only assumed.
	Estimated bool `json:"estimated,omitzero"`
	// PlanTokens counts those of its tokens that a plan paid for. They have no cost.
	PlanTokens int64 `json:"planTokens,omitzero"`
}

// Plus returns the sum of both.
func (u Usage) Plus(more Usage) Usage {
	return Usage{
		InputTokens:      u.InputTokens + more.InputTokens,
		OutputTokens:     u.OutputTokens + more.OutputTokens,
		CacheReadTokens:  u.CacheReadTokens + more.CacheReadTokens,
		CacheWriteTokens: u.CacheWriteTokens + more.CacheWriteTokens,
		CostUSD:          u.CostUSD + more.CostUSD,
		Turns:            u.Turns + more.Turns,
		Compactions:      u.Compactions + more.Compactions,
		Estimated:        u.Estimated || more.Estimated,
		PlanTokens:       u.PlanTokens + more.PlanTokens,
	}
}

// OnPlan reports whether a plan paid for all of it.
func (u Usage) OnPlan() bool { return u.PlanTokens > 0 && u.PlanTokens >= u.Tokens() }

// Tokens counts tokens of every kind.
func (u Usage) Tokens() int64 {
	return u.InputTokens + u.OutputTokens + u.CacheReadTokens + u.CacheWriteTokens
}

// TurnStarted admits a prompt. The entry's ID names the turn.
//
//schema:body turn.started
type TurnStarted struct {
	PromptRef ArtifactRef `json:"promptRef"`
	// From gave the prompt. It is absent when messages start the turn.
	From *Actor `json:"from,omitzero"`
	// InputID is the queued input that this turn takes up.
	InputID ID `json:"inputId,omitzero"`
}

// ModelReplied records one answer of the model, before any tool call in it is served.
//
//schema:body model.replied
type ModelReplied struct {
	ReplyRef   ArtifactRef `json:"replyRef"`
	Usage      Usage       `json:"usage"`
	Checkpoint Checkpoint  `json:"checkpoint"`
}

// ModelCharged records what was spent on an answer that its engine did not live to finish.
//
//schema:body model.charged
type ModelCharged struct {
	Usage Usage `json:"usage"`
}

// Reply is what the model said.
type Reply struct {
	Text  string     `json:"text"`
	Calls []ToolCall `json:"calls"`
}

// ToolCall is a call that the model made, with its arguments exactly as it sent them.
type ToolCall struct {
	ID        string `json:"id"`
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"`
}

// ToolAnswered records what a tool call was told.
//
//schema:body tool.answered
type ToolAnswered struct {
	ToolCallID string      `json:"toolCallId"`
	ResultRef  ArtifactRef `json:"resultRef"`
	// Guidance has a digest for each folder whose instructions came with the answer.
	Guidance []Digest `json:"guidance,omitzero"`
}

// ToolResult is the answer to a tool call.
type ToolResult struct {
	Tool string `json:"tool"`
	// Subject is the command, path or pattern, and Outcome a few words on how it went.
	Subject string `json:"subject"`
	Outcome string `json:"outcome"`
	IsError bool   `json:"isError"`
	// Rejected means that the call was not run: it was malformed, or the agent may not make it.
	Rejected bool   `json:"rejected,omitzero"`
	Text     string `json:"text"`
	// Pictures are those that the model was shown with the text.
	Pictures []ArtifactRef `json:"pictures,omitzero"`
	// Diff shows a person what a write or an edit changed. The model is not given it.
	Diff string `json:"diff,omitzero"`
}

// TurnEnd says how a turn ended.
type TurnEnd string

// The ends of a turn that are nobody's failure.
const (
	TurnCompleted TurnEnd = "completed"
	TurnCutShort  TurnEnd = "output-limit"
	TurnAborted   TurnEnd = "interrupted"
)

// The ends of a turn at a limit of Mosaic's own.
const (
	TurnOverBudget TurnEnd = "budget"
	TurnOverDay    TurnEnd = "daily-budget"
	TurnOverTime   TurnEnd = "time-limit"
	TurnLooping    TurnEnd = "looping"
	TurnOversized  TurnEnd = "oversized"
	// TurnNotOwn means that it was on the owner's plan, and that another person had caused it.
	TurnNotOwn TurnEnd = "not-own"
)

// The ends of a turn that are failures of the provider or the account.
const (
	TurnBadKey      TurnEnd = "auth"
	TurnNoKey       TurnEnd = "no-key"
	TurnBadModel    TurnEnd = "model"
	TurnQuota       TurnEnd = "quota"
	TurnOutage      TurnEnd = "outage"
	TurnUnreachable TurnEnd = "unreachable"
	TurnBadRequest  TurnEnd = "request"
)

// The ends of a turn that are failures of the model.
const (
	// TurnRefused means that the model declined, or that the provider's filter stopped it.
	TurnRefused TurnEnd = "refused"
	// TurnUnusable means that it gave no answer, or no summary, that could be used.
	TurnUnusable TurnEnd = "unusable"
)

// TurnSettled closes a turn.
//
//schema:body turn.settled
type TurnSettled struct {
	End TurnEnd `json:"end"`
	// TextRef holds the last reply or, after a failure, what went wrong and the fix.
	TextRef    ArtifactRef `json:"textRef"`
	RetryAt    Time        `json:"retryAt,omitzero"`
	Checkpoint Checkpoint  `json:"checkpoint"`
}
