package publisher

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/schemas"
)

// update brings a workspace up to date with the forge, as a round starts. The workspace stays on a commit of the
// target, and people's commits become part of its own work, so that its result is still the whole pull request.
type update struct {
	*step
	// head is that of the branch, and target that of the branch which it is meant for. Either may be empty.
	head, target string
	needsBase    bool
}

// theirs reports whether the branch has commits that the workspace lacks.
func (u *update) theirs() bool { return u.head != "" && u.head != string(u.TakenIn) }

// plan decides whether the target is to be merged in. That is so if it conflicts, or if it took a prerequisite in
// under other commits, as by a squash. A pull request that is stacked leaves conflicts to the one below it.
func (u *update) plan(ctx context.Context) error {
	if u.head == "" || u.target == "" || u.WantedBase != u.Target {
		return nil
	}
	conflicts, err := u.forge.Mirror.Conflicts(ctx, u.head, u.target)
	u.needsBase = len(conflicts) > 0 || slices.ContainsFunc(u.under, func(under prerequisite) bool {
		merged := under.Status == schemas.PublicationMerged
		return merged && !u.forge.Mirror.Contains(ctx, u.target, string(under.Pushed.Commit))
	})
	return err
}

// start queues the run, after a rebase if one is needed. The two are one transaction.
func (u *update) start(ctx context.Context, relay broker.Relay, retry schemas.RetryRun) (err error) {
	if !u.theirs() && !u.needsBase && !u.Stale {
		return u.broker.Relaying(relay).RetryRun(ctx, client.In(u.Scope), retry)
	}
	up := uploader{step: u.step, as: broker.ForgeActor(u.Address.Kind, relay.Login)}
	rebase := schemas.RebaseWorkspace{Retry: &retry}
	source := u.workspace.Payload.Source
	start := string(cmp.Or(source.Head, source.Commit))
	onto := start
	if u.theirs() {
		if onto, err = u.baseOfBranch(ctx, start); err != nil {
			return err
		}
		if relay.Theirs, err = u.theirCommits(ctx, up, onto); err != nil {
			return err
		}
	}
	if u.needsBase {
		onto = u.target
	}
	if onto != start {
		if rebase.Onto, err = up.seed(ctx, onto); err != nil {
			return err
		}
		rebase.Onto.Landed = u.withMerged(ctx, rebase.Onto.Landed, onto)
	}
	_, err = u.broker.Relaying(relay).RebaseWorkspace(ctx, client.In(u.Scope, u.workspace.Ref()), rebase)
	return err
}

// baseOfBranch is where the workspace started, unless a person has since merged or rebased onto a later commit.
func (u *update) baseOfBranch(ctx context.Context, start string) (string, error) {
	mirror := u.forge.Mirror
	if u.target == "" {
		return start, nil
	}
	shared, err := mirror.MergeBase(ctx, u.head, u.target)
	if mirror.Contains(ctx, start, shared) && mirror.Contains(ctx, u.head, start) {
		return start, err
	}
	return shared, err
}

func (u *update) theirCommits(ctx context.Context, up uploader, base string) (*broker.TheirCommits, error) {
	since := cmp.Or(string(u.TakenIn), base)
	had, err := u.forge.Mirror.TreeOf(ctx, since)
	if err != nil { // a rewrite of the branch has left it behind, and the mirror was made anew
		since = base
	}
	has, err := u.forge.Mirror.TreeOf(ctx, u.head)
	if err != nil {
		return nil, err
	}
	theirs := &broker.TheirCommits{Had: schemas.GitObject(had), Has: schemas.GitObject(has)}
	if theirs.Whole, err = up.difference(ctx, base, u.head); err != nil {
		return nil, err
	}
	theirs.Since, err = up.difference(ctx, since, u.head)
	return theirs, err
}

// withMerged adds the prerequisites that were merged, since a squash may have dropped the trailers that would tell.
func (u *update) withMerged(ctx context.Context, landed []schemas.Landed, onto string) []schemas.Landed {
	for _, under := range u.under {
		inside := onto == u.target || u.forge.Mirror.Contains(ctx, onto, string(under.Pushed.Commit))
		if under.Status == schemas.PublicationMerged && inside {
			task := under.layer.TaskRef.ID
			landed = slices.DeleteFunc(landed, func(l schemas.Landed) bool { return l.TaskID == task })
			landed = append(landed, schemas.Landed{TaskID: task, GitTree: under.Pushed.GitTree})
		}
	}
	return landed
}

// uploader stages commits of the mirror for a request by one actor.
type uploader struct {
	*step
	as schemas.Actor
}

func (up uploader) upload(write func(io.Writer) error) (schemas.Upload, error) {
	stage := func(content io.Reader) (schemas.Upload, error) {
		return up.broker.Journal.Uploads.Stage(up.as, content)
	}
	return checkout.Staging(stage)(write)
}

func (up uploader) seed(ctx context.Context, commit string) (*schemas.Seed, error) {
	clone, err := up.forge.Mirror.WithCheckout(ctx)
	if err != nil {
		return nil, err
	}
	seed, err := up.broker.SeedFrom(ctx, up.as, up.Scope.Project(), clone, commit)
	if err == nil {
		seed.Branch = up.Target
	}
	return seed, err
}

func (up uploader) difference(ctx context.Context, from, to string) (broker.Difference, error) {
	seed, err := up.seed(ctx, from)
	if err != nil {
		return broker.Difference{}, err
	}
	seed.Local = nil // a layer has no ignored files
	patch, err := up.upload(up.forge.Mirror.Patch(ctx, from, to))
	return broker.Difference{From: *seed, Patch: schemas.Body{Staged: patch.Staged}}, err
}
