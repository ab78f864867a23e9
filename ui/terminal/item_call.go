package terminal

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/mosaic-agents/mosaic/schemas"
)

// How many lines a call shows until it is expanded.
const (
	outputPreview = 4
	diffPreview   = 12
)

func (it *item) paintCall(l look) []string {
	width := l.width - 2
	answer := cmp.Or(it.answer, &schemas.Event{})
	mark, outcome := good.on("✓ "), span{faint, answer.Outcome}
	switch {
	case l.spinner != "":
		mark = accent.on(l.spinner + " ")
	case it.answer == nil:
		mark, outcome = faint.on("○ "), span{faint, "no result"}
	case answer.Failed:
		mark, outcome = bad.on("✗ "), span{bad, cmp.Or(answer.Outcome, "failed")}
	}
	if outcome.text != "" {
		outcome.text = " · " + outcome.text
	}
	tool, subject := span{bold, cmp.Or(it.Tool, answer.Tool) + " "}, strings.TrimSpace(cmp.Or(it.Subject, answer.Subject))

	var rows []string
	if l.expanded {
		rows = wrap(width, tool, span{plain, subject}, outcome)
	} else {
		if first, _, more := strings.Cut(subject, "\n"); more {
			subject = first + " …"
		}
		// However long the subject, the outcome stays in view.
		end := clip(outcome.style.on(outcome.text), width/2)
		rows = []string{clip(tool.style.on(tool.text)+plain.on(subject), width-ansi.StringWidth(end)) + end}
	}
	return hang(mark, append(rows, gutter(faint.on("│ "), paintResult(answer, cmp.Or(it.Diff, answer.Diff), width-2, l.expanded))...))
}

// paintResult previews the end of a command's output, where its verdict is, and the start of anything else.
func paintResult(answer *schemas.Event, diff string, width int, expanded bool) []string {
	text, limit, styleOf := answer.Text, outputPreview, func(string) style { return faint }
	if answer.Failed {
		styleOf = func(string) style { return plain }
	} else if diff != "" {
		text, limit, styleOf = diff, diffPreview, diffStyle
		// The call has named the file already.
		if at := strings.Index(diff, "\n@@"); at >= 0 && !strings.HasPrefix(diff, "@@") {
			text = diff[at+1:]
		}
	}
	text = strings.Trim(text, "\r\n")
	if text == "" {
		return nil
	}
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	var before, rows, after []string
	if hidden := len(lines) - limit; hidden > 1 && !expanded {
		if answer.Tool == "bash" {
			lines, before = lines[hidden:], []string{clip(faint.on(fmt.Sprintf("… %d earlier lines (Ctrl+O)", hidden)), width)}
		} else {
			lines, after = lines[:limit], []string{clip(faint.on(fmt.Sprintf("… %d more lines (Ctrl+O)", hidden)), width)}
		}
	}
	for _, line := range lines {
		if expanded {
			rows = append(rows, wrap(width, span{styleOf(line), line})...)
		} else {
			rows = append(rows, clip(styleOf(line).on(line), width))
		}
	}
	return append(append(before, rows...), after...)
}

func diffStyle(line string) style {
	switch {
	case strings.HasPrefix(line, "+"):
		return good
	case strings.HasPrefix(line, "-"):
		return bad
	case strings.HasPrefix(line, "@@"):
		return faint + accent
	}
	return faint
}
