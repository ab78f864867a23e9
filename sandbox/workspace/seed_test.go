package workspace_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/sandbox/workspace"
)

func TestSeedGivesTheAgentACleanCloneToCommitIn(t *testing.T) {
	t.Parallel()
	f := seed(t, `echo one >a; mkdir d; echo two >d/b; chmod +x d/b; ln -s d/b link`)
	same(t, f.snapshot(), f.seeded)
	same(t, f.run(
		`git status --porcelain; git branch --show-current; git rev-parse HEAD`), "mosaic/task\n"+f.source.Commit)
	same(t, f.run(
		`echo more >>a; git commit -qam change; git log -1 --format='%an <%ae>'`), "The Agent <agent@example.test>")

	again, _, err := f.Seed(t.Context(), f.source)
	check(t, err)
	equal(t, f.changes(f.seeded, again))
	same(t, f.run(`git rev-parse HEAD`), f.source.Commit)
}

func TestSeedFromALinkedWorktreeLeavesTheOriginalAlone(t *testing.T) {
	t.Parallel()
	f := unseeded(t)
	original, linked := f.checkout, filepath.Join(t.TempDir(), "linked")
	f.onHost(t, `git init -q; echo one >a; git add a; git commit -qm base; git worktree add -q "$1"
		printf '#!/bin/sh\nexit 1\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit
		echo secret >a; git stash -q`, linked)
	before := describe(t, filepath.Join(original, ".git"))
	f.checkout = linked
	f.seedFromCheckout()
	f.run(`echo two >a; git commit -qam change; git config core.hooksPath /tmp; echo x >.git/hooks/post-commit`)
	equal(t, describe(t, filepath.Join(original, ".git")), before...)
	same(t, f.run(`git cat-file --batch-all-objects --batch | grep -ac secret || true`), "0")
}

func TestSeedAShallowHistory(t *testing.T) {
	t.Parallel()
	f := unseeded(t)
	f.onHost(t,
		`git init -q; for n in 1 2 3; do echo $n >a; git add a; git commit -qm $n; done; git rev-parse HEAD~1 >.git/shallow`)
	f.seedFromCheckout()
	same(t, f.run(`git fsck --no-progress; git log --format=%s; echo 4 >a`), "3\n2")
	equal(t, f.freeze().Files, workspace.Stat{Path: "a", Kind: "changed", Added: 1, Deleted: 1})
}

func TestSeedASHA256Repository(t *testing.T) {
	t.Parallel()
	f := unseeded(t)
	f.onHost(t, `git init -q --object-format=sha256; echo 1 >a; git add a; git commit -qm base`)
	f.seedFromCheckout()
	f.run(`echo 2 >>a`)
	same(t, len(f.freeze().Tree), 64)
}

func TestSeedAnEmptyRepository(t *testing.T) {
	t.Parallel()
	f := unseeded(t)
	f.onHost(t, `git init -q; git commit -q --allow-empty -m nothing`)
	_, _, err := f.Seed(t.Context(), workspace.Source{})
	check(t, err)
	equal(t, f.freeze().Files)
	f.run(`echo 1 >a; git add a; git commit -qm first`)
	equal(t, f.freeze().Files, workspace.Stat{Path: "a", Kind: "created", Added: 1})
}

func TestAFailedSeedIsNotAWorkspace(t *testing.T) {
	t.Parallel()
	f := seed(t, `echo 1 >a`)
	whole := bytesOf(t, f.source.Bundle)
	for name, spoil := range map[string]func(*workspace.Source){
		"torn bundle": func(s *workspace.Source) { s.Bundle = contentOf(whole[:len(whole)-30]) },
		"missing bundle": func(s *workspace.Source) {
			s.Bundle = func() (io.ReadCloser, error) { return nil, os.ErrNotExist }
		},
		"no supplement": func(s *workspace.Source) { s.Supplement = contentOf(whole) },
		"absent commit": func(s *workspace.Source) { s.Commit = strings.Repeat("1", 40) },
		"named commit":  func(s *workspace.Source) { s.Commit = "HEAD" },
		"bad branch":    func(s *workspace.Source) { s.Branch = "a..b" },
	} {
		check(t, f.Remove())
		source := f.source
		spoil(&source)
		if _, _, err := f.Seed(t.Context(), source); err == nil || strings.Contains(err.Error(), f.root) {
			t.Errorf("%s: got %v, want an error with no host path", name, err)
		}
		if _, err := f.Snapshots.Take(t.Context()); err == nil {
			t.Errorf("%s: a snapshot was taken of what was left", name)
		}
	}
}

// commits makes many quickly.
const commits = `commits() { for n in $(seq "$1"); do printf 'commit %s\ncommitter u <u@example.test> %s +0000\ndata 0\n' "$(git symbolic-ref HEAD)" "$((1700000000 + $(git rev-list --all --count) * 10 + n))"
	[ "$n" != 1 ] || printf 'from %s\n' "$(git rev-parse HEAD)"; done | git fast-import --quiet; }
`

func TestTagsAndTheRemotesBranchAnswerAsInTheCheckout(t *testing.T) {
	t.Parallel()
	f := unseeded(t)
	f.onHost(t, commits+`export GIT_COMMITTER_DATE='1700000000 +0000'
		git init -q -b trunk up; cd up; echo 1 >a; git add a; git commit -qm first; git branch side
		commits 30; git tag -a v1.0 -m Release; commits 260; git tag nightly
		git switch -q side; commits 3; git switch -q trunk
		export GIT_COMMITTER_DATE='1800000000 +0000'; git merge -q --no-ff -m merge side
		git switch -qc private; echo hidden >b; git add b; git commit -qm hidden; git tag private-tag; git switch -q trunk
		cd ..; git clone -q up mine; cd up; echo 2 >a; git commit -qam ahead
		cd ../mine; git fetch -q; echo 3 >c; git add c; git commit -qm own`)
	f.checkout = filepath.Join(f.checkout, "mine")
	f.seedFromCheckout()
	const questions = `git describe; git describe --tags --long --dirty; git describe --tags --match 'v*'; git symbolic-ref refs/remotes/origin/HEAD
		git diff --name-status origin/trunk; git diff --name-status origin/HEAD...; git rev-list --count v1.0..HEAD`
	same(t, f.run(questions), f.onHost(t, questions))
	same(t, f.run(`git fsck --no-progress --no-dangling; git tag; git branch -a --format='%(refname)'`),
		"nightly\nv1.0\nrefs/heads/mosaic/task\nrefs/remotes/origin/HEAD\nrefs/remotes/origin/trunk")
}

// upstream has three commits that each rewrite two files, and serves partial clones.
const upstream = `git init -q -b main up; cd up; git config uploadpack.allowFilter true; mkdir in out; echo '*.o' >out/.gitignore
	for n in 1 2 3; do echo in$n >in/a; echo out$n >out/b; git add .; git commit -qm $n; [ $n != 1 ] || git tag -a v1 -m v1; done; cd ..
`

func TestAPartialCloneIsTakenWithNoFetch(t *testing.T) {
	t.Parallel()
	f := unseeded(t)
	f.onHost(t, upstream+`git clone -q --filter=blob:none "file://$PWD/up" mine`)
	f.checkout = filepath.Join(f.checkout, "mine")
	const packs = `ls .git/objects/pack`
	before := f.onHost(t, packs)
	f.seedFromCheckout()
	same(t, f.onHost(t, packs), before)
	same(t, f.run(
		`git fsck --no-progress; cat in/a out/b; git describe --abbrev=0; echo mine >in/a; git commit -qam mine`), "in3\nout3\nv1")
	equal(t, f.freeze().Files, workspace.Stat{Path: "in/a", Kind: "changed", Added: 1, Deleted: 1})

	_, err := checkout.Checkout{Root: f.checkout}.Sources().Of(t.Context(), "HEAD~1")
	if err == nil || !strings.Contains(err.Error(), "git archive") {
		t.Errorf("a commit whose files were never fetched: got %v", err)
	}
}

func TestASparseCloneGivesAllThatItHas(t *testing.T) {
	t.Parallel()
	for filter, want := range map[string]string{"": "in/a\nout/.gitignore\nout/b", "--filter=blob:none": "in/a"} {
		f := unseeded(t)
		f.onHost(t, upstream+`git clone -q --sparse `+filter+` "file://$PWD/up" mine; git -C mine sparse-checkout set in; rm -rf up`)
		f.checkout = filepath.Join(f.checkout, "mine")
		f.seedFromCheckout()
		same(t, f.run(
			`git status --porcelain; find in out -type f 2>/dev/null | sort; echo mine >in/a; git commit -qam mine; mkdir -p out; echo new >out/c`), want)
		same(t, len(f.notes) > 0, filter != "")
		submission := f.freeze()
		equal(t, submission.Files, workspace.Stat{Path: "in/a", Kind: "changed", Added: 1, Deleted: 1}, workspace.Stat{
			Path:  "out/c",
			Kind:  "created",
			Added: 1,
		})
		same(t, f.runIn(f.checkOut(t, submission).Workspace, `git status --porcelain; cat in/a out/c`), "mine\nnew")
	}
}
