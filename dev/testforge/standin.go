package testforge

import (
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mosaic-agents/mosaic/schemas"
)

// StandIn is a repository on something that answers as GitHub or GitLab does. Its git is real.
type StandIn struct {
	t     Host
	kind  schemas.ForgeKind
	path  string
	dir   string
	front *Front
	// Now is its clock.
	Now func() time.Time

	mu      sync.Mutex
	threads []*thread
	lastID  int64
	// failures has the log of each commit whose CI has failed, in order.
	failures []failure
	counted  int
	// storage is another server, on which GitHub keeps logs.
	storage *Front
}

type failure struct{ commit, log string }

// thread is an issue or, with a branch, a pull request.
type thread struct {
	Pull
	author, endedBy string
	merged          bool
	updated         time.Time
	labels          []*note
	notes           []*note
}

type noteKind int

const (
	comment noteKind = iota
	review
	onLine
)

// note is a comment, a review, or the labelling whose label is its body.
type note struct {
	id, review         int64
	kind               noteKind
	author, body, path string
	at                 time.Time
}

var accounts = []string{Owner, Bot, Writer, Reader}

func newStandIn(t Host, kind schemas.ForgeKind, path string, routes func(*StandIn, *http.ServeMux)) *StandIn {
	s := &StandIn{t: t, kind: kind, path: path, dir: t.TempDir(), Now: time.Now}
	must(t, os.MkdirAll(s.gitDir(), 0o700))
	s.Git("init", "--quiet", "--bare", "--initial-branch=main")
	git, err := exec.LookPath("git")
	must(t, err)
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{
		"GIT_PROJECT_ROOT=" + s.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=someone",
	}}
	mux := http.NewServeMux()
	mux.HandleFunc("/"+path+".git/", func(w http.ResponseWriter, r *http.Request) {
		if _, token, _ := r.BasicAuth(); accountOf(token) == "" {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})
	routes(s, mux)
	s.front = newFront(t, mux)
	return s
}

func accountOf(token string) string {
	account, found := strings.CutPrefix(token, "token-of-")
	if !found || !slices.Contains(accounts, account) {
		return ""
	}
	return account
}

func (s *StandIn) gitDir() string { return filepath.Join(s.dir, s.path+".git") }

// Git runs git in the repository.
func (s *StandIn) Git(args ...string) string {
	identity := []string{"-c", "user.name=Forge", "-c", "user.email=forge@example.com"}
	cmd := exec.Command("git", append(identity, args...)...)
	cmd.Dir = s.gitDir()
	out, err := cmd.Output()
	if err != nil {
		s.t.Errorf("git %q: %v", args, err)
	}
	return strings.TrimSpace(string(out))
}

// headOf reads the ref's file, which saves a run of git for each item of a listing.
func (s *StandIn) headOf(t *thread) string {
	if content, err := os.ReadFile(filepath.Join(s.gitDir(), "refs/heads", t.Branch)); err == nil && !t.Closed {
		t.Head = strings.TrimSpace(string(content))
	}
	return t.Head
}

// Counted is how many requests of the API it has answered with anything but 304.
func (s *StandIn) Counted() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counted
}

func (s *StandIn) now() time.Time { return s.Now().UTC().Truncate(time.Second) }

// find returns nil if there is none. GitLab numbers its issues and its merge requests apart.
func (s *StandIn) find(number int64, isPull bool) *thread {
	i := slices.IndexFunc(s.threads, func(t *thread) bool {
		return t.Number == number && (s.kind == schemas.GitHub || (t.Branch != "") == isPull)
	})
	if i < 0 {
		return nil
	}
	return s.threads[i]
}

func (s *StandIn) open(by string, fields Pull) *thread {
	for fields.Number = 1; s.find(fields.Number, fields.Branch != "") != nil; {
		fields.Number++
	}
	t := &thread{Pull: fields, author: by, updated: s.now()}
	s.threads = append(s.threads, t)
	return t
}

func (s *StandIn) write(t *thread, n note) *note {
	s.lastID++
	n.id = s.lastID
	n.at = s.now()
	t.notes = append(t.notes, &n)
	// GitLab moves the time of change for a note at most once a minute.
	if s.kind == schemas.GitHub || n.at.Sub(t.updated) >= time.Minute {
		t.updated = n.at
	}
	return &n
}

func (s *StandIn) end(t *thread, by string) {
	s.headOf(t)
	t.Closed = true
	t.endedBy = by
	t.updated = s.now()
}

// pulls lists them with the latest to change first.
func (s *StandIn) pulls(branch string) (found []*thread) {
	for _, t := range slices.Backward(s.threads) {
		if t.Branch != "" && (branch == "" || t.Branch == branch) {
			found = append(found, t)
		}
	}
	slices.SortStableFunc(found, func(a, b *thread) int { return b.updated.Compare(a.updated) })
	return found
}

func (s *StandIn) labelled(label string) []*thread {
	return slices.DeleteFunc(slices.Clone(s.threads), func(t *thread) bool {
		return t.Closed || !slices.ContainsFunc(t.labels, func(n *note) bool { return n.body == label })
	})
}

func (t *thread) notesOf(kind noteKind) []*note {
	return slices.DeleteFunc(slices.Clone(t.notes), func(n *note) bool { return n.kind != kind })
}

// failureOf gives the number, from 1, of a commit's failure, or 0.
func (s *StandIn) failureOf(commit string) int {
	return slices.IndexFunc(s.failures, func(f failure) bool { return f.commit == commit }) + 1
}

func (s *StandIn) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// Address implements [Forge], as do the methods that follow.
func (s *StandIn) Address() schemas.ForgeAddress {
	return schemas.ForgeAddress{Kind: s.kind, URL: schemas.Label(s.front.URL), Repository: schemas.Label(s.path)}
}

func (s *StandIn) Token(account string) string { return "token-of-" + account }

func (s *StandIn) Front() *Front { return s.front }

func (s *StandIn) OpenIssue(by, title, body string) (number int64) {
	s.locked(func() { number = s.open(by, Pull{Title: title, Body: body}).Number })
	return number
}

func (s *StandIn) Label(by string, issue int64, label string) {
	s.locked(func() {
		t := s.find(issue, false)
		s.lastID++
		t.updated = s.now()
		t.labels = append(t.labels, &note{id: s.lastID, author: by, body: label, at: t.updated})
	})
}

func (s *StandIn) CommentOnIssue(by string, issue int64, body string) {
	s.locked(func() { s.write(s.find(issue, false), note{author: by, body: body}) })
}

func (s *StandIn) CommentOnPull(by string, pull int64, body string) {
	s.locked(func() { s.write(s.find(pull, true), note{author: by, body: body}) })
}

func (s *StandIn) RequestChanges(by string, pull int64, body, path, text string) {
	s.locked(func() {
		t := s.find(pull, true)
		line := s.write(t, note{kind: onLine, author: by, body: text, path: path})
		if s.kind == schemas.GitLab { // where a review's summary is a note like any other
			s.write(t, note{author: by, body: body})
			body = "requested changes"
		}
		line.review = s.write(t, note{kind: review, author: by, body: body}).id
	})
}

func (s *StandIn) FailCI(commit, log string) {
	s.locked(func() { s.failures = append(s.failures, failure{commit, log}) })
}

func (s *StandIn) Merge(by string, pull int64) {
	s.locked(func() {
		t := s.find(pull, true)
		s.end(t, by)
		t.merged = true
		tree := s.Git("merge-tree", "--write-tree", t.Base, t.Head)
		s.Git("update-ref", "refs/heads/"+t.Base, s.Git("commit-tree", tree, "-p", t.Base, "-m", t.Title))
	})
}

func (s *StandIn) Close(by string, pull int64) { s.locked(func() { s.end(s.find(pull, true), by) }) }

func (s *StandIn) Pulls() (all []Pull) {
	s.locked(func() {
		for _, t := range s.threads {
			if t.Branch != "" {
				s.headOf(t)
				all = append(all, t.Pull)
			}
		}
	})
	return all
}

func (s *StandIn) IssueComments(issue int64) []string { return s.comments(issue, false) }

func (s *StandIn) PullComments(pull int64) []string { return s.comments(pull, true) }

func (s *StandIn) comments(number int64, isPull bool) (bodies []string) {
	s.locked(func() {
		for _, n := range s.find(number, isPull).notesOf(comment) {
			bodies = append(bodies, n.body)
		}
	})
	return bodies
}
