package testforge

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/mosaic-agents/mosaic/schemas"
)

// GitHub makes a stand-in for a server of GitHub Enterprise, with an empty repository.
func GitHub(t Host) *StandIn { return newStandIn(t, schemas.GitHub, "acme/shop", githubRoutes) }

func githubUser(login string) Object { return Object{"login": login} }

func githubRoutes(s *StandIn, mux *http.ServeMux) {
	on := func(method, path string, handler http.HandlerFunc) {
		mux.HandleFunc(method+" /api/v3/repos/acme/shop"+path, handler)
	}
	mux.HandleFunc("GET /api/v3/meta", s.serve(func(request) any { return Object{} }))
	mux.HandleFunc("GET /api/v3/user", s.serve(func(r request) any { return githubUser(r.account) }))
	on("GET", "", s.serve(func(r request) any {
		return Object{"default_branch": "main", "archived": false, "permissions": Object{"push": r.account != Reader}}
	}))
	on("GET", "/collaborators/{login}/permission", s.serve(func(r request) any {
		level := map[string]string{Owner: "admin", Bot: "write", Writer: "write", Reader: "read"}[r.PathValue("login")]
		if level == "" {
			return notFound
		}
		return Object{"permission": level, "role_name": level}
	}))
	githubIssues(s, on)
	githubPulls(s, on)
	githubCI(s, on)
}

type router func(method, path string, handler http.HandlerFunc)

func githubState(t *thread) string {
	if t.Closed {
		return "closed"
	}
	return "open"
}

func githubIssues(s *StandIn, on router) {
	issue := func(t *thread) Object {
		shown := Object{
			"number":     t.Number,
			"title":      t.Title,
			"body":       t.Body,
			"user":       githubUser(t.author),
			"state":      githubState(t),
			"updated_at": t.updated,
		}
		if t.Branch != "" {
			shown["pull_request"] = Object{}
		}
		if t.Closed {
			shown["closed_by"] = githubUser(t.endedBy)
		}
		return shown
	}
	said := func(n *note) Object {
		return Object{"id": n.id, "user": githubUser(n.author), "body": n.body, "created_at": n.at}
	}
	on("GET", "/issues", s.serve(func(r request) any { return page(r, s.labelled(r.FormValue("labels")), issue) }))
	on("GET", "/issues/{number}", s.inThread(false, func(_ request, t *thread) any { return issue(t) }))
	on("GET", "/issues/{number}/events", s.inThread(false, func(r request, t *thread) any {
		return page(r, t.labels, func(n *note) Object {
			label := Object{"name": n.body}
			return Object{"id": n.id, "event": "labeled", "actor": githubUser(n.author), "label": label, "created_at": n.at}
		})
	}))
	on("GET", "/issues/{number}/comments", s.inThread(false, func(r request, t *thread) any {
		return page(r, t.notesOf(comment), said)
	}))
	on("POST", "/issues/{number}/comments", s.inThread(false, func(r request, t *thread) any {
		return said(s.write(t, note{author: r.account, body: r.text("body")}))
	}))
}

func githubPulls(s *StandIn, on router) {
	listed := func(t *thread) Object {
		shown := Object{
			"number":     t.Number,
			"title":      t.Title,
			"body":       t.Body,
			"draft":      t.Draft,
			"state":      githubState(t),
			"updated_at": t.updated,
			"merged_at":  nil,
			"head":       Object{"ref": t.Branch, "sha": s.headOf(t)},
			"base":       Object{"ref": t.Base},
		}
		if t.merged {
			shown["merged_at"] = t.updated
		}
		return shown
	}
	whole := func(t *thread) Object {
		shown := listed(t)
		if shown["merged"] = t.merged; t.merged {
			shown["merged_by"] = githubUser(t.endedBy)
		}
		return shown
	}
	on("GET", "/pulls", s.serve(func(r request) any {
		return page(r, s.pulls(strings.TrimPrefix(r.FormValue("head"), "acme:")), listed)
	}))
	on("POST", "/pulls", s.serve(func(r request) any {
		if r.text("head") == "" || len(s.pulls(r.text("head"))) > 0 {
			return refusal{http.StatusUnprocessableEntity, "Validation Failed"}
		}
		fields := Pull{Title: r.text("title"), Body: r.text("body"), Branch: r.text("head"), Base: r.text("base")}
		fields.Draft = r.body["draft"] == true
		return whole(s.open(r.account, fields))
	}))
	on("GET", "/pulls/{number}", s.inThread(true, func(_ request, t *thread) any { return whole(t) }))
	on("PATCH", "/pulls/{number}", s.inThread(true, func(r request, t *thread) any {
		t.Body = cmp.Or(r.text("body"), t.Body)
		t.Base = cmp.Or(r.text("base"), t.Base)
		t.updated = s.now()
		if r.text("state") == "closed" {
			s.end(t, r.account)
		}
		return whole(t)
	}))
	on("GET", "/pulls/{number}/reviews", s.inThread(true, func(r request, t *thread) any {
		return page(r, t.notesOf(review), func(n *note) Object {
			return Object{
				"id": n.id, "user": githubUser(n.author), "body": n.body, "state": "CHANGES_REQUESTED", "submitted_at": n.at,
			}
		})
	}))
	on("GET", "/pulls/{number}/comments", s.inThread(true, func(r request, t *thread) any {
		return page(r, t.notesOf(onLine), func(n *note) Object {
			return Object{
				"id":                     n.id,
				"pull_request_review_id": n.review,
				"user":                   githubUser(n.author),
				"body":                   n.body,
				"path":                   n.path,
				"original_line":          1,
				"side":                   "RIGHT",
				"diff_hunk":              "@@ -1 +1 @@",
			}
		})
	}))
}

func githubCI(s *StandIn, on router) {
	s.storage = newFront(s.t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			s.t.Errorf("the token was sent to the storage of logs")
		}
		job, _ := strconv.Atoi(r.FormValue("job")) // it is the stand-in's own link
		s.locked(func() { _, _ = io.WriteString(w, "2026-03-01T09:30:00.1234567Z "+s.failures[job-1].log+"\n") })
	}))
	on("GET", "/commits/{commit}/status", s.serve(func(request) any {
		return Object{"state": "pending", "total_count": 0, "statuses": []Object{}}
	}))
	on("GET", "/commits/{commit}/check-runs", s.serve(func(r request) any {
		runs := []Object{}
		if job := s.failureOf(r.PathValue("commit")); job != 0 {
			app := Object{"slug": "github-actions"}
			runs = append(runs, Object{"id": job, "name": "test", "status": "completed", "conclusion": "failure", "app": app})
		}
		return Object{"total_count": len(runs), "check_runs": runs}
	}))
	on("GET", "/actions/jobs/{job}/logs", s.serve(func(r request) any {
		r.header.Set("Location", fmt.Sprint(s.storage.URL, "/log?job=", r.number("job")))
		return refusal{status: http.StatusFound}
	}))
}
