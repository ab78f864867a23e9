package patchfile

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"github.com/sergi/go-diff/diffmatchpatch"
)

// Replacement puts the later lines from ReplStart up to ReplEnd in place of the earlier from Start up to End.
type Replacement struct{ Start, End, ReplStart, ReplEnd int }

// MaxLines is the most that a text may have for [Compare].
const MaxLines = 500_000

// Compare finds the fewest lines to replace. For texts that are too unlike to do that in two seconds, it finds more.
func Compare(before, after []string) (changes []Replacement) {
	// The library compares characters, so each line stands as one from above the surrogates.
	const first = 0xE000
	symbols := map[string]rune{}
	encode := func(lines []string) (encoded []rune) {
		for _, line := range lines {
			if symbols[line] == 0 {
				symbols[line] = first + rune(len(symbols))
			}
			encoded = append(encoded, symbols[line])
		}
		return encoded
	}
	differ := diffmatchpatch.New()
	differ.DiffTimeout = 2 * time.Second
	var next Replacement
	for _, part := range append(differ.DiffMainRunes(encode(before), encode(after), false), diffmatchpatch.Diff{}) {
		switch count := utf8.RuneCountInString(part.Text); part.Type {
		case diffmatchpatch.DiffDelete:
			next.End += count
		case diffmatchpatch.DiffInsert:
			next.ReplEnd += count
		default:
			if next.End > next.Start || next.ReplEnd > next.ReplStart {
				changes = append(changes, next)
			}
			next = Replacement{next.End + count, next.End + count, next.ReplEnd + count, next.ReplEnd + count}
		}
	}
	return changes
}

// Side is one side of a change to a file. The zero value is a file that does not exist.
type Side struct {
	// Mode is as git has it.
	Mode uint32
	// Lines keep their ends. An opaque file has none to show, since it is binary or too large.
	Lines  []string
	Opaque bool
}

// SideOf splits a file's content. It is binary by git's rule.
func SideOf(content []byte, mode uint32) Side {
	const sniffed = 8000
	if bytes.IndexByte(content[:min(len(content), sniffed)], 0) >= 0 || bytes.Count(content, []byte("\n")) >= MaxLines {
		return Side{Mode: mode, Opaque: true}
	}
	return Side{Mode: mode, Lines: slices.Collect(strings.Lines(string(content)))}
}

// Of writes the patch of one file, and counts the lines that it adds and deletes.
func Of(path string, before, after Side) (patch string, added, deleted int) {
	const typeBits = 0o170000
	if before.Mode != 0 && after.Mode != 0 && before.Mode&typeBits != after.Mode&typeBits {
		removal, _, deleted := Of(path, before, Side{})
		creation, added, _ := Of(path, Side{}, after)
		return removal + creation, added, deleted
	}
	file := &gitdiff.File{OldName: path, NewName: path, IsBinary: before.Opaque || after.Opaque}
	if before.Mode != after.Mode {
		file.OldMode = os.FileMode(before.Mode)
		file.NewMode = os.FileMode(after.Mode)
	}
	// The side that lacks the file has no name, which the patch spells /dev/null.
	if before.Mode == 0 {
		file.IsNew = true
		file.OldName = ""
	}
	if after.Mode == 0 {
		file.IsDelete = true
		file.NewName = ""
	}
	if !file.IsBinary {
		file.TextFragments = hunksOf(before.Lines, after.Lines, 1, 1)
	}
	if !file.IsBinary && file.TextFragments == nil && before.Mode == after.Mode {
		return "", 0, 0
	}
	for _, hunk := range file.TextFragments {
		for _, line := range hunk.Lines {
			if !line.Old() {
				added++
			} else if !line.New() {
				deleted++
			}
		}
	}
	return file.String(), added, deleted
}
