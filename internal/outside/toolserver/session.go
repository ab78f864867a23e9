// Package toolserver is the client of MCP servers, and keeps their secrets. It sends a call at most once, and trusts no
// server to answer, to stop, or to keep its tools as they were. It is not API.
package toolserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mosaic-agents/mosaic/internal/basics/buildinfo"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
)

var (
	// ErrWantsSignIn means that the server takes none of the stored credentials.
	ErrWantsSignIn = errors.New("the server wants a sign-in or a new token; the owner must run `mosaic mcp add` again")
	// ErrNotSent means that a call provably never reached its tool. After any other error, the tool may have run.
	ErrNotSent = errors.New("the call was not made")

	errClosed = errors.New("the connection to the server is closed")
)

const (
	// The first revision of the protocol without a handshake, and the last one with it.
	statelessRevision = "2026-07-28"
	handshakeRevision = "2025-11-25"

	// goodbye is how long a server has to take note that a session ends.
	goodbye = time.Second
	// longestError bounds an error, which may quote the server.
	longestError = 2000
)

// Session is a connection to one server. It is safe for concurrent use.
type Session struct {
	sdk *mcp.ClientSession
	// life ends when nothing more can be sent or received, and its cause says why.
	life context.Context
	end  context.CancelCauseFunc
	// spent means that the session takes no new request, though one may still be under way.
	spent atomic.Bool
	// exit is set as soon as the server's process hangs up, which is a moment before life ends.
	exit atomic.Pointer[fault]

	noise noise
	// changes counts the server's announcements that its tools have changed.
	changes atomic.Int64
	listed  atomic.Pointer[listing]

	mu sync.Mutex
	// spellings are those of every secret that the session has held, since a server may quote an old token.
	spellings []string
}

func newSession(secrets Secrets) *Session {
	s := &Session{spellings: secrets.spellings()}
	s.life, s.end = context.WithCancelCause(context.Background())
	return s
}

// connect shakes hands in a revision of the protocol, or in the newest that the server speaks if that is empty.
func (s *Session) connect(ctx context.Context, transport mcp.Transport, revision string) error {
	client := mcp.NewClient(&mcp.Implementation{Name: "mosaic", Version: buildinfo.Version()}, &mcp.ClientOptions{
		Capabilities:   &mcp.ClientCapabilities{},
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
		// Having a handler makes the SDK subscribe. The announcements themselves end in admit.
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {},
	})
	client.AddSendingMiddleware(errorsAsResults, uncached)

	// Parts of the SDK's handshake take no notice of ctx, but all of them end with the session.
	stop := context.AfterFunc(ctx, func() { s.end(errClosed) })
	sdk, err := client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	inTime := stop()
	if err != nil {
		return err
	}
	context.AfterFunc(s.life, func() { _ = sdk.Close() })
	if !inTime {
		return ctx.Err()
	}
	s.sdk = sdk
	go func() {
		if err := sdk.Wait(); err != nil {
			s.end(fmt.Errorf("the connection to the server broke: %w", err))
		}
		s.end(errClosed)
	}()
	return nil
}

// opened ends a session whose handshake failed.
func (s *Session) opened(ctx context.Context, err error) (*Session, error) {
	if err == nil {
		return s, nil
	}
	err = s.explain(ctx, err)
	s.end(errClosed)
	return nil, err
}

// Broken reports whether a new session is needed.
func (s *Session) Broken() bool { return s.spent.Load() || s.life.Err() != nil }

// Close ends the session, and whatever is under way in it. It takes a second at most.
func (s *Session) Close() {
	s.spent.Store(true)
	go func() { _ = s.sdk.Close() }()
	select {
	case <-s.life.Done():
	case <-time.After(goodbye):
		s.end(errClosed)
	}
}

// within gives a context that also ends with the session.
func (s *Session) within(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.life, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

func (s *Session) alsoHide(secrets Secrets) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, spelling := range secrets.spellings() {
		if !slices.Contains(s.spellings, spelling) {
			s.spellings = append(s.spellings, spelling)
		}
	}
}

func (s *Session) hide(text string) string {
	s.mu.Lock()
	spellings := s.spellings
	s.mu.Unlock()
	return hide(text, spellings)
}

// fault is an error whose text is all that a reader needs, whatever the SDK and net/http wrap around it.
type fault struct {
	text  string
	cause error
}

func (f *fault) Error() string { return f.text }
func (f *fault) Unwrap() error { return f.cause }

func faultf(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	return &fault{text: err.Error(), cause: err}
}

// explain gives the first cause of a failure, with no secret in its text.
func (s *Session) explain(ctx context.Context, err error) error {
	plain, isPlain := errors.AsType[*fault](err)
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		err = &fault{text: "the server did not answer in time", cause: ctx.Err()}
	case ctx.Err() != nil:
		err = &fault{text: "the wait for the server was cancelled", cause: ctx.Err()}
	case isPlain:
		err = plain
	case s.life.Err() != nil:
		err = context.Cause(s.life)
	case errors.Is(err, mcp.ErrConnectionClosed):
		s.spent.Store(true)
		err = fmt.Errorf("the connection to the server broke: %w", err)
	}
	return &fault{text: inert.Clip(inert.Valid(s.hide(err.Error())), longestError), cause: err}
}
