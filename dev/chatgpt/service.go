// Package chatgpt stands in for OpenAI's sign-in and for the Responses API as a plan reaches it. It enforces the rules
// that OpenAI documents. It is not API.
package chatgpt

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/mosaic-agents/mosaic/dev/scripted"
)

type object = map[string]any

// Conduct is how the service and its user behave. A test changes it with [Service.Change].
type Conduct struct {
	// User is the subject of whoever signs in next, and Lifetime that of each access token from now on.
	User     string
	Lifetime time.Duration
	// Declines means that the user says no, and Withholds that they keep the plan out of what they allow.
	Declines, Withholds bool
	// WrongNonce spoils the ID token.
	WrongNonce bool
	// Down has the token and revocation endpoints answer with 503.
	Down bool
	// Exhausted is a plan that is used up.
	Exhausted bool
}

// Service is a running stand-in. Its URL is the issuer's.
type Service struct {
	*httptest.Server
	model http.Handler

	mu      sync.Mutex
	conduct Conduct
	// clients maps each registration to its host's ID, and codes each unused code to the request for it.
	clients map[string]string
	codes   map[string]url.Values
	// access has each live access token's expiry, and refresh each refresh token's client, or "" once it is used.
	access  map[string]time.Time
	refresh map[string]string
	record  Record
}

// Record is what the service has seen.
type Record struct {
	// Secrets are all the tokens that it has issued.
	Secrets                               []string
	Registrations, Refreshes, Revocations int
	// Reuses counts the refresh tokens that came a second time. Each ended the sign-in.
	Reuses int
	// Breaches lists the requests that broke a rule.
	Breaches []string
}

var signingKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return key
})

// Start serves on a loopback port until Close. What a plan may ask goes on to model.
func Start(model http.Handler) *Service {
	s := &Service{
		model:   model,
		conduct: Conduct{User: "first", Lifetime: time.Hour},
		clients: map[string]string{},
		codes:   map[string]url.Values{},
		access:  map[string]time.Time{},
		refresh: map[string]string{},
	}
	key := oidctest.PublicKey{PublicKey: signingKey().Public(), KeyID: "1", Algorithm: "RS256"}
	mux := http.NewServeMux()
	mux.Handle("GET /keys", &oidctest.Server{PublicKeys: []oidctest.PublicKey{key}})
	mux.HandleFunc("GET /.well-known/openid-configuration", s.discover)
	mux.HandleFunc("GET /authorize", s.locked(s.authorize))
	mux.HandleFunc("POST /token", s.locked(s.token))
	mux.HandleFunc("POST /revoke", s.locked(s.revoke))
	mux.HandleFunc("GET /v1/models", s.locked(s.models))
	mux.HandleFunc("POST /v1/responses", s.respond)
	s.Server = scripted.Serve("127.0.0.1", mux)
	return s
}

// BaseURL is that of the API.
func (s *Service) BaseURL() string { return s.URL + "/v1" }

// Change alters the conduct.
func (s *Service) Change(change func(*Conduct)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.conduct)
}

// Seen gives the record so far.
func (s *Service) Seen() Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.record
}

// Withdraw ends every access token early and, with forGood, the sign-in too, as a user can in their settings.
func (s *Service) Withdraw(forGood bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.access)
	if forGood {
		clear(s.refresh)
	}
}

func (s *Service) locked(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		serve(w, r)
	}
}

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have left
}

func (s *Service) breach(w http.ResponseWriter, rule string) {
	s.record.Breaches = append(s.record.Breaches, rule)
	reply(w, http.StatusBadRequest, object{"error": object{"code": "invalid_request", "message": rule}})
}
