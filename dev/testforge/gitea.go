package testforge

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Object is a JSON object.
type Object = map[string]any

// Gitea is a private repository on a real Gitea.
type Gitea struct {
	*GiteaServer
	t     testing.TB
	path  string
	front *Front
}

// Repository makes an empty one that belongs to Owner.
func (s *GiteaServer) Repository(t testing.TB) *Gitea {
	g := s.repositoryOf(t, Owner, "/user/repos")
	for account, level := range map[string]string{Bot: "write", Writer: "write", Reader: "read"} {
		g.Call(Owner, http.MethodPut, "collaborators/"+account, Object{"permission": level}, nil)
	}
	return g
}

// TeamRepository makes one that belongs to an organization, which has a team that writes and a team that reads.
func (s *GiteaServer) TeamRepository(t testing.TB) *Gitea {
	name := "org-" + schemas.NewID().Short()
	(&Gitea{GiteaServer: s, t: t}).Call(Owner, http.MethodPost, "/orgs", Object{"username": name}, nil)
	g := s.repositoryOf(t, name, "/orgs/"+name+"/repos")
	for level, accounts := range map[string][]string{"write": {Bot, Writer}, "read": {Reader}} {
		var team struct{ ID int64 }
		g.Call(Owner, http.MethodPost, "/orgs/"+name+"/teams", Object{
			"name":                      level,
			"permission":                level,
			"includes_all_repositories": true,
			"units_map":                 Object{"repo.code": level, "repo.issues": level, "repo.pulls": level},
		}, &team)
		for _, account := range accounts {
			g.Call(Owner, http.MethodPut, fmt.Sprintf("/teams/%d/members/%s", team.ID, account), nil, nil)
		}
	}
	return g
}

func (s *GiteaServer) repositoryOf(t testing.TB, owner, creation string) *Gitea {
	target, err := url.Parse(s.url)
	must(t, err)
	name := "shop-" + schemas.NewID().Short()
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	g := &Gitea{GiteaServer: s, t: t, path: owner + "/" + name, front: newFront(t, proxy)}
	g.Call(Owner, http.MethodPost, creation, Object{"name": name, "private": true, "default_branch": "main"}, nil)
	return g
}

// Call makes a request of the API, past the front. A path with no slash at its start lies below the repository.
func (g *Gitea) Call(by, method, path string, body, answer any) {
	g.t.Helper()
	must(g.t, g.try(by, method, path, body, answer))
}

func (g *Gitea) try(by, method, path string, body, answer any) error {
	if !strings.HasPrefix(path, "/") {
		path = strings.TrimSuffix("/repos/"+g.path+"/"+path, "/")
	}
	return g.send(method, "/api/v1"+path, http.Header{"Authorization": {"token " + g.tokens[by]}}, body, answer)
}

func (g *Gitea) send(method, path string, header http.Header, body, answer any) error {
	encoded, err := json.Marshal(body)
	must(g.t, err)
	request, err := http.NewRequestWithContext(g.t.Context(), method, g.url+path, bytes.NewReader(encoded))
	must(g.t, err)
	request.Header = header.Clone()
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	must(g.t, err)
	defer response.Body.Close()
	said, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, said)
	} else if err != nil || answer == nil {
		return err
	}
	return json.Unmarshal(said, answer)
}

// Address implements [Forge], as do the methods that follow.
func (g *Gitea) Address() schemas.ForgeAddress {
	return schemas.ForgeAddress{Kind: schemas.Gitea, URL: schemas.Label(g.front.URL), Repository: schemas.Label(g.path)}
}

func (g *Gitea) Token(account string) string { return g.tokens[account] }

func (g *Gitea) Front() *Front { return g.front }

func (g *Gitea) OpenIssue(by, title, body string) int64 {
	var issue struct{ Number int64 }
	g.Call(by, http.MethodPost, "issues", Object{"title": title, "body": body}, &issue)
	return issue.Number
}

func (g *Gitea) Label(by string, issue int64, label string) {
	var labels []struct{ Name string }
	g.Call(Owner, http.MethodGet, "labels", nil, &labels)
	if !slices.Contains(labels, struct{ Name string }{label}) {
		g.Call(Owner, http.MethodPost, "labels", Object{"name": label, "color": "#00aa00"}, nil)
	}
	g.Call(by, http.MethodPost, fmt.Sprint("issues/", issue, "/labels"), Object{"labels": []string{label}}, nil)
}

func (g *Gitea) CommentOnIssue(by string, issue int64, body string) {
	g.Call(by, http.MethodPost, fmt.Sprint("issues/", issue, "/comments"), Object{"body": body}, nil)
}

func (g *Gitea) CommentOnPull(by string, pull int64, body string) { g.CommentOnIssue(by, pull, body) }

func (g *Gitea) RequestChanges(by string, pull int64, body, path, onLine string) {
	g.Call(by, http.MethodPost, fmt.Sprint("pulls/", pull, "/reviews"), Object{
		"event":    "REQUEST_CHANGES",
		"body":     body,
		"comments": []Object{{"path": path, "new_position": 1, "body": onLine}},
	}, nil)
}

// FailCI sets a status, as an outside service does. Its description stands for the log.
func (g *Gitea) FailCI(commit, log string) {
	g.Call(Writer, http.MethodPost, "statuses/"+commit, Object{"state": "failure", "context": "ci", "description": log}, nil)
}

// Merge first marks the draft as ready. Gitea refuses until it has tried the merge in the background.
func (g *Gitea) Merge(by string, pull int64) {
	path := fmt.Sprint("pulls/", pull)
	g.Call(by, http.MethodPatch, path, Object{"title": "Ready"}, nil)
	var err error
	harness.Eventually(func() bool {
		err = g.try(by, http.MethodPost, path+"/merge", Object{"Do": "squash", "delete_branch_after_merge": true}, nil)
		return err == nil
	})
	must(g.t, err)
}

func (g *Gitea) Close(by string, pull int64) {
	g.Call(by, http.MethodPatch, fmt.Sprint("pulls/", pull), Object{"state": "closed"}, nil)
}

func (g *Gitea) Pulls() (all []Pull) {
	type side struct{ Label, Sha string }
	for page := 1; ; page++ {
		var found []struct {
			Number             int64
			Title, Body, State string
			Draft              bool
			Base, Head         side
		}
		g.Call(Owner, http.MethodGet, fmt.Sprint("pulls?state=all&sort=oldest&page=", page), nil, &found)
		for _, p := range found {
			all = append(all, Pull{p.Number, p.Title, p.Body, p.Head.Label, p.Base.Label, p.Head.Sha, p.Draft, p.State == "closed"})
		}
		if len(found) < GiteaPage {
			return all
		}
	}
}

func (g *Gitea) IssueComments(issue int64) (bodies []string) {
	var comments []struct{ Body string }
	g.Call(Owner, http.MethodGet, fmt.Sprint("issues/", issue, "/comments"), nil, &comments)
	for _, comment := range comments {
		bodies = append(bodies, comment.Body)
	}
	return bodies
}

func (g *Gitea) PullComments(pull int64) []string { return g.IssueComments(pull) }

// FailActions stands in for a runner: it takes the next job of Gitea Actions, which must be labelled any, and reports
// a log and a failure.
func (g *Gitea) FailActions(log string) {
	const service = "/api/actions/runner.v1.RunnerService/"
	var registration struct{ Token string }
	g.Call(Owner, http.MethodPost, "actions/runners/registration-token", nil, &registration)
	var registered struct{ Runner struct{ UUID, Token string } }
	runner := Object{"name": "runner", "token": registration.Token, "labels": []string{"any"}}
	must(g.t, g.send(http.MethodPost, service+"Register", http.Header{}, runner, &registered))
	header := http.Header{"X-Runner-Uuid": {registered.Runner.UUID}, "X-Runner-Token": {registered.Runner.Token}}
	var fetched struct{ Task struct{ ID string } }
	if !harness.Eventually(func() bool {
		return g.send(http.MethodPost, service+"FetchTask", header, Object{}, &fetched) == nil && fetched.Task.ID != ""
	}) {
		g.t.Fatal("Gitea Actions has no job")
	}
	now := time.Now().UTC().Format(time.RFC3339)
	rows := Object{"taskId": fetched.Task.ID, "rows": []Object{{"time": now, "content": log}}, "noMore": true}
	must(g.t, g.send(http.MethodPost, service+"UpdateLog", header, rows, nil))
	state := Object{"state": Object{"id": fetched.Task.ID, "result": "RESULT_FAILURE", "stoppedAt": now}}
	must(g.t, g.send(http.MethodPost, service+"UpdateTask", header, state, nil))
}
