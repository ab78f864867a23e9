package agents

import (
	"context"
	"errors"

	"github.com/mosaic-agents/mosaic/engine"
	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/background"
	"github.com/mosaic-agents/mosaic/supervisor/observe"
)

// Start starts an admitted execution's engine, and returns once it runs or is being stopped.
// It starts nothing unless it wins the execution's one permit.
func (a *Agents) Start(ctx context.Context, id schemas.ID) error {
	e, err := a.find(ctx, id)
	if err != nil || e.Phase != schemas.ExecutionIsAdmitted {
		return err
	}
	alive := a.Jobs.Start(key(id), func(ctx context.Context) error { return a.keep(ctx, e) })
	starting, release := observe.Until(ctx, a.Journal, e, func(e schemas.Execution) bool {
		return e.Phase != schemas.ExecutionIsAdmitted && e.Phase != schemas.ExecutionIsPermitted
	})
	defer release()
	select {
	case <-alive.Done():
		return alive.Wait(context.WithoutCancel(ctx))
	case <-starting.Done():
		return ctx.Err()
	}
}

// keep keeps an engine for its whole life, and then sees to it that the execution is stopping.
func (a *Agents) keep(life context.Context, e schemas.Execution) error {
	open, release := observe.WhileOpen(life, a.Journal, e)
	defer release()
	failure := a.live(open, e)
	passing := observe.Transient(failure) || a.Disk.Full()
	stop := func(tx *records.Tx) error {
		e := tx.Executions.Known(e.ID)
		if !e.Open() {
			return nil
		}
		why := schemas.ExecutionStopping{Reason: schemas.StopInterrupted}
		if passing {
			why.Code = schemas.ReasonAuditUnavailable
		} else if life.Err() == nil {
			refusal := observe.Refusal(failure)
			if errors.Is(failure, engine.ErrKilledFromOutside) {
				refusal.Reason = schemas.ReasonControlConflict
			}
			why = schemas.ExecutionStopping{
				Reason:    schemas.StopEngineExited,
				DetailRef: new(tx.Artifacts.PutText(schemas.ArtifactNote, refusal.Message)),
			}
			if e.Phase != schemas.ExecutionIsRunning {
				why.Reason = schemas.StopLaunchFailed
				why.Code = refusal.Reason
			}
		}
		tx.Executions.Stop(e, why)
		return nil
	}
	return background.Persist(life, func() error { return observe.Record(life, a.Journal, stop) })
}

// live returns why the engine ended, which is never nil.
func (a *Agents) live(ctx context.Context, e schemas.Execution) error {
	crashpoint.At("launch.admitted")
	if _, _, err := a.Workspaces.Open(ctx, e.Scope); err != nil {
		return err
	}
	inputs, err := a.resolve(ctx, e)
	if err != nil {
		return err
	}
	talk := &conversation{
		journal:   a.Journal,
		drafts:    a.Drafts,
		execution: e,
		account:   inputs.account,
		guard:     a.Budgets.Guard(e, inputs.account),
		tools:     inputs.tools,
		guide:     inputs.guide,
		untold:    inputs.untold,
	}
	defer talk.guard.Close()
	inputs.config.Handler = talk
	inputs.config.Account.Guard = talk.guard
	if talk.engine, err = engine.Prepare(ctx, a.Sandbox, inputs.config); err != nil {
		return sessionRefusal(e, err)
	}
	ctx, exited := context.WithCancelCause(ctx)
	go func() {
		_, _ = talk.engine.Wait()
		exited(errors.New("the engine exited by itself"))
	}()
	defer func() {
		talk.engine.Kill()
		_, _ = talk.engine.Wait() // the proof that counts is taken from the recorded cohort
		a.Drafts.set(e.ID, Draft{})
		talk.bookTheRest()
	}()
	defer context.AfterFunc(ctx, talk.engine.Kill)()

	crashpoint.At("launch.built")
	err = observe.Record(ctx, a.Journal, func(tx *records.Tx) error {
		cohort := observe.Cohort(talk.engine.Identity())
		tx.Executions.Append(e, schemas.EntryExecutionPermit, schemas.Permit{Cohort: cohort})
		return tx.Authority.Standing(e)
	})
	if err != nil {
		return err
	}
	crashpoint.At("launch.permitted")
	verified, err := talk.engine.Start(context.WithoutCancel(ctx))
	if err != nil {
		return err
	}
	if inputs.opened, err = checkpointOf(talk.engine); err != nil {
		return err
	}
	crashpoint.At("launch.verified")
	publish := func(tx *records.Tx) error { return inputs.publish(tx, e, verified) }
	if err := observe.Record(ctx, a.Journal, publish); err != nil {
		return err
	}
	crashpoint.At("launch.started")
	talk.engine.Admit()
	return talk.converse(ctx)
}
