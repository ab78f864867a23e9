package console

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mosaic-agents/mosaic/schemas"
)

const (
	invitationLife    = 10 * time.Minute
	sessionLife       = 24 * time.Hour
	cookieName        = "mosaic-console"
	browserCookieName = "mosaic-browser"
)

// session is one browser's sign-in. A browser sends a host's cookies to all its ports, and so to any
// program that listens on this machine. So the cookie is bound to a random path, which such a program
// does not know, and a request needs both: neither a URL nor a cookie is enough alone.
type session struct {
	actor schemas.Actor
	// base starts every URL of the session.
	base, secret string
	// browser is the same for all the sessions of one browser. It opens nothing.
	browser string
	// connection is how executions know this browser.
	connection schemas.ID
	expires    time.Time
	// open ends at sign-out, and takes the session's streams with it.
	open     context.Context
	end      context.CancelFunc
	reading  reading
	sendings sendings
}

type invitation struct {
	actor   schemas.Actor
	page    string
	expires time.Time
}

// sessions are kept in memory alone, so stopping the daemon signs everybody out.
type sessions struct {
	mu      sync.Mutex
	invited map[string]invitation
	byBase  map[string]*session
}

func (all *sessions) invite(actor schemas.Actor, page string, now time.Time) (token string, expires time.Time) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.invited == nil {
		all.invited = map[string]invitation{}
		all.byBase = map[string]*session{}
	}
	maps.DeleteFunc(all.invited, func(_ string, i invitation) bool { return now.After(i.expires) })
	maps.DeleteFunc(all.byBase, func(_ string, s *session) bool { return !s.valid(now) })
	token = rand.Text()
	expires = now.Add(invitationLife)
	all.invited[token] = invitation{actor, page, expires}
	return token, expires
}

// redeem spends an invitation, and returns nil if there is none to spend.
func (all *sessions) redeem(token, browser string, now time.Time) (s *session, page string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	invited, ok := all.invited[token]
	delete(all.invited, token)
	if !ok || now.After(invited.expires) {
		return nil, ""
	}
	s = &session{
		actor:      invited.actor,
		base:       sessionPath + strings.ToLower(rand.Text()[:16]) + "/",
		secret:     rand.Text(),
		browser:    browser,
		connection: schemas.NewID(),
		expires:    now.Add(sessionLife),
	}
	s.open, s.end = context.WithCancel(context.Background())
	all.byBase[s.base] = s
	return s, strings.TrimPrefix(invited.page, "/")
}

// signOut ends every session of a browser.
func (all *sessions) signOut(browser string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, s := range all.byBase {
		if s.browser == browser {
			s.end()
		}
	}
}

// browserOf names the browser that signs in as it was named the last time, or else anew.
func browserOf(r *http.Request) string {
	if cookie, err := r.Cookie(browserCookieName); err == nil && cookie.Value != "" {
		return cookie.Value
	}
	return rand.Text()
}

// browserCookie is sent only with a sign-in, and lasts as long as the session that it came with.
func (s *session) browserCookie() *http.Cookie {
	cookie := s.cookie(sessionLife)
	cookie.Name = browserCookieName
	cookie.Value = s.browser
	cookie.Path = signInPath
	return cookie
}

// find tries every cookie of our name, since a page on another port can add one.
func (all *sessions) find(base string, cookies []*http.Cookie, now time.Time) *session {
	all.mu.Lock()
	defer all.mu.Unlock()
	s := all.byBase[base]
	if s == nil || !s.valid(now) || !slices.ContainsFunc(cookies, func(cookie *http.Cookie) bool {
		return subtle.ConstantTimeCompare([]byte(cookie.Value), []byte(s.secret)) == 1
	}) {
		return nil
	}
	return s
}

func (s *session) valid(now time.Time) bool { return s.open.Err() == nil && now.Before(s.expires) }

func (s *session) cookie(life time.Duration) *http.Cookie {
	return &http.Cookie{
		Name:     cookieName,
		Value:    s.secret,
		Path:     s.base,
		MaxAge:   int(life.Seconds()),
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode,
	}
}
