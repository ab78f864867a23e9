// Package screen turns a program's output into the plain text that a terminal would be left showing, with its
// scrollback. Lines are never wrapped, and each character takes one column. It is not API.
package screen

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

const (
	// height is how many lines can still be redrawn.
	height = 100
	// width is how long a line can grow and still be redrawn.
	width = 8 << 10
)

// Screen is a writer that passes each line on once it can no longer change. Its memory is bounded.
type Screen struct {
	out io.Writer
	// lines always has the cursor's row. The column may lie beyond that line's end.
	lines [][]rune
	cursor
	saved cursor
	// partial is the start of a character whose other bytes have yet to come.
	partial []byte
	parser  *ansi.Parser
	// escaping means that the parser is in the middle of a sequence.
	escaping bool
	encoded  []byte
}

type cursor struct{ row, column int }

// New returns an empty screen. It takes out to be a writer that cannot fail.
func New(out io.Writer) *Screen { return &Screen{out: out, lines: [][]rune{nil}} }

// Render returns what a whole output leaves on a screen.
func Render(output []byte) string {
	var text strings.Builder
	s := New(&text)
	_, _ = s.Write(output)
	s.Flush()
	return text.String()
}

// Write never fails.
func (s *Screen) Write(p []byte) (int, error) {
	start, end := scrollingBy(p)
	s.draw(p[:start])
	if isBlankBelow := s.row == len(s.lines)-1 && len(s.lines[s.row]) == 0; start < end && isBlankBelow {
		s.Flush()
		_, _ = s.out.Write(p[start:end])
		start = end
	}
	s.draw(p[start:])
	return len(p), nil
}

// scrollingBy finds the whole lines of plain text that are followed by a screenful more. They need not be drawn,
// which keeps a flood of output cheap.
func scrollingBy(p []byte) (start, end int) {
	start = bytes.IndexByte(p, '\n') + 1
	end = len(p)
	for range height + 1 {
		end = bytes.LastIndexByte(p[:end], '\n')
		if end < start {
			return 0, 0
		}
	}
	for _, b := range p[start:] {
		if !isPlain[b] {
			return 0, 0
		}
	}
	return start, end + 1
}

var isPlain = func() (table [256]bool) {
	for b := range table {
		table[b] = b >= ' ' && b <= '~' || b == '\n' || b == '\t'
	}
	return table
}()

func (s *Screen) draw(p []byte) {
	rest := p
	if len(s.partial) > 0 {
		rest = slices.Concat(s.partial, p)
		s.partial = nil
	}
	for len(rest) > 0 {
		r, size := rune(rest[0]), 1
		if r >= utf8.RuneSelf {
			if !utf8.FullRune(rest) {
				s.partial = slices.Clone(rest)
				break
			}
			r, size = utf8.DecodeRune(rest)
		}
		s.take(r)
		rest = rest[size:]
	}
}

// Flush passes on what is still on the screen, at the output's end.
func (s *Screen) Flush() {
	if len(s.partial) > 0 {
		s.partial = nil
		s.print(utf8.RuneError)
	}
	last := len(s.lines) - 1
	for last > s.row && len(s.lines[last]) == 0 {
		last--
	}
	for _, line := range s.lines[:last] {
		s.emit(line, "\n")
	}
	s.emit(s.lines[last], "")
	s.lines = [][]rune{nil}
	s.cursor = cursor{}
}

func (s *Screen) take(r rune) {
	switch {
	case r == '\n':
		s.escaping = false // so a sequence that is never ended hides one line at most
		s.lineFeed()
	case s.escaping || r == ansi.ESC:
		s.escape(r)
	case r == '\r':
		s.column = 0
	case r == '\b':
		s.column = max(s.column-1, 0)
	case r == '\t' || !unicode.IsControl(r):
		s.print(r)
	}
}

func (s *Screen) print(r rune) {
	if s.column >= width {
		s.Flush()
	}
	line := s.lines[s.row]
	for len(line) <= s.column {
		line = append(line, ' ')
	}
	line[s.column] = r
	s.lines[s.row] = line
	s.column++
}

func (s *Screen) lineFeed() {
	if s.row < height-1 {
		s.moveTo(s.row+1, 0)
		return
	}
	top := s.lines[0]
	s.emit(top, "\n")
	s.lines = append(s.lines[1:], top[:0])
	s.column = 0
}

func (s *Screen) moveTo(row, column int) {
	s.row = min(max(row, 0), height-1)
	s.column = min(max(column, 0), width-1)
	for len(s.lines) <= s.row {
		s.lines = append(s.lines, nil)
	}
}

func (s *Screen) emit(line []rune, ending string) {
	s.encoded = s.encoded[:0]
	for _, r := range line {
		s.encoded = utf8.AppendRune(s.encoded, r)
	}
	s.encoded = append(s.encoded, ending...)
	_, _ = s.out.Write(s.encoded)
}
