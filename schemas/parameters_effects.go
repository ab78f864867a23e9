package schemas

import "github.com/go-json-experiment/json/jsontext"

// FileView picks what file.read returns.
type FileView string

// The views of files.
const (
	ViewContents FileView = "contents"
	ViewDigest   FileView = "digest"
	ViewListing  FileView = "entries"
	ViewPaths    FileView = "paths"
	ViewMatches  FileView = "matches"
)

// ReadFile reads a file, lists a folder, finds paths or searches contents in the request's workspace.
//
//schema:parameters file.read
//schema:answer Files
//schema:form ReadFileContents contents
//schema:form ReadFileDigest digest Digest
//schema:form ReadFolder entries Entries
//schema:form FindPaths paths
//schema:form FindMatches matches
//schema:when view=contents|digest set path
//schema:when view=paths set glob
//schema:when view=matches set pattern
type ReadFile struct {
	View FileView `json:"view"`
	// Path is absent for the workspace root.
	Path       Path   `json:"path,omitzero"`
	Glob       string `json:"glob,omitzero" schema:"maxLength=4096"`
	Pattern    string `json:"pattern,omitzero" schema:"maxLength=16384"`
	IgnoreCase bool   `json:"ignoreCase,omitzero"`
	Literal    bool   `json:"literal,omitzero"`
	Context    int    `json:"context,omitzero" schema:"minimum=0,maximum=100"`
	Limit      int    `json:"limit,omitzero" schema:"minimum=1,maximum=10000"`
	// Absolute takes Path from the root of an agent's sandbox, and gives the answer's paths from there.
	// It reads only what that agent's commands could.
	Absolute bool `json:"absolute,omitzero"`
}

// Listed is one name in a folder.
type Listed struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Size int64  `json:"size"`
}

// Line is a matching line, or one near it.
type Line struct {
	Path   string `json:"path"`
	Number int    `json:"number"`
	Text   string `json:"text"`
	Match  bool   `json:"match"`
}

// Files answers file.read. Its names and paths are quoted where a Path would be.
type Files struct {
	Content []byte   `json:"content,omitzero"`
	Digest  Digest   `json:"digest,omitzero"`
	Entries []Listed `json:"entries,omitzero" schema:"maxItems=100000000"`
	Paths   []string `json:"paths,omitzero" schema:"maxItems=10000"`
	Lines   []Line   `json:"lines,omitzero" schema:"maxItems=100000000"`
	More    bool     `json:"more,omitzero"`
	// Skipped is what a search passed over, up to where it stopped.
	Skipped []Skipped `json:"skipped,omitzero"`
}

// SkipReason is why a search passed over a path.
type SkipReason string

// The reasons to pass over a path. Of a file that is too large, only the ends of lines over 4 MiB are passed over.
const (
	SkippedIgnored    SkipReason = "ignored"
	SkippedBinary     SkipReason = "binary"
	SkippedTooLarge   SkipReason = "too-large"
	SkippedUnreadable SkipReason = "unreadable"
	SkippedLink       SkipReason = "link"
)

// Skipped counts the paths that were passed over for one reason, and names the first. Folders end in a slash.
type Skipped struct {
	Why   SkipReason `json:"why"`
	Paths []string   `json:"paths"`
	Count int        `json:"count"`
}

// ChangeFile puts or deletes one file, if it still has the expected digest.
//
//schema:parameters file.change
//schema:answer FileOutcome
//schema:when action=put set content
//schema:when action=delete set expectedDigest unset content
//schema:with {"properties": {"action": {"enum": ["put", "delete"]}}}
type ChangeFile struct {
	Action FileAction `json:"action"`
	Path   Path       `json:"path"`
	// ExpectedDigest is null when the file must not exist yet.
	ExpectedDigest *Digest `json:"expectedDigest"`
	Content        *Body   `json:"content,omitzero"`
}

// Undo puts back what the workspace's last step changed, or all steps from a named one on.
//
//schema:parameters workspace.undo
//schema:answer FileOutcome
type Undo struct {
	Since ID `json:"since,omitzero"`
}

// FileOutcome answers file.change and workspace.undo.
type FileOutcome struct {
	ChangeID ID `json:"changeId"`
	FileEffects
}

// ExecuteCommand runs a reviewed command profile. Its execution and generation are claims that the broker checks.
//
//schema:parameters command.execute
//schema:answer CommandReport
//schema:stream StreamCommand process
type ExecuteCommand struct {
	ExecutionID ID    `json:"executionId"`
	Generation  int64 `json:"generation" schema:"minimum=1"`
	Profile     ID    `json:"profile"`
	// ParameterSchema, when given, must be the digest of the profile's own schema.
	ParameterSchema Digest         `json:"parameterSchema,omitzero"`
	Arguments       jsontext.Value `json:"arguments"`
	Cwd             Path           `json:"cwd,omitzero"`
	ReadOnly        bool           `json:"readOnly,omitzero"`
	WallTimeMs      int64          `json:"wallTimeMs,omitzero" schema:"minimum=1,maximum=31536000000"`
	MemoryBytes     int64          `json:"memoryBytes,omitzero" schema:"minimum=1048576,maximum=9007199254740991"`
	Processes       int64          `json:"processes,omitzero" schema:"minimum=1,maximum=4194304"`
	// Endpoints are open in addition to the execution's. An agent cannot add any.
	Endpoints []Endpoint `json:"endpoints,omitzero" schema:"uniqueItems=true"`
	// Setup overrides the rule that the first command to write in a workspace, outside a run, is preceded by the
	// set-up.
	Setup SetupChoice `json:"setup,omitzero"`
	// Detach answers once the intent is durable, without waiting for the end.
	Detach bool `json:"detach,omitzero"`
	// Background answers once it runs, and lets later commands run beside it until its execution stops. It is for an
	// agent's own commands.
	Background bool `json:"background,omitzero"`
}

// ControlProcess gives an agent the new output of one of its background processes, and may stop that.
//
//schema:parameters process.control
//schema:answer Process
type ControlProcess struct {
	// CommandID may be cut to its start.
	CommandID ID   `json:"commandId"`
	Stop      bool `json:"stop,omitzero"`
	// WaitMs is how long to wait for new output, or for its end.
	WaitMs int64 `json:"waitMs,omitzero" schema:"minimum=1,maximum=600000"`
}

// Process answers process.control.
type Process struct {
	Report CommandReport `json:"report"`
	// Unread is the end of what it has written since it was last asked, and Skipped counts the bytes before that.
	Unread  []byte `json:"unread,omitzero"`
	Skipped int64  `json:"skipped,omitzero"`
}

// CommandReport is a command with its evidence resolved.
type CommandReport struct {
	Command
	Spec   CommandSpec    `json:"spec"`
	Limits SandboxLimits  `json:"limits"`
	Result *CommandResult `json:"result,omitzero"`
	// Output is the kept part of the result's stdout.
	Output []byte `json:"output,omitzero"`
	// Files lists the first 1,024 changed paths.
	Files []FileEffect `json:"files,omitzero"`
	// Unrestorable lists those that an undo has no stored content for.
	Unrestorable *PathList `json:"unrestorable,omitzero"`
	// Cut is what ended it, if it was cancelled or lost and that is known.
	Cut *Cut `json:"cut,omitzero"`
	// HostAway means that it had its permit, and that its host has not been heard from since.
	HostAway bool `json:"hostAway,omitzero"`
}

// ReadRecovery lists interrupted commands.
//
//schema:parameters recovery.read
//schema:answer Interrupted
type ReadRecovery struct {
	Prefix ID `json:"prefix,omitzero"`
	Page
}

// Interrupted answers recovery.read.
type Interrupted struct {
	Commands []CommandReport `json:"commands"`
	// Calls lists the privileged calls that were interrupted, on the first page.
	Calls []CallView `json:"calls,omitzero"`
	Next  int64      `json:"next,omitzero"`
}

// ResolveRecovery settles an interrupted command or privileged call that is proven gone, on a person's word.
//
//schema:parameters recovery.resolve
//schema:answer FileOutcome
type ResolveRecovery struct {
	CommandID ID `json:"commandId"`
	// Undo puts back the files that it changed.
	Undo bool `json:"undo"`
	Note Text `json:"note,omitzero"`
}

// The command profiles that every installation starts with.
const (
	ShellProfile ID = "shell"
	ArgvProfile  ID = "argv"
)

// Shell is the request to run a script in an execution.
func Shell(e Execution, script string) ExecuteCommand {
	quoted, _ := jsontext.AppendQuote(nil, script) // bad UTF-8 is replaced
	return ExecuteCommand{
		ExecutionID: e.ID,
		Generation:  e.Generation,
		Profile:     ShellProfile,
		Arguments:   []byte(`{"script":` + string(quoted) + `}`),
	}
}
