package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/mosaic-agents/mosaic/activities/runner"
	"github.com/mosaic-agents/mosaic/schemas"
)

// FireDue fires a schedule if a nominal time has come that has not fired. So it is safe under any workflow ID.
func (a *Activities) FireDue(ctx context.Context, id schemas.ID) (runner.Fired, error) {
	return beating(ctx, a, id, func() (runner.Fired, error) { return a.Runner.FireDue(ctx, id) })
}

// NextStep reads from the journal what a run does next.
func (a *Activities) NextStep(ctx context.Context, id schemas.ID) (runner.Next, error) {
	return perform(ctx, a, id, func() (runner.Next, error) {
		next, err := a.Runner.Next(ctx, id)
		if !next.UnderWay {
			a.Slots.GiveUp(id)
		}
		next.HasSlot = next.UnderWay && a.Slots.Holds(id)
		return next, err
	})
}

// Place gives a run to this host, if it has room.
func (a *Activities) Place(ctx context.Context, id schemas.ID) (runner.Report, error) {
	return perform(ctx, a, id, func() (runner.Report, error) {
		if err := a.Runner.Place(ctx, id); err != nil {
			return runner.Report{}, err
		}
		next, err := a.Runner.Next(ctx, id)
		if next.Host == "" {
			return runner.Report{Outcome: runner.Postponed, Next: next}, err
		}
		return runner.Report{Outcome: runner.Done, Next: next}, err
	})
}

// Assign merges the results of a task's prerequisites into its workspace, and gives the task to its agent.
func (a *Activities) Assign(ctx context.Context, id schemas.ID) (runner.Report, error) {
	return a.step(ctx, id, runner.Assign)
}

// Choose has a run go on from the best of its candidates.
func (a *Activities) Choose(ctx context.Context, id schemas.ID) (runner.Report, error) {
	return a.step(ctx, id, runner.Choose)
}

// Baseline runs the task's checks before any work, on a copy.
func (a *Activities) Baseline(ctx context.Context, id schemas.ID) (runner.Report, error) {
	return a.step(ctx, id, runner.Baseline)
}

// SetUp runs the project's set-up in the agent's workspace.
func (a *Activities) SetUp(ctx context.Context, id schemas.ID) (runner.Report, error) {
	return a.step(ctx, id, runner.SetUp)
}

// Launch starts the agent's engine.
func (a *Activities) Launch(ctx context.Context, id schemas.ID) (runner.Report, error) {
	return a.step(ctx, id, runner.Launch)
}

// Turn has the agent take one turn at the task, and stops its engine.
func (a *Activities) Turn(ctx context.Context, id schemas.ID) (runner.Report, error) {
	return a.step(ctx, id, runner.Turn)
}

// Submit freezes the agent's result.
func (a *Activities) Submit(ctx context.Context, id schemas.ID) (runner.Report, error) {
	return a.step(ctx, id, runner.Submit)
}

// Check runs the task's checks on a fresh copy of the result.
func (a *Activities) Check(ctx context.Context, id schemas.ID) (runner.Report, error) {
	return a.step(ctx, id, runner.Check)
}

// Prove runs the checks again on parts of a result that touches tests, to find what those tests prove.
func (a *Activities) Prove(ctx context.Context, id schemas.ID) (runner.Report, error) {
	return a.step(ctx, id, runner.Prove)
}

// Review has a second agent judge the result.
func (a *Activities) Review(ctx context.Context, id schemas.ID) (runner.Report, error) {
	return a.step(ctx, id, runner.Review)
}

// step takes a step in the run's slot. A run that goes straight on keeps the slot.
func (a *Activities) step(ctx context.Context, id schemas.ID, step runner.Step) (runner.Report, error) {
	return perform(ctx, a, id, func() (runner.Report, error) {
		leave, entered := a.Slots.Enter(id, activity.GetInfo(ctx).TaskQueue == a.SlotQueue)
		if !entered {
			next, err := a.Runner.Next(ctx, id)
			return runner.Report{Outcome: runner.Skipped, Next: next}, err
		}
		beats := &a.Runner.Broker.Presence.Heartbeats
		beats.Store(id, time.Now())
		report, err := a.Runner.Take(ctx, id, step)
		beats.Delete(id)
		report.Next.HasSlot = report.Next.UnderWay
		leave(report.Next.HasSlot)
		return report, err
	})
}
