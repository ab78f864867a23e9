// Package activities adapts the supervisor and the runner to Temporal. Inputs, results and errors hold
// only IDs and closed codes, and an activity acts only on what it finds admitted in the journal. It is not API.
package activities

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/mosaic-agents/mosaic/activities/runner"
	"github.com/mosaic-agents/mosaic/internal/supervisor"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// HeartbeatTimeout is the silence after which a workflow takes an activity for lost.
const HeartbeatTimeout = 10 * time.Second

// Unadmitted is the type of the error that ends a workflow which the outbox did not start.
const Unadmitted = "unadmitted"

// Activities are registered by their method names.
type Activities struct {
	Supervisor *supervisor.Supervisor
	Runner     *runner.Runner
	Log        *slog.Logger
}

// RunCommand runs a command if it can win its one permit, and reports whether it is settled.
func (a *Activities) RunCommand(ctx context.Context, id schemas.ID) (bool, error) {
	return attend(ctx, a, id, func() (bool, error) { return a.Supervisor.RunCommand(ctx, id) })
}

// ReconcileCommand finds out what became of a command, and reports whether it is settled.
func (a *Activities) ReconcileCommand(ctx context.Context, id schemas.ID) (bool, error) {
	return attend(ctx, a, id, func() (bool, error) { return a.Supervisor.ReconcileCommand(ctx, id) })
}

// StartEngine starts an execution's engine if it can win its one permit.
func (a *Activities) StartEngine(ctx context.Context, id schemas.ID) error {
	return attendOnly(ctx, a, id, func() error { return a.Supervisor.StartEngine(ctx, id) })
}

// ReconcileExecution proves a stopping execution gone, and reports whether it needs no more watching.
func (a *Activities) ReconcileExecution(ctx context.Context, id schemas.ID) (bool, error) {
	return attend(ctx, a, id, func() (bool, error) { return a.Supervisor.ReconcileExecution(ctx, id) })
}

// CompleteTransfer opens the generation that a transfer of control began.
func (a *Activities) CompleteTransfer(ctx context.Context, id schemas.ID) (supervisor.Progress, error) {
	return attend(ctx, a, id, func() (supervisor.Progress, error) { return a.Supervisor.CompleteTransfer(ctx, id) })
}

// Deliver moves a message on as far as it can go now.
func (a *Activities) Deliver(ctx context.Context, id schemas.ID) (supervisor.Progress, error) {
	return attend(ctx, a, id, func() (supervisor.Progress, error) { return a.Supervisor.Deliver(ctx, id) })
}

// FinishRetirement retires a workspace if nothing in it is left unsettled.
func (a *Activities) FinishRetirement(ctx context.Context, id schemas.ID) (supervisor.Progress, error) {
	return attend(ctx, a, id, func() (supervisor.Progress, error) { return a.Supervisor.FinishRetirement(ctx, id) })
}

// FireDue fires a schedule if a nominal time has come that has not fired. So it is safe under any workflow ID.
func (a *Activities) FireDue(ctx context.Context, id schemas.ID) error {
	_, err := beating(ctx, a, id, func() (struct{}, error) { return struct{}{}, a.Runner.FireDue(ctx, id) })
	return err
}

// NextStep reads from the journal what a run does next.
func (a *Activities) NextStep(ctx context.Context, id schemas.ID) (runner.Next, error) {
	return attend(ctx, a, id, func() (runner.Next, error) { return a.Runner.Next(ctx, id) })
}

// Work has the agent take one turn at the task.
func (a *Activities) Work(ctx context.Context, id schemas.ID) error {
	return a.step(ctx, id, schemas.StepWork)
}

// Submit freezes the agent's result.
func (a *Activities) Submit(ctx context.Context, id schemas.ID) error {
	return a.step(ctx, id, schemas.StepSubmit)
}

// Check runs the task's checks on a fresh copy of the result.
func (a *Activities) Check(ctx context.Context, id schemas.ID) error {
	return a.step(ctx, id, schemas.StepCheck)
}

// Review has a second agent judge the result.
func (a *Activities) Review(ctx context.Context, id schemas.ID) error {
	return a.step(ctx, id, schemas.StepReview)
}

func (a *Activities) step(ctx context.Context, id schemas.ID, step schemas.RunStep) error {
	beats := &a.Runner.Broker.Heartbeats
	beats.Store(id, time.Now())
	defer beats.Delete(id)
	return attendOnly(ctx, a, id, func() error { return a.Runner.Take(ctx, id, step) })
}

func attend[T any](ctx context.Context, a *Activities, id schemas.ID, work func() (T, error)) (none T, err error) {
	// Only its subject's own workflow is ever woken, so any other would wait for ever.
	info := activity.GetInfo(ctx)
	if info.WorkflowType == nil || info.WorkflowExecution.ID != a.Supervisor.Journal.WorkflowID(records.Workflow(info.WorkflowType.Name), id) {
		return none, temporal.NewNonRetryableApplicationError(Unadmitted, Unadmitted, nil)
	}
	return beating(ctx, a, id, work)
}

// beating heartbeats while work runs, and reduces its error to a code: the words stay in the log.
func beating[T any](ctx context.Context, a *Activities, id schemas.ID, work func() (T, error)) (T, error) {
	done := make(chan struct{})
	defer close(done)
	go func() {
		beat := time.NewTicker(HeartbeatTimeout / 5)
		defer beat.Stop()
		for {
			select {
			case <-beat.C:
				activity.RecordHeartbeat(ctx)
				if last, isRun := a.Runner.Broker.Heartbeats.Load(id); isRun {
					a.Runner.Broker.Heartbeats.CompareAndSwap(id, last, time.Now())
				}
			case <-done:
				return
			}
		}
	}()
	result, err := work()
	if err == nil {
		return result, nil
	} else if ctx.Err() != nil {
		return result, ctx.Err()
	}
	a.Log.Warn("activity failed", "activity", activity.GetInfo(ctx).ActivityType.Name, "error", err)
	code := string(cmp.Or(schemas.ReasonOf(err), "failed"))
	return result, temporal.NewApplicationError(code, code)
}

func attendOnly(ctx context.Context, a *Activities, id schemas.ID, work func() error) error {
	_, err := attend(ctx, a, id, func() (struct{}, error) { return struct{}{}, work() })
	return err
}
