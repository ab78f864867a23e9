// Package loopback receives the redirect that ends an OAuth sign-in in the user's browser. It is not API.
package loopback

import (
	"crypto/subtle"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Callback waits on a port of 127.0.0.1 for one redirect.
type Callback struct {
	// URL is where the browser is to come back, and Address its host and port.
	URL, Address string

	path, state string
	listener    net.Listener
	server      *http.Server
	arrived     chan url.Values
}

// Listen takes a free port. Close gives it up.
func Listen(path string) (*Callback, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	c := &Callback{Address: listener.Addr().String(), path: path, listener: listener, arrived: make(chan url.Values, 1)}
	c.URL = "http://" + c.Address + path
	c.server = &http.Server{Handler: http.HandlerFunc(c.serve), ReadHeaderTimeout: 10 * time.Second}
	return c, nil
}

// Await gives the query of the first redirect that has this state. Others are turned away, and end nothing.
func (c *Callback) Await(state string) <-chan url.Values {
	c.state = state
	go func() { _ = c.server.Serve(c.listener) }()
	return c.arrived
}

// Paste takes the address at which a browser on another machine ended.
func (c *Callback) Paste(address string) error {
	u, err := url.Parse(strings.Trim(address, " \t\r\n\"'<>"))
	if err != nil || !u.Query().Has("state") {
		return errors.New("that is not the address at which the browser ended; copy all of it from the address bar")
	}
	return c.take(u.Query())
}

func (c *Callback) take(query url.Values) error {
	if subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(c.state)) != 1 {
		return errors.New("that belongs to another sign-in; use the link that was printed last")
	}
	select {
	case c.arrived <- query:
	default: // it came twice
	}
	return nil
}

func (c *Callback) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if r.URL.Path != c.path {
		http.NotFound(w, r)
	} else if err := c.take(r.URL.Query()); err != nil {
		http.Error(w, "Mosaic: "+err.Error(), http.StatusBadRequest)
	} else {
		_, _ = io.WriteString(w, "Mosaic has the answer. Close this tab, and go back to the terminal.\n")
	}
}

// Close stops listening.
func (c *Callback) Close() {
	_ = c.server.Close()
	_ = c.listener.Close() // the server has it only once it serves
}
