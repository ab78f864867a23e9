package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// maxCutShort bounds the answers in a row that run out of output tokens.
const maxCutShort = 5

// stumble handles a turn that did not complete: it goes on, waits, or fails the run. None of these uses up an attempt.
func (e *effort) stumble(ctx context.Context, turn *schemas.TurnSettled) error {
	return e.save(ctx, func(tx *records.Tx) error {
		note, execution := tx.Text(&turn.TextRef), e.ExecutionID
		e.ExecutionID = ""
		switch turn.End {
		case schemas.TurnCutShort:
			e.CutShort++
			if e.CutShort <= maxCutShort {
				return nil
			}
			e.Status, note = schemas.RunFailed, fmt.Sprintf("%d answers in a row ran out of output tokens; raise maxTokens in the model's settings", e.CutShort)
		case schemas.TurnOverTime:
			e.Status, e.CutShort = schemas.RunQueued, 0
		case schemas.TurnOverDay:
			e.Status, e.NotBefore, e.Reason = schemas.RunWaitingQuota, turn.RetryAt, schemas.ReasonExpired
		case schemas.TurnOverBudget:
			e.Status, e.Reason = schemas.RunFailed, schemas.ReasonExpired
		case schemas.TurnLooping:
			e.Status, e.Failure = schemas.RunFailed, &schemas.Failure{Class: schemas.FailedRuntime}
		case schemas.TurnQuota, schemas.TurnOutage, schemas.TurnUnreachable:
			last, _ := tx.Execution(execution)
			if _, wait := tx.Route(e.Scope, last.AgentID, time.Now()); wait.Until != "" {
				e.Status, e.NotBefore = schemas.RunWaitingQuota, wait.Until
				break
			} else if turn.RetryAt != "" {
				break // an alternative is open, or the wait is over already
			} else if turn.End != schemas.TurnUnreachable {
				e.Resumes++ // the answer broke off with no wait to pace the next try, so only this bounds them
				break
			}
			fallthrough
		default:
			e.Status, e.Failure = schemas.RunFailed, &schemas.Failure{Class: schemas.FailedProvider}
			if last, _ := tx.Execution(execution); turn.End == schemas.TurnBadKey || turn.End == schemas.TurnNoKey {
				settings, _, _ := policy.Defined[schemas.Settings](tx, schemas.ModelSettings, last.SettingsID)
				e.Failure.Account = settings.Account
			}
		}
		e.NoteRef = new(tx.PutText(schemas.ArtifactNote, note))
		return nil
	})
}
