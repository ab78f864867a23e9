package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (e *effort) result(ctx context.Context) (schemas.Result, error) {
	return records.Get(ctx, e.broker.Journal, func(v *records.View) (schemas.Result, error) {
		result, _ := v.Result(e.TaskRef)
		return result, nil
	})
}

// check runs every check on one clean checkout of the result, after the project's set-up.
func (e *effort) check(ctx context.Context) error {
	result, err := e.result(ctx)
	if err != nil {
		return err
	}
	var checks []schemas.CheckResult
	var failures []schemas.CommandReport
	if policy.Verify(e.task.Payload.Criteria, nil) != schemas.Unchecked {
		if checks, failures, err = e.runChecks(ctx, result.Tree); err != nil {
			return err
		}
	}
	crashpoint.At("run.checked")
	return e.save(ctx, func(tx *records.Tx) error {
		if checks != nil {
			tx.Append(records.Event{Type: schemas.EntryResultChecked, Scope: e.Scope, Body: schemas.ResultChecked{TaskRef: e.TaskRef, Tree: result.Tree, Checks: checks}})
		}
		if len(failures) > 0 {
			class, _ := classOf(failures[0])
			e.Failure = &schemas.Failure{Class: class, CommandID: failures[0].ID}
			// A network that is down needs time. One that is not granted does not come back by itself.
			pause := e.broker.Settings.Backoff * time.Duration(e.Attempts)
			if e.sendBack(tx, checkSummary(failures[0]), checkFeedback(failures, checks)); !e.Status.Ended() && class == schemas.FailedNetwork && len(failures[0].Result.Refused) == 0 {
				e.NotBefore = schemas.At(time.Now().Add(pause))
			}
			return nil
		}
		if e.heed(tx) {
			return nil
		}
		if e.moveOn(schemas.StepReview); e.ReviewerID == "" {
			e.Step, e.Status = schemas.StepCheck, schemas.RunCompleted
		}
		return tx.MoveTask(e.TaskRef, schemas.WorkReadyForReview)
	})
}

// runChecks runs no check if the set-up fails, and that is then the one failure. The checks share what git
// ignores, and what one does to any other file is put back before the next.
func (e *effort) runChecks(ctx context.Context, tree schemas.Digest) (checks []schemas.CheckResult, failures []schemas.CommandReport, err error) {
	execution, err := e.launch(ctx, schemas.LaunchExecution{AgentID: e.AgentID, Mode: schemas.LaunchNoEngine, CopyOf: tree})
	if err != nil {
		return nil, nil, err
	}
	if failed, err := e.setUp(ctx, execution); err != nil {
		return nil, nil, err
	} else if failed != nil {
		return nil, []schemas.CommandReport{*failed}, e.stop(ctx, execution)
	}
	if err := e.cutOff(ctx, execution, nil, e.broker.Supervisor.MarkCopy(ctx, execution)); err != nil {
		return nil, nil, err
	}
	criteria := slices.DeleteFunc(slices.Clone(e.task.Payload.Criteria), func(c schemas.Criterion) bool { return c.Check == "" })
	for i, criterion := range criteria {
		report, err := ask[schemas.CommandReport](ctx, e, schemas.OpCommandExecute, true, schemas.Shell(execution, policy.Stopping(criterion.Check)))
		if err := e.cutOff(ctx, execution, &report, err); err != nil {
			return nil, nil, err
		}
		check := schemas.CheckResult{CriterionID: criterion.ID, Script: criterion.Check, CommandID: report.ID, Passed: report.Finished.Outcome == schemas.CommandSucceeded}
		check.Changed, err = e.broker.Supervisor.ChangedInCopy(ctx, execution, i < len(criteria)-1)
		if err := e.cutOff(ctx, execution, nil, err); err != nil {
			return nil, nil, err
		}
		if !check.Passed {
			check.Class, _ = classOf(report)
			failures = append(failures, report)
		}
		checks = append(checks, check)
	}
	return checks, failures, e.stop(ctx, execution)
}

// review has the reviewer judge the result in a conversation of its own. The verdict is its
// task.accept request, never its words.
func (e *effort) review(ctx context.Context) error {
	if e.task.Payload.Status == schemas.WorkReadyForReview {
		prompt, err := e.reviewPrompt(ctx)
		if err != nil {
			return err
		}
		execution, err := e.launch(ctx, schemas.LaunchExecution{AgentID: e.ReviewerID, Mode: schemas.LaunchFresh})
		if err != nil {
			return err
		}
		turn, err := e.turn(ctx, execution, prompt)
		if err != nil {
			return err
		}
		if e.task, err = records.Get(ctx, e.broker.Journal, e.latestTask); err != nil {
			return err
		} else if e.task.Payload.Status == schemas.WorkReadyForReview && turn.End != schemas.TurnCompleted {
			return e.stumble(ctx, turn)
		}
	}
	return e.save(ctx, func(tx *records.Tx) error {
		switch e.task.Payload.Status {
		case schemas.WorkActive:
			e.sendBack(tx, "the review sent it back", tx.SentBack(e.TaskRef))
		case schemas.WorkReadyForReview:
			e.Status, e.NoteRef = schemas.RunCompleted, new(tx.PutText(schemas.ArtifactNote, fmt.Sprintf("%s gave no verdict, so the review is yours", e.ReviewerID)))
		default:
			e.Status = schemas.RunCompleted
		}
		return nil
	})
}

func (e *effort) latestTask(v *records.View) (schemas.Typed[schemas.Task], error) {
	return policy.Latest[schemas.Task](v, e.TaskRef)
}
