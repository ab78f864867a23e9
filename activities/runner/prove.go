package runner

import (
	"cmp"
	"context"
	"slices"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/broker/diagnosis"
	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// prove finds what the tests of a result that has passed its checks prove. No finding sends the work back, since
// behaviour may be meant to change. The findings are recorded together, so an interruption holds the trials again.
func prove(ctx context.Context, s *runStep) error {
	var result schemas.Result
	var baseline []schemas.CheckResult
	var outside bool
	err := s.journal.Read(ctx, func(v *records.View) error {
		result = v.Tasks.ResultOrZero(s.TaskRef)
		baseline = baselineUnder(v, s.Run, result)
		outside = len(broker.Reached(v, v.Commands.Known(result.Checks[0].CommandID).ExecutionID)) > 0
		return nil
	})
	if err != nil {
		return err
	}
	found, err := policy.FindWhatTestsProve(*result.TestChanges, baseline, func(trial schemas.Trial) (schemas.Tried, error) {
		if outside {
			return schemas.Tried{Trial: trial, Excuse: schemas.FoundOutside}, nil
		}
		return hold(ctx, s, result.Tree, trial)
	})
	if err != nil {
		return err
	}
	crashpoint.At("proof.found")
	return s.decide(ctx, func(tx *records.Tx) (events, error) {
		tested := schemas.ResultTested{TaskRef: s.TaskRef, Tree: result.Tree, Findings: found}
		tx.Append(records.Event{Type: schemas.EntryResultTested, Scope: s.Scope, Body: tested})
		return pass(tx, s.Run)
	})
}

// baselineUnder returns a run's baseline if it was taken on the files that a result started from, with its checks.
func baselineUnder(v *records.View, run schemas.Run, result schemas.Result) []schemas.CheckResult {
	start := v.Storages.OrZero(v.Workspaces.Known(run.Scope).Payload.StorageID).Seed
	isSame := func(a, b schemas.CheckResult) bool { return a.CriterionID == b.CriterionID && a.Script == b.Script }
	if run.Baseline == nil || v.Storages.StartedAs(run.Scope, run.Baseline.Tree) != start {
		return nil
	}
	if !slices.EqualFunc(run.Baseline.Checks, result.Checks, isSame) {
		return nil
	}
	return run.Baseline.Checks
}

// hold runs the set-up and the checks on a clean copy of a part of a result.
func hold(ctx context.Context, s *runStep, tree schemas.Digest, trial schemas.Trial) (schemas.Tried, error) {
	outcome, err := s.broker.Check(ctx, s.round(tree, trial))
	if err != nil {
		return schemas.Tried{}, err
	}
	tried := schemas.Tried{Trial: trial, Checks: outcome.Checks}
	for _, failure := range outcome.Failures {
		// One failure that is the tests' own decides the trial.
		tried.Excuse = diagnosis.Excuse(failure)
		if tried.Excuse == "" {
			break
		}
	}
	crashpoint.At("proof.tried")
	return tried, s.record(ctx, policy.TrialEnded{})
}

func outcomeOfProof(result schemas.Result) Outcome {
	tests := cmp.Or(result.Tests(), &schemas.Tests{})
	isTrue := func(answer *bool) bool { return answer != nil && *answer }
	switch {
	case result.BreaksOriginals():
		return OriginalsFail
	case isTrue(tests.FailWithoutFix) && isTrue(tests.OriginalsPass):
		return Proven
	}
	return NotProven
}
