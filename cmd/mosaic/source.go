package main

import (
	"cmp"
	"io"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/checkout"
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

// seed uploads the commit that work is to start from, and says what that leaves out.
func (a *app) seed(f sourceFlags) (*schemas.Seed, error) {
	c, err := checkout.Find(a.ctx)
	if err != nil {
		return nil, err
	} else if f.dirty && f.ref != "" {
		return nil, usage("--include-dirty starts from your files on top of HEAD, so it does not go with --from")
	}
	bundle, err := a.startingPoint(c, f)
	if err != nil {
		return nil, err
	}
	return a.uploadBundle(bundle)
}

func (a *app) uploadBundle(bundle checkout.Bundle) (*schemas.Seed, error) {
	upload, err := a.upload(func(w io.Writer) error { return bundle.Write(a.ctx, w) })
	if err != nil {
		return nil, err
	}
	seed := &schemas.Seed{Origin: bundle.Origin, Bundle: schemas.Body{Staged: upload.Staged}}
	return seed, a.addLocalFiles(seed)
}

func (a *app) startingPoint(c checkout.Checkout, f sourceFlags) (checkout.Bundle, error) {
	bundle, err := c.Bundle(a.ctx, cmp.Or(f.ref, "HEAD"))
	if err != nil {
		return bundle, err
	}
	uncommitted, err := c.Uncommitted(a.ctx)
	switch changes := count(uncommitted, "uncommitted change"); {
	case err != nil || uncommitted == 0:
	case f.dirty:
		head := bundle.Commit
		if bundle, err = c.BundleDirty(a.ctx); err == nil {
			a.err.styled(yellow, "Starting from commit %.8s with your %s, as commit %.8s. Files that git ignores are left out.", head, changes, bundle.Commit)
		}
	case f.ref != "":
		a.err.styled(yellow, "Starting from %s (%.8s), without your %s.", f.ref, bundle.Commit, changes)
	default:
		a.err.styled(yellow, "Starting from commit %.8s, without your %s. Commit whatever belongs to the work, or add --include-dirty.", bundle.Commit, changes)
	}
	for _, limit := range c.Limits(a.ctx) {
		a.err.styled(yellow, "Note: %s.", limit)
	}
	return bundle, err
}
