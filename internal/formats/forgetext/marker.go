package forgetext

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Marker is the last line of one comment of Mosaic's. It shows after a crash whether that was posted.
func Marker(publication schemas.ID, key schemas.Label) string {
	return fmt.Sprintf("<!-- mosaic:%.24s -->", schemas.DigestOf(fmt.Append(nil, publication, " ", key)).Hex())
}

var anyMarker = lazy.Regexp(`(?m)^<!-- mosaic:[0-9a-f]{24} -->\s*\z`)

// MarkerOf returns the marker that a comment ends with, or "". One that a person quotes does not count.
func MarkerOf(comment string) string { return strings.TrimSpace(anyMarker().FindString(comment)) }

// Mosaic's part of a pull request's body lies between these.
const (
	partBegins = "<!-- mosaic:begin -->"
	partEnds   = "<!-- mosaic:end -->"
)

// WithPart puts Mosaic's part into a body in place of the last, and keeps what people have written around that.
func WithPart(body, part string) string {
	part = partBegins + "\n" + part + "\n\n" + partEnds
	before, rest, begun := strings.Cut(body, partBegins)
	_, after, ended := strings.Cut(rest, partEnds)
	if !begun || !ended {
		return strings.TrimSpace(body + "\n\n" + part)
	}
	return before + part + after
}

const maxSlug = 40

// BranchName makes a name such as 12-fix-the-greeting-3f2a9c1b, from a title. The issue may be nil.
func BranchName(title string, issue *schemas.Issue, task schemas.ID) string {
	var words []string
	if issue != nil {
		words = append(words, fmt.Sprint(issue.Number))
	}
	unaccented := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) || r == '\'' {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(title))
	separates := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }
	for word := range strings.FieldsFuncSeq(unaccented, separates) {
		if len(strings.Join(words, "-"))+len(word) >= maxSlug {
			break
		}
		words = append(words, word)
	}
	return strings.Join(append(words, strings.FieldsFunc(task.Short(), separates)...), "-")
}
