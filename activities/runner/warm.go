package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/broker/diagnosis"
	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/sandbox/workspace/warm"
	"github.com/mosaic-agents/mosaic/schemas"
)

// awaitEarlierBaseline returns the baseline of another run that stands for this one's, or nil. If none has been taken
// of the commit, other runs that start from it wait until done is called.
func awaitEarlierBaseline(
	ctx context.Context, s *runStep, start *broker.FreshStart,
) (earlier *schemas.Baseline, done func(), err error) {
	done, err = s.lockBaseline(ctx, fmt.Sprint(start.Key, start.Commit, start.Checks))
	if err != nil {
		return nil, nil, err
	}
	taken, exists := s.broker.Supervisor.Warm.BaselineOf(start.Lineage)
	if !exists {
		return nil, done, nil
	}
	done()
	if taken.Terms == start.Terms {
		earlier, err = records.Get(ctx, s.journal, func(v *records.View) (*schemas.Baseline, error) {
			return sharedBaseline(v.Runs.OrZero(schemas.ID(taken.Run)), s.task.Payload), nil
		})
	}
	return earlier, func() {}, err
}

// lockBaseline waits for any other run that is taking the baseline with this name.
func (s *runStep) lockBaseline(ctx context.Context, name string) (unlock func(), err error) {
	waiting, stopWaiting := context.WithCancelCause(ctx)
	defer stopWaiting(nil)
	go func() {
		// A run that is cancelled meanwhile has no execution to be stopped through.
		if s.journal.Await(waiting, s.Scope, s.superseded) == nil {
			stopWaiting(errSuperseded)
		}
	}()
	unlock, err = s.baselines.Lock(waiting, name)
	if err != nil {
		return nil, context.Cause(waiting)
	}
	return unlock, nil
}

func (s *runStep) superseded(v *records.View) (bool, error) {
	stored := v.Runs.Known(s.ID)
	return stored.Status.Ended() || stored.AuthorizationRef != s.AuthorizationRef, nil
}

// sharedBaseline returns a run's baseline as that of a task with the same checks, or nil if it has none for them.
func sharedBaseline(of schemas.Run, task schemas.Task) *schemas.Baseline {
	criteria := checksOf(task)
	isOf := func(check schemas.CheckResult, c schemas.Criterion) bool { return check.Script == c.Check }
	if of.Baseline == nil || !slices.EqualFunc(of.Baseline.Checks, criteria, isOf) {
		return nil
	}
	shared := &schemas.Baseline{Checks: slices.Clone(of.Baseline.Checks), TakenFor: of.TaskRef.ID}
	for i, criterion := range criteria {
		shared.Checks[i].CriterionID = criterion.ID
	}
	return shared
}

// keepLayer makes a warm layer of a baseline's copy. A layer only saves time, so the run goes on if that fails.
func keepLayer(ctx context.Context, s *runStep, start *broker.FreshStart, e schemas.Execution, outcome broker.Checked) {
	baseline, usable, err := describeBaseline(ctx, s, start, e, outcome)
	if err == nil && usable {
		err = s.broker.Supervisor.Copies.Keep(ctx, e, start.Lineage, baseline)
	}
	if err != nil && ctx.Err() == nil {
		s.broker.Log.Info("no warm layer could be made", "task", s.TaskRef.ID, "why", err)
	}
	crashpoint.At("run.baseline-kept")
}

// describeBaseline says how a baseline went, and whether what it left is of use to other work.
func describeBaseline(
	ctx context.Context, s *runStep, start *broker.FreshStart, e schemas.Execution, outcome broker.Checked,
) (baseline warm.Baseline, usable bool, err error) {
	baseline.Passed = len(outcome.Failures) == 0
	usable = !slices.ContainsFunc(outcome.Failures, func(failure schemas.CommandReport) bool {
		// A program that was killed may have left anything half written.
		return diagnosis.Obstacle(failure) != "" || failure.Finished.Cutoff != ""
	})
	err = s.journal.Read(ctx, func(v *records.View) error {
		for _, c := range v.Commands.List(records.Filter{Parent: e.ID}) {
			if c.Setup != nil && c.Setup.Stage == schemas.SetupInstall {
				continue // that runs once for each key in any case
			}
			limits := records.Document[schemas.SandboxLimits](v, c.LimitsRef)
			usable = usable && policy.Covers(limits.Paths, schemas.PathGrant{Access: schemas.WriteAccess})
			baseline.Outside = baseline.Outside || len(c.Contacted) > 0
			baseline.SetUpDoesMore = baseline.SetUpDoesMore || c.Setup != nil && len(v.Commands.Unrepeatable(c)) > 0
		}
		return nil
	})
	if !baseline.Outside && !slices.ContainsFunc(outcome.Failures, diagnosis.MayBeTheHosts) {
		baseline.Run = string(s.ID)
		baseline.Terms = start.Terms
	}
	return baseline, usable, err
}
