package schemas

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"
)

// Definition is one published policy file.
type Definition struct {
	Ref     RegistryRef    `json:"ref"`
	Content jsontext.Value `json:"content"`
}

// Role is a named grant: an agent's ceiling, its part in a scope, or a person's rights.
type Role struct {
	Description string `json:"description,omitzero"`
	Grant
	// Tools names those of MCP servers, each as SERVER/TOOL or SERVER/*.
	Tools []Label `json:"tools,omitzero" schema:"uniqueItems=true"`
	// Delegable lists the operations that a holder may pass on, by delegation or registration.
	Delegable []Operation `json:"delegable,omitzero" schema:"uniqueItems=true"`
}

// AgentPolicy is an agent's agent.yaml. SOUL.md, its instructions and its skills lie beside it.
type AgentPolicy struct {
	DisplayName Label `json:"displayName,omitzero"`
	Type        ID    `json:"type,omitzero"`
	// Ceiling is the role that no registration can exceed.
	Ceiling ID `json:"ceiling"`
	// Settings picks a model for this agent in place of the project's.
	Settings ID `json:"settings,omitzero"`
	// Instructions are Markdown files, in the order in which the model reads them.
	Instructions []Path `json:"instructions,omitzero" schema:"uniqueItems=true"`
	// Skills are folders under skills/, each with a SKILL.md.
	Skills   []ID `json:"skills,omitzero" schema:"uniqueItems=true"`
	Commands []ID `json:"commands,omitzero" schema:"uniqueItems=true"`
}

// API is a model provider's wire format.
type API string

// The wire formats that the relay speaks.
const (
	AnthropicMessages API = "anthropic-messages"
	OpenAICompletions API = "openai-completions"
	OpenAIResponses   API = "openai-responses"
)

// Account is a way to reach a provider. Its key is kept elsewhere, under the same name.
type Account struct {
	Provider ID     `json:"provider"`
	API      API    `json:"api"`
	BaseURL  string `json:"baseUrl" schema:"pattern=^https?://[^/@?#\\s]+(/[^?#\\s]*)?$"`
	// Keyless marks a server that wants no key.
	Keyless bool `json:"keyless,omitzero"`
	// SignIn marks the owner's plan, which has tokens in place of a key, and serves nobody else's work.
	SignIn bool `json:"signIn,omitzero"`
}

// Settings choose a model.
type Settings struct {
	Account       ID     `json:"account"`
	Model         Label  `json:"model"`
	Thinking      string `json:"thinking,omitzero" schema:"pattern=^(off|minimal|low|medium|high|xhigh|max)$"`
	ContextWindow int    `json:"contextWindow,omitzero" schema:"minimum=1024"`
	MaxTokens     int    `json:"maxTokens,omitzero" schema:"minimum=1"`
	// Vision says that a model which the catalogue lacks takes images.
	Vision bool `json:"vision,omitzero"`
	// Prices stand in for the catalogue's, and for the high ones that are assumed for a hosted model that it lacks.
	Prices *Prices `json:"prices,omitzero"`
	// Alternatives are other settings, tried in order while this one's account has to wait.
	Alternatives []ID `json:"alternatives,omitzero" schema:"uniqueItems=true"`
	// ForOthers names the settings for work that another person caused, if these are on a plan.
	ForOthers ID `json:"forOthers,omitzero"`
}

// Prices are in US dollars for a million tokens. Cached tokens with no price of their own cost as much as other input.
type Prices struct {
	Input      float64  `json:"input" schema:"minimum=0"`
	Output     float64  `json:"output" schema:"minimum=0"`
	CacheRead  *float64 `json:"cacheRead,omitzero" schema:"minimum=0"`
	CacheWrite *float64 `json:"cacheWrite,omitzero" schema:"minimum=0"`
	// Tiers replace these prices for a request with more input.
	Tiers []PriceTier `json:"tiers,omitzero"`
}

// PriceTier has the prices of a whole request whose input, cached or not, is above a number of tokens.
type PriceTier struct {
	InputTokensAbove int64    `json:"inputTokensAbove" schema:"minimum=1"`
	Input            float64  `json:"input" schema:"minimum=0"`
	Output           float64  `json:"output" schema:"minimum=0"`
	CacheRead        *float64 `json:"cacheRead,omitzero" schema:"minimum=0"`
	CacheWrite       *float64 `json:"cacheWrite,omitzero" schema:"minimum=0"`
}

// At gives the prices of a request with so many tokens of input.
func (p Prices) At(input int64) Prices {
	var above int64
	for _, tier := range p.Tiers {
		if input > tier.InputTokensAbove && tier.InputTokensAbove > above {
			above = tier.InputTokensAbove
			p = Prices{Input: tier.Input, Output: tier.Output, CacheRead: tier.CacheRead, CacheWrite: tier.CacheWrite}
		}
	}
	return p
}

// Of prices the tokens of one request.
func (p Prices) Of(u Usage) float64 {
	p = p.At(u.Tokens() - u.OutputTokens)
	read := *cmp.Or(p.CacheRead, &p.Input)
	write := *cmp.Or(p.CacheWrite, &p.Input)
	millionths := p.Input*float64(u.InputTokens) +
		p.Output*float64(u.OutputTokens) +
		read*float64(u.CacheReadTokens) +
		write*float64(u.CacheWriteTokens)
	return millionths / 1e6
}

// ProjectPolicy says how work in a project runs.
type ProjectPolicy struct {
	Sandbox  ID `json:"sandbox"`
	Settings ID `json:"settings"`
	// Endpoints are open to every command whose other layers allow them.
	Endpoints    []Endpoint    `json:"endpoints,omitzero"`
	Setup        *Setup        `json:"setup,omitzero"`
	Restrictions *Restrictions `json:"restrictions,omitzero"`
	// MCP names the servers whose tools its agents may have, if their roles name those.
	MCP []ID `json:"mcp,omitzero" schema:"uniqueItems=true"`
	// Checks are given to a task that is ordered or planned with none.
	Checks []Text `json:"checks,omitzero"`
	// Env overrides the sandbox profile's, and Path goes before its.
	Env  map[string]string `json:"env,omitzero"`
	Path []HostPath        `json:"path,omitzero"`
	// Copy picks the git-ignored files of the checkout that a workspace gets.
	Copy []Glob `json:"copy,omitzero" schema:"uniqueItems=true"`
	// Packages are brought from the host, so that the set-up needs no credential, and usually no network.
	Packages []Packages `json:"packages,omitzero" schema:"uniqueItems=true"`
}

// Principal maps another user of this machine to a role.
type Principal struct {
	UID  int `json:"uid" schema:"minimum=0"`
	Role ID  `json:"role"`
	// Projects are the only ones in which the role applies.
	Projects []ID `json:"projects" schema:"uniqueItems=true"`
}

// CommandProfile fixes a program and the grammar of its arguments.
type CommandProfile struct {
	Description Text `json:"description"`
	// Argv holds literals and whole-word {name} slots, which take a string or a list of strings.
	Argv []string `json:"argv" schema:"minItems=1"`
	// Parameters is the JSON Schema of the slots' values.
	Parameters jsontext.Value `json:"parameters"`
}

// Size is a number of bytes with a binary unit, such as 512M.
//
//schema:with {"pattern": "^[1-9][0-9]{0,5}[KMGT]$"}
type Size string

// Duration is a time with its unit, such as 90s or 10m.
//
//schema:with {"pattern": "^([1-9][0-9]{0,5}(ms|s|m|h))+$"}
type Duration string

// Ceiling names a limit that a host may be unable to enforce.
type Ceiling string

// The ceilings that policy can waive.
const (
	MemoryCeiling  Ceiling = "memory"
	ProcessCeiling Ceiling = "processes"
)

// ProfileLimits bound each command. A request can lower them, and raise its time up to MaxTime.
type ProfileLimits struct {
	Time      Duration `json:"time"`
	MaxTime   Duration `json:"maxTime"`
	Memory    Size     `json:"memory"`
	Processes int64    `json:"processes" schema:"minimum=1"`
	Scratch   Size     `json:"scratch"`
	// Output is how much of each of stdout and stderr is kept: half from the start, half from the end.
	Output Size `json:"output"`
	// Disk is how much it may write to its workspace and its home: 20G if not given.
	Disk Size `json:"disk,omitzero"`
}

// DefaultDisk is the ceiling of a profile that names none.
const DefaultDisk = "20G"

// DiskBytes is the ceiling on what one command writes.
func (l ProfileLimits) DiskBytes() int64 { return cmp.Or(l.Disk, DefaultDisk).Bytes() }

// HostPath is an absolute path on the host.
//
//schema:with {"pattern": "^/[^\\x00]+$"}
type HostPath string

// SandboxProfile is what a command sees of the host.
type SandboxProfile struct {
	// Mounts appear read-only at the same path.
	Mounts   []HostPath        `json:"mounts,omitzero"`
	Path     []HostPath        `json:"path,omitzero"`
	Env      map[string]string `json:"env,omitzero"`
	Limits   ProfileLimits     `json:"limits"`
	Caches   []Cache           `json:"caches,omitzero"`
	Services []Server          `json:"services,omitzero"`
	// Forwards are open to every command whose other layers allow their endpoints.
	Forwards []Forward `json:"forwards,omitzero"`
	// Waive lets commands run where the host cannot enforce these ceilings. Their evidence says so.
	Waive []Ceiling `json:"waive,omitzero" schema:"uniqueItems=true"`
	// Repeatable endpoints are safe to contact twice, so an interrupted command that used no others needs no person.
	Repeatable []Endpoint `json:"repeatable,omitzero"`
}
