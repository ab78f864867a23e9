package client

import (
	"errors"
	"net"
	"net/http"
	"os"
	"time"
)

// ErrUnresponsive means that the daemon holds its socket and gives no sign of life, as when it is suspended.
// A request may have been sent.
var ErrUnresponsive = errors.New("the daemon does not answer")

// silentSeconds is how long the daemon may say nothing at all. It answers pings whatever its requests are doing,
// so a call may take as long as the daemon is alive.
const silentSeconds = 10

// pings keeps a quiet connection talking. It is [watched] that gives one up.
func pings() *http.HTTP2Config {
	return &http.HTTP2Config{SendPingTimeout: 2 * time.Second, PingTimeout: 24 * time.Hour}
}

// watched is a connection that fails once the daemon has been silent for too long.
type watched struct{ net.Conn }

// Read waits a second at a time, so that any time for which this process is itself suspended counts as one.
func (w watched) Read(p []byte) (int, error) {
	for range silentSeconds {
		_ = w.SetReadDeadline(time.Now().Add(time.Second)) // if the connection is closed, the read says so
		n, err := w.Conn.Read(p)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
	}
	return 0, ErrUnresponsive
}
