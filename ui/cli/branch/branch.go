// Package branch makes a branch in the checkout of a task's result or a workspace's changes. It is not API.
package branch

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

// Maker makes branches, under the flags that override the two things which stop one.
type Maker struct {
	IO       *output.Streams
	Checkout *local.Checkout

	// Stale is set by --stale.
	Stale bool
	// Name is the branch's, if it was chosen.
	Name  string
	force bool
}

// Declare adds the flags to a command.
func (m *Maker) Declare(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&m.force, "force", false, "replace the branch even if you have changed it")
	cmd.Flags().BoolVar(&m.Stale, "stale", false,
		"make it even if the work that it builds on has since changed, or was merged in another form")
}

// Work is what a branch is made of.
type Work struct {
	// ID names the branch.
	ID      schemas.ID
	Changes []checkout.Change
	// Update is the command that rebases the changes.
	Update string
	// Withdrawn lists the files that an earlier round changed and this one does not.
	Withdrawn []string
}

type branchResult struct {
	Branch string `json:"branch"`
	Commit string `json:"commit"`
}

// Make commits the changes, and points the branch at them.
func (m *Maker) Make(ctx context.Context, work Work) error {
	c, err := m.Checkout.Find(ctx)
	if err != nil {
		return err
	}
	commit, err := c.Commit(ctx, work.Changes, m.Stale)
	if errors.Is(err, checkout.ErrRewritten) {
		const advice = "`mosaic %s` puts it on top of that, and --stale makes it as it is"
		return schemas.Refuse(schemas.ReasonStaleRevision, "%s, so this branch would not merge as it should; "+advice,
			err, work.Update)
	}
	if err != nil {
		return err
	}
	name, err := c.TaskBranches().Point(ctx, string(work.ID), m.Name, commit, m.force)
	if err != nil {
		return err
	}
	WarnOfWithdrawn(ctx, m.IO.Err, c, commit, "HEAD", work.Withdrawn)
	return m.IO.Result(branchResult{name, commit}, func() {
		m.IO.Out.Line("%s", name)
		m.IO.Err.Line("Your files and HEAD are as they were. To take the work: git merge %s", name)
	})
}

// WarnOfWithdrawn is for an earlier round that was taken in a way that Mosaic cannot be sure of, as a patch or in
// part. What the latest round has taken back would then stay. Work and users are commits of each.
func WarnOfWithdrawn(
	ctx context.Context, stderr *output.Printer, c checkout.Checkout, work, users string, withdrawn []string,
) {
	changed, _ := c.Log().ChangedSince(ctx, work, users, withdrawn) // a warning that cannot be worked out is left out
	if len(changed) > 0 {
		stderr.Warn("An earlier round changed %s, and this one takes that back. Your commits change it too: "+
			"if they took it from that round, merging leaves it there, so take it out yourself.",
			output.SomeOf(changed, len(changed)))
	}
}
