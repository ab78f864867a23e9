package runner

import (
	"context"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/briefing"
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
	return e.save(ctx, func(tx *records.Tx) error {
		place, _ := policy.Find[schemas.Workspace](tx, e.Scope, e.Scope.WorkspaceID)
		e.BriefedOn, e.CutShort = place.Payload.StorageID, 0
		if e.hold(tx) {
			return nil
		}
		e.moveOn(schemas.StepSubmit)
		e.SummaryRef = &turn.TextRef
		if e.Planning != nil {
			if _, proposed := tx.Current(schemas.KindMission, e.Scope.Project(), e.Planning.MissionID); !proposed {
				e.sendBack(tx, "it proposed no plan", "You have not proposed a plan. Call plan_propose, then finish.")
			}
		}
		return nil
	})
}

func (e *effort) converse(ctx context.Context) (*schemas.TurnSettled, error) {
	if err := e.commission(ctx); err != nil {
		return nil, err
	} else if err := e.prepare(ctx); err != nil {
		return nil, err
	}
	if err := e.catchUp(ctx); err != nil {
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
