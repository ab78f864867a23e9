// Package surface keeps what users rely on from going away. It is not API.
package surface

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

// Update is set by `make generate`.
var Update = flag.Bool("update", false, "write the generated files")

// Keep compares a part of the public surface, one fact a line, with its file in fixtures/surface.
// A fact that is gone fails the test even under -update, which only ever adds.
func Keep(t testing.TB, file string, facts []string) {
	t.Helper()
	stored, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	kept := strings.FieldsFunc(string(stored), func(r rune) bool { return r == '\n' })
	for _, fact := range without(kept, facts) {
		t.Errorf("users may rely on this, and it was removed or changed: %s", fact)
	}
	if added := without(facts, kept); len(added) > 0 && !*Update {
		t.Errorf("%s lacks %d new lines, such as %q: run `make generate`", file, len(added), added[0])
	} else if len(added) > 0 {
		all := slices.Compact(slices.Sorted(slices.Values(append(kept, added...))))
		if err := os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func without(these, those []string) []string {
	sorted := slices.Sorted(slices.Values(those))
	return slices.DeleteFunc(slices.Clone(these), func(fact string) bool {
		_, found := slices.BinarySearch(sorted, fact)
		return found
	})
}
