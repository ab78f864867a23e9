package broker

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/sandbox/packages"
	"github.com/mosaic-agents/mosaic/sandbox/provision"
	"github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/sandbox/workspace/warm"
	"github.com/mosaic-agents/mosaic/schemas"
)

// setupPlan is all in policy that decides what a set-up makes.
type setupPlan struct {
	Setup    schemas.Setup          `json:"setup"`
	Env      map[string]string      `json:"env"`
	Path     []schemas.HostPath     `json:"path"`
	Profile  schemas.SandboxProfile `json:"profile"`
	Packages []schemas.Packages     `json:"packages,omitzero"`
	// making stands for the part of that which decides what commands make. So does digest, but it is empty if
	// there is nothing to set up.
	making, digest schemas.Digest
}

func setupOf(v *records.View, scope schemas.Scope) (plan setupPlan, err error) {
	project, _, err := policy.ProjectPolicy(v.Records, scope)
	if err != nil {
		return plan, err
	}
	plan = setupPlan{
		Setup:    *cmp.Or(project.Setup, &schemas.Setup{}),
		Env:      project.Env,
		Path:     project.Path,
		Packages: project.Packages,
	}
	plan.Profile, _, err = policy.Defined[schemas.SandboxProfile](v.Records, schemas.SandboxProfiles, project.Sandbox)
	if err != nil {
		return plan, err
	}
	making := plan
	making.Profile = schemas.SandboxProfile{
		Mounts: plan.Profile.Mounts,
		Path:   plan.Profile.Path,
		Env:    plan.Profile.Env,
		Caches: plan.Profile.Caches,
	}
	plan.making, err = schemas.Fingerprint(making)
	if plan.Setup.Script != "" || plan.restores() {
		plan.digest = plan.making
	}
	return plan, err
}

func (p setupPlan) restores() bool {
	return p.Setup.Install != "" || len(p.Packages) > 0 || len(provision.Lasting(p.Profile.Caches)) > 0
}

func (p setupPlan) caches() []schemas.Cache {
	return slices.Concat(p.Profile.Caches, packages.Seeds(p.Packages))
}

// MayUseShell reports whether an agent can run the project's scripts. One that cannot gets no set-up and no default
// checks.
func MayUseShell(v *records.View, agent schemas.ID) bool {
	defined := policy.DefinedOrZero[schemas.AgentPolicy](v.Records, schemas.Agents, agent)
	return slices.Contains(defined.Commands, schemas.ShellProfile)
}

// HasSetup reports whether policy gives an agent's workspace a set-up.
func HasSetup(v *records.View, scope schemas.Scope, agent schemas.ID) (bool, error) {
	plan, err := setupOf(v, scope)
	return plan.digest != "" && MayUseShell(v, agent), err
}

// SetUp prepares the files of an execution. Each stage is a request of the caller's, made like request, and
// recorded like any command. It returns the stage that failed, or nil.
func (b *Broker) SetUp(
	ctx context.Context, caller Caller, request schemas.Request, e schemas.Execution, terms Terms,
) (failed *schemas.CommandReport, err error) {
	s := &settingUp{broker: b, caller: caller, request: request, execution: e}
	s.plan, err = records.Get(ctx, b.Journal, func(v *records.View) (setupPlan, error) { return setupOf(v, e.Scope) })
	if err != nil || s.plan.digest == "" && !b.Supervisor.Warm.Has(string(e.Scope.ProjectID)) {
		return nil, err
	}
	if s.step, err = b.firstStep(ctx, s.plan, e); err != nil {
		return nil, err
	}
	loan, err := b.borrowFor(ctx, s.plan, s.step, e, terms)
	if err != nil {
		return nil, err
	}
	if e.CopyOf == "" {
		defer b.Supervisor.Warm.Release(s.step.For)
	}
	failed, err = s.stages(ctx, loan)
	if errors.Is(err, errNotLent) {
		b.Supervisor.Warm.Release(s.step.For)
		return s.stages(ctx, nil)
	}
	return failed, err
}

// settingUp is one set-up under way.
type settingUp struct {
	broker    *Broker
	caller    Caller
	request   schemas.Request
	execution schemas.Execution
	plan      setupPlan
	step      schemas.SetupStep
}

// stages runs those that a loan, which may be nil, leaves to do.
func (s *settingUp) stages(ctx context.Context, loan *warm.Loan) (failed *schemas.CommandReport, err error) {
	script := s.plan.Setup.Script
	if loan != nil && loan.SetUp {
		script = ""
	}
	if s.plan.restores() && (loan == nil || !loan.Whole) {
		failed, err = s.restore(ctx, loan == nil && script == "")
		if failed != nil || err != nil {
			return failed, err
		}
	}
	if loan != nil {
		failed, err = s.takeIn(ctx, loan, script == "")
		if failed != nil || err != nil {
			return failed, err
		}
	}
	if script == "" {
		return nil, nil
	}
	return s.run(ctx, schemas.SetupScript, script, true)
}

// restore puts the packages in place, after the install if that has no snapshot yet.
func (s *settingUp) restore(ctx context.Context, last bool) (failed *schemas.CommandReport, err error) {
	if key := s.step.Key; key != "" {
		setups := s.broker.Supervisor.Setups
		defer setups.Use()()
		// Tasks that start together wait for one install.
		done, err := s.broker.setupLocks.Lock(ctx, string(key))
		if err != nil {
			return nil, err
		}
		if !setups.Has(key) {
			failed, err = s.run(ctx, schemas.SetupInstall, s.plan.Setup.Install, false)
		}
		done()
		if failed != nil || err != nil {
			return failed, err
		}
	}
	return s.run(ctx, schemas.SetupRestore, "restore", last)
}

// errNotLent means that the set-up must do without its loan.
var errNotLent = errors.New("the warm layer did not arrive")

func (s *settingUp) takeIn(ctx context.Context, loan *warm.Loan, last bool) (*schemas.CommandReport, error) {
	s.step.Layer = &schemas.LentLayer{Commit: schemas.GitObject(loan.Commit), Outputs: loan.Outputs}
	defer func() { s.step.Layer = nil }()
	failed, err := s.run(ctx, schemas.SetupWarm, "warm", last)
	if schemas.ReasonOf(err) == schemas.ReasonNotAuthorized || err == nil && failed == nil && !loan.Moved() {
		return nil, errNotLent
	}
	return failed, err
}

func (s *settingUp) run(
	ctx context.Context, stage schemas.SetupStage, script schemas.Text, last bool,
) (failed *schemas.CommandReport, err error) {
	p := schemas.Shell(s.execution, policy.Stopping(script))
	p.WallTimeMs = s.plan.Setup.Time.Duration().Milliseconds()
	if stage == schemas.SetupInstall || stage == schemas.SetupScript {
		p.Endpoints = s.plan.Setup.Endpoints
	}
	s.step.Stage = stage
	s.step.Last = last
	s.caller.step = new(s.step)
	report, err := s.broker.As(s.caller).ExecuteCommand(ctx, new(s.request), p)
	if err != nil || report.Finished.Outcome == schemas.CommandSucceeded {
		return nil, err
	}
	return &report, nil
}

func (b *Broker) firstStep(
	ctx context.Context, plan setupPlan, e schemas.Execution,
) (step schemas.SetupStep, err error) {
	working, storageID, err := b.Supervisor.Workspaces.Open(ctx, e.Scope)
	step = (schemas.SetupStep{Plan: plan.making, For: storageID})
	if e.CopyOf != "" {
		step.For = e.ID
	}
	if err != nil || plan.Setup.Install == "" {
		return step, err
	}
	if step.Tree, err = b.setupTree(ctx, e, storageID); err != nil {
		return step, err
	}
	step.Key, err = plan.installKey(working, step.Tree, e.Scope, e.Endpoints)
	return step, err
}

// installKey covers all that an install can see but the host's mounts and what its endpoints serve.
func (p setupPlan) installKey(
	working *workspace.Workspace, tree schemas.Digest, scope schemas.Scope, endpoints []schemas.Endpoint,
) (schemas.Digest, error) {
	if p.Setup.Install == "" {
		return "", nil
	}
	inputs, err := working.Inputs(string(tree), provision.Inputs(p.Setup))
	if err != nil {
		return "", err
	}
	return schemas.Fingerprint([]any{scope.ProjectID, p.digest, inputs.Digest, endpoints})
}

// setupTree returns the snapshot of the files that an execution's set-up prepares.
func (b *Broker) setupTree(ctx context.Context, e schemas.Execution, storageID schemas.ID) (schemas.Digest, error) {
	if e.CopyOf == "" {
		return records.Get(ctx, b.Journal, func(v *records.View) (schemas.Digest, error) {
			storage := v.Storages.OrZero(storageID)
			return storage.Snapshot, nil
		})
	}
	made, err := b.Supervisor.Copies.Open(ctx, e)
	if err != nil {
		return "", err
	}
	return schemas.Digest(made.Clean), nil
}

// shapeStep turns a shell command into the stage of a set-up that the broker asked for on the caller's behalf.
func shapeStep(
	req *access.Request,
	step *schemas.SetupStep,
	v *records.View,
	spec *schemas.CommandSpec,
	limits *schemas.SandboxLimits,
) error {
	plan, err := setupOf(v, req.Scope)
	switch {
	case err != nil:
		return err
	case plan.making != step.Plan:
		return refuse.Conflict("the project's set-up was changed while it ran; try again")
	case step.Layer != nil:
		return shapeWarm(*step.Layer, spec, limits)
	case step.Key != "" && !policy.Covers(limits.Paths, schemas.PathGrant{Access: schemas.ReadAccess}):
		const text = "the set-up's install reads manifests from the whole workspace, " +
			"and this work may read only part of it; grant it read access to all"
		return refuse.Forbidden(text)
	case step.Stage == schemas.SetupInstall:
		// Of files that are its alone.
		spec.Argv = provision.Install(plan.caches(), spec.Argv)
		limits.Paths = []schemas.PathGrant{{Access: schemas.WriteAccess}}
	case step.Stage == schemas.SetupRestore:
		spec.Argv = provision.Restore(plan.caches(), plan.Packages, step.Key)
		limits.Endpoints = nil
	}
	return nil
}
