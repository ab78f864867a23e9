package relay

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const maxRequestBytes = 64 << 20

// forbiddenFields make a provider reach the network or run code for the caller, bring in tools that the relay cannot
// see, or answer more than once or with a model other than the pinned one.
var forbiddenFields = []string{
	"mcp_servers", "container", "web_search_options", "search_parameters", "enable_search", "plugins",
	"functions", "prompt", "n", "fallbacks", "models",
}

// placeholderTool is one that Pi declares to Anthropic beside the real ones, and that a model cannot call.
const placeholderTool = "__pi_deferred_placeholder__"

// summaryPrompt begins the system prompt with which Pi has a conversation summarized.
const summaryPrompt = "You are a context summarization assistant."

// request is a model request that may be forwarded.
type request struct {
	body []byte
	// weight is its size in bytes, with each picture counted as the text that costs as much.
	weight int64
	// outputField is the field that limits its answer, and maxOutput is that limit, or zero if it has none.
	outputField string
	maxOutput   int64
	// thinkingBudget is the part of maxOutput that Anthropic's older models may think for.
	thinkingBudget int64
	// isSummary means that its answer will replace part of the conversation.
	isSummary bool
}

// wireRequest has what the relay looks at in a request of any of the APIs.
type wireRequest struct {
	Model               string      `json:"model"`
	Tools               []tool      `json:"tools"`
	Messages            list[place] `json:"messages"`
	Input               list[place] `json:"input"`
	MaxTokens           int64       `json:"max_tokens"`
	MaxCompletionTokens int64       `json:"max_completion_tokens"`
	MaxOutputTokens     int64       `json:"max_output_tokens"`
	Thinking            struct {
		Budget int64 `json:"budget_tokens"`
	} `json:"thinking"`
	Others map[string]jsontext.Value `json:",embed"` //nolint:staticcheck // it knows only the option's earlier name
}

// place is a message, an item or a block of content. Each of them can declare tools.
type place struct {
	Tools []tool `json:"tools"`
	Tool  struct {
		Definition *tool `json:"definition"`
	} `json:"tool"`
	Content list[place] `json:"content"`
}

type tool struct {
	Type     string `json:"type"`
	Name     string `json:"name"`
	Function struct {
		Name string `json:"name"`
	} `json:"function"`
}

// list is an array in a place where the APIs also take a string. It is empty for a string.
type list[T any] []T

func (l *list[T]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() == '"' {
		return decoder.SkipValue()
	}
	return json.UnmarshalDecode(decoder, (*[]T)(l))
}

// inspect reads the engine's request, and refuses one that may not be forwarded.
func (r *Relay) inspect(w http.ResponseWriter, incoming *http.Request) (request, *fault) {
	route := BasePath(r.endpoint) + routes[r.config.Account.API]
	if incoming.Method != http.MethodPost || incoming.URL.Path != route {
		return request{}, refusal(http.StatusForbidden, "the relay serves only POST "+route)
	}
	var body bytes.Buffer
	body.Grow(int(min(max(incoming.ContentLength, 0), maxRequestBytes)) + bytes.MinRead)
	if _, err := io.Copy(&body, http.MaxBytesReader(w, incoming.Body, maxRequestBytes)); err != nil {
		const text = "the relay could not read the request: "
		return request{}, refusal(http.StatusRequestEntityTooLarge, text+err.Error())
	}
	req, err := r.config.permitted(body.Bytes())
	if err != nil {
		return request{}, refusal(http.StatusForbidden, "the relay refused the request: "+err.Error())
	}
	return req, nil
}

func (c Config) permitted(body []byte) (request, error) {
	var wire wireRequest
	// A name that appears twice, in any spelling, is an error: the provider might read the other one.
	options := json.JoinOptions(json.MatchCaseInsensitiveNames(true), jsontext.AllowInvalidUTF8(true))
	if err := json.Unmarshal(body, &wire, options); err != nil {
		return request{}, fmt.Errorf("it is not well-formed: %w", err)
	}
	if wire.Model != c.Model || !namesModel(body) {
		const text = "it asks for the model %.80q, and this execution is pinned to %q"
		return request{}, fmt.Errorf(text, wire.Model, c.Model)
	}
	for name := range wire.Others {
		if slices.Contains(forbiddenFields, strings.ToLower(name)) {
			return request{}, fmt.Errorf("the field %q asks the provider for more than the pinned model's answer", name)
		}
	}
	declared := slices.Concat(wire.Tools, toolsIn(wire.Messages), toolsIn(wire.Input))
	for _, t := range declared {
		if t.Type != "" && t.Type != "function" && t.Type != "custom" {
			return request{}, fmt.Errorf("the tool type %.80q would run at the provider", t.Type)
		}
		if name := cmp.Or(t.Function.Name, t.Name); name != placeholderTool && !slices.Contains(c.Tools, name) {
			return request{}, fmt.Errorf("it declares the tool %.80q, which Mosaic did not offer", name)
		}
	}
	req := request{
		body:           body,
		outputField:    "max_tokens",
		maxOutput:      cmp.Or(wire.MaxOutputTokens, wire.MaxCompletionTokens, wire.MaxTokens),
		thinkingBudget: wire.Thinking.Budget,
		isSummary:      len(declared) == 0 && bytes.Contains(body, []byte(`"`+summaryPrompt)),
	}
	req.weight, _ = weightOf(body)
	if c.Account.API == Responses {
		req.outputField = "max_output_tokens"
	} else if wire.MaxCompletionTokens > 0 {
		req.outputField = "max_completion_tokens"
	}
	return req, nil
}

// namesModel reports whether a request has the field "model" in just that spelling. Without it, a provider may choose.
func namesModel(body []byte) bool {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowInvalidUTF8(true))
	if _, err := decoder.ReadToken(); err != nil {
		return false
	}
	for {
		name, err := decoder.ReadToken()
		if err == nil && name.Kind() == '"' && name.String() == "model" {
			return true
		}
		if err != nil || decoder.SkipValue() != nil {
			return false
		}
	}
}

func toolsIn(places []place) (tools []tool) {
	for _, p := range places {
		tools = append(tools, p.Tools...)
		tools = append(tools, toolsIn(p.Content)...)
		if p.Tool.Definition != nil {
			tools = append(tools, *p.Tool.Definition)
		}
	}
	return tools
}
