package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/schemas"
)

// sourceFlags say which state of the checkout work starts from.
type sourceFlags struct {
	ref   string
	dirty bool
}

func (f *sourceFlags) declare(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.ref, "from", "", "start from this branch, tag or commit, in place of HEAD")
	cmd.Flags().BoolVar(&f.dirty, "include-dirty", false, "start from your files as they are, uncommitted and untracked ones included")
}

// seed uploads the commit that work is to start from, and says what that takes and leaves out.
func (a *app) seed(f sourceFlags) (*schemas.Seed, error) {
	c, err := checkout.Find(a.ctx)
	if err != nil {
		return nil, err
	} else if f.dirty && f.ref != "" {
		return nil, usage("--include-dirty starts from your files on top of HEAD, so it does not go with --from")
	}
	uncommitted, err := c.Uncommitted(a.ctx)
	if err != nil {
		return nil, err
	}
	if f.dirty && uncommitted.Count() > 0 {
		source, err := c.DirtySource(a.ctx, uncommitted)
		if err != nil {
			return nil, err
		}
		a.nameUncommitted(uncommitted)
		return a.uploadSource(source)
	}
	seed, err := a.seedAt(c, cmp.Or(f.ref, "HEAD"))
	switch changes := count(uncommitted.Count(), "uncommitted change"); {
	case err != nil || uncommitted.Count() == 0:
	case f.ref != "":
		a.err.styled(yellow, "Starting from %s (%.8s), without your %s.", f.ref, seed.Commit, changes)
	default:
		a.err.styled(yellow, "Starting from commit %.8s, without your %s. Commit whatever belongs to the work, or add --include-dirty.", seed.Commit, changes)
	}
	return seed, err
}

// nameUncommitted names every file, since each goes to the model's provider if the agent reads it.
func (a *app) nameUncommitted(u checkout.Uncommitted) {
	a.err.styled(yellow, "Starting from HEAD with your %s. Files that git ignores are left out.", count(len(u.Tracked)+len(u.Untracked), "uncommitted change"))
	for _, name := range slices.Sorted(slices.Values(u.Tracked)) {
		a.err.line("  changed    %s", inert.Line(name, 0))
	}
	for _, name := range u.Untracked {
		a.err.line("  untracked  %s", inert.Line(name, 0))
	}
	for _, name := range u.Beyond {
		a.err.styled(yellow, "Note: %s is a repository of its own, so what is uncommitted in it is left out.", inert.Line(name, 0))
	}
}

// seedAt uploads the commit that a ref names.
func (a *app) seedAt(c checkout.Checkout, ref string) (*schemas.Seed, error) {
	ref, err := c.Qualify(a.ctx, ref)
	if err != nil {
		return nil, err
	}
	source, err := c.Source(a.ctx, ref)
	if err != nil {
		return nil, err
	}
	return a.uploadSource(source)
}

func (a *app) uploadSource(source *checkout.Source) (*schemas.Seed, error) {
	for _, note := range source.Notes {
		a.err.styled(yellow, "Note: %s.", note)
	}
	seed, err := source.Seed(a.ctx, a.upload)
	if err != nil {
		return nil, err
	}
	return seed, a.addLocalFiles(seed)
}

// addRetold tells a seed which results of some tasks, and of those that they build on, its commit has under
// another message.
func (a *app) addRetold(seed *schemas.Seed, views ...schemas.TaskView) error {
	var tasks []schemas.ID
	for _, view := range views {
		tasks = slices.Concat(tasks, view.After, []schemas.ID{view.ID})
		for _, layer := range cmp.Or(view.Result, &schemas.Result{}).BuildsOn {
			tasks = append(tasks, layer.TaskRef.ID)
		}
	}
	if tasks == nil {
		return nil
	}
	c, err := checkout.Find(a.ctx)
	if err == nil {
		seed.Landed, err = c.Retold(a.ctx, string(seed.Commit), slices.Compact(slices.Sorted(slices.Values(tasks))), seed.Landed)
	}
	return err
}

// reopen opens a retired workspace again. One that was pruned gets new files, from HEAD.
func (a *app) reopen(w schemas.Typed[schemas.Workspace]) (schemas.RecordRef, error) {
	ref, err := a.publish(on(schemas.OpWorkspaceReopen, w.Scope, w.Ref()), schemas.MoveWorkspace{})
	if schemas.ReasonOf(err) == schemas.ReasonMissingState && a.project == "" {
		return a.reopenPruned(w)
	}
	return ref, err
}

func (a *app) reopenPruned(w schemas.Typed[schemas.Workspace]) (ref schemas.RecordRef, err error) {
	c, err := checkout.Find(a.ctx)
	if err != nil {
		return ref, err
	}
	seed, err := a.seedAt(c, "HEAD")
	if err != nil {
		return ref, err
	}
	if ref, err = a.publish(on(schemas.OpWorkspaceReopen, w.Scope, w.Ref()), schemas.MoveWorkspace{Source: seed}); err == nil {
		a.err.styled(yellow, "mosaic: workspace %s had been pruned, and is now a new copy of commit %.8s.", w.ID, seed.Commit)
	}
	return ref, err
}

// remakeMain makes the checkout's own workspace again if a prune took it, since every short command works there.
func (a *app) remakeMain(scope schemas.Scope) error {
	if scope.WorkspaceID != defaultWorkspace || a.project != "" || a.delegation != "" {
		return nil
	}
	w, _ := recordAt[schemas.Workspace](a, scope, scope.WorkspaceID)
	if w.Payload.Status != schemas.WorkspaceRetired {
		return nil
	}
	_, err := a.reopenPruned(w)
	if schemas.ReasonOf(err) != "" {
		return nil // it was retired on purpose, which the request that follows will say
	}
	return err
}
