package toolserver

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mosaic-agents/mosaic/schemas"
)

const name schemas.ID = "server"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func mentions(t *testing.T, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(text), part) {
			t.Errorf("%q is missing from: %.2000v", part, text)
		}
	}
}

func within(t *testing.T, limit time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	return ctx
}

func soon(t *testing.T) context.Context { return within(t, time.Minute) }

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for ctx := soon(t); !condition(); time.Sleep(5 * time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatalf("it never came about that %s", what)
		}
	}
}

func call(t *testing.T, s *Session, tool schemas.Label, arguments string) Result {
	t.Helper()
	result, err := s.Call(soon(t), tool, []byte(arguments))
	check(t, err)
	return result
}

func pin(t *testing.T, s *Session, tool schemas.Label) schemas.ServedTool {
	t.Helper()
	tools, err := s.Tools(soon(t))
	check(t, err)
	pinned, ok := Find(tools, tool)
	if !ok {
		t.Fatalf("there is no tool %s among %v", tool, tools)
	}
	return pinned
}

func mayHaveRun(t *testing.T, err error, says ...string) {
	t.Helper()
	if err == nil || errors.Is(err, ErrNotSent) {
		t.Fatalf("the call may have run, but its error is %v", err)
	}
	mentions(t, err, says...)
}

func notSent(t *testing.T, err error, says ...string) {
	t.Helper()
	if !errors.Is(err, ErrNotSent) {
		t.Fatalf("the call never ran, but its error is %v", err)
	}
	mentions(t, err, says...)
}

// request is what a hand-written server has been sent.
type request struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Cursor       string          `json:"cursor"`
		Capabilities json.RawMessage `json:"capabilities"`
	} `json:"params"`
}

// reply is a hand-written server's way back, on either transport.
type reply struct {
	request
	io.Writer
	// prefix and suffix frame a message.
	prefix, suffix string
	die            func()
}

func (r reply) send(message string) bool {
	_, err := io.WriteString(r, r.prefix+message+r.suffix)
	if flusher, ok := r.Writer.(http.Flusher); ok {
		flusher.Flush()
	}
	return err == nil
}

func (r reply) result(body string) {
	r.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, r.ID, body))
}
func (r reply) text(text string) { r.result(`{"content":[{"type":"text","text":"` + text + `"}]}`) }

func (r reply) fail(code int, message string) {
	r.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`, r.ID, code, message))
}

// fake is a hand-written server with one tool, act. It speaks an old revision unless it is modern.
type fake struct {
	modern bool
	// on replaces what it does for a method.
	on    map[string]func(reply)
	calls atomic.Int32
}

func onCall(do func(reply)) *fake { return &fake{on: map[string]func(reply){methodCall: do}} }

func (f *fake) handle(r reply) {
	if r.Method == methodCall {
		f.calls.Add(1)
	}
	switch own := f.on[r.Method]; {
	case own != nil:
		own(r)
	case r.ID == nil || r.Method == "":
	case r.Method == "initialize" && !f.modern:
		r.result(`{"protocolVersion":"2025-03-26","capabilities":{"tools":{}},"serverInfo":{"name":"f","version":"1"}}`)
	case r.Method == "server/discover" && f.modern:
		r.result(`{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`)
	case r.Method == "tools/list":
		r.result(`{"tools":[{"name":"act","inputSchema":{"type":"object"}}]}`)
	case r.Method == methodCall:
		r.text("done")
	default:
		r.fail(-32601, "no such method")
	}
}

// overPipes reads nothing while a handler runs.
func (f *fake) overPipes(ctx context.Context, _ *testing.T, secrets Secrets) (*Session, error) {
	input, to := io.Pipe()
	from, output := io.Pipe()
	go func() {
		for lines := bufio.NewScanner(input); lines.Scan(); {
			r := reply{Writer: output, suffix: "\n", die: func() { _ = output.Close() }}
			_ = json.Unmarshal(lines.Bytes(), &r.request)
			f.handle(r)
		}
	}()
	return OverStreams(ctx, to, from, secrets)
}

func (f *fake) ServeHTTP(w http.ResponseWriter, sent *http.Request) {
	r := reply{Writer: w, prefix: "data: ", suffix: "\r\n\r\n", die: func() { panic(http.ErrAbortHandler) }}
	body, _ := io.ReadAll(sent.Body)
	_ = json.Unmarshal(body, &r.request)
	switch {
	case sent.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case r.ID == nil || r.Method == "":
		w.WriteHeader(http.StatusAccepted)
	default:
		w.Header().Set("Content-Type", "text/event-stream")
		f.handle(r)
	}
}

func (f *fake) overLoopback(ctx context.Context, t *testing.T, secrets Secrets) (*Session, error) {
	secrets.URL = serve(t, f)
	return OverHTTP(ctx, secrets.URL, stored(t, secrets), name)
}

func serve(t *testing.T, handler http.Handler) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL + "/mcp"
}

func stored(t *testing.T, secrets Secrets) Store {
	store := Store{Dir: t.TempDir()}
	check(t, store.Save(name, secrets))
	return store
}

type transport func(*fake, context.Context, *testing.T, Secrets) (*Session, error)

func (over transport) open(t *testing.T, f *fake) *Session {
	t.Helper()
	s, err := over(f, soon(t), t, Secrets{})
	check(t, err)
	t.Cleanup(s.Close)
	return s
}

var (
	overPipes    transport = (*fake).overPipes
	overLoopback transport = (*fake).overLoopback
)

func onEachTransport(t *testing.T, test func(*testing.T, transport)) {
	t.Run("stdio", func(t *testing.T) { test(t, overPipes) })
	t.Run("http", func(t *testing.T) { test(t, overLoopback) })
}

func dial(t *testing.T, url string, store Store) *Session {
	t.Helper()
	s, err := OverHTTP(soon(t), url, store, name)
	check(t, err)
	t.Cleanup(s.Close)
	return s
}
