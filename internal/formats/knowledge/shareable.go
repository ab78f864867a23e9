package knowledge

import (
	"slices"
	"strings"
)

// The sections of an entry that is drawn from a run. None holds a command's output, or an agent's reply or a
// run's note, which may quote it.
const (
	TaskSection    = "Task"
	CommandSection = "The command that failed"
	RepairSection  = "What was changed to fix it"
	FilesSection   = "Files changed"
)

// storedFailureSection is in entries of format 1. It holds a command and its output, or else a run's note.
const storedFailureSection = "What failed"

// Section is a heading with untrusted text under it.
func Section(heading, text string) string { return "# " + heading + "\n\n" + Quote(text) }

// Shareable returns a stored document as a prompt or an export may have it. Stored documents are never rewritten,
// and some quote output, so only the sections that are known to hold none are kept.
func Shareable(document []byte) ([]byte, error) {
	entry, err := Parse(document)
	if err != nil {
		return nil, err
	}
	var kept []string
	for _, part := range sections(entry.Body) {
		switch part.heading {
		case "", TaskSection, CommandSection, RepairSection, FilesSection:
			kept = append(kept, strings.TrimSpace(strings.Join(part.lines, "\n")))
		case storedFailureSection:
			// Nothing marks where a command of several lines ends and its output begins, so one line is kept.
			line := slices.IndexFunc(part.lines, func(line string) bool { return strings.HasPrefix(line, "$ ") })
			if line >= 0 && entry.resource(failureSource) != "" {
				kept = append(kept, Section(CommandSection, part.lines[line]))
			}
		}
	}
	entry.Body = strings.Join(kept, "\n\n")
	return entry.Render(), nil
}

// section is a part of a body, with its heading's line. What comes before the first heading has none.
type section struct {
	heading string
	lines   []string
}

// sections splits a body at its headings. A line inside a [Quote] is never one, whatever it looks like.
func sections(body string) []section {
	found := []section{{}}
	fence := ""
	for line := range strings.SplitSeq(body, "\n") {
		heading, isHeading := strings.CutPrefix(line, "# ")
		switch {
		case fence == "" && isHeading:
			found = append(found, section{heading: heading})
		case fence == "" && strings.HasPrefix(line, "```"):
			fence = line
		case line == fence:
			fence = ""
		}
		last := &found[len(found)-1]
		last.lines = append(last.lines, line)
	}
	return found
}
