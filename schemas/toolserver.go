package schemas

import "github.com/go-json-experiment/json/jsontext"

// ToolServer is an MCP server. It has either Command or URL. Its secrets are kept elsewhere, under the same name.
type ToolServer struct {
	// Command runs in a sandbox of its own, and speaks on its standard streams.
	Command []string          `json:"command,omitzero" schema:"minItems=1"`
	Env     map[string]string `json:"env,omitzero"`
	// Mounts appear read-only at the same path, beside those of the project's sandbox profile.
	Mounts    []HostPath `json:"mounts,omitzero"`
	Endpoints []Endpoint `json:"endpoints,omitzero"`
	// Workspace is its access to the files of the agent that uses it. It has none by default.
	Workspace Access `json:"workspace,omitzero"`
	// URL is reached by the daemon, over streamable HTTP.
	URL string `json:"url,omitzero" schema:"pattern=^https?://[^/@?#\\s]+(/[^#\\s]*)?$"`
	// Timeout bounds its start, and each call. By default it is two minutes.
	Timeout Duration `json:"timeout,omitzero"`
	// Repeatable names the tools that are safe to call twice, so that an interrupted call needs no person.
	Repeatable []Label `json:"repeatable,omitzero" schema:"uniqueItems=true"`
	// Tools are pinned. A model sees only these words, and a tool that now differs is not called.
	Tools []ServedTool `json:"tools,omitzero"`
}

// ServedTool is a tool as its server described it.
type ServedTool struct {
	Name        Label  `json:"name"`
	Description string `json:"description,omitzero"`
	// Parameters is a JSON Schema, as text.
	Parameters string `json:"parameters"`
}

// ToolUse makes a [Call] one of an MCP server's tool. Its capability is then the server's name.
type ToolUse struct {
	Name         Label       `json:"name"`
	ArgumentsRef ArtifactRef `json:"argumentsRef"`
	ExecutionID  ID          `json:"executionId"`
	// CommandID is the server's, if it runs here.
	CommandID  ID   `json:"commandId,omitzero"`
	Repeatable bool `json:"repeatable,omitzero"`
	// Failed means that its answer is an error, or that none came. Pictures are those in the answer.
	Failed   bool          `json:"failed,omitzero"`
	Pictures []ArtifactRef `json:"pictures,omitzero"`
}

// CallTool has an agent call a tool of an MCP server, at most once.
//
//schema:parameters tool.call
//schema:answer ToolOutcome
type CallTool struct {
	Server    ID             `json:"server"`
	Tool      Label          `json:"tool"`
	Arguments jsontext.Value `json:"arguments"`
}

// ToolOutcome answers tool.call. All of it is untrusted.
type ToolOutcome struct {
	// Outcome is a few words on how it went.
	Outcome  string   `json:"outcome"`
	Failed   bool     `json:"failed,omitzero"`
	Text     string   `json:"text"`
	Pictures [][]byte `json:"pictures,omitzero"`
}

// InspectServer asks an MCP server for its tools. It goes by the server's file in the policy folder, published or not.
// One with a command runs as it would in the request's project, but on no files.
//
//schema:parameters server.inspect
//schema:answer Inspected
type InspectServer struct {
	Server ID `json:"server"`
}

// Inspected answers server.inspect.
type Inspected struct {
	Tools []ServedTool `json:"tools"`
	// WantsSignIn means that it told of no tools, since it takes none of the credentials that are stored.
	WantsSignIn bool `json:"wantsSignIn,omitzero"`
}
