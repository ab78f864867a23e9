package toolserver

import (
	"bufio"
	"errors"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const (
	maxMessage = 16 << 20
	// maxNoise bounds what a server may send in a minute that answers nothing: log lines, notifications and requests.
	maxNoise = 64 << 20
	// A short line still takes time to read, and a request takes a goroutine to answer. They count as this much.
	leastNoise   = 256
	requestNoise = 256 << 10
)

var (
	errTooLarge = faultf("the server flooded the connection: one message is over 16 MiB; ask it for less at a time")
	errNoisy    = faultf("the server flooded the connection with log lines, notifications or requests, and was cut off")
)

// noise is what a server has sent unasked in the present minute.
type noise struct {
	mu    sync.Mutex
	since time.Time
	bytes int
}

// hear counts something that answers nothing, and ends the session if there is too much of that.
func (s *Session) hear(size int) {
	n := &s.noise
	n.mu.Lock()
	defer n.mu.Unlock()
	if time.Since(n.since) > time.Minute {
		n.since = time.Now()
		n.bytes = 0
	}
	n.bytes += max(size, leastNoise)
	if n.bytes > maxNoise {
		s.end(errNoisy)
	}
}

// admit reports whether the SDK is to see a message. It sees no notification, since it queues those without bound.
func (s *Session) admit(message jsonrpc.Message, size int) bool {
	request, isRequest := message.(*jsonrpc.Request)
	if !isRequest {
		return true
	}
	if request.IsCall() {
		s.hear(max(size, requestNoise))
		return true
	}
	if request.Method == "notifications/tools/list_changed" {
		s.changes.Add(1)
	}
	s.hear(size)
	return false
}

// readLine gives a line with its ending, or errTooLarge. At the end of the input it gives what is left, and io.EOF.
func readLine(from *bufio.Reader, limit int) ([]byte, error) {
	var line []byte
	for {
		part, err := from.ReadSlice('\n')
		if len(line)+len(part) > limit {
			return nil, errTooLarge
		}
		line = append(line, part...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}
