package schemas

import "github.com/go-json-experiment/json/jsontext"

// TimelineView says what timeline.read is to give.
type TimelineView string

// The views of a timeline.
const (
	ViewTimeline   TimelineView = "steps"
	ViewStepDiff   TimelineView = "diff"
	ViewCandidates TimelineView = "candidates"
	ViewBlame      TimelineView = "blame"
	ViewVersion    TimelineView = "version"
)

// Thread names an agent's work in the request's workspace, by its task or, for a conversation, by the agent.
type Thread struct {
	TaskID  ID `json:"taskId,omitzero"`
	AgentID ID `json:"agentId,omitzero"`
}

// ReadTimeline reads the steps that an agent took in a workspace, what one of them changed, or which wrote each line.
// It also compares the candidates for a task.
//
//schema:parameters timeline.read
//schema:answer Timeline
//schema:form ReadAgentSteps steps Steps
//schema:form ReadStepDiff diff Diff
//schema:form ReadBlame blame Blame
//schema:form ReadCandidates candidates Candidates
//schema:form ReadVersion version Version
//schema:when view=version set paths
//schema:when view=diff set step
//schema:when view=blame set paths
type ReadTimeline struct {
	View TimelineView `json:"view"`
	Thread
	Step  int    `json:"step,omitzero" schema:"minimum=1"`
	Paths []Path `json:"paths,omitzero" schema:"uniqueItems=true"`
	// A version is that of the first path: the one whose ID in git starts with Blob, or else that after Step or, with
	// Before, before it.
	Blob   Label `json:"blob,omitzero"`
	Before bool  `json:"before,omitzero"`
}

// Timeline answers timeline.read.
type Timeline struct {
	Steps      []AgentStep  `json:"steps,omitzero" schema:"maxItems=100000000"`
	Diff       *StepDiff    `json:"diff,omitzero"`
	Blame      []BlamedFile `json:"blame,omitzero"`
	Candidates []Candidate  `json:"candidates,omitzero"`
	Version    []byte       `json:"version,omitzero"`
}

// AgentStep is one answer of the model, with its calls. All its text is untrusted.
type AgentStep struct {
	// Step is its number. Steps count from 1 in the order in which they came, and keep their numbers.
	Step int `json:"step"`
	// Follows is the step before it in its conversation, if it has one.
	Follows int `json:"follows,omitzero"`
	// SetAside means that the work has since gone on from an earlier step, or from another candidate.
	SetAside bool `json:"setAside,omitzero"`
	// TakenIn is the task that took it, if this one came of a fork or of a candidate.
	TakenIn    ID    `json:"takenIn,omitzero"`
	Time       Time  `json:"time"`
	DurationMs int64 `json:"durationMs"`
	// Prompt is what the agent was told just before, if anything, and Text what it said. Prompt may be cut short.
	Prompt string     `json:"prompt,omitzero"`
	Text   string     `json:"text,omitzero"`
	Calls  []StepCall `json:"calls"`
	// Files lists the first 1,024 of the FileCount files that it changed. Ignored files are left out.
	Files     []StepFile `json:"files"`
	FileCount int        `json:"fileCount"`
	// Beside names the commands that ran in the background meanwhile. Any of those changes may be their doing.
	Beside []ID `json:"beside,omitzero"`
	// Outside describes what it did beyond its workspace, which no rewinding takes back.
	Outside []string `json:"outside,omitzero"`
	Usage   Usage    `json:"usage"`
}

// StepCall is a tool call of a step.
type StepCall struct {
	Tool string `json:"tool"`
	// Arguments are as the model sent them, or a string of that if it is not JSON.
	Arguments jsontext.Value `json:"arguments"`
	Subject   string         `json:"subject,omitzero"`
	// Outcome is absent if it has not been answered, and Output may be cut short.
	Outcome string `json:"outcome,omitzero"`
	Output  string `json:"output,omitzero"`
	Failed  bool   `json:"failed,omitzero"`
	// Pictures are those that it gave.
	Pictures []ArtifactRef `json:"pictures,omitzero"`
}

// StepFile is a file that a step changed.
type StepFile struct {
	Path string     `json:"path"`
	Kind ChangeKind `json:"kind"`
}

// StepDiff is what one step did to the files that git does not ignore.
type StepDiff struct {
	Step int `json:"step"`
	// Patch only names a file that is binary or very large. It is in base64 in JSON, since files need not be UTF-8.
	Patch []byte     `json:"patch"`
	Files []FileStat `json:"files" schema:"maxItems=100000000"`
}

// BlamedFile gives the step behind each line of a file.
type BlamedFile struct {
	Path  Path         `json:"path"`
	Lines []BlamedLine `json:"lines" schema:"maxItems=100000000"`
	// Problem says why it has no lines to give.
	Problem string `json:"problem,omitzero"`
}

// BlamedLine is one line of a file.
type BlamedLine struct {
	Line int `json:"line"`
	// Step is absent if no step wrote it.
	Step int    `json:"step,omitzero"`
	Text string `json:"text"`
}

// ForkRun starts a new task from the files and the conversation as they stood after a step of another. It has the same
// terms, and a budget of its own.
//
//schema:parameters run.fork
//schema:answer WentBack
type ForkRun struct {
	TaskID ID  `json:"taskId"`
	Step   int `json:"step" schema:"minimum=1"`
	// Text tells the agent what to do from there.
	Text Text `json:"text,omitzero"`
	// Model replaces the task's, on the same account, and Budget those of its bounds that it sets.
	Model  Label  `json:"model,omitzero"`
	Budget Budget `json:"budget,omitzero"`
}

// RewindWorkspace takes a workspace's files and an agent's conversation back to a step, and queues a task's run from
// there. Nothing is erased. It takes one of Step, Undo and Candidate.
//
//schema:parameters workspace.rewind
//schema:answer WentBack
type RewindWorkspace struct {
	Thread
	Step int `json:"step,omitzero" schema:"minimum=1"`
	// Undo goes to where things stood just before the last rewind.
	Undo bool `json:"undo,omitzero"`
	// Candidate is the task of one of the run's candidates. It goes to that one's result.
	Candidate ID `json:"candidate,omitzero"`
	// Text tells a task's agent what to do from there, and Budget replaces those of the run's bounds that it sets.
	Text   Text   `json:"text,omitzero"`
	Budget Budget `json:"budget,omitzero"`
}

// WentBack answers run.fork and workspace.rewind.
type WentBack struct {
	// TaskRef is the task that goes on, if any does.
	TaskRef *RecordRef `json:"taskRef,omitzero"`
	// Step is the last that it goes on from.
	Step int `json:"step"`
	// NotUndone lists what was done outside the workspace after that.
	NotUndone []string `json:"notUndone,omitzero"`
}

// Continuation says from where in the past a workspace's files and an agent's conversation go on.
type Continuation struct {
	Scope   Scope `json:"scope"`
	AgentID ID    `json:"agentId"`
	RunID   ID    `json:"runId,omitzero"`
	// Seq is the last entry there whose work it holds, and Step the last step.
	Seq  int64 `json:"seq"`
	Step int   `json:"step"`
	// Authors had changed the files by then.
	Authors []Actor `json:"authors"`
	// NoteRef tells the agent what has happened.
	NoteRef ArtifactRef `json:"noteRef"`
}
