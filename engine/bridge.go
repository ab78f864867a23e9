package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
)

// report is what the bridge sees from inside Pi, which RPC cannot be asked.
type report struct {
	SystemPrompt string
	Entries      int
	Tools        []struct{ Name, Source string }
}

// request asks for the result of a tool call, or for the reminder. A call comes by another stream than the message
// that holds it, so it says which assistant message that is, counting from one.
type request struct {
	Message  int
	ID       string
	Reminder bool
}

// offer is a call in a message that the Handler has accepted.
type offer struct {
	nativeID string
	call     Call
}

// bridge is the host's end of the channel to bridge/bridge.mjs.
type bridge struct {
	life     context.Context
	channel  io.ReadWriter
	reports  chan report
	requests chan request
	pongs    chan struct{}
	ids      map[string]bool // used by the event loop alone

	mu        sync.Mutex
	published int     // how many assistant messages the Handler has accepted
	offers    []offer // the unclaimed calls of the last one
	changed   chan struct{}
}

func newBridge(life context.Context, channel io.ReadWriter) *bridge {
	return &bridge{
		life: life, channel: channel, ids: map[string]bool{},
		reports: make(chan report, 1), requests: make(chan request, 1),
		pongs: make(chan struct{}, 1), changed: make(chan struct{}, 1),
	}
}

func (b *bridge) read() error {
	return readRecords(b.channel, func(line []byte) error {
		var record struct {
			Report  *report
			Request *request
			Pong    *struct{}
		}
		if err := json.Unmarshal(line, &record); err != nil {
			return fmt.Errorf("its bridge sent a malformed record: %w", err)
		}
		// A working bridge never has two records of one kind outstanding.
		if put(b.reports, record.Report) || put(b.requests, record.Request) || put(b.pongs, record.Pong) {
			return nil
		}
		return errors.New("its bridge spoke out of turn")
	})
}

// put sends *value if there is one and the channel has room.
func put[T any](to chan<- T, value *T) bool {
	if value == nil {
		return false
	}
	select {
	case to <- *value:
		return true
	default:
		return false
	}
}

// send ignores a broken channel, which read reports.
func (b *bridge) send(record any) { _, _ = b.channel.Write(encode(record)) }

// catchUp returns once Pi has appended the message that it last announced. Pi
// announces first and appends next without yielding, so any answer proves it.
func (b *bridge) catchUp() {
	b.send(map[string]bool{"ping": true})
	select {
	case <-b.pongs:
	case <-b.life.Done():
	}
}

// uniqueID tells apart the calls of a server that gives each the same ID, or none.
func (b *bridge) uniqueID(native string) string {
	id := cmp.Or(native, "call")
	for n := len(b.ids); b.ids[id]; n++ {
		id = fmt.Sprintf("%s-%d", cmp.Or(native, "call"), n)
	}
	b.ids[id] = true
	return id
}

// publish makes the calls of the next assistant message claimable.
func (b *bridge) publish(offers []offer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.published++
	b.offers = offers
	put(b.changed, &struct{}{})
}

// claim waits for the message that holds r, and takes r's call out of it, so
// that no call is served that the Handler has not seen, and none twice.
func (b *bridge) claim(r request) (Call, error) {
	b.mu.Lock()
	for b.published < r.Message {
		b.mu.Unlock()
		select {
		case <-b.changed:
		case <-b.life.Done():
			return Call{}, context.Cause(b.life)
		}
		b.mu.Lock()
	}
	defer b.mu.Unlock()
	i := slices.IndexFunc(b.offers, func(o offer) bool { return o.nativeID == r.ID })
	if i < 0 || b.published != r.Message {
		return Call{}, errors.New("it made a tool call that is not in the model's message")
	}
	call := b.offers[i].call
	b.offers = b.offers[i+1:]
	return call, nil
}

// serveRequests is the only caller of Handler.Call and Handler.Reminder.
func (e *Engine) serveRequests() error {
	for {
		select {
		case <-e.life.Done():
			return nil
		case r := <-e.bridge.requests:
			result, err := e.serve(r)
			if err != nil {
				return err
			}
			wire := map[string]any{"text": result.Text, "isError": result.IsError, "images": imagesOf(result.Pictures)}
			e.bridge.send(map[string]any{"result": wire})
		}
	}
}

func (e *Engine) serve(r request) (Result, error) {
	if r.Reminder {
		text, err := e.config.Handler.Reminder(e.life, e.model.shareBytes())
		return Result{Text: text}, err
	}
	call, err := e.bridge.claim(r)
	if err != nil {
		return Result{}, err
	}
	if t := e.turn.Load(); t != nil && t.caller.Err() == nil && t.work.Err() == nil {
		return e.config.Handler.Call(t.work, call), nil
	}
	return Result{Text: "Not run: the turn was stopped.", IsError: true}, nil
}
