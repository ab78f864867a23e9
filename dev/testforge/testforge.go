// Package testforge has the forges that tests use: a real Gitea, and stand-ins for GitHub and GitLab. Each gives one
// repository with four accounts, behind a server on loopback that can be made to fail. It is not API.
package testforge

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"

	"github.com/mosaic-agents/mosaic/schemas"
)

// The accounts. Mosaic has the token of Bot. Owner, Bot and Writer may push, and Reader may not.
const (
	Owner  = "owner"
	Bot    = "bot"
	Writer = "writer"
	Reader = "reader"
)

// Host is what a stand-in needs of the test, or the chaos run, that it serves.
type Host interface {
	Helper()
	Cleanup(func())
	TempDir() string
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Forge is what people do on a forge, and see there. A failure fails the test.
type Forge interface {
	Address() schemas.ForgeAddress
	Token(account string) string
	Front() *Front

	OpenIssue(by, title, body string) int64
	Label(by string, issue int64, label string)
	CommentOnIssue(by string, issue int64, body string)
	CommentOnPull(by string, pull int64, body string)
	// RequestChanges submits a review, with one comment on the first line of a file.
	RequestChanges(by string, pull int64, body, path, onLine string)
	// FailCI has a job fail on a commit, with a log.
	FailCI(commit, log string)
	// Merge squashes a pull request onto its base.
	Merge(by string, pull int64)
	Close(by string, pull int64)

	// Pulls and the comments come oldest first.
	Pulls() []Pull
	IssueComments(issue int64) []string
	PullComments(pull int64) []string
}

// Pull is a pull request as a person sees it.
type Pull struct {
	Number                          int64
	Title, Body, Branch, Base, Head string
	Draft, Closed                   bool
}

// CloneURL is where an account pushes.
func CloneURL(f Forge, account string) string {
	address, _ := url.Parse(f.Address().Page() + ".git") // it is that of a test's own server
	address.User = url.UserPassword(account, f.Token(account))
	return address.String()
}

// Fault may answer a request in the forge's place, or after it. It reports whether it has.
type Fault func(w http.ResponseWriter, r *http.Request, forge http.Handler) bool

// Front is the server before a forge.
type Front struct {
	*httptest.Server
	mu    sync.Mutex
	fault Fault
}

func newFront(t Host, forge http.Handler) *Front {
	front := &Front{}
	front.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// CGI takes no chunked body, and a proxy would cut one off when the answer begins.
		body, _ := io.ReadAll(r.Body) // a client that has gone needs no answer
		r.Body = io.NopCloser(bytes.NewReader(body))
		r.ContentLength = int64(len(body))
		r.TransferEncoding = nil
		front.mu.Lock()
		fault := front.fault
		front.mu.Unlock()
		if fault == nil || !fault(w, r, forge) {
			forge.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	return front
}

// Inject puts a fault before the forge in place of the last. Nil takes it away.
func (f *Front) Inject(fault Fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fault = fault
}

func must(t Host, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
