package instructions

import "github.com/mosaic-agents/mosaic/internal/basics/lazy"

var frontMatter = lazy.Regexp(`(?s)\A\s*---[ \t]*\n(.*?)(?:\n---[ \t]*|\z)(.*)`)

// CutFrontMatter splits a Markdown file, such as a skill's, into what stands between the dashes at its top and the rest.
func CutFrontMatter(text string) (front, body string) {
	parts := frontMatter().FindStringSubmatch(text)
	if parts == nil {
		return "", text
	}
	return parts[1], parts[2]
}
