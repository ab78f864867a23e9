package terminal

import (
	"context"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/mosaic-agents/mosaic/schemas"
)

const spinInterval = 100 * time.Millisecond

type (
	spun   struct{}
	loaded struct {
		page []schemas.Event
		err  error
	}
)

// paging is how far the loading of earlier pages has come.
type paging int

const (
	pagingIdle paging = iota
	pagingBusy
	pagingFailed // until the reader scrolls again
	pagingDone
)

// model is all the terminal's state. Only Bubble Tea's loop touches it.
type model struct {
	ctx          context.Context
	conversation Conversation

	standing   agentState
	transcript transcript
	paging     paging
	turnBegan  time.Time
	ended      *followEnded

	// An observer types commands in a box of their own, so that unsent text outlasts a loss of control.
	input, commandLine editor
	history            history
	requests           requestQueue
	remark             span // stays until the next key
	armed              bool // by one Ctrl+C

	width, height             int
	light, expanded, spinning bool
	spins                     int
	// These are the result of the last layout.
	room  int
	frame tea.View
}

func (m *model) Init() tea.Cmd { return tea.RequestBackgroundColor }

func (m *model) View() tea.View {
	view := m.frame
	view.AltScreen = true
	view.MouseMode = tea.MouseModeCellMotion
	return view
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	cmd := m.handle(msg)
	if m.width == 0 {
		return m, cmd
	}
	m.layout()
	return m, tea.Batch(cmd, m.spin(), m.loadEarlier())
}

func (m *model) handle(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width = msg.Width
		m.height = msg.Height
	case tea.BackgroundColorMsg:
		m.light = !msg.IsDark()
	case tea.KeyPressMsg:
		return m.press(msg)
	case tea.PasteMsg:
		m.paste(msg.Content)
	case tea.MouseWheelMsg:
		m.scroll(map[tea.MouseButton]int{tea.MouseWheelUp: -3, tea.MouseWheelDown: 3}[msg.Button])
	case arrived:
		for _, e := range msg {
			m.receive(e)
		}
	case followEnded:
		m.ended = &msg
		return tea.Quit
	case answered:
		return m.conclude(msg.err)
	case interrupted:
		if msg.err != nil {
			m.remark = span{bad, "Not interrupted: " + msg.err.Error()}
		}
	case shown:
		m.show(msg)
	case loaded:
		m.receiveEarlier(msg)
	case spun:
		m.spinning = false
		m.spins++
	}
	return nil
}

func (m *model) receive(e schemas.Event) {
	switch e.Kind {
	case schemas.EventStanding:
		m.standing = agentState{e.Standing}
		return
	case schemas.EventPrompt:
		m.history.add(e.Text)
		m.turnBegan = e.Time.Time()
	case schemas.EventSettled:
		m.turnBegan = time.Time{}
	}
	m.transcript.add(e)
}

// spin keeps one timer going during a turn, and none between turns.
func (m *model) spin() tea.Cmd {
	if m.spinning || !m.standing.working() {
		return nil
	}
	m.spinning = true
	return tea.Tick(spinInterval, func(time.Time) tea.Msg { return spun{} })
}

func (m *model) loadEarlier() tea.Cmd {
	before := m.transcript.oldest
	if m.paging != pagingIdle || !m.standing.known() || before == 0 || !m.transcript.nearStart(m.room, m.look()) {
		return nil
	}
	m.paging = pagingBusy
	return func() tea.Msg {
		page, err := m.conversation.Earlier(m.ctx, before)
		return loaded{page, err}
	}
}

func (m *model) receiveEarlier(l loaded) {
	switch {
	case l.err != nil:
		m.paging = pagingFailed
		m.remark = span{bad, "Earlier messages did not load: " + l.err.Error()}
	case len(l.page) == 0:
		m.paging = pagingDone
	default:
		m.paging = pagingIdle
		m.transcript.prepend(l.page)
		m.history.addEarlier(l.page)
	}
}

// conclude takes the answer to a request. What could not be sent goes back in the box.
func (m *model) conclude(err error) tea.Cmd {
	if err == nil {
		return m.requests.succeeded()
	}
	failure, unsent := m.requests.failed()
	if m.input.text != "" {
		unsent = append(unsent, m.input.text)
	}
	m.input.set(strings.Join(unsent, "\n"))
	m.remark = span{bad, failure + ": " + err.Error()}
	return nil
}

func (m *model) controls() controls {
	return controls{standing: m.standing, requests: &m.requests, transcript: &m.transcript, remark: &m.remark}
}
