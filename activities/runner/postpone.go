package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// obstruction is why a run's step could not go through now. The zero value means that it could.
type obstruction struct {
	diskFull bool
	until    schemas.Time
	reason   schemas.Reason
	note     string
}

// postpone makes a run wait if its step could not go through now. It reports whether it did.
func (r *Runner) postpone(ctx context.Context, s *runStep) (bool, error) {
	found, err := records.Get(ctx, s.journal, func(v *records.View) (obstruction, error) {
		if free := r.Broker.Supervisor.Disk.FreeBytes(); free < r.Broker.Settings.DiskReserve {
			const text = "the disk has only %d MB free; `mosaic prune` frees finished workspaces"
			return obstruction{diskFull: true, note: fmt.Sprintf(text, free>>20)}, nil
		}
		return modelObstruction(v, s.Run, r.Broker.Settings.Live.Now().DayBudget, time.Now()), nil
	})
	switch {
	case err != nil || found == obstruction{}:
		return false, err
	case found.diskFull && s.Status == schemas.RunWaitingDisk:
		return true, nil
	}
	return true, s.decide(ctx, func(tx *records.Tx) (events, error) {
		if found.diskFull {
			return events{policy.DiskFull{Note: note(tx, found.note)}}, nil
		}
		return events{policy.QuotaReached{Until: found.until, Reason: found.reason, Note: note(tx, found.note)}}, nil
	})
}

// modelObstruction says what keeps a step from asking a model, if it needs one.
func modelObstruction(v *records.View, run schemas.Run, dayBudget schemas.Budget, now time.Time) obstruction {
	agent := map[schemas.RunStep]schemas.ID{schemas.StepWork: run.AgentID, schemas.StepReview: run.ReviewerID}[run.Step]
	if answered := v.Executions.OrZero(run.ExecutionID).Turn != nil; agent == "" || answered || run.Contest.Undecided() {
		return obstruction{}
	}
	if _, wait := v.Accounts.Route(v.Accounts.RoutingOf(run, agent), now); wait.Until != "" {
		return obstruction{until: wait.Until, note: fmt.Sprintf("%s waits (%s)", wait.Subject(), wait.Cause)}
	}
	field, standing := v.Spending.DayBudget(dayBudget).Spent(v.Spending.OnDay(records.Day(now)))
	if field == "" {
		return obstruction{}
	}
	return obstruction{
		until:  schemas.At(records.NextDay(now)),
		reason: schemas.ReasonExpired,
		note:   fmt.Sprintf("today's budget is spent (%s); the setting budget.day.%s raises it", standing, field),
	}
}
