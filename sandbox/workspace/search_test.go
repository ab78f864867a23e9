package workspace_test

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/sandbox/workspace"
)

func (f *fixture) find(query workspace.Query) []string {
	f.t.Helper()
	found, err := f.Paths.Find(f.t.Context(), query)
	check(f.t, err)
	if found.More {
		return append(found.Paths, "more")
	}
	return found.Paths
}

func (f *fixture) grep(search workspace.Search) (lines []string) {
	f.t.Helper()
	matches, err := f.Paths.Grep(f.t.Context(), search)
	check(f.t, err)
	for _, line := range matches.Lines {
		mark := map[bool]string{true: ":", false: "-"}[line.Match]
		lines = append(lines, fmt.Sprint(line.Path, mark, line.Number, mark, line.Text))
	}
	if matches.More {
		return append(lines, "more")
	}
	return lines
}

func TestFindSelectsByGlobLimitAndGrant(t *testing.T) {
	t.Parallel()
	f := seed(t,
		`mkdir -p src/deep out; touch a.go src/b.go src/deep/c.go src/d.txt out/tracked.go; git add out; echo out >.gitignore`)
	f.run(`touch out/built.go`)
	equal(t, f.find(workspace.Query{Glob: "*.go"}), "a.go", "out/tracked.go", "src/b.go", "src/deep/c.go")
	equal(t, f.find(workspace.Query{Glob: "src/*.{go,txt}"}), "src/b.go", "src/d.txt")
	equal(t, f.find(workspace.Query{Path: "src", Glob: "deep/**"}), "src/deep/c.go")
	equal(t, f.find(workspace.Query{Path: "out"}), "out/built.go", "out/tracked.go")
	equal(t, f.find(workspace.Query{Limit: 2}), ".gitignore", "a.go", "more")
	equal(t, f.find(workspace.Query{
		Limit:   1,
		Allowed: func(path string) bool { return path == "src/d.txt" },
	}), "src/d.txt")
	_, err := f.Paths.Find(t.Context(), workspace.Query{Glob: "[a"})
	f.refuses(err, workspace.ErrPattern)
	_, err = f.Paths.Find(t.Context(), workspace.Query{Path: "absent"})
	f.refuses(err, fs.ErrNotExist)
}

func TestIgnoreRulesAgreeWithGit(t *testing.T) {
	t.Parallel()
	f := seed(t, ``)
	patterns := []string{
		"\uFEFFbom", "#comment", `\#hash`, `\!bang`, "*.o", "!keep.o", "/top", "dir/", "a/**/z", "in/**", "!in/back",
		"**/any/x",
		"trail  ", `space\ `, "crlf\r", "{x,y}", "[[:digit:]]n", "[!a]q", "shut", "!shut/no", "[unclosed", "mid/*.c",
		"q?q",
	}
	files := []string{
		"bom", "#comment", "#hash", "!bang", "m.o", "keep.o", "sub/m.o", "sub/own", "own", "top", "sub/top", "dir/f",
		"sub/dir",
		"a/z", "a/b/c/z", "in/f", "in/back", "sub/in", "sub/any/x", "trail", "space ", "space", "crlf", "{x,y}", "x",
		"1n", "an",
		"bq", "aq", "shut/no", "[unclosed", "mid/f.c", "mid/d/f.c", "sub/mid/f.c", "qaq", "qq",
	}
	for _, file := range files {
		check(t, f.Paths.Put(file, nil, ""))
	}
	check(t, f.Paths.Put(".gitignore", []byte(strings.Join(patterns, "\n")), ""))
	check(t, f.Paths.Put("sub/.gitignore", []byte("!m.o\n/own\n"), ""))
	want := strings.Split(f.run(`git ls-files --others --exclude-standard`), "\n")
	equal(t, slices.Sorted(slices.Values(f.find(workspace.Query{}))), want...)
	var submitted []string
	for _, stat := range f.freeze().Files {
		submitted = append(submitted, stat.Path)
	}
	equal(t, submitted, want...)
}

func TestGrepShowsMatchesInContext(t *testing.T) {
	t.Parallel()
	f := seed(t, `seq 9 >n; printf 'A.b\r\naxb' >t; printf 'A.b\0' >binary`)
	equal(t, f.grep(workspace.Search{Pattern: "^[349]", Context: 1}), "n-2-2", "n:3:3", "n:4:4", "n-5-5", "n-8-8", "n:9:9")
	equal(t, f.grep(workspace.Search{Pattern: "a.b$", IgnoreCase: true}), "t:1:A.b", "t:2:axb")
	equal(t, f.grep(workspace.Search{Pattern: "a.b", IgnoreCase: true, Literal: true}), "t:1:A.b")
	equal(t, f.grep(workspace.Search{Query: workspace.Query{Path: "n", Limit: 1}, Pattern: "."}), "n:1:1", "more")
	equal(t, f.grep(workspace.Search{
		Query:   workspace.Query{Path: "n", Allowed: func(string) bool { return false }},
		Pattern: ".",
	}))
	_, err := f.Paths.Grep(t.Context(), workspace.Search{Pattern: "("})
	f.refuses(err, workspace.ErrPattern)

	check(t, f.Paths.Put("long", []byte(strings.Repeat("é", 1000)+"needle"+strings.Repeat("x", 5<<20)+"\nneedle\n"), ""))
	equal(t, f.grep(workspace.Search{Pattern: "needle"}),
		"long:1:…"+strings.Repeat("é", 50)+"needle"+strings.Repeat("x", 394)+"…", "long:2:needle")
}

func TestASearchSaysWhatItPassedOverButNamesNothingForbidden(t *testing.T) {
	t.Parallel()
	f := seed(t, `printf 'out\n*.log\n' >.gitignore; printf 'a\0' >blob; ln -s blob link`)
	f.run(`mkdir out; touch out/made 1.log 2.log 3.log 4.log 5.log; mkfifo pipe`)
	check(t, f.Paths.Put("long", []byte(strings.Repeat("x", 5<<20)), ""))
	skipped := func(query workspace.Query) (all []string) {
		matches, err := f.Paths.Grep(t.Context(), workspace.Search{Query: query, Pattern: "absent"})
		check(t, err)
		for _, skip := range matches.Skipped {
			all = append(all, fmt.Sprint(skip))
		}
		return all
	}
	equal(t, skipped(workspace.Query{}), "{ignored [1.log 2.log 3.log 4.log 5.log] 6}",
		"{binary [blob] 1}", "{link [link] 1}", "{too-large [long] 1}", "{unreadable [pipe] 1}")
	equal(t, skipped(workspace.Query{Glob: "1.*"}), "{ignored [1.log out/] 2}")
	equal(t, skipped(workspace.Query{Allowed: func(path string) bool { return path == "blob" }}), "{binary [blob] 1}")
}
