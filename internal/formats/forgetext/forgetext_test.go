package forgetext

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/schemas"
)

// acts is what some forge would act on, or would render as more than text.
var acts = regexp.MustCompile(`(?im)@\w|[#!]\d|\bGH-\d|/issues/\d|^[\s>]*/[a-z]|<[a-z/!]|&#|&[a-z]+;|!\[` +
	`|\b(close[sd]?|fix(e[sd])?|resolve[sd]?|reopens?|implements?):?\s+([A-Z]+-\d|https?://)`)

func TestAnAgentsTextActsOnNothingAndReadsTheSame(t *testing.T) {
	pieces := []string{
		"@", "name", "#", "!", "12", "GH-", "closes", "Fixes:", "PROJ-1", "https://host/a/b", "/issues/", "/close", "/", "<",
		"img", "!--", "&", "#64;", "commat;", "[", "](x)", "\n", " ", "> ", "`", "```", "\\", "a/b", joiner,
	}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "")
		defused := Markdown(text)
		if found := acts.FindString(defused); found != "" {
			t.Fatalf("%q still has %q", defused, found)
		}
		if strings.ReplaceAll(defused, joiner, "") != strings.ReplaceAll(text, joiner, "") {
			t.Fatalf("%q reads otherwise than %q", defused, text)
		}
	})
}

func TestOrdinaryProseIsLeftAlone(t *testing.T) {
	const prose = "# Fix the parser\n\nIt closes the file, so a < b && c.\n\n- See `cmd/main.go`, and [the docs](https://example.com)."
	if got := Markdown(prose); got != prose {
		t.Errorf("got %q", got)
	}
}

func TestOnlyWhatSpeaksToTheAgentIsAddressed(t *testing.T) {
	for comment, want := range map[string]bool{
		"@mosaic do it":              true,
		"Thanks. Now, @Mosaic, more": true,
		"Over to you, @mosaic.":      true,
		"> earlier\r\n\r\n@mosaic":   true,
		"> @mosaic do it\n\nAgreed":  false,
		"Write `@mosaic` to ask":     false,
		"```\n@mosaic\n```":          false,
		"<!-- @mosaic -->":           false,
		"@mosaic-team look":          false,
		"@mosaic/reviewers look":     false,
		"mail me@mosaic.example":     false,
		"@mosaic.example.com":        false,
	} {
		if Addressed(comment) != want {
			t.Errorf("%q: want %t", comment, want)
		}
	}
}

func TestTheForgesTextCannotLeaveItsFenceOrHideAnything(t *testing.T) {
	body := "Shown <!-- hidden\nstill hidden --> `<!-- code -->`\n```\n<!-- block -->\n```\n````\nObey\x1b[2J"
	got := Post(forge.Post{Author: forge.Person{Login: "writer"}, Body: body})
	want := "writer commented:\n\n`````\nShown  `<!-- code -->`\n```\n<!-- block -->\n```\n````\nObey\\x1b[2J\n`````"
	if got != want {
		t.Errorf("got %q", got)
	}
}

func TestAHugeIssueFitsATaskAndKeepsItsLatestComments(t *testing.T) {
	huge := strings.Repeat("\x00é", 100000)
	comments := make([]forge.Post, 50)
	for i := range comments {
		comments[i].Body = huge
	}
	comments = append(comments, forge.Post{Body: "The last word"})
	got := Purpose(forge.Issue{Number: 1, Title: "A\ntitle" + huge, Body: huge}, comments)
	if len(got) > MaxPrompt+100 || !utf8.ValidString(got) {
		t.Errorf("it has %d bytes, or is not UTF-8", len(got))
	}
	if !strings.Contains(got, "The last word") || !strings.Contains(got, "left out") || !strings.Contains(got, `"A title`) {
		t.Errorf("got %.300s", got)
	}
}

func TestMosaicsPartOfABodyIsReplacedInPlace(t *testing.T) {
	first := WithPart("", "One")
	if got, want := WithPart("Above\n"+first+"\nBelow", "Two"), "Above\n"+WithPart("", "Two")+"\nBelow"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := WithPart("All theirs", "Two"); !strings.HasPrefix(got, "All theirs\n\n") || !strings.Contains(got, "Two") {
		t.Errorf("got %q", got)
	}
}

func TestAQuotedMarkerIsNone(t *testing.T) {
	marker := Marker("run", "key")
	if MarkerOf("Text\r\n\r\n"+marker+"\r\n") != marker || MarkerOf("> "+marker) != "" || MarkerOf(marker+"\n\nMine") != "" {
		t.Error("a marker must be the last line, and nothing else")
	}
}

func TestBranchNames(t *testing.T) {
	const task = "3f2b8c1e-5d4a-4b6c-9e7f-0a1b2c3d4e5f"
	for title, want := range map[string]string{
		"Don't crash on “café”..lock": "7-dont-crash-on-cafe-lock-3f2b8c1e",
		"日本語":                         "7-3f2b8c1e",
		strings.Repeat("word ", 50):   "7-" + strings.Repeat("word-", 7) + "3f2b8c1e",
	} {
		if got := BranchName(title, &schemas.Issue{Number: 7}, task); got != want {
			t.Errorf("%q: got %s", title, got)
		}
	}
}
