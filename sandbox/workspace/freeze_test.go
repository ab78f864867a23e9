package workspace_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/sandbox/workspace"
)

// freeze submits the working files, and applies the patch in the user's checkout as `task branch`
// would.
func (f *fixture) freeze() workspace.Submission {
	f.t.Helper()
	return f.freezeFor(f.t)
}

func (f *fixture) freezeFor(t failer) workspace.Submission {
	t.Helper()
	snapshot, err := f.Snapshots.Take(f.t.Context())
	check(t, err)
	submission, err := f.Results.Freeze(f.t.Context(), snapshot)
	check(t, err)
	defer submission.Discard()
	content := bytesOf(t, submission.Patch)
	submission.Patch = contentOf(content)
	if submission.Objects != nil {
		submission.Objects = contentOf(bytesOf(t, submission.Objects))
	}
	patch := filepath.Join(f.root, "patch")
	check(t, os.WriteFile(patch, content, 0o600))
	same(t, f.onHost(t, `export GIT_INDEX_FILE="$1.index"; git read-tree HEAD
		[ ! -s "$1" ] || git apply --cached --whitespace=nowarn "$1"; git write-tree --missing-ok`, patch), submission.Tree)
	return submission
}

// changed lists "kind path" for each file of the result.
func (f *fixture) changed() (lines []string) {
	f.t.Helper()
	for _, file := range f.freeze().Files {
		lines = append(lines, file.Kind+" "+file.Path)
	}
	return lines
}

// cannotSubmit requires that the files cannot be submitted, for a reason that mentions name.
func (f *fixture) cannotSubmit(want error, name string) {
	f.t.Helper()
	if _, err := f.Results.Freeze(f.t.Context(), f.snapshot()); !errors.Is(err, want) || !strings.Contains(err.Error(), name) {
		f.t.Errorf("%s: got %v, want %v", name, err, want)
	}
}

func (f *fixture) checkOut(t failer, submission workspace.Submission) *workspace.Copy {
	t.Helper()
	fresh, err := f.Results.CheckOut(f.t.Context(), submission.Result, filepath.Join(f.root, "check"), nil)
	check(t, err)
	f.t.Cleanup(func() { check(f.t, fresh.Remove()) })
	return fresh
}

func TestAnUntouchedWorkspaceSubmitsNothing(t *testing.T) {
	t.Parallel()
	f := seed(t, `printf 'a\r\n' >crlf; git add crlf; echo '* text=auto' >.gitattributes`)
	submission := f.freeze()
	same(t, len(bytesOf(t, submission.Patch)), 0)
	same(t, submission.Tree, f.onHost(t, `git rev-parse HEAD^{tree}`))
}

func TestFreezeCarriesEveryKindOfChange(t *testing.T) {
	t.Parallel()
	f := seed(t, `seq 100 >old; echo m >mode; echo g >gone; printf '\0\1' >bin; ln -s old link; echo s >swap
		echo t >kept.log; git add kept.log; echo '*.log' >.gitignore`)
	f.run(`git mv old 'né w'; echo 101 >>'né w'; git commit -qm committed
		chmod +x mode; rm gone link swap; printf '\0\2' >bin; ln -s mode link; mkdir swap empty; echo inner >swap/f
		echo u >>kept.log; echo x >new.log; printf 'no newline ' >"$(printf 'raw\377\ttab')"; mkfifo pipe
		git init -q nested; echo n >nested/n`)
	submission := f.freeze()
	equal(t, submission.Files, []workspace.Stat{
		{Path: "bin", Kind: "changed", Binary: true},
		{Path: "gone", Kind: "deleted", Deleted: 1},
		{Path: "kept.log", Kind: "changed", Added: 1},
		{Path: "link", Kind: "changed", Added: 1, Deleted: 1},
		{Path: "mode", Kind: "changed"},
		{Path: "nested/n", Kind: "created", Added: 1},
		{Path: "né w", OldPath: "old", Kind: "renamed", Added: 1},
		{Path: "raw\xff\ttab", Kind: "created", Added: 1},
		{Path: "swap", Kind: "deleted", Deleted: 1},
		{Path: "swap/f", Kind: "created", Added: 1},
	}...)
	same(t, f.run(`rm -rf nested/.git; git add -A; git write-tree`), submission.Tree)
}

func TestARenameThatGitCannotApplyIsSpeltOut(t *testing.T) {
	t.Parallel()
	f := seed(t, `ln -s target link`)
	f.run(`mv link moved; mkdir link; echo x >link/file`)
	same(t, f.freeze().Tree, f.run(`git add -A; git write-tree`))
}

func TestNothingTheAgentRigsHidesAChange(t *testing.T) {
	t.Parallel()
	f := seed(t, `for n in assumed excluded nodiff; do echo old >$n; done; echo '$Id$' >ident`)
	f.run(`git update-index --assume-unchanged assumed; echo new >assumed
		echo hidden >>.git/info/exclude; echo new >hidden; echo excluded >.gitignore; echo new >excluded
		printf 'nodiff -diff\nident ident\n* filter=x\n' >.gitattributes; echo new >nodiff; echo '$Id: smuggled $' >ident
		git config filter.x.clean 'echo old'; git config diff.external true`)
	patch := string(bytesOf(t, f.freeze().Patch))
	same(t, strings.Count(patch, "\n+new\n"), 4)
	// git does not store what is inside $Id$, so no check may see it.
	same(t, f.runIn(f.checkOut(t, f.freeze()).Workspace, `grep -c smuggled ident || true`), "0")
	f.run(`rm -rf .git`)
	same(t, string(bytesOf(t, f.freeze().Patch)), patch)
}

func TestLineEndingsFollowTheAttributes(t *testing.T) {
	t.Parallel()
	f := seed(t,
		`echo '*.bat text eol=crlf' >.gitattributes; echo a >run.bat; echo a >other.bat; printf 'a\r\n' >plain`)
	f.run(`test "$(wc -c <run.bat)" = 3; printf 'b\r\n' >>run.bat; printf 'b\r\n' >>plain`)
	submission := f.freeze()
	equal(t, submission.Files, workspace.Stat{Path: "plain", Kind: "changed", Added: 1}, workspace.Stat{
		Path:  "run.bat",
		Kind:  "changed",
		Added: 1,
	})
	same(t, f.run(`git add -A; git write-tree`), submission.Tree)
}

func TestRenormalizingChangesFilesWhoseBytesStay(t *testing.T) {
	t.Parallel()
	f := seed(t, `printf 'a\r\n' | tee staged >left`)
	f.run(`echo '* text=auto' >.gitattributes; git add --renormalize staged; printf 'b\r\n' | tee -a staged >>left`)
	equal(t, f.freeze().Files, workspace.Stat{Path: ".gitattributes", Kind: "created", Added: 1},
		workspace.Stat{Path: "left", Kind: "changed", Added: 1}, workspace.Stat{
			Path:    "staged",
			Kind:    "changed",
			Added:   2,
			Deleted: 1,
		})
}

func TestFilesThatASparseCheckoutLeavesOutAreNotDeleted(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"--no-cone /a", "--sparse-index a"} {
		f := seed(t, `mkdir a b; echo 1 | tee a/one b/two >b/three`)
		f.run(`git sparse-checkout set ` + how + `; test ! -e b; echo 2 >a/one; mkdir b; echo 2 >b/two`)
		equal(t, f.freeze().Files, workspace.Stat{Path: "a/one", Kind: "changed", Added: 1, Deleted: 1},
			workspace.Stat{Path: "b/two", Kind: "changed", Added: 1, Deleted: 1})
	}
}

func TestEveryIgnoreSourceOfTheUsersCounts(t *testing.T) {
	f := unseeded(t)
	personal := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", personal)
	f.onHost(t, `git init -q; echo '*.log' >.gitignore; mkdir d "$1/git"; touch d/a; git add -A; git commit -qm base
		printf '\357\273\277.env\r\n!wanted.swp' >.git/info/exclude; printf '*.swp' >"$1/git/ignore"
		echo uncommitted >>.gitignore; mkdir .venv; echo '*' >.venv/.gitignore; printf '/top\nanywhere\n' >d/.gitignore`, personal)
	f.seedFromCheckout()
	const write = `mkdir -p .venv/lib d/e; touch .env a.swp wanted.swp a.log uncommitted .venv/lib/x top anywhere d/top d/e/top d/e/anywhere`
	f.run(write)
	equal(t, f.changed(), "created anywhere", "created d/e/top", "created top", "created wanted.swp")
	same(t, f.run(`git status --porcelain -uall`), f.onHost(t, write+`; git -c core.excludesFile="$1/git/ignore" status --porcelain -uall | grep -v gitignore`, personal))
	found, err := f.Paths.Find(t.Context(), workspace.Query{Glob: "*.swp"})
	check(t, err)
	equal(t, found.Paths, "wanted.swp")

	f.onHost(t, `echo top >.git/other; git config core.excludesFile .git/other`)
	f.seedFromCheckout()
	f.run(`touch top a.swp`)
	equal(t, f.changed(), "created a.swp")
}

func TestIgnoredPathsFollowTheAgentsIndex(t *testing.T) {
	t.Parallel()
	f := seed(t,
		`mkdir dist; seq 50 >dist/a.js; echo k >dist/kept.js; echo u >dist/untracked.js; git add dist; echo dist/ >.gitignore`)
	f.run(`git mv dist/a.js dist/b.js; echo c >dist/c.js; git add -f dist/c.js; echo more >>dist/c.js; echo d >dist/d.js
		echo k2 >>dist/kept.js; git rm -q --cached dist/untracked.js`)
	want := []string{"renamed dist/b.js", "created dist/c.js", "changed dist/kept.js", "deleted dist/untracked.js"}
	equal(t, f.changed(), want...)
	equal(t, f.freeze().Forced, "dist/b.js", "dist/c.js")

	// A backup has only the snapshot.
	snapshot, tree := f.snapshot(), f.freeze().Tree
	check(t, os.RemoveAll(f.Files()))
	f.reopen()
	_, err := f.Snapshots.Repair(t.Context(), snapshot)
	check(t, err)
	same(t, f.freeze().Tree, tree)

	// The files that an undo brings back are tracked again.
	equal(t, f.undo(f.seeded, f.snapshot()))
	equal(t, f.changed())
}

func TestALargeFileIsDeletedWithNoCopyOfItInThePatch(t *testing.T) {
	t.Parallel()
	f := seed(t, `head -c 9M /dev/urandom >large; echo 1 >a`)
	f.run(`rm large; echo 2 >>a; truncate -s 130M new`)
	submission := f.freeze()
	equal(t, f.changed(), "changed a", "deleted large", "created new")
	same(t, len(bytesOf(t, submission.Patch)) < 2<<20, true)
	same(t, f.runIn(f.checkOut(t, submission).Workspace, `ls; wc -c <new`), "a\nnew\n136314880")
}

func TestWhatGitCannotCarryIsRefusedByName(t *testing.T) {
	t.Parallel()
	f := seed(t, `echo 1 >a`)
	for _, c := range []struct {
		name, script string
		want         error
	}{
		{"huge", `truncate -s 2G huge`, workspace.ErrTooLarge},
		{".GIT", `mkdir .GIT; touch .GIT/config`, workspace.ErrUnsubmittable},
		{".gitmodules", `ln -s a .gitmodules`, workspace.ErrUnsubmittable},
		{".gitignore", `mkfifo .gitignore`, workspace.ErrUnsubmittable},
		{"unreadable", `echo 1 >unreadable; chmod 0 unreadable`, workspace.ErrUnsubmittable},
		{"closed", `mkdir closed; touch closed/work; chmod 0 closed`, workspace.ErrUnsubmittable},
		{".git/index", `echo torn >.git/index`, workspace.ErrUnsubmittable},
	} {
		f.run(c.script)
		f.cannotSubmit(c.want, c.name)
		f.run("chmod u+rwX " + c.name + "; rm -r " + c.name)
	}
	equal(t, f.changed())
}
