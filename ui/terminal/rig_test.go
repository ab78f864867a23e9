package terminal_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/terminal"
)

func TestMain(m *testing.M) {
	for _, name := range []string{"NO_COLOR", "TMUX", "COLORTERM"} {
		os.Unsetenv(name)
	}
	os.Setenv("TERM", "xterm-256color")
	m.Run()
}

var (
	owner = schemas.Connection{
		ID:    "11111111-aaaa-4aaa-8aaa-aaaaaaaaaaaa",
		Actor: schemas.Actor{Kind: schemas.Human, ID: "owner"},
	}
	colleague = schemas.Connection{
		ID:    "22222222-bbbb-4bbb-8bbb-bbbbbbbbbbbb",
		Actor: schemas.Actor{Kind: schemas.Human, ID: "colleague"},
	}
)

func standing(change func(*schemas.Standing)) schemas.Event {
	s := &schemas.Standing{
		AgentID:      "coder",
		Model:        "claude-haiku-4-5",
		Scope:        schemas.InWorkspace("shop", "main"),
		Phase:        schemas.ExecutionIsRunning,
		ConnectionID: owner.ID,
		Controller:   &owner,
		Connections:  []schemas.Connection{owner, colleague},
		Config:       schemas.ConfigMatching,
		Usage:        schemas.Usage{InputTokens: 12_000, OutputTokens: 340, CostUSD: 0.42},
	}
	change(s)
	return schemas.Event{Kind: schemas.EventStanding, Standing: s}
}

func idle(*schemas.Standing)        {}
func working(s *schemas.Standing)   { s.Working = true }
func observing(s *schemas.Standing) { s.Controller = &colleague }

func said(kind schemas.EventKind, text string) schemas.Event {
	return schemas.Event{Kind: kind, Text: text}
}

// rig is the terminal on a real pseudo-terminal, with an emulator on the other
// side of it. It is also the Conversation.
type rig struct {
	t         *testing.T
	keys, tty *os.File
	events    chan schemas.Event
	followEnd chan error
	leave     context.CancelFunc
	done      chan struct{}
	ending    terminal.Ending
	err       error

	mu      sync.Mutex
	screen  *vt.Emulator
	written strings.Builder
	asked   []string
	answer  func(ctx context.Context, request string) error
	earlier []schemas.Event
}

func start(t *testing.T, width, height int, events ...schemas.Event) *rig {
	r := &rig{
		t:         t,
		events:    make(chan schemas.Event, 20_000),
		followEnd: make(chan error),
		done:      make(chan struct{}),
		screen:    vt.NewEmulator(width, height),
	}
	var err error
	r.keys, r.tty, err = pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	r.resize(width, height)
	r.emit(events...)
	go func() { _, _ = io.Copy(r, r.keys) }()
	go func() { _, _ = io.Copy(r.keys, r.screen) }()
	var ctx context.Context
	ctx, r.leave = context.WithCancel(t.Context())
	go func() {
		defer close(r.done)
		r.ending, r.err = terminal.Run(ctx, r, r.tty, r.tty)
	}()
	t.Cleanup(func() {
		<-r.done
		r.tty.Close()
		r.keys.Close()
	})
	r.see("›|Observing")
	return r
}

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.written.Write(p)
	return r.screen.Write(p)
}

func (r *rig) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *rig) resize(width, height int) {
	r.locked(func() { r.screen.Resize(width, height) })
	if err := pty.Setsize(r.keys, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}); err != nil {
		r.t.Fatal(err)
	}
	// The kernel signals only the process that a terminal controls.
	_ = syscall.Kill(os.Getpid(), syscall.SIGWINCH)
}

func (r *rig) emit(events ...schemas.Event) {
	for _, e := range events {
		r.events <- e
	}
}

func (r *rig) press(keys string) {
	if _, err := r.keys.WriteString(keys); err != nil {
		r.t.Fatal(err)
	}
}

// until returns the screen on which the condition, which runs under the lock, first held.
func (r *rig) until(what string, holds func(screen string) bool) (screen string) {
	r.t.Helper()
	giveUp := time.Now().Add(30 * time.Second)
	for ; ; time.Sleep(2 * time.Millisecond) {
		var ok bool
		r.locked(func() {
			screen = r.screen.String()
			ok = holds(screen)
		})
		if ok {
			return screen
		}
		if time.Now().After(giveUp) {
			r.t.Fatalf("waited in vain for %s, after the requests %q, on\n%s", what, r.asked, screen)
		}
	}
}

// see waits for all the texts at once. A text may offer alternatives with "|", or begin with "!" to be absent.
func (r *rig) see(texts ...string) string {
	r.t.Helper()
	return r.until(fmt.Sprintf("%q", texts), func(screen string) bool {
		return !slices.ContainsFunc(texts, func(text string) bool {
			text, absent := strings.CutPrefix(text, "!")
			return absent == slices.ContainsFunc(strings.Split(text, "|"), func(s string) bool {
				return strings.Contains(screen, s)
			})
		})
	})
}

// wantRequests waits for exactly these to have been made since it was last called.
func (r *rig) wantRequests(want ...string) {
	r.t.Helper()
	r.until(fmt.Sprintf("the requests %q", want), func(string) bool { return slices.Equal(r.asked, want) })
	r.locked(func() { r.asked = nil })
}

func (r *rig) wantEnding(want terminal.Ending) {
	r.t.Helper()
	r.until("the end", func(string) bool {
		select {
		case <-r.done:
			return !r.screen.IsAltScreen()
		default:
			return false
		}
	})
	if r.ending != want || r.err != nil {
		r.t.Errorf("ended with %v, %v", r.ending, r.err)
	}
}

func (r *rig) Follow(ctx context.Context, events chan<- schemas.Event) error {
	for {
		select {
		case e := <-r.events:
			events <- e
		case err := <-r.followEnd:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Earlier takes the index of an event for one less than its Seq.
func (r *rig) Earlier(ctx context.Context, before int64) (page []schemas.Event, err error) {
	r.locked(func() { page = r.earlier[:min(int(before)-1, len(r.earlier))] })
	return page[max(0, len(page)-20):], r.ask(ctx, fmt.Sprint("earlier ", before))
}

func (r *rig) ask(ctx context.Context, request string) error {
	answer := func(context.Context, string) error { return nil }
	r.locked(func() {
		r.asked = append(r.asked, request)
		if r.answer != nil {
			answer = r.answer
		}
	})
	return answer(ctx, request)
}

func (r *rig) Say(ctx context.Context, text string) error { return r.ask(ctx, "say "+text) }
func (r *rig) Interrupt(ctx context.Context) error        { return r.ask(ctx, "interrupt") }
func (r *rig) Steps(ctx context.Context) ([]schemas.AgentStep, error) {
	listed := schemas.AgentStep{Step: 1, Calls: []schemas.StepCall{{Tool: "bash", Subject: "make"}}}
	return []schemas.AgentStep{listed}, r.ask(ctx, "steps")
}

func (r *rig) Diff(ctx context.Context, step int) (string, error) {
	return "-old\n+new\n", r.ask(ctx, fmt.Sprint("diff ", step))
}

func (r *rig) Rewind(ctx context.Context, step int) error {
	return r.ask(ctx, fmt.Sprint("rewind ", step))
}

func (r *rig) Assign(ctx context.Context) error { return r.ask(ctx, "assign") }
func (r *rig) Stop(ctx context.Context) error   { return r.ask(ctx, "stop") }
func (r *rig) Transfer(ctx context.Context, to schemas.ID) error {
	return r.ask(ctx, "transfer "+to.Short())
}
