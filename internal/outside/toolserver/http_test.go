package toolserver

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

func bearer(url, token string) Secrets {
	return Secrets{URL: url, Headers: map[string]string{"Authorization": "Bearer " + token}}
}

// answering has a handler of its own take each call of a tool.
func answering(f *fake, own http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !bytes.Contains(body, []byte(methodCall)) {
			w.Header().Set("Mcp-Session-Id", "one")
			f.ServeHTTP(w, r)
			return
		}
		f.calls.Add(1)
		own(w, r)
	}
}

func TestATokenGoesOnlyToTheURLThatItWasStoredFor(t *testing.T) {
	var tokens atomic.Int32
	url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer the-token" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		tokens.Add(1)
		(&fake{}).ServeHTTP(w, r)
	}))
	store := stored(t, bearer(url, "the-token"))
	_, err := OverHTTP(soon(t), url+"/other", store, name)
	equal(t, "it wants a sign-in", errors.Is(err, ErrWantsSignIn), true)
	equal(t, "tokens sent", tokens.Load(), 0)

	s := dial(t, url, store)
	equal(t, "answer", call(t, s, "act", "").Text, "done")
	check(t, store.Save(name, bearer(url, "revoked")))
	_, err = s.Call(soon(t), "act", nil)
	notSent(t, err)
	equal(t, "it wants a sign-in", errors.Is(err, ErrWantsSignIn), true)
}

func TestASecretInTheURLIsFilledInAndHidden(t *testing.T) {
	url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		onCall(func(reply reply) { reply.text(r.URL.RawQuery) }).ServeHTTP(w, r)
	})) + "?key=${KEY}"
	s := dial(t, url, stored(t, Secrets{URL: url, InURL: map[string]string{"KEY": "the-key"}}))
	equal(t, "answer", call(t, s, "act", "").Text, "key=[secret]")
}

func TestCredentialsTravelOnlyInPrivate(t *testing.T) {
	for address, private := range map[string]bool{
		"https://example.com/mcp":       true,
		"http://127.0.0.1:1/mcp":        true,
		"http://[::1]/mcp":              true,
		"http://localhost/mcp":          true,
		"http://example.com/mcp":        false,
		"http://localhost.example.com/": false,
		"http://192.0.2.1/":             false,
		"file:///etc/passwd":            false,
	} {
		equal(t, address, CheckPrivate(address) == nil, private)
		_, err := keyring{store: stored(t, bearer(address, "t")), name: name, url: address}.load()
		equal(t, "the token is given for "+address, err == nil, private)
	}
	here := &url.URL{Scheme: "http", Host: "127.0.0.1:1"}
	mentions(t, toAuthority{server: "https://example.com/mcp"}.check(here), "on this machine")
}

func TestARedirectIsFollowedOnlyWithinTheOrigin(t *testing.T) {
	f := &fake{}
	routes := http.NewServeMux()
	routes.Handle("/mcp", http.RedirectHandler("/mcp/", http.StatusTemporaryRedirect))
	routes.Handle("/mcp/", f)
	call(t, dial(t, serve(t, routes), stored(t, Secrets{})), "act", "")
	equal(t, "calls", f.calls.Load(), 1)

	elsewhere := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it was followed") }))
	url := serve(t, http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect))
	_, err := OverHTTP(soon(t), url, stored(t, bearer(url, "the-token")), name)
	mentions(t, err, "redirects to "+elsewhere)
}

func TestNoAnswerOfHTTPMakesACallGoAgain(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/mcp/moved")
			w.WriteHeader(code)
		}
	}
	stream := func(kind, text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", kind)
			_, _ = io.WriteString(w, text)
		}
	}
	for kind, c := range map[string]struct {
		answer      http.HandlerFunc
		ran, broken bool
		says        string
	}{
		"401":       {status(401), false, false, "mosaic mcp add"},
		"403":       {status(403), false, false, "forbids"},
		"404":       {status(404), false, true, "ended the session"},
		"429":       {status(429), false, false, "too many"},
		"307":       {status(307), true, true, "never sent twice"},
		"503":       {status(503), true, false, "Service Unavailable"},
		"hang-up":   {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, true, false, "broke"},
		"no answer": {stream("text/event-stream", ": bye\n\n"), true, false, "without response"},
		"resumable": {stream("text/event-stream", "id: 1\nretry: 1\n\n"), true, true, "broke"},
		"too large": {stream("application/json", strings.Repeat(" ", maxMessage+1)), true, true, "over 16 MiB"},
	} {
		t.Run(kind, func(t *testing.T) {
			f := &fake{}
			url := serve(t, answering(f, c.answer))
			// With this header, net/http would take a POST as safe to send again.
			s := dial(t, url, stored(t, Secrets{URL: url, Headers: map[string]string{"Idempotency-Key": "1"}}))
			_, err := s.Call(soon(t), "act", nil)
			if c.ran {
				mayHaveRun(t, err, c.says)
			} else {
				notSent(t, err, c.says)
			}
			equal(t, "calls", f.calls.Load(), 1)
			eventually(t, "it is broken or not, as it should be", func() bool { return s.Broken() == c.broken })
		})
	}
}

func TestACallToAServerThatIsGoneWasNotSent(t *testing.T) {
	server := httptest.NewUnstartedServer(&fake{})
	server.Config.SetKeepAlivesEnabled(false)
	server.Start()
	s := dial(t, server.URL, stored(t, Secrets{}))
	server.Close()
	_, err := s.Call(soon(t), "act", nil)
	notSent(t, err, "cannot be reached")
}

func TestAServerThatNeverOpensItsAnnouncementsIsStillUsed(t *testing.T) {
	t.Parallel()
	url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			<-r.Context().Done()
		}
		(&fake{}).ServeHTTP(w, r)
	}))
	equal(t, "answer", call(t, dial(t, url, stored(t, Secrets{})), "act", "").Text, "done")
}

func TestAWishForASignInOutlastsTheFallBackToTheOldHandshake(t *testing.T) {
	url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Method") == "server/discover" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		(&fake{modern: true}).ServeHTTP(w, r)
	}))
	_, err := OverHTTP(soon(t), url, stored(t, Secrets{}), name)
	equal(t, "it wants a sign-in", errors.Is(err, ErrWantsSignIn), true)
}
