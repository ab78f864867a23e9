package broker

import (
	"context"
	"slices"

	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/sandbox/provision"
	"github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/sandbox/workspace/warm"
	"github.com/mosaic-agents/mosaic/schemas"
)

var readAll = schemas.PathGrant{Access: schemas.ReadAccess}

// warmWork is what the journal says of work that may use warm layers.
type warmWork struct {
	workspace schemas.Workspace
	storage   records.Storage
	checks    []schemas.Criterion
	// endpoints are those that its executions are launched with.
	endpoints []schemas.Endpoint
	// reach has those that it could be granted.
	reach []schemas.EndpointCeiling
}

// warmWorkOf returns nil for work that gets no layer. A layer is built from all of a commit, so that includes work
// which may read only part of it.
func warmWorkOf(v *records.View, binding policy.Binding, terms Terms, endpoints []schemas.Endpoint) *warmWork {
	scope := binding.Workspace
	work := &warmWork{workspace: v.Workspaces.Known(scope).Payload, checks: terms.Checks}
	if terms.Cold || work.workspace.Source == nil || !MayUseShell(v, binding.Agent) {
		return nil
	}
	rights := policy.ForAgent(v.Records, binding, scope, false).Effective()
	if !policy.Covers(rights.Paths, readAll) {
		return nil
	}
	work.storage = v.Storages.OrZero(work.workspace.StorageID)
	work.reach = rights.Endpoints
	work.endpoints = policy.LaunchEndpoints(v.Records, scope, rights, endpoints)
	return work
}

// lineage describes the work for files whose snapshot is tree.
func (b *Broker) lineage(
	work *warmWork, plan setupPlan, working *workspace.Workspace, tree schemas.Digest,
) (warm.Lineage, error) {
	scope := work.storage.Scope
	lineage := warm.Lineage{
		Project:  string(scope.ProjectID),
		Commit:   string(work.workspace.Source.Commit),
		Head:     string(work.workspace.Source.Head),
		Packages: b.Supervisor.Disk.Packages(scope.ProjectID).Version(plan.Packages),
	}
	for _, criterion := range work.checks {
		lineage.Checks = append(lineage.Checks, warm.Check{Script: string(criterion.Check), Folder: criterion.Folder.Name()})
	}
	endpoints := slices.Sorted(slices.Values(work.endpoints))
	install, err := plan.installKey(working, tree, scope, endpoints)
	if err != nil {
		return lineage, err
	}
	_, local, err := working.Start.Local()
	if err != nil {
		return lineage, err
	}
	key, err := schemas.Fingerprint([]any{scope.ProjectID, plan.making, install, local, values.Strings(endpoints)})
	lineage.Key = string(key)
	return lineage, err
}

// borrowFor gets a warm layer for a checked copy, or for a run's workspace in which nothing has been done yet.
func (b *Broker) borrowFor(
	ctx context.Context, plan setupPlan, step schemas.SetupStep, e schemas.Execution, terms Terms,
) (*warm.Loan, error) {
	work, err := records.Get(ctx, b.Journal, func(v *records.View) (*warmWork, error) {
		if e.CopyOf == "" && !MayWarmWorkspace(v, v.Runs.OrZero(e.RunID)) {
			return nil, nil
		}
		return warmWorkOf(v, policy.BindingOf(e), terms, e.Endpoints), nil
	})
	if work == nil || err != nil {
		return nil, err
	}
	working, _, err := b.Supervisor.Workspaces.Open(ctx, e.Scope)
	if err != nil {
		return nil, err
	}
	tree := work.storage.Snapshot
	if e.CopyOf != "" {
		made, err := b.Supervisor.Copies.Open(ctx, e)
		if err != nil {
			return nil, err
		}
		working, tree = made.Workspace, schemas.Digest(made.Clean)
	}
	request := warm.Request{
		History:     func() ([]string, error) { return working.Start.History(ctx) },
		IsBuildFile: policy.IsBuildFile,
		Lasting:     e.CopyOf == "" && plan.Setup.Script != "",
		ForBaseline: e.Baseline,
	}
	request.Files, err = working.Start.Untouched(string(tree))
	if request.Files == nil || err != nil {
		return nil, err
	}
	if request.Lineage, err = b.lineage(work, plan, working, tree); err != nil {
		return nil, err
	}
	return b.Supervisor.Warm.Borrow(ctx, step.For, request), nil
}

// MayWarmWorkspace reports whether a run, which may be the zero value, has yet to prepare its workspace and may use
// a warm layer for that.
func MayWarmWorkspace(v *records.View, run schemas.Run) bool {
	begun := run.SetUpIn != "" || run.BriefedOn != "" || run.PromptedAt > 0
	return run.ID != "" && !run.Cold && !begun && MayUseShell(v, run.AgentID)
}

func shapeWarm(layer schemas.LentLayer, spec *schemas.CommandSpec, limits *schemas.SandboxLimits) error {
	// Only a command that may write has the lease, and is accounted for.
	if !mayWrite(limits.Paths) || !policy.Covers(limits.Paths, readAll) {
		return refuse.Forbidden("a warm layer is only for work that may read the whole workspace, and write to it")
	}
	spec.Argv = provision.Warm(string(layer.Commit), layer.Outputs)
	limits.Endpoints = nil
	return nil
}

// FreshStart describes a run whose files are the owner's commit and nothing else, so that its baseline may make a
// warm layer, and may stand for that of another run.
type FreshStart struct {
	warm.Lineage
	// Terms stands for all else that decides how a baseline goes, and who may see it.
	Terms string
}

// FreshStartOf returns nil for a run that starts from anything else, or that gets no layer. Its workspace must be open.
func (b *Broker) FreshStartOf(
	ctx context.Context, run schemas.Run, terms Terms, working *workspace.Workspace,
) (*FreshStart, error) {
	var work *warmWork
	var plan setupPlan
	err := b.Journal.Read(ctx, func(v *records.View) (err error) {
		binding := policy.Binding{Agent: run.AgentID, Workspace: run.Scope, Assignment: run.AssignmentID}
		work = warmWorkOf(v, binding, terms, run.Endpoints)
		plan, err = setupOf(v, run.Scope)
		return err
	})
	if work == nil || err != nil || len(work.workspace.Layers) > 0 {
		return nil, err
	}
	if untouched, err := working.Start.IsUntouched(string(work.storage.Snapshot)); !untouched || err != nil {
		return nil, err
	}
	start := &FreshStart{}
	if start.Lineage, err = b.lineage(work, plan, working, work.storage.Snapshot); err != nil {
		return nil, err
	}
	// One commit can give other files, as when the owner has fetched its LFS objects or its submodules.
	files, err := working.Start.Digest()
	if err != nil {
		return nil, err
	}
	rest, err := schemas.Fingerprint([]any{plan, files, run.Requester, work.reach})
	start.Terms = string(rest)
	return start, err
}
