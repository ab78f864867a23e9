package console

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/schemas"
)

// start is a commit that work can start from. Its value is PROJECT/COMMIT:BRANCH for one of a checkout, and
// PROJECT/WORKSPACE for one that only the daemon holds.
type start struct{ Value, Label string }

// starts lists what each checkout of a project has checked out. With none at hand, it offers the workspace main.
func (v *visit) starts(project schemas.Scope) (all []start) {
	ctx, cancel := context.WithTimeout(v.r.Context(), standingPatience)
	defer cancel()
	for _, w := range v.worktrees(ctx, project.ProjectID) {
		value := fmt.Sprintf("%s/%s:%s", project.ProjectID, w.Commit, w.Branch)
		if !slices.ContainsFunc(all, func(other start) bool { return other.Value == value }) {
			all = append(all, start{value, branchAt(w.Branch, w.Commit) + ", in " + w.Root})
		}
	}
	if all == nil {
		all = v.read.heldStarts(project)
	}
	// A form that failed keeps its choice, though the branch has moved on.
	chosen := v.form.field("start")
	_, place, _ := strings.Cut(chosen, "/")
	commit, branch, ofCheckout := strings.Cut(place, ":")
	if ofCheckout && !slices.ContainsFunc(all, func(other start) bool { return other.Value == chosen }) {
		all = append(all, start{chosen, branchAt(branch, commit)})
	}
	return all
}

func (r reader) heldStarts(project schemas.Scope) (all []start) {
	for _, w := range recordsOf[schemas.Workspace](r, project, schemas.ReadWork{ID: "main"}).Items {
		label := "no files"
		if source := w.Payload.Source; source != nil {
			label = branchAt(string(source.Branch), string(source.Commit)) + ", as the workspace main has it"
		}
		all = append(all, start{w.Scope.String(), label})
	}
	return all
}

func branchAt(branch, commit string) string {
	return fmt.Sprintf("%s at %.8s", cmp.Or(branch, "no branch"), commit)
}

// start gives the commit that the form names: as a seed if it is a checkout's, and otherwise by its workspace.
func (v *visit) start(ctx context.Context) (project schemas.Scope, seed *schemas.Seed, workspace schemas.ID) {
	id, place, _ := strings.Cut(v.form.field("start"), "/")
	if place == "" {
		v.fail(invalid("choose the commit under “Start from”"))
	}
	project = schemas.InProject(schemas.ID(id))
	commit, branch, ofCheckout := strings.Cut(place, ":")
	if !ofCheckout || v.err != nil {
		return project, nil, schemas.ID(place)
	}
	from := holderOf(ctx, v.worktrees(ctx, project.ProjectID), commit, branch)
	if from == nil {
		v.fail(absent("no checkout of %s has commit %.8s any more; choose another under “Start from”", id, commit))
		return project, nil, ""
	}
	seed, err := v.console.Broker.SeedFrom(ctx, v.session.actor, project, from.Checkout, commit)
	v.fail(err)
	if err == nil && branch != "" && len(branch) <= checkout.MaxName {
		seed.Branch = schemas.Label(branch)
	}
	return project, seed, ""
}

// holderOf finds a working tree whose repository has a commit. It prefers one that is still on the branch.
func holderOf(ctx context.Context, all []checkout.Worktree, commit, branch string) *checkout.Worktree {
	all = slices.DeleteFunc(all, func(w checkout.Worktree) bool {
		resolved, err := w.Resolve(ctx, commit)
		return err != nil || resolved != commit
	})
	onBranch := first(all, func(w checkout.Worktree) bool { return w.Branch == branch })
	if onBranch == nil && len(all) > 0 {
		return &all[0]
	}
	return onBranch
}
