package workspace_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/mosaic-agents/mosaic/sandbox/workspace"
)

func TestACopyIsACleanCheckoutOfTheResultAndNothingElse(t *testing.T) {
	t.Parallel()
	f := seed(t, `echo 1 >a; echo '*.o' >.gitignore; printf '*.txt text\n*.bat eol=crlf\n' >.gitattributes`)
	f.run(`echo 2 >a; git commit -qam agent; git config alias.rigged yes; touch x.o ~/.profile; mkdir empty; echo b >b; chmod 400 b
		printf 't\r\n' >new.txt; echo r >run.bat`)
	submission := f.freeze()
	f.run(`echo later >a`)

	fresh := f.checkOut(t, submission)
	same(t, f.runIn(fresh.Workspace, `ls -A . ~ | xargs; cat a b new.txt run.bat; git rev-parse HEAD^ HEAD^{tree}
		git config alias.rigged || git status --porcelain --ignored; git grep -c b -- b`),
		".: .git .gitattributes .gitignore a b new.txt run.bat /home/mosaic:\n2\nb\nt\nr\r\n"+f.source.Commit+"\n"+submission.Tree+"\nb:1")
	f.runIn(fresh.Workspace, `echo check >a; mkdir -p ~/go/mod; touch ~/go/mod/f; chmod -R a-w ~/go`)
	check(t, f.store.Verify(t.Context(), fresh.Clean))
	check(t, fresh.Remove())
	if _, err := os.Lstat(filepath.Join(f.root, "check")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the copy is still there: %v", err)
	}
}

func TestACopyOfUntouchedFilesIsAtTheBaseCommit(t *testing.T) {
	t.Parallel()
	f := seed(t, `echo 1 >a; echo .env >.gitignore`)
	local := []workspace.LocalFile{{Path: ".env", Content: []byte("mine\n")}}
	check(t, f.Furnish(local))
	for script, want := range map[string]string{`echo 1 >a`: "1\nmine\n1", `echo 2 >a`: "2\nmine\n2"} {
		f.run(script)
		fresh, err := f.Results.CheckOutFiles(t.Context(), f.snapshot(), filepath.Join(f.root, "check"), local)
		check(t, err)
		same(t, f.runIn(fresh.Workspace, `git status --porcelain; cat a .env; git rev-list --count HEAD`), want)
		check(t, fresh.Remove())
	}
}

func TestWhatACheckDoesIsPutBackButForIgnoredOutputs(t *testing.T) {
	t.Parallel()
	f := seed(t,
		`echo 1 >a; echo 1 >gone; mkdir deps; echo 1 >deps/tracked; git add deps; printf '*.o\ndeps/\n' >.gitignore`)
	fresh := f.checkOut(t, f.freeze())
	f.runIn(fresh.Workspace, `echo generated >set-up; touch deps/installed`)
	check(t, fresh.Mark(t.Context()))
	f.runIn(fresh.Workspace, `echo 2 >a; echo 2 >deps/tracked; echo 2 >set-up; rm gone; git commit -qam check; git config alias.rigged yes
		mkdir -p out/deep; touch out/deep/x.o out/junk hidden; printf 'hidden\n' >.gitignore`)
	changed, err := fresh.Changed(t.Context(), true)
	check(t, err)
	equal(t, changed, ".gitignore", "a", "deps/tracked", "gone", "hidden", "out/junk", "set-up")
	same(t, f.runIn(fresh.Workspace,
		`git diff-index HEAD; git config alias.rigged || git status --porcelain --ignored -uall; cat set-up; git rev-list --count HEAD`),
		"?? set-up\n!! deps/installed\n!! out/deep/x.o\ngenerated\n1")
	changed, err = fresh.Changed(t.Context(), true)
	check(t, err)
	equal(t, changed)
}
