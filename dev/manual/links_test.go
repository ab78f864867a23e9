package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var punctuation = regexp.MustCompile(`[^\pL\pN _-]`)

// anchor is the fragment that GitHub gives a heading.
func anchor(heading string) string {
	return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}

func TestEveryLinkLeadsToAFileAndAHeading(t *testing.T) {
	followed := 0
	for _, page := range All(t, "../..") {
		for _, link := range page.Links {
			if strings.Contains(link, "://") {
				continue
			}
			followed++
			file, fragment, _ := strings.Cut(link, "#")
			target := page.Path
			if file != "" {
				target = filepath.Join(filepath.Dir(page.Path), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which is not there", page.Path, link)
			} else if fragment != "" && !slices.ContainsFunc(Read(t, target).Headings, func(heading string) bool { return anchor(heading) == fragment }) {
				t.Errorf("%s links to %s, which has no such heading", page.Path, link)
			}
		}
	}
	if followed < 50 {
		t.Errorf("found only %d links", followed)
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	readme := Read(t, "../../README.md")
	for _, page := range All(t, "../..") {
		if name := strings.TrimPrefix(page.Path, "../../"); page.Path != readme.Path && !slices.Contains(readme.Links, name) {
			t.Errorf("the README's table of pages lacks %s", name)
		}
	}
}
