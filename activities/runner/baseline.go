package runner

import (
	"context"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/broker/diagnosis"
	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/files"
)

// lacksBaseline reports whether a run is to run its checks before any work, and has not.
func lacksBaseline(run schemas.Run, task schemas.Task) bool {
	prompted := run.SummaryRef != nil || run.PromptedAt > 0
	return run.Baseline == nil && !run.NoBaseline && !prompted && hasChecks(task)
}

// takeBaseline runs the checks before the first model call, on a copy that then becomes a warm layer. It is recorded
// only once all have run and could start, so an interruption or a retry takes it again. A merge can
// break the set-up or a service, which read the files, and the run then goes on with no baseline.
func takeBaseline(ctx context.Context, s *runStep, merged bool) error {
	working, id, err := s.broker.Supervisor.Workspaces.Open(ctx, s.Scope)
	if err != nil {
		return err
	}
	storage, err := files.StorageOf(ctx, s.journal, id)
	if err != nil {
		return err
	}
	if s.LeadID != "" {
		shared, done, err := siblingsBaseline(ctx, s)
		if err != nil {
			return err
		}
		defer done()
		if shared != nil {
			shared.Tree = storage.Snapshot
			return s.record(ctx, policy.BaselineTaken{Baseline: shared})
		}
	}
	start, err := s.broker.FreshStartOf(ctx, s.Run, s.terms(), working)
	if err != nil {
		return err
	}
	round := s.round(storage.Snapshot, "")
	if start != nil {
		earlier, done, err := awaitEarlierBaseline(ctx, s, start)
		if err != nil {
			return err
		}
		defer done()
		if earlier != nil {
			earlier.Tree = storage.Snapshot
			return s.record(ctx, policy.BaselineTaken{Baseline: earlier})
		}
		round.After = func(e schemas.Execution, outcome broker.Checked) { keepLayer(ctx, s, start, e, outcome) }
	}
	// A cold baseline takes so long that an engine would only stand idle.
	if start != nil && s.broker.Supervisor.Warm.Has(string(s.Scope.ProjectID)) {
		defer s.launchAhead(ctx)()
	}
	outcome, err := s.broker.Check(ctx, round)
	if err != nil {
		return err
	}
	baseline := &schemas.Baseline{Tree: storage.Snapshot, Checks: outcome.Checks}
	for _, failure := range outcome.Failures {
		if merged && (failure.Setup != nil || diagnosis.LacksService(failure)) {
			baseline = nil
		} else if problem := diagnosis.Obstacle(failure); problem != "" {
			return cannotStart(s.Run, problem)
		}
	}
	crashpoint.At("run.baselined")
	return s.record(ctx, policy.BaselineTaken{Baseline: baseline})
}
