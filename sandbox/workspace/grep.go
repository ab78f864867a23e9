package workspace

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/mosaic-agents/mosaic/internal/formats/textfile"
	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/nofollow"
)

const (
	shownLineBytes    = 500
	searchedLineBytes = 4 << 20 // the rest of a longer line is not searched
	maxContext        = 100
)

// Search looks for a pattern in the text files that its Query selects. Limit counts matching lines.
type Search struct {
	Query
	Pattern    string // RE2 syntax, unless Literal
	IgnoreCase bool
	Literal    bool
	Context    int // lines on each side of a match
}

// Matches holds each line once, in order. More says that Limit cut it short.
type Matches struct {
	Lines   []Line
	More    bool
	Skipped Skips
}

// Line is a line that matched, or one near it. Text is valid UTF-8, with "…" where it was cut.
type Line struct {
	Path   string
	Number int
	Text   string
	Match  bool
}

// Grep runs a search.
func (p Paths) Grep(ctx context.Context, search Search) (_ Matches, err error) {
	defer p.redact(&err)
	pattern := search.Pattern
	if search.Literal {
		pattern = regexp.QuoteMeta(pattern)
	}
	if search.IgnoreCase {
		pattern = "(?i)" + pattern
	}
	g := grep{ctx: ctx, left: search.limit(), context: min(max(search.Context, 0), maxContext)}
	g.matcher, err = newMatcher(pattern)
	if err != nil {
		return Matches{}, fmt.Errorf("%w: %w; escape it, or search for it literally", ErrPattern, err)
	}
	g.reader = bufio.NewReaderSize(nil, searchedLineBytes)
	err = p.each(ctx, search.Query, &g.found.Skipped, g.file)
	return g.found, err
}

type grep struct {
	ctx           context.Context
	matcher       *matcher
	reader        *bufio.Reader
	context, left int
	found         Matches
}

func (g *grep) file(dir nofollow.Dir, name, path string) error {
	file, _, err := dir.File(name)
	if err != nil {
		g.found.Skipped.add(whyUnopened(dir, name), path)
		return nil
	}
	defer file.Close()
	g.reader.Reset(file)
	start, _ := g.reader.Peek(textfile.SniffBytes) // a shorter file gives all that it has
	encoding, isText := textfile.Sniff(start)
	if !isText {
		g.found.Skipped.add(Binary, path)
		return nil
	}
	_, _ = g.reader.Discard(len(encoding.BOM)) // it was peeked at
	if encoding.Codec != nil {
		body := io.NewSectionReader(file, int64(len(encoding.BOM)), math.MaxInt64)
		g.reader.Reset(encoding.Codec.NewDecoder().Reader(body))
	}
	return g.lines(path)
}

func whyUnopened(dir nofollow.Dir, name string) SkipReason {
	if stat, err := dir.Stat(name); err == nil && nofollow.IsSymlink(stat) {
		return Link
	}
	return Unreadable
}

// readable drops a line's ending, and converts a line of Latin-1.
func readable(line []byte) []byte {
	line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
	if !utf8.Valid(line) {
		if text, _, err := textfile.Decode(line); err == nil {
			return []byte(text)
		}
	}
	return line
}

func (g *grep) lines(path string) error {
	partly := false
	var before []Line
	for number, after := 1, 0; ; number++ {
		text, err := g.reader.ReadSlice('\n')
		if len(text) == 0 {
			if !errors.Is(err, io.EOF) {
				g.found.Skipped.add(Unreadable, path)
			}
			return nil
		}
		if errors.Is(err, bufio.ErrBufferFull) && !partly {
			partly = true
			g.found.Skipped.add(TooLarge, path)
		}
		text = readable(text)
		switch match := g.matcher.find(text); {
		case match != nil && g.left == 0:
			g.found.More = true
			return fs.SkipAll
		case match != nil:
			g.found.Lines = append(append(g.found.Lines, before...), Line{path, number, cut(text, match[0]), true})
			before = nil
			after = g.context
			g.left--
		case after > 0:
			g.found.Lines = append(g.found.Lines, Line{path, number, cut(text, 0), false})
			after--
		case g.context > 0:
			before = append(before[max(len(before)+1-g.context, 0):], Line{path, number, cut(text, 0), false})
		}
		for errors.Is(err, bufio.ErrBufferFull) && g.ctx.Err() == nil {
			_, err = g.reader.ReadSlice('\n')
		}
		if err := g.ctx.Err(); err != nil {
			return err
		}
	}
}

// cut returns the part of a line around focus.
func cut(line []byte, focus int) string {
	if len(line) <= shownLineBytes {
		return strings.ToValidUTF8(string(line), "\uFFFD")
	}
	start := min(max(focus-shownLineBytes/5, 0), len(line)-shownLineBytes)
	text := strings.ToValidUTF8(string(line[start:start+shownLineBytes]), "")
	if start > 0 {
		text = "…" + text
	}
	if start+shownLineBytes < len(line) {
		text += "…"
	}
	return text
}
