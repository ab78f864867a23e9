package engine

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
)

// maxRecordBytes bounds a line from the engine. The longest repeats a whole turn.
const maxRecordBytes = 256 << 20

// command is a line of Pi's standard input.
type command struct {
	Type      string  `json:"type"`
	ID        string  `json:"id,omitempty"`
	Message   string  `json:"message,omitempty"`
	Images    []image `json:"images,omitempty"`
	Since     string  `json:"since,omitempty"`
	Cancelled bool    `json:"cancelled,omitempty"`
}

// response answers the command with the same ID.
type response struct {
	ID, Error string
	Success   bool
	Data      json.RawMessage
}

// rpc sends commands in order, without ever blocking on a Pi that has stopped
// reading, and pairs them with their responses.
type rpc struct {
	life   context.Context
	outbox chan []byte

	mu      sync.Mutex
	sent    int
	waiting map[string]chan response
}

func newRPC(life context.Context) *rpc {
	return &rpc{life: life, outbox: make(chan []byte, 16), waiting: map[string]chan response{}}
}

func (r *rpc) write(stdin io.Writer) error {
	for {
		select {
		case <-r.life.Done():
			return nil
		case line := <-r.outbox:
			if _, err := stdin.Write(line); err != nil {
				return errHungUp
			}
		}
	}
}

// tell sends a command whose response does not matter.
func (r *rpc) tell(c command) {
	select {
	case r.outbox <- encode(c):
	case <-r.life.Done():
	}
}

// ask sends a command. Its response never arrives if the engine dies first.
func (r *rpc) ask(c command) <-chan response {
	answer := make(chan response, 1)
	r.mu.Lock()
	r.sent++
	c.ID = strconv.Itoa(r.sent)
	r.waiting[c.ID] = answer
	r.mu.Unlock()
	r.tell(c)
	return answer
}

// query sends a command and decodes the data of its response.
func (r *rpc) query(c command, into any) error {
	select {
	case <-r.life.Done():
		return context.Cause(r.life)
	case answer := <-r.ask(c):
		if !answer.Success {
			return fmt.Errorf("%s failed: %s", c.Type, answer.Error)
		}
		return json.Unmarshal(answer.Data, into)
	}
}

func (r *rpc) deliver(answer response) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if waiter, ok := r.waiting[answer.ID]; ok {
		delete(r.waiting, answer.ID)
		waiter <- answer
	}
}

// readRecords hands each line to handle, and returns why it stopped. Only a
// line feed ends a line: U+2028 arrives raw inside strings. A last line
// without one was cut short by the engine's death.
func readRecords(from io.Reader, handle func(line []byte) error) error {
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, maxRecordBytes)
	lines.Split(func(data []byte, _ bool) (int, []byte, error) { return bufio.ScanLines(data, false) })
	for lines.Scan() {
		if err := handle(lines.Bytes()); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("it sent a record of more than %d MiB", maxRecordBytes>>20)
	}
	return errHungUp
}
