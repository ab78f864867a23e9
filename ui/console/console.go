// Package console is the daemon's web interface. A page learns and does everything by asking the broker as
// the person who signed in, so it can do nothing that the CLI could not. It is not API.
package console

import (
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

// Console opens no port before its first sign-in. It is safe for concurrent use.
type Console struct {
	Broker *broker.Broker
	// Address is the loopback address to listen at.
	Address string
	// Histories serves the Temporal UI, whose paths the browser knows to start with base.
	Histories func(w http.ResponseWriter, r *http.Request, base string)
	// Namespace is the one that holds this daemon's workflows.
	Namespace string
	// Repositories lists the git folders of a project's checkouts on this machine. It may be nil.
	Repositories func(project schemas.ID) []string

	sessions  sessions
	standings remembered[flows.Standing]
	// lookedFor has the results that a branch was searched for.
	lookedFor remembered[struct{}]
	verified  atomic.Pointer[verification]

	mu     sync.Mutex
	server *http.Server
	origin string
	closed bool
	// busy counts the listener and the requests, none of which may outlive the journal.
	busy sync.WaitGroup
}

// SignIn mints a link that signs one browser in as who, and leads it to a page.
func (c *Console) SignIn(who schemas.Actor, page string) (schemas.ConsoleLink, error) {
	origin, err := c.listen()
	if err != nil {
		return schemas.ConsoleLink{}, err
	}
	token, expires := c.sessions.invite(who, page, time.Now())
	return schemas.ConsoleLink{URL: origin + signInPath + token, ExpiresAt: schemas.At(expires)}, nil
}

func (c *Console) listen() (origin string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.closed:
		return "", schemas.Refuse(schemas.ReasonMissingState, "the daemon is stopping; try again")
	case c.server != nil:
		return c.origin, nil
	case c.Address == "":
		return "", schemas.Refuse(schemas.ReasonUnsupportedCapability,
			"the console is turned off; give console.listen an address, such as 127.0.0.1:0")
	}
	listener, err := net.Listen("tcp", c.Address)
	if err != nil {
		return "", schemas.Refuse(schemas.ReasonUnsupportedCapability,
			"the console cannot start: %s; choose another address in console.listen", err)
	}
	server := &http.Server{
		Handler:           c.counted(guard(c.entrance())),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       time.Minute,
		ErrorLog:          slog.NewLogLogger(c.Broker.Log.Handler(), slog.LevelWarn),
	}
	c.server = server
	c.origin = "http://" + listener.Addr().String()
	c.busy.Go(func() { _ = server.Serve(listener) }) // it ends only when it is closed
	c.Broker.Log.Info("console listening", "address", listener.Addr().String())
	return c.origin, nil
}

func (c *Console) counted(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		open := !c.closed
		if open {
			c.busy.Add(1)
			defer c.busy.Done()
		}
		c.mu.Unlock()
		if open {
			next.ServeHTTP(w, r)
		}
	})
}

// Close drops every connection, and waits for the requests that were on them.
func (c *Console) Close() {
	c.mu.Lock()
	c.closed = true
	server := c.server
	c.mu.Unlock()
	if server != nil {
		server.Close()
	}
	c.busy.Wait()
}
