package runner

import (
	"context"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/broker/diagnosis"
	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// check runs every check on one clean checkout of the result, after the project's set-up.
func check(ctx context.Context, s *runStep) error {
	tree, err := records.Get(ctx, s.journal, func(v *records.View) (schemas.Digest, error) {
		return v.Tasks.ResultOrZero(s.TaskRef).Tree, nil
	})
	if err != nil {
		return err
	}
	var outcome broker.Checked
	if hasChecks(s.task.Payload) {
		if outcome, err = s.broker.Check(ctx, s.round(tree, "")); err != nil {
			return err
		}
	}
	crashpoint.At("run.checked")
	return s.decide(ctx, func(tx *records.Tx) (events, error) {
		if outcome.Checks != nil {
			verdict := schemas.ResultChecked{TaskRef: s.TaskRef, Tree: tree, Checks: outcome.Checks}
			tx.Append(records.Event{Type: schemas.EntryResultChecked, Scope: s.Scope, Body: verdict})
		}
		if len(outcome.Failures) > 0 {
			return events{checksFailed(tx, s.Run, outcome, s.broker.Settings.Backoff)}, nil
		}
		touchesTests := tx.Tasks.ResultOrZero(s.TaskRef).TestChanges != nil
		if touchesTests && outcome.Checks != nil {
			return events{policy.ProofDue{}}, nil
		}
		return pass(tx, s.Run)
	})
}

// pass hands a result over for review, unless the agent has a message to read first.
func pass(tx *records.Tx, run schemas.Run) (events, error) {
	if late := lateMessage(tx, run); late != nil {
		return late, nil
	}
	return events{policy.ChecksPassed{}}, tx.Tasks.Move(run.TaskRef, schemas.WorkReadyForReview)
}

func hasChecks(task schemas.Task) bool { return policy.Verify(task.Criteria, nil) != schemas.Unchecked }

func checksFailed(tx *records.Tx, run schemas.Run, outcome broker.Checked, backoff time.Duration) policy.SentBack {
	first := outcome.Failures[0]
	event := sentBack(tx, run, checkSummary(first), checkFeedback(outcome.Failures, outcome.Checks))
	event.Failure = &schemas.Failure{Class: diagnosis.Class(first), CommandID: first.ID}
	// A network that is down needs time. One that is not granted does not come back by itself.
	granted := len(first.Limits.Endpoints) > 0 && len(diagnosis.Wanted(first)) == 0
	if event.Failure.Class == schemas.FailedNetwork && granted {
		event.NotBefore = schemas.At(time.Now().Add(backoff * time.Duration(run.Attempts)))
	}
	return event
}

func checksOf(task schemas.Task) []schemas.Criterion {
	return slices.DeleteFunc(slices.Clone(task.Criteria), func(c schemas.Criterion) bool { return c.Check == "" })
}

// terms are what the run's files and copies are prepared for.
func (s *runStep) terms() broker.Terms {
	return broker.Terms{Checks: checksOf(s.task.Payload), Cold: s.Cold}
}

// round is the set-up and the task's checks, on a clean copy of a tree or of a trial's part of it.
func (s *runStep) round(tree schemas.Digest, trial schemas.Trial) broker.CheckRound {
	return broker.CheckRound{Copies: copies{step: s, tree: tree, trial: trial}, Caller: s.caller, Terms: s.terms()}
}

// copies is the [broker.Copier] of a run's step.
type copies struct {
	step  *runStep
	tree  schemas.Digest
	trial schemas.Trial
}

func (c copies) LaunchCopy(ctx context.Context) (schemas.Execution, error) {
	return c.step.launch(ctx, schemas.LaunchExecution{
		AgentID: c.step.AgentID,
		Mode:    schemas.LaunchNoEngine,
		CopyOf:  c.tree,
		Trial:   c.trial,
	})
}

func (c copies) Assigned(ctx context.Context) (*schemas.Request, error) { return c.step.assigned(ctx) }

// CloseCopy leaves a copy that was cut short to the run's next step, which begins by proving it gone.
func (c copies) CloseCopy(ctx context.Context, e schemas.Execution, failure error) error {
	if failure != nil {
		return c.step.cutOff(ctx, e, failure)
	}
	return c.step.stop(ctx, e)
}
