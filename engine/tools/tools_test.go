package tools_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/mosaic-agents/mosaic/engine"
	"github.com/mosaic-agents/mosaic/engine/tools"
	"github.com/mosaic-agents/mosaic/schemas"
)

type object = map[string]any

// backend keeps files in memory, answers the rest from its fields, and notes what it was asked.
type backend struct {
	// Backend is nil, since no standard tool makes a request of its own.
	tools.Backend
	files   map[string]string
	output  tools.Output
	entries []tools.Entry
	paths   []string
	lines   []tools.Line
	more    bool
	skipped []schemas.Skipped
	room    int
	asked   string
}

func (b *backend) Folder() string { return "" }

func (b *backend) Run(_ context.Context, script string, timeout time.Duration) (tools.Output, error) {
	b.asked = fmt.Sprint(script, " ", timeout)
	return b.output, nil
}

func (b *backend) Read(_ context.Context, path string) ([]byte, string, error) {
	content, ok := b.files[path]
	if !ok {
		return nil, "", fs.ErrNotExist
	}
	return []byte(content), "digest of " + content, nil
}

func (b *backend) Write(ctx context.Context, path string, content []byte, expected string) error {
	if _, digest, _ := b.Read(ctx, path); digest != expected || path == "locked" {
		return errors.New("refused by the backend")
	}
	b.files[path] = string(content)
	return nil
}

func (b *backend) List(_ context.Context, path string) ([]tools.Entry, error) {
	b.asked = path
	if strings.HasPrefix(path, "@/") || path == "@absent" || strings.HasPrefix(path, "~/") {
		return nil, fs.ErrNotExist
	}
	return slices.Clone(b.entries), nil
}

func (b *backend) Find(_ context.Context, path, glob string, limit int) ([]string, tools.Coverage, error) {
	b.asked = fmt.Sprint(path, " ", glob, " ", limit)
	return b.paths, tools.Coverage{More: b.more, Skipped: b.skipped}, nil
}

func (b *backend) Grep(_ context.Context, search tools.Search) ([]tools.Line, tools.Coverage, error) {
	b.asked = fmt.Sprint(search)
	return b.lines, tools.Coverage{More: b.more, Skipped: b.skipped}, nil
}

func (b *backend) call(tool string, args object) schemas.ToolResult {
	encoded, _ := json.Marshal(args)
	agent := tools.Agent{Shell: true, Operations: []schemas.Operation{"command.execute", "file.read", "file.change"}}
	set := tools.For(agent, func(string) tools.Backend { return b })
	if b.room > 0 {
		set = set.Within(b.room)
	}
	return set.Serve(context.Background(), engine.Call{Tool: tool, Arguments: encoded}).ToolResult
}

func holding(content string) *backend { return &backend{files: map[string]string{"f": content}} }

func want(t *testing.T, a schemas.ToolResult, isError bool, fragments ...string) {
	t.Helper()
	if a.IsError != isError || !utf8.ValidString(a.Text) || len(a.Text) > 52<<10 || a.Outcome == "" {
		t.Errorf("got %d bytes: %.300v", len(a.Text), a)
	}
	for _, fragment := range fragments {
		if !strings.Contains(a.Text, fragment) {
			t.Errorf("%q is not in %.400q", fragment, a.Text)
		}
	}
}

func numbered(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "line %d\n", i+1)
	}
	return b.String()
}

func TestPathsAreTakenAsModelsWriteThem(t *testing.T) {
	for given, clean := range map[string]string{
		"":              "",
		".":             "",
		"/workspace/":   "",
		"/workspace/x":  "x",
		"./x/":          "x",
		"@x":            "@x",
		"@absent":       "absent",
		"@/workspace/x": "x",
		"./@x":          "@x",
		"a/../x":        "x",
		"~x":            "~x",
		"~/x":           "/home/mosaic/x",
		"a/../../x":     "/x",
		"/workspace2/x": "/workspace2/x",
	} {
		b := &backend{asked: "nothing"}
		want(t, b.call("ls", object{"path": given}), false)
		if b.asked != clean {
			t.Errorf("%q became %q", given, b.asked)
		}
	}
	for _, given := range []string{"/etc/passwd", "..", "a/../../x", "/workspace2/x", "~/x", "/"} {
		want(t, new(backend).call("write", object{"path": given, "content": ""}), true, "outside /workspace")
	}
}

func TestFollowingReadsHintsShowsTheWholeFile(t *testing.T) {
	for _, content := range []string{numbered(4500), strings.Repeat(strings.Repeat("é", 500)+"\r\n", 120) + "end"} {
		b, seen, pages := holding(content), "", 0
		for offset, more := 1, true; more; pages++ {
			answer := b.call("read", object{"path": "f", "offset": offset})
			want(t, answer, false)
			var page, hint string
			page, hint, more = strings.Cut(answer.Text, "\n[Lines")
			if more {
				_, _ = fmt.Sscanf(hint[strings.Index(hint, "offset="):], "offset=%d", &offset)
			}
			seen += page
		}
		if seen != content || pages != 3 {
			t.Errorf("%d pages held %d of %d bytes", pages, len(seen), len(content))
		}
	}
}

func TestReadExplainsWhatItCannotShow(t *testing.T) {
	read := func(content string, offset, limit int) schemas.ToolResult {
		return holding(content).call("read", object{"path": "f", "offset": offset, "limit": limit})
	}
	want(t, read(numbered(9), 4, 2), false, "line 4\nline 5\n\n[Lines 4-5 of 9. Continue with offset=6.]")
	want(t, read(numbered(9), 10, 0), true, "9 lines")
	want(t, read("", 0, 0), false, "empty")
	want(t, read("x"+strings.Repeat("é", 40_000)+"\nnext", 0, 0), false, "é\n\n[Line 1 has 80002 bytes", "offset=2")
	want(t, read("caf\xe9\n", 0, 0), false, "café", "Latin-1")
	want(t, read("é caf\xe9\n", 0, 0), false, "caf\uFFFD", "not UTF-8")
	want(t, read("\x7fELF\x00", 0, 0), true, "binary")
	want(t, read("\xff\xfeh\x00", 0, 0), false, "h\n\n[", "UTF-16")
	want(t, holding("").call("read", object{"path": "g"}), true, "g does not exist")
}

func TestWriteCreatesOrReplacesWhatItSaw(t *testing.T) {
	b := holding("old")
	want(t, b.call("write", object{"path": "f", "content": "a\r\nb"}), false, "Replaced f (2 lines)")
	want(t, b.call("write", object{"path": "d/g", "content": ""}), false, "Created d/g")
	want(t, b.call("write", object{"path": "f"}), true, "missing properties: 'content'")
	want(t, b.call("write", object{"path": ".", "content": ""}), true, "must name a file")
	want(t, b.call("write", object{"path": "locked", "content": ""}), true, "refused by the backend")
	if len(b.files) != 2 || b.files["f"] != "a\r\nb" {
		t.Errorf("files: %q", b.files)
	}
}

func TestBashShowsBothEndsOfLongOutputAndHowItEnded(t *testing.T) {
	run := func(output tools.Output) schemas.ToolResult {
		return (&backend{output: output}).call("bash", object{"command": "make"})
	}
	want(t, run(tools.Output{}), false, "(no output)")
	want(t, run(tools.Output{
		Head:   []byte("\x1b[31mcaf\xc3"),
		Tail:   []byte("\xa9\x1b[0m\x00\xff\n"),
		Status: "exit 1",
		Notes:  []string{"no network"},
	}),
		true, "café\uFFFD\n\n[exit 1]\n[no network]")
	omitted := len(numbered(3400)) - len(numbered(400))
	want(t, run(tools.Output{Head: []byte(numbered(5000))}), false, "line 1\n",
		fmt.Sprintf("line 400\n[… %d bytes omitted", omitted), "…]\nline 3401\n", "line 5000\n")
	want(t, run(tools.Output{
		Head:    []byte("start"),
		Tail:    []byte("end"),
		Omitted: 1 << 30,
	}), false, "start\n[… 1073741824 bytes omitted", "…]\nend")
	want(t, run(tools.Output{Head: []byte("<" + strings.Repeat("é", 1<<20) + ">")}), false, "<é", "é\n[…", "…]\né",
		"é>")

	b := new(backend)
	a := b.call("bash", object{"command": "make", "timeout": 1.5})
	if b.asked != "make 1.5s" || a.Subject != "make" || a.Outcome != "exit 0" {
		t.Errorf("asked %q, and answered %+v", b.asked, a)
	}
	for _, args := range []object{{}, {"command": 1}, {"command": "a\x00"}, {"command": "a", "timeout": -1}} {
		want(t, b.call("bash", args), true)
	}
	want(t, b.call("fly", nil), true, "no tool")
}

func TestListingsSayWhenTheyAreIncomplete(t *testing.T) {
	b := &backend{
		entries: []tools.Entry{{Name: "c"}, {Name: "B", Directory: true}, {Name: "a"}},
		paths:   []string{"src/a.go"}, more: true,
		lines: []tools.Line{
			{"a", 1, "before", false}, {"a", 2, "hit\r", true}, {"b", 3, strings.Repeat("x", 9000), true},
		},
	}
	want(t, b.call("ls", object{"limit": 2}), false, "a\nB/\n\n[There are 3 entries")
	want(t, b.call("find", object{"pattern": "./*.go", "path": "src"}), false, "src/a.go\n\n[More files")
	if b.asked != "src *.go 1000" {
		t.Errorf("find asked for %q", b.asked)
	}
	answer := b.call("grep", object{"pattern": "hit", "context": 1, "ignoreCase": true, "glob": "*.go", "limit": 1e30})
	want(t, answer, false, "a-1- before\na:2: hit\n--\nb:3: xxx", "x…\n\n[More lines")
	if b.asked != "{ *.go hit true false 1 2000}" || answer.Outcome != "2+ matches" {
		t.Errorf("grep asked for %q, and found %q", b.asked, answer.Outcome)
	}
	b.paths, b.more = strings.Fields(strings.Repeat(strings.Repeat("p", 99)+" ", 1000)), false
	want(t, b.call("find", object{"pattern": "*"}), false, "Only 512 of 1000")
	want(t, new(backend).call("grep", object{"pattern": "x"}), false, "no line matches")
}
