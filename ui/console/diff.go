package console

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/internal/formats/patchfile"
)

// What is beyond these bounds is counted and left to the download.
const (
	maxPatch     = 16 << 20
	maxFileLines = 2000
	maxDiffLines = 12000
	maxDiffFiles = 500
	maxLineBytes = 2000
	// maxParsedLines bounds the memory for one file, since a parsed line takes far more than a short one's text.
	maxParsedLines = 100_000
)

type diff struct {
	Files []*diffFile
	// MoreFiles counts those that are left out.
	MoreFiles int
}

type diffFile struct {
	Path string
	// Notes are what the headers say: that it is new, deleted, renamed or binary, or has another mode.
	Notes                     []string
	Added, Deleted, MoreLines int
	Lines                     []diffLine
	// Hunks counts them all, and Editable means that they can be dropped and commented on.
	Hunks    int
	Editable bool
	// Pictures are its sides, where the page can show them.
	Pictures, sides []side
	// room is how many lines it may show.
	room int
}

type diffLine struct {
	// Kind is hunk, added, deleted or kept. A number is 0 on the side that lacks the line.
	Kind     string
	Old, New int
	// Hunk is set for the line that begins one, and counts from 1.
	Hunk int
	// Steps are those behind the hunk that it begins.
	Steps []stepLink
	Spans []span
}

// span is a piece of a line. It is marked if it differs from the line that this one replaces, or is replaced by.
type span struct {
	Text   string
	Marked bool
}

// parseDiff reads a unified diff, with or without git's headers.
func parseDiff(patch string) (d diff) {
	room := maxDiffLines
	_ = patchfile.Each(strings.NewReader(patch), func(part []byte) bool { // reading a string cannot fail
		if len(d.Files) == maxDiffFiles {
			d.MoreFiles++
			return true
		}
		file := parseFile(part, min(room, maxFileLines))
		room -= len(file.Lines)
		d.Files = append(d.Files, file)
		return true
	})
	return d
}

func parseFile(part []byte, room int) *diffFile {
	file := &diffFile{room: room}
	part, rest := cutAfterLines(part, maxParsedLines)
	for line := range bytes.Lines(rest) {
		file.MoreLines++
		switch line[0] {
		case '+':
			file.Added++
		case '-':
			file.Deleted++
		}
	}

	parsed, err := patchfile.Parse(part)
	if err != nil {
		// A reviewer must still see the change.
		before, after := patchfile.Names(part)
		file.Path = cmp.Or(after, before)
		for line := range bytes.Lines(part) {
			file.add(diffLine{Kind: "hunk"}, string(line))
		}
		return file
	}
	file.Path = cmp.Or(parsed.NewName, parsed.OldName)
	file.Notes = notesOn(parsed)
	file.sides = sidesOf(parsed)
	for _, hunk := range parsed.TextFragments {
		file.addHunk(hunk)
	}
	markChanges(file.Lines)
	return file
}

func cutAfterLines(text []byte, count int) (head, rest []byte) {
	end := 0
	for line := range bytes.Lines(text) {
		if count == 0 {
			break
		}
		count--
		end += len(line)
	}
	return text[:end], text[end:]
}

// The keys are git's modes.
var (
	newFileNotes = map[fs.FileMode]string{
		0o100644: "new",
		0o100755: "new, executable",
		0o120000: "new symbolic link",
		0o160000: "new submodule",
	}
	newModeNotes = map[fs.FileMode]string{
		0o100644: "no longer executable",
		0o100755: "now executable",
	}
)

func notesOn(file *gitdiff.File) (notes []string) {
	modeNotes := newModeNotes
	if file.IsNew {
		modeNotes = newFileNotes
	}
	if note, ok := modeNotes[file.NewMode]; ok {
		notes = append(notes, note)
	}
	if file.IsDelete {
		notes = append(notes, "deleted")
	}
	if file.IsRename {
		notes = append(notes, "was "+file.OldName)
	}
	if file.IsBinary {
		notes = append(notes, "binary")
	}
	return notes
}

func (f *diffFile) addHunk(hunk *gitdiff.TextFragment) {
	f.Added += int(hunk.LinesAdded)
	f.Deleted += int(hunk.LinesDeleted)
	f.Hunks++
	f.add(diffLine{Kind: "hunk", Hunk: f.Hunks}, strings.TrimSpace(hunk.Header()))

	oldNumber := int(hunk.OldPosition)
	newNumber := int(hunk.NewPosition)
	for _, line := range hunk.Lines {
		switch line.Op {
		case gitdiff.OpAdd:
			f.add(diffLine{Kind: "added", New: newNumber}, line.Line)
			newNumber++
		case gitdiff.OpDelete:
			f.add(diffLine{Kind: "deleted", Old: oldNumber}, line.Line)
			oldNumber++
		case gitdiff.OpContext:
			f.add(diffLine{Kind: "kept", Old: oldNumber, New: newNumber}, line.Line)
			oldNumber++
			newNumber++
		}
		if line.NoEOL() {
			f.add(diffLine{Kind: "hunk"}, `\ No newline at end of file`)
		}
	}
}

// add shows a line with this text, or only counts it if there is no room.
func (f *diffFile) add(line diffLine, text string) {
	if len(f.Lines) >= f.room {
		f.MoreLines++
		return
	}
	text = strings.TrimSuffix(text, "\n")
	if more := len(text) - maxLineBytes; more > 0 {
		text = fmt.Sprintf("%s… [%d more bytes]", strings.ToValidUTF8(text[:maxLineBytes], ""), more)
	}
	line.Spans = []span{{Text: strings.ReplaceAll(text, "\r", "␍")}}
	f.Lines = append(f.Lines, line)
}

// markChanges pairs deleted lines with as many added ones after them, and marks where each pair differs.
func markChanges(lines []diffLine) {
	for len(lines) > 0 {
		deleted := leading(lines, "deleted")
		added := leading(lines[len(deleted):], "added")
		if len(deleted) == len(added) {
			for i := range deleted {
				markWords(&deleted[i], &added[i])
			}
		}
		lines = lines[max(1, len(deleted)+len(added)):]
	}
}

// leading returns the lines of one kind that come before any other.
func leading(lines []diffLine, kind string) []diffLine {
	for i, line := range lines {
		if line.Kind != kind {
			return lines[:i]
		}
	}
	return lines
}

// word matches a name or a number, a stretch of white space, or any one other character.
var word = lazy.Regexp(`[\pL\pM\pN_]+|\s+|.`)

// markWords marks the words in which two lines differ. Lines that have little in common get no marks, since
// nearly all of them would be marked.
func markWords(deleted, added *diffLine) {
	before, after := deleted.Spans[0].Text, added.Spans[0].Text
	oldWords := word().FindAllString(before, -1)
	newWords := word().FindAllString(after, -1)

	var oldSpans, newSpans []span
	var oldDone, newDone int
	common := len(before)
	for _, change := range lcs.DiffLines(oldWords, newWords) {
		removed := strings.Join(oldWords[change.Start:change.End], "")
		common -= len(removed)
		oldSpans = appendSpan(oldSpans, oldWords[oldDone:change.Start], false)
		oldSpans = appendSpan(oldSpans, oldWords[change.Start:change.End], true)
		oldDone = change.End
		newSpans = appendSpan(newSpans, newWords[newDone:change.ReplStart], false)
		newSpans = appendSpan(newSpans, newWords[change.ReplStart:change.ReplEnd], true)
		newDone = change.ReplEnd
	}
	if 3*common > min(len(before), len(after)) {
		deleted.Spans = appendSpan(oldSpans, oldWords[oldDone:], false)
		added.Spans = appendSpan(newSpans, newWords[newDone:], false)
	}
}

func appendSpan(spans []span, words []string, marked bool) []span {
	if len(words) == 0 {
		return spans
	}
	return append(spans, span{Text: strings.Join(words, ""), Marked: marked})
}
