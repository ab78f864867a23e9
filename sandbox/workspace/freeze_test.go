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
	snapshot, err := f.Snapshot(f.t.Context())
	check(t, err)
	submission, err := f.Freeze(f.t.Context(), snapshot)
	check(t, err)
	patch := filepath.Join(f.root, "patch")
	check(t, os.WriteFile(patch, submission.Patch, 0o600))
	same(t, f.onHost(t, `export GIT_INDEX_FILE="$1.index"; git read-tree HEAD
		[ ! -s "$1" ] || git apply --cached --whitespace=nowarn "$1"; git write-tree`, patch), submission.GitTree)
	return submission
}

func TestAnUntouchedWorkspaceSubmitsNothing(t *testing.T) {
	f := seed(t, `printf 'a\r\n' >crlf; git add crlf; echo '* text=auto' >.gitattributes`)
	submission := f.freeze()
	same(t, len(submission.Patch), 0)
	same(t, submission.GitTree, f.onHost(t, `git rev-parse HEAD^{tree}`))
}

func TestFreezeCarriesEveryKindOfChange(t *testing.T) {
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
	equal(t, submission.Omitted, "pipe")
	same(t, f.run(`rm -rf nested/.git; git add -A; git write-tree`), submission.GitTree)
}

func TestARenameThatGitCannotApplyIsSpeltOut(t *testing.T) {
	f := seed(t, `ln -s target link`)
	f.run(`mv link moved; mkdir link; echo x >link/file`)
	same(t, f.freeze().GitTree, f.run(`git add -A; git write-tree`))
}

func TestNothingTheAgentRigsHidesAChange(t *testing.T) {
	f := seed(t, `for n in assumed excluded nodiff; do echo old >$n; done; echo '$Id$' >ident`)
	f.run(`git update-index --assume-unchanged assumed; echo new >assumed
		echo hidden >>.git/info/exclude; echo new >hidden; echo excluded >.gitignore; echo new >excluded
		printf 'nodiff -diff\nident ident\n* filter=x\n' >.gitattributes; echo new >nodiff; echo '$Id: smuggled $' >ident
		git config filter.x.clean 'echo old'; git config diff.external true`)
	patch := string(f.freeze().Patch)
	same(t, strings.Count(patch, "\n+new\n"), 4)
	same(t, strings.Contains(patch, "+$Id: smuggled $"), true)
	f.run(`rm -rf .git`)
	same(t, string(f.freeze().Patch), patch)
}

func TestLineEndingsFollowTheAttributes(t *testing.T) {
	f := seed(t, `echo '*.bat text eol=crlf' >.gitattributes; echo a >run.bat; echo a >other.bat; printf 'a\r\n' >plain`)
	f.run(`test "$(wc -c <run.bat)" = 3; printf 'b\r\n' >>run.bat; printf 'b\r\n' >>plain`)
	submission := f.freeze()
	equal(t, submission.Files, workspace.Stat{Path: "plain", Kind: "changed", Added: 1}, workspace.Stat{Path: "run.bat", Kind: "changed", Added: 1})
	same(t, f.run(`git add -A; git write-tree`), submission.GitTree)
}

func TestSubmodulesAndLFSPointersAreKept(t *testing.T) {
	f := seed(t, `mkdir -p lib/sub; git update-index --add --cacheinfo 160000,`+strings.Repeat("1", 40)+`,lib/sub
		echo '*.big filter=lfs -text' >.gitattributes; echo 'oid sha256:00' >model.big`)
	base := f.onHost(t, `git rev-parse HEAD^{tree}`)
	same(t, f.run(`cat model.big; git ls-files lib`), "oid sha256:00\nlib/sub")
	f.run(`echo fetched >lib/sub/file`)
	submission := f.freeze()
	same(t, submission.GitTree, base)
	equal(t, submission.Omitted, "lib/sub")
	f.run(`rm -r lib`)
	same(t, f.freeze().GitTree, base)
}

func TestWhatGitCannotCarryIsRefusedByName(t *testing.T) {
	f := seed(t, `echo 1 >a`)
	for _, c := range []struct {
		name, script string
		want         error
	}{
		{"huge", `truncate -s 200M huge`, workspace.ErrTooLarge},
		{".GIT", `mkdir .GIT; touch .GIT/config`, workspace.ErrUnsubmittable},
		{".gitmodules", `ln -s a .gitmodules`, workspace.ErrUnsubmittable},
	} {
		f.run(c.script)
		if _, err := f.Freeze(t.Context(), f.snapshot()); !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.name) {
			t.Errorf("%s: got %v, want %v", c.name, err, c.want)
		}
		f.run("rm -r " + c.name)
	}
}

func TestCopyHoldsTheFrozenTreeAndNothingElse(t *testing.T) {
	f := seed(t, `echo 1 >a; echo '*.o' >.gitignore`)
	f.run(`echo 2 >a; git commit -qam agent; git config alias.rigged yes; touch x.o ~/.profile; mkdir empty; echo b >b; chmod 0 b`)
	submission := f.freeze()
	f.run(`echo later >a`)

	fresh, err := f.Copy(t.Context(), submission.Tree, filepath.Join(f.root, "check"))
	check(t, err)
	same(t, f.runIn(fresh, `ls -A . ~ | xargs; cat a b; git rev-parse HEAD; git config alias.rigged || git status --porcelain`),
		".: .git .gitignore a b /home/mosaic:\n2\nb\n"+f.source.Commit+"\n M a\n?? b")
	f.runIn(fresh, `echo check >a; mkdir -p ~/go/mod; touch ~/go/mod/f; chmod -R a-w ~/go`)
	check(t, f.store.Verify(t.Context(), submission.Tree))
	check(t, fresh.Remove())
	if _, err := os.Lstat(filepath.Join(f.root, "check")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the copy is still there: %v", err)
	}
}
