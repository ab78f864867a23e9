package terminal

import (
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"

	"github.com/mosaic-agents/mosaic/engine"
)

// command is one of the terminal's own. No command is passed to the engine.
type command struct {
	name, argument, help string
	run                  func(c controls, argument string) tea.Cmd
}

func commands() []command {
	return []command{
		{"/help", "", "show keys and commands", controls.help},
		{"/write", "", "give the agent a task, so that it can write and run commands", controls.assign},
		{"/diff", "[N]", "show the changes to the files, or those of step N", controls.diff},
		{"/rewind", "[N]", "list the steps, or take the files and the conversation back to step N", controls.rewind},
		{"/take", "", "take control", controls.take},
		{"/give", "WHO", "hand control to a name or a connection", controls.give},
		{"/who", "", "list who is connected", controls.who},
		{"/stop", "", "stop the agent; the conversation is kept", controls.stop},
		{"/detach", "", "leave; the agent goes on", controls.detach},
	}
}

// asCommand tells a command from a sentence that begins with a path, such as "/tmp is full again".
func asCommand(text string) (words []string, ok bool) {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "/") || strings.Contains(text, "\n") {
		return nil, false
	}
	words = strings.Fields(text)
	isPath := strings.ContainsFunc(words[0][1:], func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_:", r)
	})
	known := engine.TakesSentence(words[0]) ||
		slices.ContainsFunc(commands(), func(c command) bool { return c.name == words[0] })
	return words, !isPath && (known || len(words) <= 2)
}

// command leaves a refused line in the box, to be corrected.
func (m *model) command(words []string) tea.Cmd {
	for _, c := range commands() {
		if c.name != words[0] {
			continue
		}
		if len(words) > 1+len(strings.Fields(c.argument)) {
			m.remark = span{bad, "Not sent: the command is just " + c.usage() + "."}
			return nil
		}
		m.history.take(m.box())
		return c.run(m.controls(), strings.Join(words[1:], ""))
	}
	const why = " is not a command here, and none is passed to the engine. /help lists them."
	m.remark = span{bad, "Not sent: " + words[0] + why}
	return nil
}

func (c command) usage() string { return strings.TrimSpace(c.name + " " + c.argument) }

// candidates returns the commands that the box holds the start of.
func (m *model) candidates() []command {
	typed := m.box().text
	return slices.DeleteFunc(commands(), func(c command) bool {
		return typed == "" || !strings.HasPrefix(c.name, typed)
	})
}

func (m *model) complete() {
	switch found := m.candidates(); {
	case len(found) == 0:
		m.write("\t")
	case len(found) > 1:
	case found[0].argument != "":
		m.box().set(found[0].name + " ")
	default:
		m.box().set(found[0].name)
	}
}

func describe(commands []command, width int) []string {
	var pairs [][2]string
	for _, c := range commands {
		pairs = append(pairs, [2]string{c.usage(), c.help})
	}
	return definitions(pairs, width)
}

// definitions paints terms beside their meanings.
func definitions(pairs [][2]string, width int) []string {
	const column = 12
	var rows []string
	for _, pair := range pairs {
		rows = append(rows, hang(pad(accent.on(pair[0])+" ", column), wrap(width-column, span{plain, pair[1]}))...)
	}
	return rows
}
