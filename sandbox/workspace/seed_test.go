package workspace_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/sandbox/workspace"
)

func TestSeedGivesTheAgentACleanCloneToCommitIn(t *testing.T) {
	f := seed(t, `echo one >a; mkdir d; echo two >d/b; chmod +x d/b; ln -s d/b link`)
	same(t, f.snapshot(), f.seeded)
	same(t, f.run(`git status --porcelain; git branch --show-current; git rev-parse HEAD`), "mosaic/task\n"+f.source.Commit)
	same(t, f.run(`echo more >>a; git commit -qam change; git log -1 --format='%an <%ae>'`), "The Agent <agent@example.test>")

	again, err := f.Seed(t.Context(), f.source)
	check(t, err)
	equal(t, f.changes(f.seeded, again))
	same(t, f.run(`git rev-parse HEAD`), f.source.Commit)
}

func TestSeedFromALinkedWorktreeLeavesTheOriginalAlone(t *testing.T) {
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
	f := unseeded(t)
	f.onHost(t, `git init -q; for n in 1 2 3; do echo $n >a; git add a; git commit -qm $n; done; git rev-parse HEAD~1 >.git/shallow`)
	f.source.Shallow = []string{f.onHost(t, `cat .git/shallow`)}
	f.seedFromCheckout()
	same(t, f.run(`git fsck --no-progress; git log --format=%s; echo 4 >a`), "3\n2")
	equal(t, f.freeze().Files, workspace.Stat{Path: "a", Kind: "changed", Added: 1, Deleted: 1})
}

func TestSeedASHA256Repository(t *testing.T) {
	f := unseeded(t)
	f.onHost(t, `git init -q --object-format=sha256; echo 1 >a; git add a; git commit -qm base`)
	f.seedFromCheckout()
	f.run(`echo 2 >>a`)
	same(t, len(f.freeze().GitTree), 64)
}

func TestSeedAnEmptyRepository(t *testing.T) {
	f := unseeded(t)
	f.onHost(t, `git init -q; git commit -q --allow-empty -m nothing`)
	_, err := f.Seed(t.Context(), workspace.Source{})
	check(t, err)
	equal(t, f.freeze().Files)
	f.run(`echo 1 >a; git add a; git commit -qm first`)
	equal(t, f.freeze().Files, workspace.Stat{Path: "a", Kind: "created", Added: 1})
}

func TestAFailedSeedIsNotAWorkspace(t *testing.T) {
	f := seed(t, `echo 1 >a`)
	torn := filepath.Join(f.root, "torn")
	whole, err := os.ReadFile(f.source.Bundle)
	check(t, err)
	check(t, os.WriteFile(torn, whole[:len(whole)-30], 0o600))
	for name, spoil := range map[string]func(*workspace.Source){
		"torn bundle":    func(s *workspace.Source) { s.Bundle = torn },
		"missing bundle": func(s *workspace.Source) { s.Bundle += "-missing" },
		"absent commit":  func(s *workspace.Source) { s.Commit = strings.Repeat("1", 40) },
		"named commit":   func(s *workspace.Source) { s.Commit = "HEAD" },
		"bad branch":     func(s *workspace.Source) { s.Branch = "a..b" },
	} {
		check(t, f.Remove())
		source := f.source
		spoil(&source)
		if _, err := f.Seed(t.Context(), source); err == nil || strings.Contains(err.Error(), f.root) {
			t.Errorf("%s: got %v, want an error with no host path", name, err)
		}
		if _, err := f.Snapshot(t.Context()); err == nil {
			t.Errorf("%s: a snapshot was taken of what was left", name)
		}
	}
}
