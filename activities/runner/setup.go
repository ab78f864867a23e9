package runner

import (
	"cmp"
	"context"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/broker/diagnosis"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// history is what has been done to a run's files. After either, a set-up can fail for a cause that is in them.
type history struct {
	// worked means that the agent has begun, and merged that they combine work which was done apart.
	worked, merged bool
}

func historyOf(v *records.View, run schemas.Run, task schemas.Task) history {
	return history{
		worked: run.BriefedOn != "" || v.Spending.Usage(run.ID).Turns > 0,
		merged: len(task.Dependencies) > 1 || len(v.Workspaces.Conflicts(run.Scope)) > 0,
	}
}

func (s *runStep) history(ctx context.Context) (history, error) {
	return records.Get(ctx, s.journal, func(v *records.View) (history, error) {
		return historyOf(v, s.Run, s.task.Payload), nil
	})
}

// prepare sets the workspace up. A set-up that fails stops the run only if the files
// have no history. Otherwise its failed stage is returned for the agent to mend, and it is tried before each turn.
func prepare(ctx context.Context, s *runStep, past history) (failed *schemas.CommandReport, err error) {
	due, err := setUpDue(ctx, s)
	if err != nil || due == "" {
		return nil, err
	}
	execution, err := s.launch(ctx, schemas.LaunchExecution{AgentID: s.AgentID, Mode: schemas.LaunchNoEngine})
	if err != nil {
		return nil, err
	}
	failed, err = setUp(ctx, s, execution)
	ended := policy.SetUp{}
	switch {
	case err != nil:
		return nil, err
	case failed == nil:
		ended.In = due
	// A task that may write only to some paths can still do its work, and is checked on a copy that has no such limit.
	case !policy.Covers(failed.Limits.Paths, schemas.PathGrant{Access: schemas.WriteAccess}):
	case !past.worked && !past.merged:
		return nil, cannotStart(s.Run, diagnosis.Setup(*failed))
	}
	return failed, cmp.Or(s.record(ctx, ended), s.stop(ctx, execution))
}

// setUpDue names the storage and the boot that the workspace must be set up for. It is empty if that has been
// done, or if the project has no set-up.
func setUpDue(ctx context.Context, s *runStep) (string, error) {
	exists, err := records.Get(ctx, s.journal, func(v *records.View) (bool, error) {
		return needsSetUp(s.broker, v, s.Run)
	})
	if err != nil || !exists {
		return "", err
	}
	_, storage, err := s.broker.Supervisor.Workspaces.Open(ctx, s.Scope)
	now := setUpKey(s.broker, storage)
	if err != nil || s.SetUpIn == now {
		return "", err
	}
	return now, nil
}

// needsSetUp reports whether a run's project has a set-up, or a warm layer that may serve its workspace.
func needsSetUp(b *broker.Broker, v *records.View, run schemas.Run) (bool, error) {
	exists, err := broker.HasSetup(v, run.Scope, run.AgentID)
	return exists || b.Supervisor.Warm.Has(string(run.Scope.ProjectID)) && broker.MayWarmWorkspace(v, run), err
}

// setUpKey is what a run records once a storage is set up. A reboot drops what the set-up made.
func setUpKey(b *broker.Broker, storage schemas.ID) string {
	return string(storage) + " " + b.Supervisor.Disk.BootID()
}

// setUp runs the project's set-up on an execution's files, and returns the stage that failed, if one did.
func setUp(ctx context.Context, s *runStep, execution schemas.Execution) (*schemas.CommandReport, error) {
	request, err := s.assigned(ctx)
	if err != nil {
		return nil, err
	}
	failed, err := s.broker.SetUp(ctx, s.caller, *request, execution, s.terms())
	return failed, s.cutOff(ctx, execution, cmp.Or(err, broker.CutOff(failed)))
}

func cannotStart(run schemas.Run, problem string) error {
	const text = "%s. No model was asked; `mosaic task log %s` shows the output"
	return schemas.Refuse(schemas.ReasonMissingState, text, problem, run.TaskRef.ID.Short())
}
