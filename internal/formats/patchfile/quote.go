package patchfile

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
)

// Place is some lines of a file, by their numbers after a change.
type Place struct {
	Path        string
	First, Last int
	// Removed means that the change takes the lines out, and that the numbers are from before it.
	Removed bool
}

var placePattern = lazy.Regexp(`^(.+):(-?)([1-9]\d{0,8})(?:-([1-9]\d{0,8}))?$`)

// maxPlaceLines bounds the lines of one place.
const maxPlaceLines = 200

// ParsePlace reads PATH:LINE or PATH:FIRST-LAST. A minus before the number names a line that is removed.
func ParsePlace(text string) (Place, error) {
	match := placePattern().FindStringSubmatch(text)
	if match == nil {
		return Place{}, fmt.Errorf("give a path and a line, such as cli.go:42 or cli.go:40-45, not %q", text)
	}
	at := Place{Path: match[1], Removed: match[2] != ""}
	at.First, _ = strconv.Atoi(match[3]) // the pattern has only digits
	at.Last, _ = strconv.Atoi(match[4])  // or none, which gives 0
	if at.Last != 0 && (at.Last < at.First || at.Last-at.First >= maxPlaceLines) {
		return at, fmt.Errorf("give up to %d lines, with the first before the last, not %q", maxPlaceLines, text)
	}
	return at, nil
}

func (p Place) String() string {
	place := fmt.Sprintf("%s:%d", inert.Printable(p.Path), p.First)
	if p.Last > p.First {
		place += fmt.Sprint("-", p.Last)
	}
	if p.Removed {
		place += ", which the work removes"
	}
	return place
}

// numbered is a line of a file or of a hunk. A number is 0 on the side that lacks it.
type numbered struct {
	gitdiff.Line
	before, after int
}

// Quote gives the lines at a place with a few around them, if one hunk of a patch has them all.
func Quote(patch []byte, at Place) (code string, found bool) {
	_ = Each(bytes.NewReader(patch), func(part []byte) bool { // reading from memory cannot fail
		before, after := Names(part)
		if cmp.Or(after, before) != at.Path {
			return true
		}
		file, err := Parse(part)
		if err != nil {
			return true
		}
		at.Removed = at.Removed || file.IsDelete
		for _, hunk := range file.TextFragments {
			code, found = quote(numberedLines(hunk), at)
			if found {
				break
			}
		}
		return !found
	})
	return code, found
}

// QuoteText is Quote for the content of a file.
func QuoteText(content string, at Place) (code string, found bool) {
	var lines []numbered
	for line := range strings.Lines(content) {
		lines = append(lines, numbered{Line: gitdiff.Line{Line: line}, after: len(lines) + 1})
	}
	return quote(lines, at)
}

func numberedLines(hunk *gitdiff.TextFragment) (lines []numbered) {
	before, after := int(hunk.OldPosition), int(hunk.NewPosition)
	for _, line := range hunk.Lines {
		one := numbered{Line: line}
		if line.Old() {
			one.before = before
			before++
		}
		if line.New() {
			one.after = after
			after++
		}
		lines = append(lines, one)
	}
	return lines
}

// quote marks each line of the place with ">".
func quote(lines []numbered, at Place) (code string, found bool) {
	const around, maxLineBytes = 3, 500
	indexOf := func(number int) int {
		return slices.IndexFunc(lines, func(line numbered) bool {
			return at.Removed && line.before == number || !at.Removed && line.after == number
		})
	}
	first, last := indexOf(at.First), indexOf(max(at.First, at.Last))
	if first < 0 || last < 0 || at.First < 1 {
		return "", false
	}
	for i := max(first-around, 0); i <= min(last+around, len(lines)-1); i++ {
		mark := " "
		if first <= i && i <= last {
			mark = ">"
		}
		line := lines[i]
		text := inert.Clip(strings.TrimRight(line.Line.Line, "\r\n"), maxLineBytes)
		code += fmt.Sprintf("%s %5d %s%s\n", mark, cmp.Or(line.after, line.before), line.Op, text)
	}
	return code, true
}
