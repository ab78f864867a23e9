package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/schemas"
)

// rebase puts a workspace's work on a commit of the checkout, and says how that went. Retry may be nil.
func (a *app) rebase(scope schemas.Scope, onto string, retry *schemas.RetryRun, of ...schemas.TaskView) (rebased schemas.Rebased, err error) {
	if err := a.remakeMain(scope); err != nil {
		return rebased, err
	}
	workspace, err := existing[schemas.Workspace](a, scope, scope.WorkspaceID)
	if err != nil {
		return rebased, err
	}
	c, err := checkout.Find(a.ctx)
	if err != nil {
		return rebased, err
	}
	seed, err := a.seedAt(c, onto)
	if err == nil {
		err = a.addRetold(seed, of...)
	}
	if err != nil {
		return rebased, err
	}
	rebased, err = ask[schemas.Rebased](a, on(schemas.OpWorkspaceRebase, scope, workspace.Ref()), schemas.RebaseWorkspace{Onto: seed, Retry: retry})
	if err != nil {
		return rebased, err
	}
	if len(rebased.Conflicts) > 0 {
		a.err.styled(yellow, "Rebased onto %.8s, with conflicts in %s.", rebased.Commit, strings.Join(rebased.Conflicts, ", "))
	} else {
		a.err.line("Rebased onto %.8s, with no conflict.", rebased.Commit)
	}
	for _, view := range of {
		isEarlierRound := func(landed schemas.Landed) bool {
			return landed.TaskID == view.ID && landed.GitTree != view.Result.GitTree
		}
		if view.Result != nil && !slices.ContainsFunc(seed.Landed, isEarlierRound) {
			a.warnOfWithdrawn(c, string(view.Base), string(seed.Commit), view.Withdrawn)
		}
	}
	if len(rebased.Dropped) > 0 {
		a.err.styled(yellow, "The work of task %s is left out, since it was rejected or canceled.", shortIDs(rebased.Dropped))
	}
	if source := workspace.Payload.Source; c.HoldsUncommitted(a.ctx, string(source.Commit)) {
		a.err.styled(yellow, "The uncommitted changes that it started from are left out, but for what you have committed since.")
	}
	return rebased, nil
}

func (a *app) workspaceFileCommands(onWorkspace func(func(schemas.Typed[schemas.Workspace]) error) func([]string) error) []*cobra.Command {
	var onto string
	var flags branchFlags
	sync := a.command("sync [WORKSPACE]", "Move a workspace to your HEAD, and merge its own changes in; ignored files are left behind", "workspace sync", onWorkspace(func(w schemas.Typed[schemas.Workspace]) error {
		rebased, err := a.rebase(w.Scope, onto, nil)
		if err == nil {
			err = a.result(rebased, func() {})
		}
		if err == nil && len(rebased.Conflicts) > 0 {
			return &exit{exitNeedsPerson, "those files hold conflict markers; have the agent resolve them, or use `mosaic exec`"}
		}
		return err
	}))
	sync.Flags().StringVar(&onto, "onto", "HEAD", "the branch, tag or commit to move to")
	frozen := func(run func(schemas.Scope, schemas.WorkspaceDiff) error) func([]string) error {
		return onWorkspace(func(w schemas.Typed[schemas.Workspace]) error {
			diff, err := ask[schemas.WorkspaceDiff](a, on(schemas.OpWorkspaceDiff, w.Scope), schemas.DiffWorkspace{})
			if err != nil {
				return err
			}
			a.err.styled(dim, "Workspace %s changes %s of commit %.8s.", w.ID, count(diff.FileCount, "file"), diff.Base)
			return run(w.Scope, diff)
		})
	}
	branch := a.command("branch [WORKSPACE]", "Make the branch mosaic/WORKSPACE in this checkout, with its changes as one commit", "workspace branch",
		frozen(func(scope schemas.Scope, diff schemas.WorkspaceDiff) error {
			change := checkout.Change{
				Owner:   "Mosaic-Workspace: " + scope.String(),
				Message: "Take the changes of workspace " + string(scope.WorkspaceID),
				At:      diff.ChangedAt.Time(),
				Base:    diff.Base,
				Tree:    diff.GitTree,
				Patch:   a.download(scope, &diff.PatchRef),
				Objects: a.download(scope, diff.ObjectsRef),
			}
			return a.branch(scope.WorkspaceID, []checkout.Change{change}, flags, "workspace sync "+string(scope.WorkspaceID))
		}))
	flags.declare(branch)
	return []*cobra.Command{sync, branch, a.command("diff [WORKSPACE]", "Print a workspace's changes as a patch for git apply", "workspace diff | git apply",
		frozen(func(scope schemas.Scope, diff schemas.WorkspaceDiff) error {
			return a.printPatch(scope, diff.PatchRef, func(patch string) error { return a.out.json(workspaceDiffResult{diff, patch}) })
		}))}
}

// baseNote says which commit a workspace stands on, and whether the checkout has moved on from it.
func (a *app) baseNote(scope schemas.Scope) (note string, moved bool) {
	workspace, _ := recordAt[schemas.Workspace](a, scope, scope.WorkspaceID)
	source := workspace.Payload.Source
	if source == nil {
		return "", false
	}
	note = fmt.Sprintf("workspace %s is a copy of commit %.8s", scope.WorkspaceID, source.Commit)
	if head, err := (checkout.Checkout{Root: "."}).Head(a.ctx); err == nil && a.project == "" && a.workspace == "" && string(source.Commit) != head {
		return fmt.Sprintf("%s, and your HEAD has moved on to %.8s; `mosaic workspace sync` catches up", note, head), true
	}
	return note, false
}

// tellBase warns if the checkout has moved on. On a terminal, it names the commit in any case.
func (a *app) tellBase(note string, moved bool) {
	if moved {
		a.err.styled(yellow, "mosaic: %s.", note)
	} else if a.err.terminal && note != "" {
		a.err.styled(dim, "mosaic: %s.", note)
	}
}
