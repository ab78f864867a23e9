package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mosaic-agents/mosaic/schemas"
)

// daemon serves one connection, and can be suspended.
type daemon struct {
	net.Conn
	accepted, suspended atomic.Bool
	closed              chan struct{}
}

func (d *daemon) Accept() (net.Conn, error) {
	if d.accepted.Swap(true) {
		<-d.closed
		return nil, net.ErrClosed
	}
	return d, nil
}

func (d *daemon) Addr() net.Addr { return d.LocalAddr() }

// Write loses all that a suspended daemon would have said.
func (d *daemon) Write(p []byte) (int, error) {
	if d.suspended.Load() {
		return len(p), nil
	}
	return d.Conn.Write(p)
}

// slowDaemon takes ten minutes over each request.
func slowDaemon(t *testing.T) (*daemon, *Client) {
	near, far := net.Pipe()
	d := &daemon{Conn: far, closed: make(chan struct{})}
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	serve := func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-time.After(10 * time.Minute):
		case <-r.Context().Done():
		}
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, `{"outcome": "succeeded", "response": {"outcome": "succeeded", "data": {}}, "data": {}}`)
	}
	server := &http.Server{Protocols: &protocols, Handler: http.HandlerFunc(serve)}
	go func() { _ = server.Serve(d) }() // it ends when it is closed
	t.Cleanup(func() {
		close(d.closed)
		server.Close()
	})
	return d, newClient(func(context.Context) (net.Conn, error) { return near, nil })
}

func TestACallLastsAsLongAsTheDaemonIsAliveAndNoLonger(t *testing.T) {
	request := func() *schemas.Request {
		return &schemas.Request{Operation: schemas.OpStatusRead, Scope: schemas.System()}
	}
	calls := map[string]func(context.Context, *Client) error{
		"status": func(ctx context.Context, c *Client) error {
			_, err := c.Status(ctx)
			return err
		},
		"request": func(ctx context.Context, c *Client) error {
			_, err := Do[struct{}](ctx, c, request(), schemas.ReadStatus{})
			return err
		},
		"upload": func(ctx context.Context, c *Client) error {
			_, err := c.Upload(ctx, strings.NewReader(strings.Repeat("x", 4<<20)))
			return err
		},
		"stream": func(ctx context.Context, c *Client) error {
			_, err := Stream[struct{}](ctx, c, request(), schemas.ReadStatus{}, strings.NewReader("input"), nil)
			return err
		},
	}
	outcomes := map[time.Duration]error{0: ErrUnresponsive, time.Minute: ErrUnresponsive, time.Hour: nil}
	for name, call := range calls {
		for when, want := range outcomes {
			t.Run(fmt.Sprintf("%s, suspended after %s", name, when), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					d, c := slowDaemon(t)
					d.suspended.Store(when == 0)
					defer time.AfterFunc(when, func() { d.suspended.Store(true) }).Stop()
					ctx, cancel := context.WithTimeout(t.Context(), when+(silentSeconds+1)*time.Second)
					defer cancel()
					if err := call(ctx, c); !errors.Is(err, want) {
						t.Errorf("got %v, want %v", err, want)
					}
				})
			})
		}
	}
}
