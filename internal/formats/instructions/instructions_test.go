package instructions

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type tree map[string]string

func (t tree) Read(path string, limit int) ([]byte, error) {
	text, ok := t[path]
	switch {
	case !ok:
		return nil, fs.ErrNotExist
	case len(text) > limit:
		return nil, ErrTooLong
	}
	return []byte(strings.ReplaceAll(text, "´", "`")), nil
}

func (t tree) Names(dir string) (names []string, _ error) {
	for _, path := range slices.Sorted(maps.Keys(t)) {
		if below, ok := strings.CutPrefix(path, dir+"/"); ok {
			names = append(names, strings.Split(below, "/")[0])
		}
	}
	return slices.Compact(names), nil
}

// given lists the files and skills of each folder, with a ! after a file that is too long.
func (t tree) given(tb testing.TB) string {
	guidance, err := OfRepository(t, slices.Collect(maps.Keys(t)))
	if err != nil {
		tb.Fatal(err)
	}
	var names []string
	for _, folder := range guidance.Folders {
		for _, file := range folder.Files {
			names = append(names, file.Path+map[bool]string{true: "!"}[file.TooLong])
		}
		for _, skill := range folder.Skills {
			names = append(names, string(skill.Dir))
		}
	}
	return strings.Join(names, " ")
}

func TestOnlyAMentionInProseImportsAFile(t *testing.T) {
	for text, imports := range map[string]bool{
		"@a.md":                        true,
		"See @./a.md.":                 true,
		"- rules: @docs/../a.md\r\n":   true,
		"(read **@a.md**)":             true,
		"[@a.md](a.md)":                true,
		"@a.md#testing":                true,
		"<rules>\n@a.md\n</rules>":     true,
		"´x´ @a.md ´y´":                true,
		"´@a.md´":                      false,
		"´´yarn build @a.md´´":         false,
		"´´´py\n@a.md\n´´´":            false,
		"Text\n\n    @a.md":            false,
		"<!--\n@a.md\n-->":             false,
		"write to me@a.md":             false,
		"@/a.md @~/a.md @../a.md @a.m": false,
	} {
		want := map[bool]string{true: "AGENTS.md a.md", false: "AGENTS.md"}[imports]
		if got := (tree{"AGENTS.md": text, "a.md": "A", "~/a.md": "B"}).given(t); got != want {
			t.Errorf("%q gave %s", text, got)
		}
	}
}

func TestWhichFilesAFolderIsGiven(t *testing.T) {
	chain := tree{"AGENTS.md": "@1"}
	for i := 1; i < 9; i++ {
		chain[fmt.Sprint(i)] = fmt.Sprint("@", i+1)
	}
	half := strings.Repeat("x", maxBytes/2)
	for want, files := range map[string]tree{
		"AGENTS.md":                     {"AGENTS.md": "A", "CLAUDE.md": "C"},
		"CLAUDE.md":                     {"AGENTS.md": "\uFEFF\r\n", "CLAUDE.md": "C"},
		".claude/CLAUDE.md a.md":        {".claude/CLAUDE.md": "@../a.md", "a.md": "A"},
		"CLAUDE.md a b":                 {"CLAUDE.md": `@a\ b`, "a b": "@CLAUDE.md"},
		"AGENTS.md 1 2 3 4 5":           chain,
		"AGENTS.md a b!":                {"AGENTS.md": "@a @logo.png @b", "a": half, "b": half, "logo.png": "\x00"},
		"z/CLAUDE.md z/a a/b/AGENTS.md": {"a/b/AGENTS.md": "A", "z/CLAUDE.md": "@a", "z/a": "A", "NOT-AGENTS.md": "N"},
		".agents/skills/a .claude/skills/b": {
			".agents/skills/a/SKILL.md": "A", ".claude/skills/a/SKILL.md": "A", ".claude/skills/b/SKILL.md": "B",
			".claude/skills/README.md":  "R",
			".claude/skills/c/SKILL.md": "---\r\nname: c\r\ndisable-model-invocation: true\r\n---\r\nC",
			".claude/skills/d/SKILL.md": "--- \rdisable-model-invocation: true \r--- \rD",
		},
	} {
		if got := files.given(t); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTheUsersOwnFileComesBeforeThoseForOtherAgents(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, variable := range OtherAgents {
		t.Setenv(variable, "")
	}
	for _, step := range []struct{ file, text, want string }{
		{"notes/style.md", "\xff\xfeT\x00a\x00b\x00s\x00", ""},
		{".claude/CLAUDE.md", "See @~/notes/style.md", "See @~/notes/style.md|Tabs|"},
		{".codex/AGENTS.md", "Be brief", "Be brief|"},
		{"mosaic/AGENTS.md", "", ""},
		{"mosaic/AGENTS.md", "@../notes/style.md @/dev/zero", "@../notes/style.md @/dev/zero|Tabs|"},
	} {
		path := filepath.Join(home, step.file)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(step.text), 0o600); err != nil {
			t.Fatal(err)
		}
		files, err := OfUser(filepath.Join(home, "mosaic"))
		got := ""
		for _, file := range files {
			got += file.Text + "|"
		}
		if got != step.want || err != nil {
			t.Errorf("with %s: got %q, %v", step.file, got, err)
		}
	}
}
