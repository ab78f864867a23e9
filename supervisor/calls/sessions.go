package calls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/outside/toolserver"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/background"
	"github.com/mosaic-agents/mosaic/supervisor/commands"
	"github.com/mosaic-agents/mosaic/supervisor/observe"
)

const (
	defaultTimeout = 2 * time.Minute
	// logBytes is how much of a server's log explains its failure.
	logBytes = 2000
)

// Sessions keeps each execution's connections to MCP servers. A server is started at its first call, and lasts as long
// as the execution. It is safe for concurrent use.
type Sessions struct {
	Journal *records.Journal
	Jobs    *background.Group
	Builder commands.Builder
	Secrets toolserver.Store

	opening background.Locks
	open    sync.Map
	// attempts has the requester of each call that is about to be made.
	attempts sync.Map
}

// Server is an MCP server as policy has it now.
type Server struct {
	Ref schemas.RegistryRef
	schemas.ToolServer
}

// Patience is how long it may take to start, or to answer.
func (s Server) Patience() time.Duration { return cmp.Or(s.Timeout.Duration(), defaultTimeout) }

// Session is one execution's connection to one server.
type Session struct {
	Server Server
	// CommandID is the server's, if it runs here.
	CommandID schemas.ID

	client  *toolserver.Session
	process *commands.Process
	// hangUp closes the streams, and forget ends the wait for the execution's end.
	hangUp, forget func()
}

// Starter has a server's command admitted, and returns once that runs.
type Starter func(context.Context, *commands.Server) (schemas.ID, error)

// For gives a session whose server still offers a tool as it was pinned.
func (s *Sessions) For(
	ctx context.Context, e schemas.Execution, server Server, tool schemas.ServedTool, start Starter,
) (*Session, error) {
	name := fmt.Sprintf("%s/%s", e.ID, server.Ref.ID)
	unlock, err := s.opening.Lock(ctx, name)
	if err != nil {
		return nil, err
	}
	defer unlock()
	ctx, cancel := context.WithTimeout(ctx, server.Patience())
	defer cancel()

	session := s.usable(name, server)
	if session == nil {
		session = &Session{Server: server, hangUp: func() {}, forget: func() {}}
		if err := s.connect(ctx, e, session, start); err != nil {
			return nil, session.fail(ctx, "did not start", err)
		}
		s.keep(name, e, session)
	}
	if err := session.client.Check(ctx, tool); err != nil && (ctx.Err() != nil || session.client.Broken()) {
		return nil, session.fail(ctx, "did not list its tools", err)
	} else if err != nil {
		return nil, schemas.Refuse(schemas.ReasonStaleRevision, "the MCP server %s: %s", server.Ref.ID, err)
	}
	return session, nil
}

// usable gives the session that is open under a name, unless it has broken or its policy has changed.
func (s *Sessions) usable(name string, server Server) *Session {
	found, exists := s.open.Load(name)
	if !exists {
		return nil
	}
	session := found.(*Session)
	if session.Server.Ref == server.Ref && !session.client.Broken() {
		return session
	}
	s.open.Delete(name)
	session.end()
	return nil
}

func (s *Sessions) connect(ctx context.Context, e schemas.Execution, session *Session, start Starter) (err error) {
	server := session.Server
	if server.URL != "" {
		session.client, err = toolserver.OverHTTP(ctx, server.URL, s.Secrets, server.Ref.ID)
		return err
	}
	line, err := s.lineTo(server)
	if err != nil {
		return err
	}
	session.hangUp = line.hangUp
	if session.CommandID, err = start(ctx, line.server); err != nil {
		return err
	}
	session.process = s.Builder.Backgrounds.Find(e.ID, session.CommandID)
	session.client, err = line.connect(ctx)
	return err
}

// keep holds a session until its execution stops, which also ends a server that runs here.
func (s *Sessions) keep(name string, e schemas.Execution, session *Session) {
	kept, forget := context.WithCancel(context.Background())
	session.forget = forget
	s.open.Store(name, session)
	s.Jobs.Start("session "+string(schemas.NewID()), func(ctx context.Context) error {
		open, closed := observe.WhileOpen(ctx, s.Journal, e)
		defer closed()
		select {
		case <-open.Done():
		case <-kept.Done():
		}
		s.open.CompareAndDelete(name, session)
		session.client.Close()
		session.hangUp()
		return nil
	})
}

// end stops the server, and returns the end of its log.
func (s *Session) end() (log string) {
	s.forget()
	if s.client != nil {
		s.client.Close()
	}
	if s.process == nil {
		s.hangUp()
		return ""
	}
	s.process.Settle(lastWords)
	s.hangUp()
	s.process.Stop()
	said, _ := s.process.Unread()
	return string(said)
}

// lastWords is how long a server that has been hung up on may take to end by itself.
const lastWords = 200 * time.Millisecond

// fail ends a session before any call was recorded, and says why.
func (s *Session) fail(ctx context.Context, what string, why error) error {
	words := s.Server.explain(ctx, why)
	text := withLog(fmt.Sprintf("the MCP server %s %s: %s", s.Server.Ref.ID, what, words), s.end())
	return schemas.Refuse(schemas.ReasonMissingState, "%s", text)
}

// explain puts a failure to speak with a server into words.
func (s Server) explain(ctx context.Context, why error) string {
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Sprintf("no answer came within %s", s.Patience())
	case errors.Is(why, toolserver.ErrWantsSignIn):
		return fmt.Sprintf("it takes none of the stored credentials; the owner must run `mosaic mcp add %s` again", s.Ref.ID)
	}
	return inert.Line(why.Error(), logBytes)
}

func withLog(text, log string) string {
	log = strings.TrimSpace(log)
	if log == "" {
		return text
	}
	return text + "\nIts log ends:\n" + inert.Valid(log[max(0, len(log)-logBytes):])
}

// line is the pair of pipes to a server that runs here.
type line struct {
	server  *commands.Server
	secrets toolserver.Secrets
	to      *io.PipeWriter
	from    *io.PipeReader
}

func (s *Sessions) lineTo(server Server) (line, error) {
	secrets, err := s.Secrets.Load(server.Ref.ID)
	input, to := io.Pipe()
	from, output := io.Pipe()
	return line{secrets: secrets, to: to, from: from, server: &commands.Server{
		Name:       server.Ref.ID,
		ToolServer: server.ToolServer,
		Secrets:    secrets.Env,
		Hide:       secrets.Hide,
		Input:      input,
		Output:     output,
	}}, err
}

func (l line) connect(ctx context.Context) (*toolserver.Session, error) {
	return toolserver.OverStreams(ctx, l.to, l.from, l.secrets)
}

func (l line) hangUp() {
	_ = l.to.Close() // a pipe's end always closes
	_ = l.from.Close()
}
