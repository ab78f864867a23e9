// Package source takes commits from the checkout to the daemon, for workspaces to stand on. It is not API.
package source

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/sandbox/packages"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/connect"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
	"github.com/mosaic-agents/mosaic/ui/cli/lookup"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

// Flags say which state of the checkout work starts from.
type Flags struct {
	ref   string
	dirty bool
}

// Declare adds the flags to a command.
func (f *Flags) Declare(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.ref, "from", "", "start from this branch, tag or commit, in place of HEAD")
	cmd.Flags().BoolVar(&f.dirty, "include-dirty", false,
		"start from your files as they are, uncommitted and untracked ones included")
}

// Seeder uploads states of the checkout.
type Seeder struct {
	Stderr    *output.Printer
	API       client.Operations
	Transfers connect.Transfers
	Scopes    *lookup.Scopes
	Checkout  *local.Checkout
	Home      home.Home
	Conn      *connect.Connection
}

// Seed uploads the commit that work is to start from, and says what that takes and leaves out.
func (s Seeder) Seed(ctx context.Context, f Flags) (*schemas.Seed, error) {
	c, err := s.Checkout.Find(ctx)
	if err != nil {
		return nil, err
	}
	if f.dirty && f.ref != "" {
		return nil, exit.Usage("--include-dirty starts from your files on top of HEAD, so it does not go with --from")
	}
	uncommitted, err := c.Files().Uncommitted(ctx)
	if err != nil {
		return nil, err
	}
	if f.dirty && uncommitted.Count() > 0 {
		source, err := c.Sources().Dirty(ctx, uncommitted)
		if err != nil {
			return nil, err
		}
		s.nameUncommitted(uncommitted)
		return s.upload(ctx, c, source, false)
	}
	seed, err := s.SeedAt(ctx, cmp.Or(f.ref, "HEAD"))
	if err != nil || uncommitted.Count() == 0 {
		return seed, err
	}
	changes := output.Count(uncommitted.Count(), "uncommitted change")
	if f.ref != "" {
		s.Stderr.Warn("Starting from %s (%.8s), without your %s.", f.ref, seed.Commit, changes)
	} else {
		s.Stderr.Warn(
			"Starting from commit %.8s, without your %s. Commit whatever belongs to the work, or add --include-dirty.",
			seed.Commit, changes)
	}
	return seed, nil
}

// nameUncommitted names every file, since each goes to the model's provider if the agent reads it.
func (s Seeder) nameUncommitted(u checkout.Uncommitted) {
	s.Stderr.Warn("Starting from HEAD with your %s. Files that git ignores are left out.",
		output.Count(len(u.Tracked)+len(u.Untracked), "uncommitted change"))
	for _, name := range slices.Sorted(slices.Values(u.Tracked)) {
		s.Stderr.Line("  changed    %s", inert.Line(name, 0))
	}
	for _, name := range u.Untracked {
		s.Stderr.Line("  untracked  %s", inert.Line(name, 0))
	}
	for _, name := range u.Beyond {
		s.Stderr.Warn("Note: %s is a repository of its own, so what is uncommitted in it is left out.",
			inert.Line(name, 0))
	}
}

// SeedAt uploads the commit that a ref names.
func (s Seeder) SeedAt(ctx context.Context, ref string) (*schemas.Seed, error) {
	c, err := s.Checkout.Find(ctx)
	if err != nil {
		return nil, err
	}
	qualified, err := c.Qualify(ctx, ref)
	if err != nil {
		return nil, err
	}
	source, err := c.Sources().Of(ctx, qualified)
	if err != nil {
		return nil, err
	}
	return s.upload(ctx, c, source, ref != "HEAD")
}

// upload is told whether the source may be a commit that is not checked out.
func (s Seeder) upload(
	ctx context.Context, c checkout.Checkout, source *checkout.Source, elsewhere bool,
) (*schemas.Seed, error) {
	for _, note := range source.Notes {
		s.Stderr.Warn("Note: %s.", note)
	}
	seed, err := source.Seed(ctx, func(write func(io.Writer) error) (schemas.Upload, error) {
		return s.Transfers.Upload(ctx, write)
	})
	if err != nil {
		return nil, err
	}
	bring, err := s.bring(ctx, c, output.Choose(elsewhere, string(seed.Commit), ""))
	if err != nil {
		return nil, err
	}
	return seed, s.addLocalFiles(ctx, c, bring.Copy, seed)
}

// BringPackages updates the project's store of packages from the checkout, as every seed does.
func (s Seeder) BringPackages(ctx context.Context) error {
	c, err := s.Checkout.Find(ctx)
	if err == nil {
		_, err = s.bring(ctx, c, "")
	}
	return err
}

// bring reads what the published policy wants from the checkout, and brings the packages. Other is a commit whose
// lockfiles count too.
func (s Seeder) bring(ctx context.Context, c checkout.Checkout, other string) (schemas.Work, error) {
	project, err := s.Scopes.Project(ctx)
	if err != nil {
		return schemas.Work{}, err
	}
	bring, err := s.API.ReadWork(ctx, client.In(project), schemas.ReadWork{View: schemas.ViewDefinitions})
	// Another user's daemon has the packages of its owner's checkout.
	if err != nil || len(bring.Packages) == 0 || s.Conn.Socket != "" && s.Conn.Socket != s.Home.Socket() {
		return bring, err
	}
	defer s.Stderr.Busy(ctx, "Bringing the project's packages")()
	if err := packages.StoreOf(s.Home.Data, project.ProjectID).Bring(ctx, c, bring.Packages, other); err != nil {
		s.Stderr.Warn("Note: the set-up may need the network, since Mosaic could not %s.", err)
	}
	return bring, ctx.Err()
}

// addLocalFiles uploads the ignored files that the project's published policy names, as part of a seed.
func (s Seeder) addLocalFiles(
	ctx context.Context, c checkout.Checkout, globs []schemas.Glob, seed *schemas.Seed,
) error {
	encoded, notes, err := c.Sources().LocalFiles(ctx, globs)
	for _, note := range notes {
		s.Stderr.Warn("Note: %s.", note)
	}
	if err != nil || encoded == nil {
		return err
	}
	upload, err := s.Transfers.UploadBytes(ctx, encoded)
	seed.Local = &schemas.Body{Staged: upload.Staged}
	return err
}

// AddLanded tells a seed which results of some tasks, and of those that they build on, its commit has under
// another message.
func (s Seeder) AddLanded(ctx context.Context, seed *schemas.Seed, views ...schemas.TaskView) error {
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
	c, err := s.Checkout.Find(ctx)
	if err != nil {
		return err
	}
	slices.Sort(tasks)
	seed.Landed, err = c.Rounds().Retold(ctx, string(seed.Commit), slices.Compact(tasks), seed.Landed)
	return err
}
