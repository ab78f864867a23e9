package workspace

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Result is a git tree, as the change that leads to it from a commit.
type Result struct {
	Tree  string
	Patch Content
	// Objects is a supplement with the LFS objects that the patch points to, or nil.
	Objects Content
}

// Part says what a layer is to a workspace.
type Part int

// The parts. The last two are not merged: they tell a merge which changes are not the other layers' own.
const (
	// Prerequisite is another task's result.
	Prerequisite Part = iota
	// Own is the workspace's earlier work. Only its own change is taken, and none of its history.
	Own
	// Landed is a result that the workspace's commit has taken in already.
	Landed
	// Withdrawn is a result that the own work was built on, and that is not to come along with it.
	Withdrawn
)

// Layer is work that a workspace is seeded with. Its patch starts from the commit of Source.
type Layer struct {
	Result
	Source Source
	// After lists the trees of the earlier layers that it includes.
	After   []string
	Message string
	Part    Part
}

// merge merges the layers into b's commit, and notes the outcome in b. It returns the files that have conflicts.
func (in intake) merge(ctx context.Context, b *base, layers []Layer) (conflicts []string, err error) {
	commits, err := in.rebuildLayers(ctx, b.Commit, layers)
	if err != nil {
		return nil, err
	}
	commitsOf := func(part Part) (ids []string) {
		for i, layer := range layers {
			if layer.Part == part {
				ids = append(ids, commits[i])
			}
		}
		return ids
	}
	for i, layer := range layers {
		if !needsMerge(layer, layers) {
			continue
		}
		settled := commitsOf(Landed)
		if layer.Part == Own {
			settled = slices.Concat(settled, commitsOf(Withdrawn), []string{layer.Source.Commit})
		}
		output, err := in.git(ctx, gitRun{script: script("merge"), writes: true, vars: vars{
			"head": b.start(), "commit": commits[i], "base": layer.Source.Commit, "settled": strings.Join(settled, " "),
			"own": strconv.FormatBool(layer.Part == Own), "message": layer.Message,
		}})
		if err != nil {
			return nil, fmt.Errorf("merge earlier work: %w", err)
		}
		merged := fields(output)
		b.Start = merged[0]
		if layer.Part == Prerequisite {
			b.Given = b.Start
		}
		conflicts = append(conflicts, merged[1:]...)
	}
	slices.Sort(conflicts)
	return slices.Compact(conflicts), nil
}

// needsMerge leaves out a prerequisite that comes in with a later layer, which may have resolved its conflicts.
// Own work that had a withdrawn layer brings only its own change, so nothing comes in with it.
func needsMerge(layer Layer, layers []Layer) bool {
	if layer.Part != Prerequisite {
		return layer.Part == Own
	}
	anyWithdrawn := slices.ContainsFunc(layers, func(l Layer) bool { return l.Part == Withdrawn })
	return !slices.ContainsFunc(layers, func(later Layer) bool {
		brings := later.Part == Prerequisite || later.Part == Own && !anyWithdrawn
		return brings && slices.Contains(later.After, layer.Tree)
	})
}

// rebuildLayers gives each layer a commit, with those that it includes as parents so that a merge finds its true base.
func (in intake) rebuildLayers(ctx context.Context, base string, layers []Layer) (commits []string, err error) {
	received := map[string]bool{base: true}
	byTree := map[string]string{}
	for _, layer := range layers {
		if !received[layer.Source.Commit] {
			if err := in.fetch(ctx, base, layer.Source); err != nil {
				return nil, fmt.Errorf(
					"find the commit %.12s that earlier work started from: %w", layer.Source.Commit, err)
			}
			received[layer.Source.Commit] = true
		}
		var after []string
		for _, tree := range layer.After {
			if commit := byTree[tree]; commit != "" {
				after = append(after, commit)
			}
		}
		commit, err := in.apply(ctx, layer.Result, gitRun{script: script("rebuild"), vars: vars{
			"base": layer.Source.Commit, "after": strings.Join(after, " "), "message": layer.Message,
		}})
		if err != nil {
			return nil, fmt.Errorf("remake earlier work: %w", err)
		}
		commit = strings.TrimSpace(commit)
		commits = append(commits, commit)
		byTree[layer.Tree] = commit
	}
	return commits, nil
}

// fetch receives a source unless base comes after it.
func (in intake) fetch(ctx context.Context, base string, source Source) error {
	const follows = `git merge-base --is-ancestor "$commit" "$base" && ` +
		`[ "$(git config remote.origin.promisor)" != true ]`
	if _, err := in.git(ctx, gitRun{script: follows, vars: vars{"commit": source.Commit, "base": base}}); err == nil {
		return nil
	}
	_, _, err := in.receive(ctx, source, gitRun{})
	return err
}

// apply runs a script that makes a commit of a result, as "rebuild" does.
func (in intake) apply(ctx context.Context, result Result, run gitRun) (string, error) {
	if _, err := in.unpack(result.Objects); err != nil {
		return "", err
	}
	patch, err := result.Patch()
	if err != nil {
		return "", err
	}
	defer patch.Close()
	run.stdin = patch
	run.writes = true
	run.vars["tree"] = result.Tree
	return in.git(ctx, run)
}
