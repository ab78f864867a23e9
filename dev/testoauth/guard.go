// Package testoauth puts a strict authorization server in front of an MCP server, for tests. It is not API.
package testoauth

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"golang.org/x/oauth2"
)

// Guard lets a request for /mcp through only with its newest token. It demands PKCE and a resource indicator, and
// takes each code and each refresh token once. Its user always agrees.
type Guard struct {
	inner http.Handler

	mu              sync.Mutex
	client          string
	codes           map[string]url.Values
	access, refresh string
	renewals        int
	onRenewal       func()
}

// New guards a server.
func New(inner http.Handler) *Guard {
	return &Guard{inner: inner, codes: map[string]url.Values{}, onRenewal: func() {}}
}

func (g *Guard) locked(do func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	do()
}

// Expire ends the access token.
func (g *Guard) Expire() { g.locked(func() { g.access = "" }) }

// Revoke ends both tokens.
func (g *Guard) Revoke() { g.locked(func() { g.access, g.refresh = "", "" }) }

// OnRenewal runs a function after a refresh token has been used up, and before the answer is sent.
func (g *Guard) OnRenewal(do func()) { g.locked(func() { g.onRenewal = do }) }

// Renewals counts the refresh tokens that were taken.
func (g *Guard) Renewals() (n int) {
	g.locked(func() { n = g.renewals })
	return n
}

// Token is the access token in force.
func (g *Guard) Token() (token string) {
	g.locked(func() { token = g.access })
	return token
}

type object = map[string]any

func answer(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}

func (g *Guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	base := "http://" + r.Host
	switch r.URL.Path {
	case "/mcp":
		if token := g.Token(); token != "" && r.Header.Get("Authorization") == "Bearer "+token {
			g.inner.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+base+`/about", scope="tools"`)
		w.WriteHeader(http.StatusUnauthorized)
	case "/about":
		answer(w, http.StatusOK, object{"resource": base + "/mcp", "authorization_servers": []string{base + "/as"}})
	case "/.well-known/oauth-authorization-server/as":
		answer(w, http.StatusOK, object{
			"issuer":                           base + "/as",
			"authorization_endpoint":           base + "/as/authorize",
			"token_endpoint":                   base + "/as/token",
			"registration_endpoint":            base + "/as/register",
			"response_types_supported":         []string{"code"},
			"code_challenge_methods_supported": []string{"S256"},
		})
	case "/as/register":
		g.locked(func() {
			g.client = rand.Text()
			answer(w, http.StatusCreated, object{"client_id": g.client, "token_endpoint_auth_method": "none"})
		})
	case "/as/authorize":
		g.locked(func() { g.authorize(w, r) })
	case "/as/token":
		g.locked(func() { g.issue(w, r, base+"/mcp") })
	default:
		http.NotFound(w, r)
	}
}

func (g *Guard) authorize(w http.ResponseWriter, r *http.Request) {
	asked := r.URL.Query()
	if asked.Get("client_id") != g.client || !strings.Contains(asked.Get("scope"), "tools") {
		http.Error(w, "the client is unknown, or asks for the wrong scope", http.StatusBadRequest)
		return
	}
	code := rand.Text()
	g.codes[code] = asked
	back := url.Values{"code": {code}, "state": {asked.Get("state")}}
	http.Redirect(w, r, asked.Get("redirect_uri")+"?"+back.Encode(), http.StatusFound)
}

func (g *Guard) issue(w http.ResponseWriter, r *http.Request, resource string) {
	form := r.PostFormValue
	asked := g.codes[form("code")]
	delete(g.codes, form("code"))
	valid := form("client_id") == g.client && form("resource") == resource
	switch form("grant_type") {
	case "authorization_code":
		proven := asked.Get("code_challenge") == oauth2.S256ChallengeFromVerifier(form("code_verifier"))
		asAsked := asked.Get("resource") == resource && asked.Get("redirect_uri") == form("redirect_uri")
		valid = valid && proven && asAsked
	case "refresh_token":
		valid = valid && g.refresh != "" && form("refresh_token") == g.refresh
	default:
		valid = false
	}
	if !valid {
		answer(w, http.StatusBadRequest, object{"error": "invalid_grant"})
		return
	}
	g.access, g.refresh = rand.Text(), rand.Text()
	if form("grant_type") == "refresh_token" {
		g.renewals++
		g.onRenewal()
	}
	answer(w, http.StatusOK, object{
		"token_type": "Bearer", "access_token": g.access, "refresh_token": g.refresh, "expires_in": 3600,
	})
}
