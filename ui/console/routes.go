package console

import (
	"context"
	"net/http"
	"strings"
	"time"
)

const (
	signInPath  = "/sign-in/"
	sessionPath = "/s/"
)

// pages maps each path below a session's base to its page, and to what the forms on that page may do.
var pages = map[string]struct {
	show    func(*visit) page
	actions map[string]action
}{
	"/{$}":                   {showHome, homeActions},
	"/new":                   {showOrder, map[string]action{"order": order}},
	"/tasks":                 {showTasks, nil},
	"/tasks/{id}":            {showTask, taskActions},
	"/tasks/{id}/{tab}":      {showTask, taskActions},
	"/commands/{id}":         {showCommand, map[string]action{"resolve": resolve}},
	"/executions/{id}":       {showExecution, executionActions},
	"/calls":                 {showCalls, nil},
	"/calls/{id}":            {showCall, callActions},
	"/missions":              {showMissions, nil},
	"/missions/{id}":         {showMission, missionActions},
	"/schedules":             {showSchedules, scheduleActions},
	"/agents":                {showAgents, nil},
	"/agents/{project}/{id}": {showAgent, nil},
	"/audit":                 {showAudit, map[string]action{"verify": verify}},
}

type sessionKey struct{}

// entrance serves the little that needs no sign-in, and lets only a session past.
func (c *Console) entrance() http.Handler {
	inside := c.inside()
	mux := http.NewServeMux()
	mux.Handle("GET /static/{file}", static())
	mux.Handle("GET /favicon.ico", http.RedirectHandler("/static/icon.svg", http.StatusFound))
	mux.HandleFunc("GET "+signInPath+"{token}", func(w http.ResponseWriter, r *http.Request) {
		browser := browserOf(r)
		if r.Method == http.MethodHead || r.Header.Get("Sec-Purpose") != "" {
			http.Error(w, "A preview does not spend the link. Open it.", http.StatusServiceUnavailable)
		} else if s, landing := c.sessions.redeem(r.PathValue("token"), browser, time.Now()); s == nil {
			c.turnAway(w, "This link is used up", false)
		} else {
			http.SetCookie(w, s.cookie(sessionLife))
			http.SetCookie(w, s.browserCookie())
			http.Redirect(w, r, s.base+landing, http.StatusSeeOther)
		}
	})
	mux.HandleFunc(sessionPath+"{session}/", func(w http.ResponseWriter, r *http.Request) {
		s := c.sessions.find(sessionPath+r.PathValue("session")+"/", r.CookiesNamed(cookieName), time.Now())
		if s == nil {
			c.turnAway(w, "You are signed out", true)
			return
		}
		ctx, cancel := context.WithDeadline(context.WithValue(r.Context(), sessionKey{}, s), s.expires)
		defer cancel()
		defer context.AfterFunc(s.open, cancel)()
		http.StripPrefix(strings.TrimSuffix(s.base, "/"), inside).ServeHTTP(w, r.WithContext(ctx))
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { c.turnAway(w, "Sign in from a terminal", true) })
	return mux
}

// turnAway says how to sign in. With resume, the script goes on to the session that this browser last had.
func (c *Console) turnAway(w http.ResponseWriter, why string, resume bool) {
	c.render(w, http.StatusUnauthorized, page{Template: "signed-out", Title: why, Data: resume})
}

func (c *Console) inside() http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern string, serve func(*visit)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			serve(newVisit(c, r.Context().Value(sessionKey{}).(*session), w, r))
		})
	}
	for path, p := range pages {
		handle("GET "+path, func(v *visit) { v.show(p.show, nil) })
		handle("POST "+path, func(v *visit) { v.act(p.actions, p.show) })
	}
	handle("GET /patches/{id}", sendPatch)
	handle("GET /pictures/{project}/{workspace}", sendPicture)
	handle("GET /versions/{id}", sendVersion)
	handle("GET /live", followAll)
	handle("GET /live/{project}/{workspace}", followWorkspace)
	handle("/temporal/", func(v *visit) {
		serve := func(w http.ResponseWriter, r *http.Request) { c.Histories(w, r, v.session.base+"temporal") }
		http.StripPrefix("/temporal", http.HandlerFunc(serve)).ServeHTTP(v.w, v.r)
	})
	handle("POST /sign-out", func(v *visit) {
		c.sessions.signOut(v.session.browser)
		http.SetCookie(v.w, v.session.cookie(-time.Second))
		http.Redirect(v.w, v.r, v.session.base, http.StatusSeeOther)
	})
	handle("/", func(v *visit) {
		v.show(func(v *visit) page {
			v.fail(absent("there is no such page"))
			return page{}
		}, nil)
	})
	return mux
}
