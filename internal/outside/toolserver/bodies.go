package toolserver

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"mime"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// guard bounds a response's body, and calls done when that is closed.
func (s *Session) guard(response *http.Response, done func()) io.ReadCloser {
	body := guarded{body: response.Body, done: done}
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if kind == "text/event-stream" && response.StatusCode/100 == 2 {
		body.Reader = &events{session: s, from: bufio.NewReader(response.Body)}
	} else {
		body.Reader = &oneMessage{session: s, from: response.Body}
	}
	return body
}

type guarded struct {
	io.Reader
	body io.Closer
	done func()
}

func (g guarded) Close() error {
	defer g.done()
	return g.body.Close()
}

// oneMessage ends the session if a body is too large.
type oneMessage struct {
	session *Session
	from    io.Reader
	size    int
}

func (m *oneMessage) Read(into []byte) (int, error) {
	n, err := m.from.Read(into)
	m.size += n
	if m.size > maxMessage {
		m.session.end(errTooLarge)
		return 0, errTooLarge
	}
	return n, err
}

// events is a stream of server-sent events, less the data of those that the session does not admit.
type events struct {
	session *Session
	from    *bufio.Reader
	ready   bytes.Buffer
	err     error
}

func (e *events) Read(into []byte) (int, error) {
	for e.ready.Len() == 0 {
		if e.err != nil {
			return 0, e.err
		}
		e.err = e.next()
		if errors.Is(e.err, errTooLarge) {
			e.session.end(e.err)
		}
	}
	return e.ready.Read(into)
}

// next makes one event ready. Its other fields always pass, since they say where and when to resume.
func (e *events) next() error {
	var fields, data []byte
	size := 0
	for {
		line, err := readLine(e.from, maxMessage-size)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		size += len(line)
		line = bytes.TrimRight(line, "\r\n")
		if value, isData := bytes.CutPrefix(line, []byte("data:")); isData {
			data = append(data, value...) // JSON needs no line feed between them
		} else if len(line) > 0 {
			fields = append(append(fields, line...), '\n')
		}
		if len(line) == 0 || err != nil {
			e.pass(fields, data, size)
			return err
		}
	}
}

func (e *events) pass(fields, data []byte, size int) {
	e.ready.Write(fields)
	message, err := jsonrpc.DecodeMessage(data)
	if err != nil {
		e.session.hear(size)
	} else if e.session.admit(message, size) {
		e.ready.WriteString("data:")
		e.ready.Write(data)
		e.ready.WriteByte('\n')
	}
	e.ready.WriteByte('\n')
}
