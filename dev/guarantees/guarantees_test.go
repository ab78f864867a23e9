// Package guarantees holds docs/guarantees.md to the tests that it names.
package guarantees

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	declared = regexp.MustCompile(`(?m)^func (Test\w+)\(`)
	cited    = regexp.MustCompile("`(Test\\w+)`")
)

// testsIn reads the sources, since many tests are behind build tags.
func testsIn(module fs.FS) (map[string]bool, error) {
	tests := map[string]bool{}
	return tests, fs.WalkDir(module, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "testdata" || path != "." && strings.HasPrefix(entry.Name(), ".")) {
			return fs.SkipDir
		} else if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(module, path)
		for _, match := range declared.FindAllSubmatch(source, -1) {
			tests[string(match[1])] = true
		}
		return err
	})
}

func TestEveryTestedPromiseNamesTestsThatExist(t *testing.T) {
	module := os.DirFS("../..")
	tests, err := testsIn(module)
	if err != nil {
		t.Fatal(err)
	}
	page, err := fs.ReadFile(module, "docs/guarantees.md")
	if err != nil {
		t.Fatal(err)
	}
	tested := 0
	for row := range strings.Lines(string(page)) {
		cells := strings.Split(row, " | ")
		if !strings.HasPrefix(row, "| ") || len(cells) > 1 && cells[1] == "State" {
			continue
		} else if len(cells) != 3 || !slices.Contains([]string{"tested", "inspected", "unsupported"}, cells[1]) {
			t.Errorf("this row has no state: %s", row)
			continue
		}
		names := cited.FindAllStringSubmatch(cells[2], -1)
		if cells[1] == "tested" {
			tested++
			if len(names) == 0 {
				t.Errorf("this row names no test: %s", row)
			}
		}
		for _, name := range names {
			if !tests[name[1]] {
				t.Errorf("there is no %s", name[1])
			}
		}
	}
	if tested < 6 {
		t.Errorf("found only %d tested promises", tested)
	}
}
