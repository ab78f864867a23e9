package policy

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/mosaic-agents/mosaic/schemas"
)

// Stopping returns a check's or a set-up's script as it is run. One of several lines stops at the first command
// that fails, since the last line alone would otherwise decide.
func Stopping(text schemas.Text) string {
	script := string(text)
	if !strings.Contains(strings.TrimSpace(script), "\n") {
		return script
	}
	// set -e passes over a command that is negated with !, so the next statement begins by repeating its status.
	// A script that cannot be parsed is left for bash to complain of.
	if file, err := syntax.NewParser().Parse(strings.NewReader(script), ""); err == nil {
		for i, statement := range slices.Backward(file.Stmts) {
			if i > 0 && file.Stmts[i-1].Negated {
				start := statement.Pos().Offset()
				script = script[:start] + "(exit $?); " + script[start:]
			}
		}
	}
	return "set -e; " + script
}
