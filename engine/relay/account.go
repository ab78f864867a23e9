package relay

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/localhost"
)

// The APIs that the relay speaks, by Pi's names for them.
const (
	Anthropic   = "anthropic-messages"
	Completions = "openai-completions"
	Responses   = "openai-responses"
)

// routes gives each API's one route, below what its clients call the base URL.
var routes = map[string]string{
	Anthropic:   "/v1/messages",
	Completions: "/chat/completions",
	Responses:   "/responses",
}

// Account is where model requests go, and with what key.
type Account struct {
	Name, API, BaseURL string
	// Key is read for each request, so a replaced key takes effect at once. An
	// empty key, or a nil func, is an account that needs none.
	Key func() (string, error)
	// Plan, if set, takes the place of Key.
	Plan Plan
	// KeyHeader, if set, carries the key as well as the API's own header does.
	KeyHeader string
	// Guard, if set, is asked before each request.
	Guard Guard
}

// Endpoint returns the URL that an account's requests go to, or says why it
// has none. It accepts a base URL as people type it: with or without a scheme,
// "/v1" or a trailing slash, or with a whole route pasted on.
func Endpoint(api, baseURL string) (*url.URL, error) {
	route, ok := routes[api]
	if !ok {
		return nil, fmt.Errorf("the model API %q is not supported: give the provider's base URL for %s, %s or %s",
			api, Anthropic, Completions, Responses)
	}
	u, err := parseBase(strings.TrimSpace(baseURL))
	if err != nil {
		return nil, err
	}
	base := strings.TrimRight(u.Path, "/")
	pasted := false
	for _, suffix := range []string{"/chat/completions", "/responses", "/messages"} {
		base, pasted = strings.CutSuffix(base, suffix)
		if pasted {
			break
		}
	}
	switch {
	case api == Anthropic:
		base = strings.TrimSuffix(base, "/v1")
	case base == "" && !pasted:
		base = "/v1"
	}
	u.Path = base + route
	u.RawPath = ""
	u.Fragment = ""
	return u, nil
}

// parseBase never quotes the URL in an error, since it may hold a password.
func parseBase(base string) (*url.URL, error) {
	bare := !strings.Contains(base, "://")
	if bare {
		base = "https://" + base
	}
	u, err := url.Parse(base)
	switch {
	case strings.ContainsAny(base, "{}"):
		return nil, errors.New("the base URL has a {placeholder}: give it with your own value filled in")
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("the base URL is not an http or https URL, such as http://localhost:11434/v1")
	case strings.HasSuffix(u.Host, ":"):
		return nil, errors.New("the base URL has a colon and no port after it: give the port, or leave the colon out")
	case u.User != nil:
		return nil, errors.New(
			"the base URL holds a user name or password: give the secret as the account's key instead")
	}
	if bare && localhost.Is(u.Hostname()) {
		u.Scheme = "http"
	}
	return u, nil
}

func (a Account) key() (string, error) {
	if a.Key == nil {
		return "", nil
	}
	key, err := a.Key()
	if err != nil {
		return "", err
	}
	key = strings.TrimSpace(key)
	if strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", errors.New("the key holds a line break or another character that no key has: store it again")
	}
	return key, nil
}

// passedHeaders are the engine's headers that reach the provider: protocol
// versions and cache affinity. Nothing here can select a credential or an
// organization.
var passedHeaders = []string{
	"Accept", "User-Agent", "Anthropic-Version", "Anthropic-Beta",
	"Session_id", "X-Session-Id", "X-Session-Affinity", "X-Client-Request-Id",
	"X-Opencode-Session", "X-Opencode-Client",
}

func (a Account) headers(engine http.Header, key string) http.Header {
	h := http.Header{"Content-Type": {"application/json"}}
	for _, name := range passedHeaders {
		if values := engine.Values(name); len(values) > 0 {
			h[name] = values
		}
	}
	switch {
	case key == "":
	case a.API == Anthropic:
		h.Set("X-Api-Key", key)
	default:
		h.Set("Authorization", "Bearer "+key)
	}
	if key != "" && a.KeyHeader != "" {
		h.Set(a.KeyHeader, key)
	}
	return h
}
