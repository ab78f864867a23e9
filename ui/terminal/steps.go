package terminal

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

// shown is something that was read for the viewer alone.
type shown struct {
	paint func(width int) []string
	err   error
}

func (m *model) show(s shown) {
	if s.err != nil {
		m.remark = span{bad, "Not shown: " + s.err.Error()}
		return
	}
	m.transcript.say(s.paint)
}

// stepNumber takes "" for 0.
func (c controls) stepNumber(typed string) (step int, ok bool) {
	step, err := strconv.Atoi(typed)
	if typed != "" && (err != nil || step < 1) {
		*c.remark = span{bad, "A step is a number from 1. /rewind lists them."}
		return 0, false
	}
	return step, true
}

func (c controls) diff(typed string) tea.Cmd {
	step, ok := c.stepNumber(typed)
	if !ok {
		return nil
	}
	return func() tea.Msg {
		patch, err := c.requests.conversation.Diff(c.requests.ctx, step)
		return shown{func(width int) []string { return paintPatch(patch, width) }, err}
	}
}

// maxPatchRows bounds what /diff adds to the transcript.
const maxPatchRows = 5000

func paintPatch(patch string, width int) (rows []string) {
	if patch == "" {
		return wrap(width, span{faint, "No file has changed."})
	}
	for line := range strings.Lines(patch) {
		if len(rows) >= maxPatchRows {
			return append(rows, wrap(width, span{faint, "… and more; `mosaic workspace diff` prints it all."})...)
		}
		rows = append(rows, wrap(width, span{diffStyle(line), strings.TrimRight(line, "\r\n")})...)
	}
	return rows
}

func (c controls) rewind(typed string) tea.Cmd {
	if typed == "" {
		return func() tea.Msg {
			steps, err := c.requests.conversation.Steps(c.requests.ctx)
			return shown{func(width int) []string { return paintSteps(steps, width) }, err}
		}
	}
	if typed == "undo" {
		typed = ""
	}
	step, ok := c.stepNumber(typed)
	if !ok || !c.connected() || !c.inControl() {
		return nil
	}
	return c.requests.add(request{
		failure: "Not rewound",
		do:      func(ctx context.Context) error { return c.requests.conversation.Rewind(ctx, step) },
	})
}

func paintSteps(steps []schemas.AgentStep, width int) []string {
	if len(steps) == 0 {
		return wrap(width, span{faint, "The agent has taken no step."})
	}
	var pairs [][2]string
	for _, step := range steps {
		did := flows.Did(step)
		if place := flows.Place(step); place != "" {
			did += " (" + place + ")"
		}
		pairs = append(pairs, [2]string{fmt.Sprint("step ", step.Step), did})
	}
	const hint = "/rewind N goes back to just after step N, and /rewind undo takes that back."
	return append(definitions(pairs, width), wrap(width, span{faint, hint})...)
}
