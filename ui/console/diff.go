package console

import (
	"fmt"
	"strconv"
	"strings"
)

// What is beyond these bounds is counted and left to the download.
const (
	maxPatch     = 16 << 20
	maxFileLines = 2000
	maxDiffLines = 12000
	maxDiffFiles = 500
	maxLineBytes = 2000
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
}

type diffLine struct {
	// Kind is hunk, added, deleted or kept. A number is 0 on the side that lacks the line.
	Kind     string
	Old, New int
	// Marked is the part in which it differs from the line that it replaces.
	Text, Marked, Rest string
}

// parseDiff reads a unified diff, with or without git's headers.
func parseDiff(patch string) (d diff) {
	file, inHunk, shown := &diffFile{}, false, 0
	var old, updated int
	for text := range strings.Lines(patch) {
		text = strings.TrimSuffix(text, "\n")
		names, starts := strings.CutPrefix(text, "diff --git ")
		if starts || d.Files == nil {
			file, inHunk = &diffFile{Path: pathIn(names[min(len(names)/2+1, len(names)):])}, false
			d.Files = append(d.Files, file)
		}
		line := diffLine{Kind: "hunk", Text: text}
		switch {
		case strings.HasPrefix(text, "@@ "):
			inHunk = true
			ranges := append(strings.Fields(text), "", "")
			_, _ = fmt.Sscanf(ranges[1], "-%d", &old) // a bad header only spoils the numbers
			_, _ = fmt.Sscanf(ranges[2], "+%d", &updated)
		case !inHunk:
			file.header(text)
			continue
		case strings.HasPrefix(text, "+"):
			line = diffLine{Kind: "added", New: updated, Text: text[1:]}
			file.Added, updated = file.Added+1, updated+1
		case strings.HasPrefix(text, "-"):
			line = diffLine{Kind: "deleted", Old: old, Text: text[1:]}
			file.Deleted, old = file.Deleted+1, old+1
		case strings.HasPrefix(text, " "):
			line = diffLine{Kind: "kept", Old: old, New: updated, Text: text[1:]}
			old, updated = old+1, updated+1
		}
		if len(file.Lines) >= maxFileLines || shown >= maxDiffLines {
			file.MoreLines++
			continue
		} else if more := len(line.Text) - maxLineBytes; more > 0 {
			line.Text = fmt.Sprintf("%s… [%d more bytes]", strings.ToValidUTF8(line.Text[:maxLineBytes], ""), more)
		}
		line.Text = strings.ReplaceAll(line.Text, "\r", "␍")
		file.Lines, shown = append(file.Lines, line), shown+1
	}
	d.Files, d.MoreFiles = d.Files[:min(len(d.Files), maxDiffFiles)], max(0, len(d.Files)-maxDiffFiles)
	for _, file := range d.Files {
		markChanges(file.Lines)
	}
	return d
}

var headerNotes = map[string]string{
	"new file mode 100644": "new", "new file mode 100755": "new, executable", "new file mode 120000": "new symbolic link", "new file mode 160000": "new submodule",
	"new mode 100755": "now executable", "new mode 100644": "no longer executable", "GIT binary patch": "binary",
}

func (f *diffFile) header(text string) {
	if name, ok := strings.CutPrefix(text, "+++ "); ok && name != "/dev/null" {
		f.Path = pathIn(name)
	} else if name, ok := strings.CutPrefix(text, "rename to "); ok {
		f.Path = unquoted(name)
	} else if name, ok := strings.CutPrefix(text, "rename from "); ok {
		f.Notes = append(f.Notes, "was "+unquoted(name))
	} else if strings.HasPrefix(text, "deleted file mode ") {
		f.Notes = append(f.Notes, "deleted")
	} else if note := headerNotes[text]; note != "" {
		f.Notes = append(f.Notes, note)
	}
}

func pathIn(name string) string {
	return strings.TrimPrefix(unquoted(strings.TrimSuffix(name, "\t")), "b/")
}

func unquoted(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

// markChanges pairs deleted lines with as many added ones after them, and marks where each pair differs.
func markChanges(lines []diffLine) {
	run := func(from int, kind string) (n int) {
		for from+n < len(lines) && lines[from+n].Kind == kind {
			n++
		}
		return n
	}
	for i := 0; i < len(lines); i++ {
		n := run(i, "deleted")
		for k := 0; k < n && run(i+n, "added") == n; k++ {
			a, b := []rune(lines[i+k].Text), []rune(lines[i+n+k].Text)
			head, tail, shorter := 0, 0, min(len(a), len(b))
			for head < shorter && a[head] == b[head] {
				head++
			}
			for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
				tail++
			}
			for line, runes := range map[*diffLine][]rune{&lines[i+k]: a, &lines[i+n+k]: b} {
				if 3*(head+tail) > shorter && string(runes) == line.Text {
					line.Text, line.Marked, line.Rest = string(runes[:head]), string(runes[head:len(runes)-tail]), string(runes[len(runes)-tail:])
				}
			}
		}
		i += n
	}
}
