package toolserver

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
)

var errDeaf = faultf("the server has stopped reading its input")

// OverStreams speaks to a process on its standard streams, and closes them when the session ends or fails to start.
// Only the handshake is bound by ctx.
func OverStreams(ctx context.Context, to io.WriteCloser, from io.ReadCloser, secrets Secrets) (*Session, error) {
	s := newSession(secrets)
	p := &pipes{session: s, to: to, incoming: make(chan jsonrpc.Message), turn: make(chan struct{}, 1)}
	context.AfterFunc(s.life, func() { _ = to.Close() })
	context.AfterFunc(s.life, func() { _ = from.Close() })
	go p.receive(bufio.NewReaderSize(from, 64<<10))

	// The old handshake goes first. Some old servers exit or fall silent at any other first message, and a process
	// cannot be tried twice, while a server of the new revision alone answers with an error and carries on.
	err := s.connect(ctx, p, handshakeRevision)
	if answered(err) != nil {
		err = s.connect(ctx, p, statelessRevision)
	}
	return s.opened(ctx, err)
}

// pipes is a transport of one message a line. Unlike the SDK's, it passes over log lines, and a write can time out.
type pipes struct {
	session  *Session
	to       io.Writer
	incoming chan jsonrpc.Message
	// turn is held while a line is written.
	turn chan struct{}
}

func (p *pipes) receive(from *bufio.Reader) {
	s := p.session
	var lastLogged []byte
	for s.life.Err() == nil {
		line, err := readLine(from, maxMessage)
		if errors.Is(err, errTooLarge) {
			s.end(err)
			return
		}
		if message := messageIn(line); message != nil {
			lastLogged = nil
			p.deliver(message, len(line))
		} else {
			s.hear(len(line))
			if len(bytes.TrimSpace(line)) > 0 {
				lastLogged = line
			}
		}
		if err != nil {
			p.hangUp(lastLogged)
			return
		}
	}
}

// messageIn gives nil for a line of a log.
func messageIn(line []byte) jsonrpc.Message {
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
	if !bytes.HasPrefix(line, []byte("{")) {
		return nil
	}
	message, err := jsonrpc.DecodeMessage(line)
	if err != nil {
		return nil
	}
	return message
}

func (p *pipes) deliver(message jsonrpc.Message, size int) {
	if p.session.admit(message, size) {
		select {
		case p.incoming <- message:
		case <-p.session.life.Done():
		}
	}
}

// hangUp ends the session once the SDK has dealt with the last message, which may be the answer to a call.
func (p *pipes) hangUp(lastLogged []byte) {
	s := p.session
	exit := &fault{text: "the server exited or closed its output"}
	if lastLogged != nil {
		exit.text += "; it last printed: " + inert.Line(s.hide(string(bytes.TrimSpace(lastLogged))), 300)
	}
	s.exit.Store(exit)
	s.spent.Store(true)
	select {
	case p.incoming <- nil:
	case <-s.life.Done():
	}
	s.end(exit)
}

// Connect gives a connection whose end leaves the pipes open for another handshake.
func (p *pipes) Connect(context.Context) (mcp.Connection, error) {
	open, shut := context.WithCancel(p.session.life)
	return &pipeConnection{pipes: p, open: open, shut: shut}, nil
}

type pipeConnection struct {
	*pipes
	open context.Context
	shut context.CancelFunc
}

func (c *pipeConnection) SessionID() string { return "" }

func (c *pipeConnection) Close() error {
	c.shut()
	return nil
}

func (c *pipeConnection) Read(context.Context) (jsonrpc.Message, error) {
	for {
		select {
		case message := <-c.incoming:
			if message != nil {
				return message, nil
			}
		case <-c.open.Done():
			return nil, io.EOF
		}
	}
}

func (c *pipeConnection) Write(ctx context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	select {
	case c.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	case <-c.open.Done():
		return io.ErrClosedPipe
	}
	call := attemptAt(ctx, message)
	call.mark(true)
	written := make(chan error, 1)
	go func() {
		n, err := c.to.Write(append(line, '\n'))
		if n == 0 {
			call.mark(false)
		}
		<-c.turn
		written <- err
	}()
	select {
	case err := <-written:
		return c.unlessFailed(err)
	case <-ctx.Done():
		c.abandon(written)
		return ctx.Err()
	case <-c.open.Done():
		return io.ErrClosedPipe
	}
}

// unlessFailed ends the session after a failed write. It first waits for the output to end, which tells more.
func (c *pipeConnection) unlessFailed(err error) error {
	if err == nil {
		return nil
	}
	select {
	case <-c.session.life.Done():
	case <-time.After(100 * time.Millisecond):
		c.session.end(errDeaf)
	}
	return context.Cause(c.session.life)
}

// abandon ends the session if a write is stuck, since nothing can follow half a line.
func (c *pipeConnection) abandon(written <-chan error) {
	select {
	case <-written:
	case <-time.After(100 * time.Millisecond):
		c.session.end(errDeaf)
	}
}
