package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/background"
)

var (
	// errSuperseded ends a step whose run was cancelled, or queued anew, in the meantime.
	errSuperseded = errors.New("the run has moved on")
	// errInterrupted ends a step that should simply be taken again.
	errInterrupted = errors.New("the step was interrupted")
)

// Interrupted reports whether a step failed only because something that it had started was stopped.
func Interrupted(failure error) bool { return errors.Is(failure, errInterrupted) }

var actor = schemas.Actor{Kind: schemas.Service, ID: "run"}

// runStep is one step of one run.
type runStep struct {
	// Run changes only through record.
	schemas.Run

	task     schemas.Typed[schemas.Task]
	prepared preparation
	// baselines are the runner's.
	baselines *background.Locks

	broker  *broker.Broker
	journal *records.Journal
	// caller has no more authority than the run's requester, and ask sends its requests.
	caller broker.Caller
	ask    client.Operations
}

func newStep(b *broker.Broker, run schemas.Run, task schemas.Typed[schemas.Task]) *runStep {
	caller := broker.Caller{Actor: actor, RunID: run.ID, OnBehalfOf: &run.Requester}
	return &runStep{Run: run, task: task, broker: b, journal: b.Journal, caller: caller, ask: b.As(caller)}
}

// begin claims the run, waits until all that it launched before is proven stopped, and marks it as running.
func (s *runStep) begin(ctx context.Context) error {
	resumed := s.Status == schemas.RunRunning
	if !resumed {
		if err := s.record(ctx, policy.Claimed{}); err != nil {
			return err
		}
	}
	earlier, err := records.Get(ctx, s.journal, func(v *records.View) ([]schemas.Execution, error) {
		return v.Executions.List(records.Filter{Parent: s.ID, Unsettled: true}), nil
	})
	for _, execution := range earlier {
		err = cmp.Or(err, s.stop(ctx, execution))
	}
	if err != nil || resumed {
		return err
	}
	return s.record(ctx, policy.Started{})
}

// conclude fails the run on a refusal that trying again would not change. On a full disk, none is sure to be that.
func (s *runStep) conclude(ctx context.Context, failure error, diskFull bool) error {
	reason := schemas.ReasonOf(failure)
	transient := reason == "" || reason == schemas.ReasonAuditUnavailable || reason == schemas.ReasonUnknownEffects
	switch {
	case failure == nil, errors.Is(failure, errSuperseded):
		return nil
	case ctx.Err() != nil, transient, diskFull:
		return failure
	}
	if err := s.fail(ctx, reason, failure.Error()); !errors.Is(err, errSuperseded) {
		return err
	}
	return nil
}

// events are what has happened to a run, in order.
type events = []policy.RunEvent

func (s *runStep) record(ctx context.Context, happened ...policy.RunEvent) error {
	return s.decide(ctx, func(*records.Tx) (events, error) { return happened, nil })
}

// decide records the events that fn finds, in its transaction. It records nothing for a run that was cancelled,
// queued anew or placed elsewhere.
func (s *runStep) decide(ctx context.Context, fn func(*records.Tx) (events, error)) error {
	after := s.Run
	origin := records.Origin{Actor: actor, Producer: schemas.BySupervisor, AuthorizationRef: s.AuthorizationRef}
	err := s.journal.Write(ctx, origin, func(tx *records.Tx) error {
		stored := tx.Runs.Known(s.ID)
		if stored.Status.Ended() || stored.AuthorizationRef != s.AuthorizationRef || tx.Hosts.Local(s.Scope) != nil {
			return errSuperseded
		}
		happened, err := fn(tx)
		if err != nil || len(happened) == 0 {
			return err
		}
		if after, err = policy.Advance(s.Run, happened...); err != nil {
			return err
		}
		if after.Status.Ended() && after.LeadID == "" { // a candidate would teach the others
			learn(tx, after, s.task.Payload)
		}
		return tx.Runs.Record(after)
	})
	if err == nil {
		s.Run = after
	}
	return err
}

func (s *runStep) fail(ctx context.Context, reason schemas.Reason, why string) error {
	return s.decide(ctx, func(tx *records.Tx) (events, error) {
		return events{policy.Failed{Reason: reason, Note: note(tx, why)}}, nil
	})
}

// assigned starts a request under the run's assignment, as that is now.
func (s *runStep) assigned(ctx context.Context) (*schemas.Request, error) {
	return records.Get(ctx, s.journal, func(v *records.View) (*schemas.Request, error) {
		assignment, err := policy.Find[schemas.Assignment](v.Records, s.Scope, s.AssignmentID)
		return client.Under(assignment.Ref()), err
	})
}

// note stores text for a person.
func note(tx *records.Tx, text string) schemas.ArtifactRef {
	return tx.Artifacts.PutText(schemas.ArtifactNote, text)
}

// prompt stores text for the agent.
func prompt(tx *records.Tx, text string) schemas.ArtifactRef {
	return tx.Artifacts.PutText(schemas.ArtifactPrompt, text)
}

// sentBack tells a person why the work goes back to the agent, and gives the agent this feedback.
func sentBack(tx *records.Tx, run schemas.Run, why, feedback string) policy.SentBack {
	if policy.OnLastAttempt(run) && !run.CheckOnly {
		why = fmt.Sprintf("%s, on attempt %d of %d", why, run.Attempts, run.MaxAttempts)
	}
	return policy.SentBack{Feedback: prompt(tx, feedback), Note: note(tx, why)}
}
