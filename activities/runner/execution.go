package runner

import (
	"cmp"
	"context"
	"fmt"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/briefing"
)

const (
	// maxResumes bounds how often one attempt goes on after an interruption.
	maxResumes = 25
	// maxFalseStarts is how often a launch is tried again when its engine fails by itself.
	maxFalseStarts = 3
)

// launch starts an execution for this step. The run's own agent works under its assignment, and a reviewer under none.
func (s *runStep) launch(ctx context.Context, p schemas.LaunchExecution) (execution schemas.Execution, err error) {
	if s.Resumes >= maxResumes {
		const text = "the run was interrupted %d times in one attempt; " +
			"look at `mosaic task log`, then `mosaic task retry`"
		return execution, schemas.Refuse(schemas.ReasonControlConflict, text, s.Resumes)
	}
	if err := s.mayRepeat(ctx); err != nil {
		return execution, err
	}
	if execution, err = s.requestLaunch(ctx, p); err != nil {
		return execution, s.falseStart(ctx, err)
	}
	return execution, s.adopt(ctx, execution)
}

func (s *runStep) requestLaunch(ctx context.Context, p schemas.LaunchExecution) (schemas.Execution, error) {
	if p.AgentID != s.AgentID {
		return s.ask.LaunchExecution(ctx, client.In(s.Scope), p)
	}
	request, err := s.assigned(ctx)
	if err != nil {
		return schemas.Execution{}, err
	}
	p.Endpoints = s.Endpoints
	return s.ask.LaunchExecution(ctx, request, p)
}

// adopt makes an execution that has started the step's own.
func (s *runStep) adopt(ctx context.Context, execution schemas.Execution) error {
	crashpoint.At("run.launched")
	return s.decide(ctx, func(tx *records.Tx) (events, error) {
		return events{policy.Launched{Execution: execution, Seq: tx.Entries.Head().Seq}}, nil
	})
}

// mayRepeat fails the run if its set-up or checks were interrupted after they may have acted elsewhere.
// Taking the step again runs all of them again, and that is for a person to decide.
func (s *runStep) mayRepeat(ctx context.Context) error {
	reached, err := records.Get(ctx, s.journal, func(v *records.View) ([]schemas.Endpoint, error) {
		return broker.Reached(v, s.ExecutionID), nil
	})
	if err != nil || len(reached) == 0 {
		return err
	}
	const text = "its set-up or checks were interrupted after contacting %s, which is not marked repeatable; " +
		"`mosaic task retry` runs them again"
	return cmp.Or(s.fail(ctx, schemas.ReasonUnknownEffects, fmt.Sprintf(text, reached[0])), errSuperseded)
}

func (s *runStep) falseStart(ctx context.Context, failure error) error {
	most := 0
	switch schemas.ReasonOf(failure) {
	case schemas.ReasonMissingState:
		most = maxFalseStarts
	case schemas.ReasonControlConflict: // it was ended from outside, which is an interruption like any other
		most = maxResumes
	}
	if s.FalseStarts >= most {
		return failure
	}
	return cmp.Or(s.record(ctx, policy.LaunchFailed{}), errInterrupted)
}

// stop returns once an execution is proven stopped.
func (s *runStep) stop(ctx context.Context, execution schemas.Execution) error {
	_, err := s.ask.ControlExecution(ctx, client.In(s.Scope), schemas.ControlExecution{
		ExecutionID: execution.ID, Generation: execution.Generation, Action: schemas.ControlStop,
	})
	return err
}

// turn prompts an engine once and stops it, so that no engine is held between steps.
func (s *runStep) turn(ctx context.Context, execution schemas.Execution, text string) (*schemas.TurnSettled, error) {
	answer, err := s.ask.ControlExecution(ctx, client.In(s.Scope), schemas.ControlExecution{
		ExecutionID: execution.ID,
		Generation:  execution.Generation,
		Action:      schemas.ControlPrompt,
		Text:        schemas.Text(inert.Clip(text, briefing.MaxPrompt)),
	})
	if err != nil {
		return nil, s.classify(ctx, execution.ID, err)
	}
	crashpoint.At("run.answered")
	return answer.Execution.Turn, s.stop(ctx, execution)
}

// classify tells an execution that was interrupted, which the step survives, from one that was stopped on purpose.
func (s *runStep) classify(ctx context.Context, id schemas.ID, failure error) error {
	return s.journal.Read(ctx, func(v *records.View) error {
		execution := v.Executions.Known(id)
		switch stop := execution.Stop; {
		case stop == nil:
			return failure
		case stop.Reason == schemas.StopInterrupted || stop.Reason == schemas.StopEngineExited:
			return errInterrupted
		default:
			code := cmp.Or(stop.Code, schemas.ReasonControlConflict)
			why := cmp.Or(v.Artifacts.Text(stop.DetailRef), "someone asked for that")
			return schemas.Refuse(code, "its execution was stopped: %s", why)
		}
	})
}

// cutOff explains a failure, which may be nil, that can mean that an execution was fenced or ended from outside.
func (s *runStep) cutOff(ctx context.Context, execution schemas.Execution, failure error) error {
	if failure == nil {
		return nil
	}
	if schemas.ReasonOf(failure) == schemas.ReasonControlConflict {
		failure = errInterrupted
	}
	return s.classify(ctx, execution.ID, failure)
}
