package cli

import (
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/schemas"
)

// branchFlags override the two things that stop a branch from being made.
type branchFlags struct{ force, stale bool }

func (f *branchFlags) declare(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.force, "force", false, "replace the branch even if you have changed it")
	cmd.Flags().BoolVar(&f.stale, "stale", false, "make it even if the work that it builds on has since changed, or was merged in another form")
}

func (a *app) taskBranch() *cobra.Command {
	var f branchFlags
	cmd := a.onResult("branch", "Make the branch mosaic/TASK in this checkout, with the result as one commit", "branch 3f2a", func(view schemas.TaskView, result schemas.Result) error {
		if len(view.Stale) > 0 && !f.stale {
			return schemas.Refuse(schemas.ReasonStaleRevision, "task %s is stale: %s. --stale makes the branch with that work in it", view.ID.Short(), staleness(view))
		}
		if seen := a.seen(view.Ref).Tree; seen != "" && seen != result.Tree && view.Status != schemas.WorkAccepted {
			return schemas.Refuse(schemas.ReasonStaleRevision, "task %[1]s has a newer result than you were shown; read it with `mosaic task diff %[1]s`", view.ID.Short())
		}
		a.workspace = "" // its prerequisites lie in workspaces of their own
		own := schemas.Layer{TaskRef: &view.Ref, PatchRef: result.PatchRef, ObjectsRef: result.ObjectsRef, GitTree: result.GitTree, SubmittedAt: result.SubmittedAt}
		own.Source.Commit = result.Base
		for _, layer := range result.BuildsOn {
			own.After = append(own.After, layer.GitTree)
		}
		var changes []checkout.Change
		for _, layer := range append(result.BuildsOn, own) {
			change, err := a.changeOf(layer)
			if err != nil {
				return err
			}
			changes = append(changes, change)
		}
		if view.Verification == schemas.ChecksFailed || view.Verification == schemas.ChecksPending {
			a.err.styled(yellow, "This result has not passed its checks.")
		} else if view.Status != schemas.WorkReadyForReview && view.Status != schemas.WorkAccepted {
			a.err.styled(yellow, "This result was rejected, given up or sent back for more work.")
		}
		return a.branch(view.ID, changes, f, "task update "+view.ID.Short(), view.Withdrawn...)
	})
	f.declare(cmd)
	return cmd
}

func (a *app) changeOf(layer schemas.Layer) (checkout.Change, error) {
	task, err := existing[schemas.Task](a, layer.TaskRef.Scope, layer.TaskRef.ID)
	project := layer.TaskRef.Scope.Project()
	return checkout.Change{
		Owner:   checkout.TaskOwner(task.ID),
		Message: commitMessage(task),
		At:      layer.SubmittedAt.Time(),
		Base:    layer.Source.Commit,
		Tree:    layer.GitTree,
		Patch:   a.download(project, &layer.PatchRef),
		Objects: a.download(project, layer.ObjectsRef),
		After:   layer.After,
	}, err
}

// download returns a function that streams an artifact, or nil if there is none.
func (a *app) download(scope schemas.Scope, ref *schemas.ArtifactRef) func(io.Writer) error {
	if ref == nil {
		return nil
	}
	return func(w io.Writer) error { return a.copyArtifact(w, scope, *ref) }
}

// branch makes the branch of some changes. Update is the command that rebases them.
func (a *app) branch(id schemas.ID, changes []checkout.Change, f branchFlags, update string, withdrawn ...string) error {
	c, err := checkout.Find(a.ctx)
	if err != nil {
		return err
	}
	commit, err := c.Commit(a.ctx, changes, f.stale)
	if errors.Is(err, checkout.ErrRewritten) {
		return schemas.Refuse(schemas.ReasonStaleRevision,
			"%s, so this branch would not merge as it should; `mosaic %s` puts it on top of that, and --stale makes it as it is", err, update)
	} else if err != nil {
		return err
	}
	name, err := c.Branch(a.ctx, string(id), commit, f.force)
	if err != nil {
		return err
	}
	a.warnOfWithdrawn(c, commit, "HEAD", withdrawn)
	return a.result(branchResult{name, commit}, func() {
		a.out.line("%s", name)
		a.err.line("Your files and HEAD are as they were. To take the work: git merge %s", name)
	})
}

// warnOfWithdrawn is for an earlier round that was taken in a way that Mosaic cannot be sure of, as a patch or in
// part. What the latest round has taken back would then stay. Work and users are commits of each.
func (a *app) warnOfWithdrawn(c checkout.Checkout, work, users string, withdrawn []string) {
	if changed, _ := c.ChangedSince(a.ctx, work, users, withdrawn); len(changed) > 0 {
		a.err.styled(yellow, "An earlier round changed %s, and this one takes that back. Your commits change it too: "+
			"if they took it from that round, merging leaves it there, so take it out yourself.", someOf(changed, len(changed)))
	}
}

func commitMessage(task schemas.Typed[schemas.Task]) string {
	purpose := inert.Text(strings.TrimSpace(string(task.Payload.Purpose)))
	first, _, _ := strings.Cut(purpose, "\n")
	message := inert.Line(first, 72)
	if message != purpose {
		message += "\n\n" + purpose
	}
	return message
}
