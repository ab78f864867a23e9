package landing

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/lookup"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

// bench is the workspace in which a checkout's landings are checked. It stands on the branch's own commit, and each
// tree comes to it as a result would. So it is set up as a run's checks are, and holds no work.
type bench struct {
	// assignment is the ad-hoc one that the checks run under. It is zero until they first do.
	assignment schemas.RecordRef
}

// describe uploads a tree, for a request that has no checks yet.
func (a *attempt) describe(ctx context.Context, tree string) (p schemas.CheckLanding, err error) {
	ctx = output.InBackground(ctx)
	if a.bench.assignment.ID == "" {
		if a.bench.assignment, err = a.openBench(ctx); err != nil {
			return p, err
		}
	}
	combined, err := a.stacker.Stack.ForChecks(ctx, a.target.Commit, tree)
	if err != nil {
		return p, err
	}
	p = schemas.CheckLanding{Base: schemas.GitObject(a.target.Commit), GitTree: combined.Tree, Endpoints: a.endpoints()}
	p.Cold = slices.ContainsFunc(a.involved(), func(view schemas.TaskView) bool { return view.Run.Cold })
	upload := func(write func(io.Writer) error) (schemas.Body, error) {
		uploaded, err := a.transfers.Upload(ctx, write)
		return schemas.Body{Staged: uploaded.Staged}, err
	}
	p.Patch, err = upload(combined.Patch)
	if err != nil || combined.Objects == nil {
		return p, err
	}
	objects, err := upload(combined.Objects)
	p.Objects = &objects
	return p, err
}

// involved lists the tasks whose checks may run.
func (a *attempt) involved() (views []schemas.TaskView) {
	for _, it := range a.chain {
		views = append(views, it.view)
	}
	return slices.DeleteFunc(append(views, a.neighbours...), func(view schemas.TaskView) bool {
		return checksOf(view) == nil || view.Run == nil
	})
}

// endpoints lists all that those tasks were granted. One tree has the code of them all, so no check could be kept
// from another's.
func (a *attempt) endpoints() (endpoints []schemas.Endpoint) {
	for _, view := range a.involved() {
		endpoints = values.Union(endpoints, view.Run.Endpoints...)
	}
	slices.Sort(endpoints)
	return endpoints
}

func (a *attempt) openBench(ctx context.Context) (assignment schemas.RecordRef, err error) {
	host, _ := os.Hostname() // it only keeps the checkouts of a cluster apart
	name := schemas.LandingWorkspace + schemas.DigestOf([]byte(host + " " + a.checkout.Repository)).Hex()[:8]
	scope := schemas.InWorkspace(a.chain[0].view.Project, schemas.ID(name))
	seed, err := a.workspaces.Seeder.SeedAt(ctx, "HEAD")
	if err != nil {
		return assignment, err
	}
	if string(seed.Commit) != a.target.Commit {
		return assignment, checkout.ErrMoved
	}
	if err := a.putBenchOn(ctx, scope, seed); err != nil {
		return assignment, err
	}
	agent := lookup.DefaultAgent
	if involved := a.involved(); len(involved) > 0 {
		agent = involved[0].Run.AgentID
	}
	var batch client.Batch
	if err := a.issuer.Enrol(ctx, &batch, scope, agent, agent); err != nil {
		return assignment, err
	}
	if _, err := batch.Send(ctx, a.api); err != nil {
		return assignment, err
	}
	return a.issuer.AdHoc(ctx, scope, agent)
}

func (a *attempt) putBenchOn(ctx context.Context, scope schemas.Scope, seed *schemas.Seed) error {
	w, err := lookup.At[schemas.Workspace](ctx, a.api, scope, scope.WorkspaceID)
	if err != nil {
		return err
	}
	if w.Revision == 0 {
		_, err := a.issuer.CreateWorkspace(ctx, scope, "Checks before landing", seed)
		return err
	}
	ref := w.Ref()
	if w.Payload.Status == schemas.WorkspaceRetired {
		reopened, err := a.api.ReopenWorkspace(ctx, client.In(scope, ref), schemas.MoveWorkspace{})
		if schemas.ReasonOf(err) == schemas.ReasonMissingState { // it was pruned
			_, err = a.api.ReopenWorkspace(ctx, client.In(scope, ref), schemas.MoveWorkspace{Source: seed})
			return err
		} else if err != nil {
			return err
		}
		ref = reopened.Ref
	}
	// Following frees the earlier files. It is refused while a check of a landing that was killed is being stopped.
	_, err = a.api.RebaseWorkspace(ctx, client.In(scope, ref), schemas.RebaseWorkspace{Onto: seed, Follow: true})
	if schemas.ReasonOf(err) == schemas.ReasonControlConflict {
		_, err = a.api.RebaseWorkspace(ctx, client.In(scope, ref), schemas.RebaseWorkspace{Onto: seed})
	}
	return err
}
