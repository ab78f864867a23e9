package runner

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

func baselineStep(ctx context.Context, s *runStep) error {
	past, err := s.history(ctx)
	if err != nil {
		return err
	}
	return takeBaseline(ctx, s, past.merged)
}

func setUpStep(ctx context.Context, s *runStep) error {
	past, err := s.history(ctx)
	if err != nil {
		return err
	}
	if !past.worked {
		defer s.launchAhead(ctx)()
	}
	s.prepared.failedSetup, err = prepare(ctx, s, past)
	return err
}

// launchAhead has the engine for a run's first turn start beside the step, since that takes about as long as a warm
// baseline or set-up. If it does not come up, a later step launches another, and reports what is wrong.
func (s *runStep) launchAhead(ctx context.Context) (wait func()) {
	var launching sync.WaitGroup
	if s.ExecutionID == "" && s.prepared.engine.ID == "" {
		ahead := *s
		launching.Go(func() {
			if engine, err := ahead.requestLaunch(ctx, ahead.engineLaunch()); err == nil {
				s.prepared.engine = engine
			}
		})
	}
	return launching.Wait
}

func (s *runStep) engineLaunch() schemas.LaunchExecution {
	if s.Fresh {
		return schemas.LaunchExecution{AgentID: s.AgentID, Mode: schemas.LaunchFresh}
	}
	return schemas.LaunchExecution{AgentID: s.AgentID, Mode: schemas.LaunchResume}
}

// launchAgent starts the engine that the next step prompts, unless one is waiting.
func launchAgent(ctx context.Context, s *runStep) error {
	if s.prepared.engine.ID != "" {
		return s.adopt(ctx, s.prepared.engine)
	}
	// An earlier turn may have been interrupted while its agent was asking for something.
	err := s.decide(ctx, func(tx *records.Tx) (events, error) { return awaitOrTell(tx, s.Run), nil })
	if err != nil {
		return err
	}
	if s.Status != schemas.RunRunning {
		return errSuperseded
	}
	s.prepared.engine, err = s.launch(ctx, s.engineLaunch())
	return err
}

// takeTurn has the agent take one turn. A turn that settled just before an interruption is adopted, not repeated.
func takeTurn(ctx context.Context, s *runStep) error {
	var turn *schemas.TurnSettled
	var text string
	err := s.journal.Read(ctx, func(v *records.View) error {
		if s.prepared.done == Launch {
			text = workPrompt(v, s.Run, s.task.Payload, s.prepared.engine.SessionID, s.prepared.failedSetup)
		} else {
			turn = v.Executions.Known(s.ExecutionID).Turn
		}
		return nil
	})
	if err == nil && s.prepared.done == Launch {
		turn, err = s.turn(ctx, s.prepared.engine, text)
	}
	if err != nil {
		return err
	}
	if turn == nil {
		return errInterrupted
	}
	return s.decide(ctx, func(tx *records.Tx) (events, error) { return afterTurn(tx, s.Run, *turn), nil })
}

// afterTurn says what the end of the agent's turn means for its run.
func afterTurn(tx *records.Tx, run schemas.Run, turn schemas.TurnSettled) events {
	if turn.End == schemas.TurnUnusable {
		if asked := awaitOrTell(tx, run); asked != nil {
			return asked // a model that waits for an answer may have nothing to say
		}
	}
	if turn.End != schemas.TurnCompleted {
		return afterBrokenTurn(tx, run, turn)
	}
	happened := events{policy.TurnCompleted{Storage: tx.Workspaces.Known(run.Scope).Payload.StorageID}}
	if pending := awaitOrTell(tx, run); pending != nil {
		return append(happened, pending...) // so the turn was no submission
	}
	happened = append(happened, policy.WorkFinished{Summary: turn.TextRef})
	if run.Planning == nil {
		return happened
	}
	if _, proposed := tx.Records.Current(schemas.KindMission, run.Scope.Project(), run.Planning.MissionID); !proposed {
		const feedback = "You have not proposed a plan. Call plan_propose, then finish."
		happened = append(happened, sentBack(tx, run, "it proposed no plan", feedback))
	}
	return happened
}

// maxCutShort bounds the answers in a row that run out of output tokens.
const maxCutShort = 5

func afterBrokenTurn(tx *records.Tx, run schemas.Run, turn schemas.TurnSettled) events {
	why := tx.Artifacts.Text(&turn.TextRef)
	if turn.End == schemas.TurnCutShort {
		if run.CutShort < maxCutShort {
			return events{policy.CutShort{}}
		}
		const text = "%d answers in a row ran out of output tokens; raise maxTokens in the model's settings"
		why = fmt.Sprintf(text, run.CutShort+1)
	}
	last := tx.Executions.OrZero(run.ExecutionID)
	settings := policy.DefinedOrZero[schemas.Settings](tx.Records, schemas.ModelSettings, last.SettingsID)
	next, wait := tx.Accounts.Route(tx.Accounts.RoutingOf(run, last.AgentID), time.Now())
	return events{policy.TurnBroken{
		Turn:        turn,
		Note:        note(tx, why),
		Account:     settings.Account,
		ClosedUntil: wait.Until,
		Rerouted:    next != last.SettingsID,
	}}
}
