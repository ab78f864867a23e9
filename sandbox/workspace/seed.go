package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/durable"
	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/nofollow"
)

// Seed replaces whatever is in the workspace with a checkout of source that has layers merged in.
// It returns the snapshot, and the files that are left with conflicts.
func (w *Workspace) Seed(
	ctx context.Context,
	source Source,
	layers ...Layer,
) (snapshot string, conflicts []string, err error) {
	defer w.redact(&err)
	if source.Bundle == nil {
		source.Commit = ""
		source.Shallow = nil
	}
	if err := w.reset(); err != nil {
		return "", nil, err
	}
	var then gitRun
	if len(layers) == 0 {
		then = checkingOut(source.Commit)
	}
	clone, populated, err := w.intake.receive(ctx, source, then)
	if err != nil {
		return "", nil, fmt.Errorf("check out the base commit: %w", err)
	}
	b := base{Commit: source.Commit, Exclude: clone.Exclude, LFS: clone.LFS}
	conflicts, err = w.intake.merge(ctx, &b, layers)
	if err != nil {
		return "", nil, err
	}
	if len(layers) > 0 {
		populated, err = w.intake.checkOut(ctx, b.start())
	}
	if err == nil {
		snapshot, err = w.adopt(ctx, b, populated)
	}
	if err != nil {
		return "", nil, fmt.Errorf("check out the base commit: %w", err)
	}
	return snapshot, conflicts, nil
}

// checkingOut makes the files of a commit in a workspace that has only .git. An empty repository needs no script.
func checkingOut(commit string) gitRun {
	if commit == "" {
		return gitRun{}
	}
	return gitRun{script: script("checkout"), vars: vars{"start": commit}, writes: true}
}

// checkOut returns what the script prints of the submodules that it populated.
func (in intake) checkOut(ctx context.Context, commit string) (populated string, err error) {
	if commit == "" {
		return "", nil
	}
	return in.git(ctx, checkingOut(commit))
}

// adopt makes the files that were just checked out the workspace's base.
func (w *Workspace) adopt(ctx context.Context, b base, populated string) (snapshot string, err error) {
	b.Modules = nil
	for pair := range slices.Chunk(fields(populated), 2) {
		b.Modules = append(b.Modules, module{Path: []byte(strings.TrimPrefix(pair[0], "/")), Dir: []byte(pair[1])})
	}
	// Every file there is came from the commit.
	everything := func(string) bool { return true }
	b.Snapshot, err = w.Snapshots.scan(ctx, &scanner{root: b.root(), tracked: everything})
	if err != nil {
		return "", err
	}
	return b.Snapshot, w.saveBase(b)
}

// reset leaves the workspace empty and unseeded.
func (w *Workspace) reset() error {
	w.Snapshots.Forget()
	if err := nofollow.RemoveAll(w.dir); err != nil {
		return fmt.Errorf("clear the workspace: %w", err)
	}
	if err := durable.MkdirAll(w.dir, 0o700); err != nil {
		return err
	}
	return w.layOut()
}
