package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/engine/providers"
	"github.com/mosaic-agents/mosaic/engine/relay"
	"github.com/mosaic-agents/mosaic/engine/relay/answer"
)

// modelAlias is the display name by which Pi is told to select the model. Pi
// reads an ID as a pattern, with special meanings for "/" and ":", and settles
// for a near match; this name can match nothing else.
const modelAlias = "mosaic-pinned-model"

const (
	defaultContextWindow = 128_000
	defaultMaxTokens     = 16_384
)

// model is the pinned model, in the format of Pi's models.json.
type model struct {
	ID             string          `json:"id"`
	Name           string          `json:"name"`
	API            string          `json:"api"`
	BaseURL        string          `json:"baseUrl"`
	Reasoning      bool            `json:"reasoning"`
	Input          []string        `json:"input"`
	ContextWindow  int             `json:"contextWindow"`
	MaxTokens      int             `json:"maxTokens"`
	ThinkingLevels json.RawMessage `json:"thinkingLevelMap,omitempty"`
	Compat         map[string]any  `json:"compat"`

	provider string
	// window is the real one. Pi is told of one that is larger by lentTokens.
	window int
}

// piMargin is the part of any window, in tokens, that Pi leaves unused: it cuts the limit on an answer to keep it free.
// That would leave a small window no room to answer in.
const piMargin = 4096

// shareBytes is how much text one reminder or one tool result may have, so that several fit in the window.
func (m model) shareBytes() int { return m.window / 6 * answer.BytesPerToken }

// ownLogin lists the providers for which Pi insists on a login or a setting of
// its own. They are given to it under another name, as plain endpoints.
var ownLogin = []string{"llama.cpp", "cloudflare-ai-gateway", "cloudflare-workers-ai"}

// plainDialect leaves out what the APIs' owners added lately and their
// imitators, such as Ollama, vLLM and llama.cpp, may reject or ignore.
var plainDialect = map[string]map[string]any{
	relay.Anthropic: {"supportsEagerToolInputStreaming": false},
	relay.Responses: {"supportsDeveloperRole": false},
	relay.Completions: {
		"supportsStore":         false,
		"supportsDeveloperRole": false,
		"supportsStrictMode":    false,
		"maxTokensField":        "max_tokens",
	},
}

func resolveModel(c Config, endpoint *url.URL) (model, error) {
	provider := providers.Named(c.Provider)
	catalogue, err := provider.Catalogue(c.Installation)
	if err != nil {
		return model{}, err
	}
	listed := catalogue.Model(c.Model)
	m := model{
		ID: c.Model, Name: modelAlias, API: c.Account.API,
		BaseURL:        fmt.Sprintf("http://127.0.0.1:%d%s", relayPort, relay.BasePath(endpoint)),
		Reasoning:      listed.Reasoning || !listed.Known && c.Thinking != "" && c.Thinking != "off",
		window:         cmp.Or(c.ContextWindow, listed.ContextWindow, defaultContextWindow),
		ThinkingLevels: listed.ThinkingLevels,
		Compat:         map[string]any{}, provider: c.Provider,
	}
	m.Input = []string{"text"}
	if c.Vision || slices.Contains(listed.Input, "image") {
		m.Input = append(m.Input, "image")
	}
	if slices.Contains(ownLogin, c.Provider) {
		m.provider += "-relayed"
	}
	m.ContextWindow = m.window + m.lentTokens()
	unlisted := min(defaultMaxTokens, m.window/4+1)
	m.MaxTokens = cmp.Or(c.MaxTokens, min(listed.MaxTokens, m.window), unlisted)
	switch host := endpoint.Hostname(); {
	case listed.Known && listed.API == m.API && !listed.Rerouted:
		for name, value := range listed.Compat {
			m.Compat[name] = value
		}
		// With this the provider may answer from another model than the pinned one.
		delete(m.Compat, "allowedFallbackModels")
	case listed.Known && c.Provider == "openai":
	case host == "api.anthropic.com", host == "api.openai.com", strings.HasSuffix(host, ".azure.com"):
	default:
		maps.Copy(m.Compat, plainDialect[m.API])
	}
	maps.Copy(m.Compat, provider.Compat(m.API))
	// With threads the provider keeps the conversation, and the relay could neither inspect nor measure a request.
	m.Compat["supportsMessageThreads"] = false
	if c.Account.Plan != nil {
		m.Compat["supportsMidConvoEffort"] = false // a plan refuses the items that change it
	}
	return m, nil
}

// lentTokens gives a small window most of Pi's margin back. The rest covers the error in Pi's estimate of a request.
func (m model) lentTokens() int { return max(piMargin-m.window/16, 0) }

func (m model) modelsFile() any {
	type entry struct {
		API     string  `json:"api"`
		BaseURL string  `json:"baseUrl"`
		APIKey  string  `json:"apiKey"`
		Models  []model `json:"models"`
	}
	return map[string]any{"providers": map[string]entry{
		m.provider: {API: m.API, BaseURL: m.BaseURL, APIKey: "held-by-the-relay", Models: []model{m}},
	}}
}

// settingsFile leaves retries and timeouts to the relay, and scales compaction
// down for a small window, which Pi's fixed margins would fill by themselves.
func (m model) settingsFile() any {
	const aDayInMilliseconds = 24 * 60 * 60 * 1000
	return map[string]any{
		"retry": map[string]any{
			"enabled": false, "provider": map[string]int{"maxRetries": 0, "timeoutMs": aDayInMilliseconds},
		},
		"httpIdleTimeoutMs": 0,
		"images":            map[string]any{"autoResize": false}, // the host has fitted them
		"transport":         "sse",
		"cacheWarming":      "off",
		"compaction": map[string]any{
			"enabled":          true,
			"reserveTokens":    min(16_384, m.window/4) + m.lentTokens(),
			"keepRecentTokens": min(20_000, m.window/4),
		},
	}
}
