package policy

import (
	"strings"

	"github.com/mosaic-agents/mosaic/schemas"
)

// Stopping returns a check's or a set-up's script as it is run. One of several lines stops at the first command
// that fails, since the last line alone would otherwise decide.
func Stopping(script schemas.Text) string {
	if !strings.Contains(strings.TrimSpace(string(script)), "\n") {
		return string(script)
	}
	return "set -e; " + string(script)
}
