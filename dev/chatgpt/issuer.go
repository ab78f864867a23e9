package chatgpt

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"
)

const planScope = "chatgpt.tokens.use.direct"

func (s *Service) discover(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, object{
		"issuer":                                s.URL,
		"authorization_endpoint":                s.URL + "/authorize",
		"token_endpoint":                        s.URL + "/token",
		"revocation_endpoint":                   s.URL + "/revoke",
		"jwks_uri":                              s.URL + "/keys",
		"id_token_signing_alg_values_supported": []string{"RS256"},
	})
}

func (s *Service) flawOfAuthorization(q url.Values) string {
	back, err := url.Parse(q.Get("redirect_uri"))
	registers := q.Get("client_id") == "dynamic_agent_client"
	switch {
	case err != nil || back.Scheme != "http" || back.Hostname() != "127.0.0.1" || back.Path != "/auth/callback":
		return "the redirect is not to 127.0.0.1's /auth/callback"
	case !strings.HasPrefix(q.Get("ext_agent_host_id"), "urn:uuid:"):
		return "the host has no ID"
	case registers != (q.Get("agent_name_hint") == "Mosaic"):
		return "the application's own name goes with a registration, and only with that"
	case !registers && s.clients[q.Get("client_id")] != q.Get("ext_agent_host_id"):
		return "the client was not issued to this host"
	case q.Get("code_challenge_method") != "S256" || q.Get("state") == "" || q.Get("nonce") == "":
		return "PKCE, the state or the nonce is missing"
	case q.Get("response_type") != "code" || q.Get("resource") != s.BaseURL():
		return "the response type or the resource is wrong"
	case q.Get("scope") != "openid profile email offline_access resource.invoke "+planScope:
		return "the scope is wrong"
	}
	return ""
}

func (s *Service) authorize(w http.ResponseWriter, r *http.Request) {
	q := r.URL.Query()
	if flaw := s.flawOfAuthorization(q); flaw != "" {
		s.breach(w, flaw)
		return
	}
	back := url.Values{"state": {q.Get("state")}}
	if s.conduct.Declines {
		back.Set("error", "access_denied")
	} else {
		if q.Has("agent_name_hint") {
			q.Set("client_id", "oaiapp_"+rand.Text())
			s.clients[q.Get("client_id")] = q.Get("ext_agent_host_id")
			s.record.Registrations++
		}
		back.Set("client_id", q.Get("client_id"))
		back.Set("code", rand.Text())
		s.codes[back.Get("code")] = q
	}
	http.Redirect(w, r, q.Get("redirect_uri")+"?"+back.Encode(), http.StatusFound)
}

func (s *Service) token(w http.ResponseWriter, r *http.Request) {
	switch grant := r.PostFormValue("grant_type"); {
	case s.conduct.Down:
		reply(w, http.StatusServiceUnavailable, object{"error": "temporarily_unavailable"})
	case r.PostForm.Has("client_secret") || r.Header.Get("Authorization") != "":
		s.breach(w, "a public client has no secret")
	case r.PostFormValue("resource") != s.BaseURL() || r.PostForm.Has("scope"):
		s.breach(w, "a request for a token names the resource, and no scope")
	case grant == "authorization_code":
		s.exchange(w, r.PostForm)
	case grant == "refresh_token":
		s.renew(w, r.PostForm)
	default:
		s.breach(w, "the grant is unknown")
	}
}

func (s *Service) exchange(w http.ResponseWriter, form url.Values) {
	asked := s.codes[form.Get("code")]
	delete(s.codes, form.Get("code"))
	proven := oauth2.S256ChallengeFromVerifier(form.Get("code_verifier")) == asked.Get("code_challenge")
	if !proven || form.Get("client_id") != asked.Get("client_id") || form.Get("redirect_uri") != asked.Get("redirect_uri") {
		s.breach(w, "the code is used, or belongs to another request")
		return
	}
	claims := object{
		"iss":   s.URL,
		"aud":   asked.Get("client_id"),
		"sub":   s.conduct.User,
		"email": s.conduct.User + "@example.com",
		"exp":   time.Now().Add(time.Hour).Unix(),
		"nonce": asked.Get("nonce"),
	}
	if s.conduct.WrongNonce {
		claims["nonce"] = "another"
	}
	encoded, _ := json.Marshal(claims) // they are plain values
	tokens := s.issue(asked.Get("client_id"))
	tokens["id_token"] = oidctest.SignIDToken(signingKey(), "1", "RS256", string(encoded))
	granted := strings.Fields(asked.Get("scope"))
	withheld := func(scope string) bool { return s.conduct.Withholds && scope == planScope }
	tokens["scope"] = strings.Join(slices.DeleteFunc(granted, withheld), " ")
	reply(w, http.StatusOK, tokens)
}

func (s *Service) issue(clientID string) object {
	access, refresh := "at-"+rand.Text(), "rt-"+rand.Text()
	s.access[access] = time.Now().Add(s.conduct.Lifetime)
	s.refresh[refresh] = clientID
	s.record.Secrets = append(s.record.Secrets, access, refresh)
	return object{
		"token_type":    "Bearer",
		"access_token":  access,
		"refresh_token": refresh,
		"expires_in":    int(s.conduct.Lifetime.Seconds()),
	}
}

func (s *Service) renew(w http.ResponseWriter, form url.Values) {
	switch clientID, known := s.refresh[form.Get("refresh_token")]; {
	case !known:
		reply(w, http.StatusBadRequest, object{"error": "invalid_grant"})
	case clientID == "":
		s.record.Reuses++
		clear(s.refresh)
		clear(s.access)
		reply(w, http.StatusUnauthorized, object{"error": object{"code": "refresh_token_reused"}})
	case clientID != form.Get("client_id"):
		s.breach(w, "the refresh token is another client's")
	default:
		s.refresh[form.Get("refresh_token")] = ""
		s.record.Refreshes++
		reply(w, http.StatusOK, s.issue(clientID))
	}
}

func (s *Service) revoke(w http.ResponseWriter, r *http.Request) {
	switch clientID := s.refresh[r.PostFormValue("token")]; {
	case s.conduct.Down:
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.PostFormValue("token_type_hint") != "refresh_token" || clientID != "" && clientID != r.PostFormValue("client_id"):
		s.breach(w, "a revocation names a refresh token and its client")
	case clientID != "":
		s.record.Revocations++
		clear(s.refresh)
		clear(s.access)
	}
}
