package testforge

import (
	"cmp"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/mosaic-agents/mosaic/schemas"
)

// GitLab makes a stand-in for a server of GitLab, with an empty project in a subgroup.
func GitLab(t Host) *StandIn {
	return newStandIn(t, schemas.GitLab, "acme/web/shop", gitlabRoutes)
}

func gitlabUser(login string) Object {
	return Object{"id": slices.Index(accounts, login) + 1, "username": login}
}

func gitlabRoutes(s *StandIn, mux *http.ServeMux) {
	on := func(method, path string, handler http.HandlerFunc) {
		mux.HandleFunc(method+" /api/v4/projects/acme%2Fweb%2Fshop"+path, handler)
	}
	mux.HandleFunc("GET /api/v4/version", s.serve(func(request) any { return Object{} }))
	mux.HandleFunc("GET /api/v4/user", s.serve(func(r request) any { return gitlabUser(r.account) }))
	mux.HandleFunc("GET /api/v4/personal_access_tokens/self", s.serve(func(request) any {
		return Object{"scopes": []string{"api"}}
	}))
	on("GET", "", s.serve(func(request) any { return Object{"id": 1, "default_branch": "main", "archived": false} }))
	on("GET", "/members/all/{user}", s.serve(func(r request) any {
		login := accounts[r.number("user")-1]
		member := gitlabUser(login)
		member["access_level"] = map[string]int{Owner: 50, Bot: 30, Writer: 30, Reader: 20}[login]
		return member
	}))
	gitlabIssues(s, on)
	gitlabMergeRequests(s, on)
	gitlabNotes(s, on, "/issues", false)
	gitlabNotes(s, on, "/merge_requests", true)
	on("GET", "/pipelines/{pipeline}/jobs", s.serve(func(r request) any {
		return []Object{{"id": r.number("pipeline"), "name": "test", "status": "failed", "allow_failure": false}}
	}))
	on("GET", "/jobs/{job}/trace", func(w http.ResponseWriter, r *http.Request) {
		job, _ := strconv.Atoi(r.PathValue("job")) // the stand-in gave that ID
		s.locked(func() {
			_, _ = io.WriteString(w, "section_start:1:script\r\x1b[0K\x1b[31m"+s.failures[job-1].log+"\x1b[0m\n")
		})
	})
}

func gitlabState(t *thread) string {
	switch {
	case t.merged:
		return "merged"
	case t.Closed:
		return "closed"
	}
	return "opened"
}

func gitlabIssue(t *thread) Object {
	return Object{
		"id":          1000 + t.Number,
		"iid":         t.Number,
		"title":       t.Title,
		"description": t.Body,
		"author":      gitlabUser(t.author),
		"state":       gitlabState(t),
		"updated_at":  t.updated,
	}
}

func gitlabIssues(s *StandIn, on router) {
	on("GET", "/issues", s.serve(func(r request) any { return page(r, s.labelled(r.FormValue("labels")), gitlabIssue) }))
	on("GET", "/issues/{number}", s.inThread(false, func(_ request, t *thread) any { return gitlabIssue(t) }))
	on("GET", "/issues/{number}/resource_label_events", s.inThread(false, func(r request, t *thread) any {
		return page(r, t.labels, func(n *note) Object {
			label := Object{"name": n.body}
			return Object{"id": n.id, "action": "add", "user": gitlabUser(n.author), "label": label, "created_at": n.at}
		})
	}))
}

func gitlabMergeRequests(s *StandIn, on router) {
	listed := func(t *thread) Object {
		shown := gitlabIssue(t)
		shown["draft"] = t.Draft
		shown["source_branch"] = t.Branch
		shown["target_branch"] = t.Base
		shown["source_project_id"] = 1
		shown["target_project_id"] = 1
		shown["sha"] = s.headOf(t)
		if t.merged {
			shown["merge_user"] = gitlabUser(t.endedBy)
		} else if t.Closed {
			shown["closed_by"] = gitlabUser(t.endedBy)
		}
		return shown
	}
	whole := func(t *thread) Object {
		shown := listed(t)
		shown["head_pipeline"] = nil
		// As on GitLab, the last pipeline stays until there is another.
		if last := len(s.failures); last > 0 {
			shown["head_pipeline"] = Object{"id": last, "sha": s.failures[last-1].commit, "status": "failed"}
		}
		return shown
	}
	on("GET", "/repository/commits/{commit}", s.serve(func(r request) any {
		return Object{"parent_ids": strings.Fields(s.Git("rev-parse", r.PathValue("commit")+"^@"))}
	}))
	on("GET", "/merge_requests", s.serve(func(r request) any {
		return page(r, s.pulls(r.FormValue("source_branch")), listed)
	}))
	on("POST", "/merge_requests", s.serve(func(r request) any {
		if len(s.pulls(r.text("source_branch"))) > 0 {
			return refusal{http.StatusConflict, "There is one for this branch already"}
		}
		return whole(s.open(r.account, Pull{
			Title:  r.text("title"),
			Body:   r.text("description"),
			Branch: r.text("source_branch"),
			Base:   r.text("target_branch"),
			Draft:  strings.HasPrefix(r.text("title"), "Draft:"),
		}))
	}))
	on("GET", "/merge_requests/{number}", s.inThread(true, func(_ request, t *thread) any { return whole(t) }))
	on("PUT", "/merge_requests/{number}", s.inThread(true, func(r request, t *thread) any {
		t.Body = cmp.Or(r.text("description"), t.Body)
		t.Base = cmp.Or(r.text("target_branch"), t.Base)
		t.updated = s.now()
		if r.text("state_event") == "close" {
			s.end(t, r.account)
		}
		return whole(t)
	}))
}

func gitlabNotes(s *StandIn, on router, below string, isPull bool) {
	said := func(n *note) Object {
		shown := Object{
			"id":         n.id,
			"author":     gitlabUser(n.author),
			"body":       n.body,
			"created_at": n.at,
			"system":     n.kind == review,
		}
		if n.kind == onLine {
			shown["type"] = "DiffNote"
			shown["position"] = Object{"position_type": "text", "new_path": n.path, "new_line": 1}
		}
		return shown
	}
	on("GET", below+"/{number}/notes", s.inThread(isPull, func(r request, t *thread) any {
		notes := slices.Clone(t.notes)
		if r.FormValue("sort") != "asc" {
			slices.Reverse(notes)
		}
		return page(r, notes, said)
	}))
	on("POST", below+"/{number}/notes", s.inThread(isPull, func(r request, t *thread) any {
		return said(s.write(t, note{author: r.account, body: r.text("body")}))
	}))
}
