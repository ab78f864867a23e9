package knowledge

import (
	"fmt"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
)

const (
	scanned      = 64 << 10 // bytes at each end of the output
	excerptLines = 8
	excerptWidth = 300
)

var colour = lazy.Regexp(`\x1b\[[0-9;?]*[A-Za-z]`)

// Classify says what kind of failure a check's output shows, and gives the few lines that show it,
// safe for a terminal. An exit code below 0 or above 128 stands for a signal.
func Classify(script, output string, exitCode int) (class Class, excerpt string) {
	if len(output) > 2*scanned {
		output = output[:scanned] + "\n" + output[len(output)-scanned:]
	}
	output = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(colour().ReplaceAllString(output, ""))
	for _, s := range signs {
		if at := s.line().FindStringIndex(output); at != nil {
			start := at[1] - len(strings.TrimLeft(output[at[0]:at[1]], " \t\n"))
			return s.class, around(output, strings.LastIndexByte(output[:start], '\n')+1)
		}
	}
	class = Runtime
	if killed := exitCode < 0 || exitCode >= 124; !killed {
		for _, tool := range tools {
			if tool.line().MatchString(script) {
				class = tool.class
				break
			}
		}
		if at := goFinding().FindStringIndex(output); at != nil {
			if class != Lint {
				class = Build
			}
			return class, around(output, at[0])
		}
	}
	excerpt = around(output, len(output))
	if excerpt == "" {
		excerpt = fmt.Sprintf("It printed nothing, and ended with status %d.", exitCode)
	}
	return class, excerpt
}

// around is the lines from start on. Where too few follow, as after a traceback, it reaches back.
func around(output string, start int) string {
	before, after := shown(output[:start]), shown(output[start:])
	after = after[:min(len(after), excerptLines)]
	if len(after) <= 1 && (len(after) == 0 || strings.Contains(output[:start], "Traceback (most recent")) {
		after = append(before[max(0, len(before)+len(after)-excerptLines):], after...)
	}
	for i, line := range after {
		after[i] = fmt.Sprintf("%.*s", excerptWidth, inert.Text(line))
	}
	return strings.Join(after, "\n")
}

func shown(text string) (kept []string) {
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \t\n")
		if line != "" {
			kept = append(kept, line)
		}
	}
	return kept
}
