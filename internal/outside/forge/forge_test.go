package forge

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mosaic-agents/mosaic/schemas"
)

func TestARepositoryIsLocatedFromItsOrigin(t *testing.T) {
	const github, gitlab, gitea = schemas.GitHub, schemas.GitLab, schemas.Gitea
	for _, c := range []struct {
		remote, server string
		kind           schemas.ForgeKind
		// want has the repository's page and the API, or the start of an error.
		want string
	}{
		{"git@github.com:acme/shop.git", "", "", "https://github.com/acme/shop https://api.github.com"},
		{"ssh://git@ssh.github.com:443/acme/shop", "", "", "https://github.com/acme/shop https://api.github.com"},
		{"https://me:secret@GitLab.com/a/b/c.git/", "", "", "https://gitlab.com/a/b/c https://gitlab.com/api/v4"},
		{"https://acme.ghe.com/a/b", "", github, "https://acme.ghe.com/a/b https://api.acme.ghe.com"},
		{"git@work:a/b.git", "https://git.test/api/v3/", github, "https://git.test/a/b https://git.test/api/v3"},
		{"https://git.test:3000/forge/a/b.git", "", gitea, "https://git.test:3000/forge/a/b https://git.test:3000/forge/api/v1"},
		{"https://git.test/lab/a/b/c", "https://git.test/lab", gitlab, "https://git.test/lab/a/b/c https://git.test/lab/api/v4"},
		{"git@git.test:a/b", "https://git.test/lab/a/b", gitlab, "https://git.test/lab/a/b https://git.test/lab/api/v4"},
		{"/srv/shop.git", "http://[::1]:3000/a/b", gitea, "http://[::1]:3000/a/b http://[::1]:3000/api/v1"},
		{"/srv/shop.git", "", "", "this checkout's origin is no repository"},
		{"", "https://git.test", "", "this checkout's origin is no repository"},
		{"http://git.test/a/b", "", gitea, "the token would go to git.test unencrypted"},
		{"git@git.test:a/b", "git.test", gitea, "--url must begin"},
		{"git@git.test:a/../b", "", gitea, `"a/../b" is not the path`},
	} {
		address, err := Locate(c.remote, c.server, c.kind)
		address = WithKind(address, address.Kind)
		got := address.Page() + " " + APIOf(address)
		if err != nil {
			got = err.Error()
		}
		if got != c.want && (err == nil || !strings.HasPrefix(got, c.want)) {
			t.Errorf("%s with %q: got %s", c.remote, c.server, got)
		}
	}
}

func TestFailuresAreToldApart(t *testing.T) {
	now := time.Now()
	theirs := now.Add(-5 * time.Hour).Truncate(time.Second) // the forge's clock differs
	date, reset := theirs.UTC().Format(http.TimeFormat), fmt.Sprint(theirs.Unix()+600)
	for _, c := range []struct {
		status  int
		header  []string
		body    string
		trouble Trouble
		lasts   time.Duration
		says    string
	}{
		{403, []string{"X-RateLimit-Remaining", "0", "X-RateLimit-Reset", reset, "Date", date}, "", Limited, 10 * time.Minute, ""},
		{429, []string{"RateLimit-Remaining", "0", "RateLimit-Reset", reset, "Date", date}, "", Limited, 10 * time.Minute, ""},
		{403, []string{"Retry-After", "7", "X-RateLimit-Remaining", "12"}, "", Limited, 7 * time.Second, ""},
		{403, nil, `{"message": "a secondary rate limit"}`, Limited, time.Minute, ""},
		{429, []string{"Retry-After", "999999"}, "", Limited, time.Hour, ""},
		{403, []string{"X-RateLimit-Remaining", "12"}, `{"error": "insufficient_scope"}`, Refused, 0, "403: insufficient_scope"},
		{422, nil, `{"message": "Failed", "errors": [{"message": "No\ncommits"}]}`, Refused, 0, "Failed No commits"},
		{401, nil, "", BadToken, 0, "mosaic forge add"},
		{502, nil, "<html>", Outage, 0, "502"},
	} {
		response := &http.Response{StatusCode: c.status, Header: http.Header{}}
		for i := 0; i < len(c.header); i += 2 {
			response.Header.Set(c.header[i], c.header[i+1])
		}
		got := errorOf(response, []byte(c.body), now)
		if got.Trouble != c.trouble || c.lasts != 0 && got.Until.Sub(now) != c.lasts || !strings.Contains(got.Message, c.says) {
			t.Errorf("%d %v: got %+v", c.status, c.header, *got)
		}
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestNothingIsSentWhileALimitLasts(t *testing.T) {
	var asked atomic.Int32
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		w.Header().Set("Retry-After", "3000")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	client := NewTransport(server).Client()
	for _, path := range []string{"/a", "/b"} {
		if _, err := Get(t.Context(), client, server+path, ""); err == nil || Cause(err).Trouble != Limited {
			t.Errorf("%s: got %v", path, err)
		}
	}
	if asked.Load() != 1 {
		t.Errorf("it asked %d times", asked.Load())
	}
}

func TestNoRedirectIsFollowedToAnotherServer(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the other server was asked") })
	server := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other, http.StatusFound) })
	if _, err := Get(t.Context(), NewTransport(server).Client(), server, "token"); err == nil || Cause(err).Trouble != Refused {
		t.Errorf("got %v", err)
	}
}

func TestOnlyTheEndOfALongLogIsKept(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, strings.Repeat("line\n", logTail)+"the end")
	})
	log, err := Get(t.Context(), NewTransport(server).Client(), server, "")
	if err != nil || len(log) != logTail || !strings.HasSuffix(string(log), "the end") {
		t.Errorf("got %d bytes, and %v", len(log), err)
	}
}
