// Package ignore applies .gitignore files. It is not API.
//
// It tells a snapshot which files need no copy, and a search which to pass over, where a run of git
// after every command would cost too much. What is in a result is decided by git alone.
package ignore

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Rules are the patterns in force in one directory, outermost first. The zero value ignores nothing.
type Rules []rule

type rule struct {
	prefix   string // the directory of the .gitignore, with a slash unless it is the root
	glob     string
	anchored bool // matched against the path below prefix, not the base name
	dirOnly  bool
	negated  bool
}

// With returns r extended by the .gitignore of dir, where "" is the root.
func (r Rules) With(dir string, content []byte) Rules {
	r = slices.Clip(r)
	if dir != "" {
		dir += "/"
	}
	for line := range strings.SplitSeq(strings.TrimPrefix(string(content), "\uFEFF"), "\n") {
		line = trimSpaces(strings.TrimSuffix(line, "\r"))
		if strings.HasPrefix(line, "#") {
			continue
		}
		next := rule{prefix: dir}
		line, next.negated = strings.CutPrefix(line, "!")
		line, next.dirOnly = strings.CutSuffix(line, "/")
		next.anchored = strings.Contains(line, "/")
		next.glob = translate(strings.TrimPrefix(line, "/"))
		if next.glob != "" && doublestar.ValidatePattern(next.glob) {
			r = append(r, next)
		}
	}
	return r
}

// Match reports whether the last rule that matches file ignores it. What lies in an ignored
// directory is ignored too, which is for the caller to remember.
func (r Rules) Match(file string, isDir bool) bool {
	base := path.Base(file)
	for _, rule := range slices.Backward(r) {
		subject := base
		if rule.anchored {
			subject = file[len(rule.prefix):]
		}
		if (isDir || !rule.dirOnly) && doublestar.MatchUnvalidated(rule.glob, subject) {
			return !rule.negated
		}
	}
	return false
}

// trimSpaces drops trailing spaces that no backslash protects.
func trimSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if backslashes%2 == 1 && len(trimmed) < len(line) {
		return trimmed + " "
	}
	return trimmed
}

// dialect rewrites what git and doublestar read differently: git has named classes and no braces.
var dialect = strings.NewReplacer(
	`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`,
	"[:alnum:]", "a-zA-Z0-9", "[:alpha:]", "a-zA-Z", "[:digit:]", "0-9", "[:xdigit:]", "0-9a-fA-F",
	"[:lower:]", "a-z", "[:upper:]", "A-Z", "[:blank:]", " \t", "[:space:]", " \t-\r",
)

func translate(pattern string) string {
	for strings.Contains(pattern, "***") {
		pattern = strings.ReplaceAll(pattern, "***", "**")
	}
	// To git, "dir/**" is what is in dir, without dir itself.
	if strings.HasSuffix(pattern, "/**") {
		pattern += "/*"
	}
	return dialect.Replace(pattern)
}
