package runner

import (
	"cmp"
	"context"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/briefing"
	"github.com/mosaic-agents/mosaic/internal/crashpoint"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// work has the agent take one turn. A turn that settled just before an interruption is adopted, not repeated.
func (e *effort) work(ctx context.Context) error {
	turn, err := records.Get(ctx, e.broker.Journal, func(v *records.View) (*schemas.TurnSettled, error) {
		last, _ := v.Execution(e.ExecutionID)
		return last.Turn, nil
	})
	if err == nil && turn == nil {
		turn, err = e.converse(ctx)
	}
	if err != nil {
		return err
	} else if turn.End != schemas.TurnCompleted {
		return e.stumble(ctx, turn)
	}
	return e.save(ctx, func(*records.Tx) error {
		e.moveOn(schemas.StepSubmit)
		e.SummaryRef = &turn.TextRef
		return nil
	})
}

func (e *effort) converse(ctx context.Context) (*schemas.TurnSettled, error) {
	if err := e.prepare(ctx); err != nil {
		return nil, err
	}
	launch := schemas.LaunchExecution{AgentID: e.AgentID, Mode: schemas.LaunchResume}
	if e.Fresh {
		launch.Mode = schemas.LaunchFresh
	}
	execution, err := e.launch(ctx, launch)
	if err != nil {
		return nil, err
	}
	prompt, err := records.Get(ctx, e.broker.Journal, func(v *records.View) (string, error) { return e.workPrompt(v, execution), nil })
	if err != nil {
		return nil, err
	}
	return e.turn(ctx, execution, prompt)
}

// prepare runs the project's set-up in the workspace, once in each boot.
func (e *effort) prepare(ctx context.Context) error {
	setup, err := e.setup(ctx)
	boot := e.broker.Supervisor.BootID()
	if err != nil || setup == nil || e.SetUpIn == boot {
		return err
	}
	execution, err := e.launch(ctx, schemas.LaunchExecution{AgentID: e.AgentID, Mode: schemas.LaunchNoEngine})
	if err != nil {
		return err
	}
	report, err := e.shell(ctx, execution, setup.Script, setup.Endpoints)
	if err != nil {
		return err
	} else if report.Finished.Outcome != schemas.CommandSucceeded {
		return schemas.Refuse(schemas.ReasonMissingState, "the project's set-up failed (%s), so no model was asked; `mosaic task log %s` shows its output", report.Describe(), e.TaskRef.ID.Short())
	}
	err = e.save(ctx, func(*records.Tx) error {
		e.SetUpIn, e.ExecutionID = boot, ""
		return nil
	})
	return cmp.Or(err, e.stop(ctx, execution))
}

func (e *effort) submit(ctx context.Context) error {
	summary, err := records.Get(ctx, e.broker.Journal, func(v *records.View) (string, error) { return v.Text(e.SummaryRef), nil })
	if err != nil {
		return err
	}
	_, err = ask[schemas.Submitted](ctx, e, schemas.OpResultSubmit, true, schemas.SubmitResult{Summary: schemas.Text(briefing.Clip(strings.TrimSpace(summary), briefing.MaxExcerpt))})
	unfit := schemas.ReasonOf(err) == schemas.ReasonInvalidRequest
	if schemas.ReasonOf(err) == schemas.ReasonStaleRevision {
		return errInterrupted
	} else if err != nil && !unfit {
		return err
	}
	crashpoint.At("run.submitted")
	return e.save(ctx, func(tx *records.Tx) error {
		if e.moveOn(schemas.StepCheck); unfit {
			e.sendBack(tx, "the result could not be submitted: "+err.Error(), "Your work could not be submitted: "+err.Error()+"\n\nFix that, then finish as before.")
		}
		return nil
	})
}
