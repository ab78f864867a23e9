package workspace_test

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestAPartOfAResultLeavesEveryOtherPathAsItWasGiven(t *testing.T) {
	t.Parallel()
	f := seed(t, `mkdir was-folder; for name in code a.t gone.t was-folder/b.t was-file.t; do echo old >$name; done`)
	f.run(`rm -r gone.t was-folder was-file.t; mkdir was-file.t
		for name in code a.t added.t was-folder was-file.t/c; do echo new >$name; done`)
	submission, err := f.Results.Freeze(t.Context(), f.snapshot())
	check(t, err)
	defer submission.Discard()
	for takesTests, want := range map[bool]string{
		true:  "a.t:new added.t:new code:old",
		false: "a.t:old code:new gone.t:old was-file.t:old was-folder/b.t:old",
	} {
		take := func(path string) bool { return strings.HasSuffix(path, ".t") == takesTests }
		part, err := f.Results.CheckOutPart(t.Context(), submission.Result, take, filepath.Join(f.root, "part"), nil)
		check(t, err)
		same(t, f.runIn(part.Workspace, `git status -s; echo $(git grep .)`), want)
		same(t, f.runIn(part.Workspace, `git rev-parse HEAD~`), f.source.Commit)
		check(t, part.Remove())
	}
}
