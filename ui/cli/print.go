package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
)

// printer makes all that it prints inert, so no caller has to remember which text is untrusted.
type printer struct {
	file     io.Writer
	terminal bool
	colour   bool
	// width is the terminal's, or 0.
	width int
	// midLine is true while the last line is unfinished.
	midLine bool
	status  statusLine
}

func newPrinter(file *os.File) *printer {
	terminal := term.IsTerminal(int(file.Fd()))
	width, _, _ := term.GetSize(int(file.Fd()))
	return &printer{file: file, width: max(width, 0), terminal: terminal, colour: terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

func (p *printer) text(s style, text string) {
	if text == "" {
		return
	}
	p.midLine = !strings.HasSuffix(text, "\n")
	text = inert.Text(text)
	if p.colour && s != plain {
		body, _ := strings.CutSuffix(text, "\n")
		text = "\x1b[" + string(s) + "m" + body + "\x1b[0m" + text[len(body):]
	}
	p.status.above(p.file, text)
}

func (p *printer) endLine() {
	if p.midLine {
		p.text(plain, "\n")
	}
}

func (p *printer) styled(s style, format string, args ...any) {
	p.endLine()
	p.text(s, fmt.Sprintf(format, args...)+"\n")
}

func (p *printer) line(format string, args ...any) { p.styled(plain, format, args...) }

// field prints a labelled value, and nothing if it is empty.
func (p *printer) field(label, value string) {
	if value != "" {
		p.line("%-10s %s", label, strings.ReplaceAll(strings.TrimSpace(value), "\n", "\n           "))
	}
}

// table aligns columns under a header on a terminal, and separates them with tabs in a pipe.
func (p *printer) table(header string, rows [][]string) {
	var out strings.Builder
	aligned := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	var w io.Writer = &out
	if p.terminal && len(rows) > 0 {
		w, rows = aligned, append([][]string{strings.Fields(header)}, rows...)
	}
	for _, row := range rows {
		for i := range row {
			row[i] = inert.Line(row[i], 0)
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	aligned.Flush()
	for line := range strings.Lines(out.String()) {
		p.fitted(strings.TrimSuffix(line, "\n"))
	}
}

// fitted prints one row, cut to the terminal's width. A pipe, or --json, has all of it.
func (p *printer) fitted(row string) {
	if runes := []rune(inert.Text(row)); p.width > 1 && len(runes) > p.width {
		row = string(runes[:p.width-1]) + "…"
	}
	p.line("%s", row)
}

// json prints one line, with the characters that a terminal acts on escaped.
func (p *printer) json(value any, options ...json.Options) error {
	encoded, err := json.Marshal(value, append(options, jsontext.AllowInvalidUTF8(true))...)
	var out strings.Builder
	for _, r := range string(encoded) {
		if r < 0x7f || !inert.Active(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	if err == nil {
		_, err = fmt.Fprintln(p.file, out.String())
	}
	return err
}

// content passes on bytes that may be meant for a program: exactly in a pipe, and inert on a terminal.
type content struct {
	*printer
	// partial is the start of a character or a CRLF that the next write completes.
	partial []byte
}

func (c *content) Write(p []byte) (int, error) {
	if !c.terminal {
		return c.file.Write(p)
	}
	all := append(c.partial, p...)
	whole := len(all)
	for i := max(0, len(all)-utf8.UTFMax+1); i < len(all); i++ {
		if !utf8.FullRune(all[i:]) || string(all[i:]) == "\r" {
			whole = i
			break
		}
	}
	c.text(plain, string(all[:whole]))
	c.partial = all[whole:]
	return len(p), nil
}

// flush shows whatever was held back.
func (c *content) flush() {
	c.text(plain, string(c.partial))
	c.partial = nil
}

func (p *printer) content(whole []byte) error {
	c := content{printer: p}
	defer c.flush()
	_, err := c.Write(whole)
	return err
}

// result prints a value as JSON if that was asked for, and otherwise has human print it.
func (a *app) result(value any, human func()) error {
	if a.json {
		return a.out.json(value)
	}
	human()
	return nil
}

// list prints JSON Lines or a table.
func list[T any](a *app, items []T, header string, row func(T) []string) error {
	var rows [][]string
	for _, item := range items {
		if !a.json {
			rows = append(rows, row(item))
		} else if err := a.out.json(item); err != nil {
			return err
		}
	}
	if a.out.table(header, rows); len(items) == 0 && a.out.terminal {
		a.err.styled(dim, "There are none.")
	}
	return nil
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
