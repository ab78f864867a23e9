// Package lazy puts off work that every start of the CLI would otherwise pay for.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles a pattern at its first use, and panics then if it is not valid.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
