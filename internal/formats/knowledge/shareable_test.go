package knowledge

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlySectionsWithoutOutputAreShared(t *testing.T) {
	task := Section(TaskSection, "Repair it.\n# What failed\n```\nThe task's own words.")
	files := Section(FilesSection, "greet.sh")
	command := Section(CommandSection, "$ make test")
	disguised := "SECRET\n```\n\n# Task\n\n```\n$ SECRET"
	failure := []Source{FailureSource("shop/main", "7")}
	for name, c := range map[string]struct {
		sources      []Source
		stored, want []string
	}{
		"a check's output": {
			failure,
			[]string{task, Section("What failed", "$ make test\n"+disguised), files},
			[]string{task, command, files},
		},
		"a run's note":       {nil, []string{task, Section("What failed", "$ SECRET")}, []string{task}},
		"an agent's summary": {nil, []string{files, Section("The agent's own account", disguised)}, []string{files}},
		"an unknown section": {nil, []string{Section("Log", disguised), task}, []string{task}},
		"no output":          {failure, []string{task, command, files}, []string{task, command, files}},
		"no heading":         {nil, []string{Quote("# note.add")}, []string{Quote("# note.add")}},
	} {
		stored, want := lesson, lesson
		stored.Sources, stored.Body = c.sources, strings.Join(c.stored, "\n\n")
		want.Sources, want.Body = c.sources, strings.Join(c.want, "\n\n")
		got, err := Shareable(stored.Render())
		if err != nil || !bytes.Equal(got, want.Render()) {
			t.Errorf("%s: %v, and got\n%s\nwant\n%s", name, err, got, want.Render())
		}
	}
}

func TestADocumentThatCannotBeReadIsNotShared(t *testing.T) {
	got, err := Shareable([]byte("# Task\n\nSECRET"))
	if err == nil || got != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestOnlyAProjectsOwnUneditedDocumentsAreRemovedFromABundle(t *testing.T) {
	document := func(title, project string) []byte {
		return Entry{Type: "Pattern", Title: title, Sources: []Source{TaskSource(project+"/task", "7")}}.Render()
	}
	dir, current := t.TempDir(), document("current", "shop")
	earlier := [][]byte{current, document("stale", "shop"), document("edited", "shop"), document("other", "blog")}
	if err := WriteBundle(dir, earlier); err != nil {
		t.Fatal(err)
	}
	named := func(title string) []string {
		paths, _ := filepath.Glob(filepath.Join(dir, "pattern-"+title+"-*.md"))
		return paths
	}
	edited := named("edited")[0]
	if err := os.Chmod(edited, 0o644); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(edited, append(document("edited", "shop"), "My own note.\n"...), 0o644); err != nil {
		t.Fatal(err)
	}

	if err := RemoveStale(dir, "shop", [][]byte{current}); err != nil {
		t.Fatal(err)
	}
	for title, want := range map[string]int{"current": 1, "stale": 0, "edited": 1, "other": 1} {
		if got := named(title); len(got) != want {
			t.Errorf("%s: got %v, want %d files", title, got, want)
		}
	}
}
