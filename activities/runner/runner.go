// Package runner takes the steps of an unattended run. Each step asks the broker like anyone else, with
// no more authority than the run's requester, and ends by recording what comes next. So a step can be
// taken again after any interruption. It is not API.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/internal/crashpoint"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Runner is safe for concurrent use.
type Runner struct{ Broker *broker.Broker }

// Next is what a run's workflow should do.
type Next struct {
	// Ended is the run's final status, once it has one.
	Ended schemas.RunStatus `json:"ended,omitzero"`
	// Blocked means that a person must first settle an interrupted command.
	Blocked bool            `json:"blocked,omitzero"`
	Wait    time.Duration   `json:"wait,omitzero"`
	Step    schemas.RunStep `json:"step,omitzero"`
}

// Next reads the journal. A run that was never admitted counts as cancelled.
func (r *Runner) Next(ctx context.Context, id schemas.ID) (Next, error) {
	return records.Get(ctx, r.Broker.Journal, func(v *records.View) (Next, error) { return next(v, id), nil })
}

func next(v *records.View, id schemas.ID) Next {
	run, ok := v.Run(id)
	switch wait := time.Until(run.NotBefore.Time()); {
	case !ok:
		return Next{Ended: schemas.RunCancelled}
	case run.Status.Ended():
		return Next{Ended: run.Status}
	case v.Undecided(run.Scope) != "":
		return Next{Blocked: true}
	case wait > 0:
		return Next{Wait: wait}
	}
	return Next{Step: run.Step}
}

var steps = map[schemas.RunStep]func(*effort, context.Context) error{
	schemas.StepWork: (*effort).work, schemas.StepSubmit: (*effort).submit, schemas.StepCheck: (*effort).check, schemas.StepReview: (*effort).review,
}

// Take takes a step if the journal says that it is due, or waits for the step under way. An error
// means that it should be tried again.
func (r *Runner) Take(ctx context.Context, id schemas.ID, step schemas.RunStep) error {
	return r.Broker.Supervisor.Do(ctx, "run "+string(id), func(ctx context.Context) error {
		e, due := &effort{broker: r.Broker}, false
		err := r.Broker.Journal.Read(ctx, func(v *records.View) (err error) {
			if due = next(v, id).Step == step; due {
				e.Run, _ = v.Run(id)
				e.task, err = policy.Latest[schemas.Task](v, e.TaskRef)
			}
			return err
		})
		if err != nil || !due {
			return err
		}
		if err = e.begin(ctx); err == nil {
			crashpoint.At("run." + string(step) + ".begun")
			err = steps[step](e, ctx)
		}
		return e.conclude(ctx, err)
	})
}

// effort is one step of one run.
type effort struct {
	broker *broker.Broker
	schemas.Run
	task schemas.Typed[schemas.Task]
}

var (
	// errSuperseded ends a step whose run was cancelled, or queued anew, in the meantime.
	errSuperseded = errors.New("the run has moved on")
	// errInterrupted ends a step that should simply be taken again.
	errInterrupted = errors.New("the step was interrupted")
)

// maxResumes bounds how often one attempt goes on after an interruption.
const maxResumes = 25

// begin marks the run as running, and waits until all that it launched before is proven stopped.
func (e *effort) begin(ctx context.Context) error {
	if e.Status != schemas.RunRunning {
		err := e.save(ctx, func(*records.Tx) error {
			e.Status, e.Attempts, e.NotBefore, e.NoteRef = schemas.RunRunning, max(1, e.Attempts), "", nil
			return nil
		})
		if err != nil {
			return err
		}
	}
	earlier, err := records.Get(ctx, e.broker.Journal, func(v *records.View) ([]schemas.Execution, error) {
		return v.Executions(records.Filter{Parent: e.ID, Unsettled: true}), nil
	})
	for _, execution := range earlier {
		err = cmp.Or(err, e.stop(ctx, execution))
	}
	return err
}

// conclude fails the run on a refusal that trying again would not change.
func (e *effort) conclude(ctx context.Context, err error) error {
	switch reason := schemas.ReasonOf(err); {
	case err == nil, errors.Is(err, errSuperseded):
		return nil
	case ctx.Err() != nil, reason == "", reason == schemas.ReasonAuditUnavailable, reason == schemas.ReasonUnknownEffects:
		return err
	default:
		if err := e.end(ctx, schemas.RunFailed, reason, err.Error()); !errors.Is(err, errSuperseded) {
			return err
		}
		return nil
	}
}

var actor = schemas.Actor{Kind: schemas.Service, ID: "run"}

// save applies change to the run and records it, unless the run was cancelled or queued anew.
func (e *effort) save(ctx context.Context, change func(*records.Tx) error) error {
	before := e.Run
	origin := records.Origin{Actor: actor, Producer: schemas.BySupervisor, AuthorizationRef: e.AuthorizationRef}
	err := e.broker.Journal.Write(ctx, origin, func(tx *records.Tx) error {
		if stored, _ := tx.Run(e.ID); stored.Status.Ended() || stored.AuthorizationRef != e.AuthorizationRef {
			return errSuperseded
		}
		if err := change(tx); err != nil {
			return err
		} else if e.Status.Ended() {
			return tx.EndRun(e.Run)
		}
		tx.SaveRun(e.Run)
		return nil
	})
	if err != nil {
		e.Run = before
	}
	return err
}

func (e *effort) end(ctx context.Context, status schemas.RunStatus, reason schemas.Reason, note string) error {
	return e.save(ctx, func(tx *records.Tx) error {
		e.Status, e.Reason, e.NoteRef = status, reason, new(tx.PutText(schemas.ArtifactNote, note))
		return nil
	})
}

// moveOn leaves the current step behind.
func (e *effort) moveOn(step schemas.RunStep) { e.Step, e.ExecutionID, e.PromptedAt = step, "", 0 }

// sendBack gives the agent another attempt with this feedback, if it has one left. The feedback is
// kept either way, for a retry.
func (e *effort) sendBack(tx *records.Tx, why, feedback string) {
	e.moveOn(schemas.StepWork)
	if e.Resumes = 0; e.Attempts >= e.MaxAttempts {
		e.Status, why = schemas.RunDeadLetter, fmt.Sprintf("%s, on attempt %d of %d", why, e.Attempts, e.MaxAttempts)
	} else {
		e.Status, e.Attempts = schemas.RunRetrying, e.Attempts+1
	}
	e.PromptRef, e.NoteRef = new(tx.PutText(schemas.ArtifactPrompt, feedback)), new(tx.PutText(schemas.ArtifactNote, why))
}

// ask sends a request under the run's assignment or, if assigned is false, under none.
func ask[A any](ctx context.Context, e *effort, operation schemas.Operation, assigned bool, parameters any) (answer A, err error) {
	request := schemas.Request{Operation: operation, Scope: e.Scope}
	if assigned {
		assignment, err := records.Get(ctx, e.broker.Journal, func(v *records.View) (schemas.Typed[schemas.Assignment], error) {
			return policy.Find[schemas.Assignment](v, e.Scope, e.AssignmentID)
		})
		if request.AssignmentRef = new(assignment.Ref()); err != nil {
			return answer, err
		}
	}
	return broker.Ask[A](ctx, e.broker, broker.Caller{Actor: actor, RunID: e.ID, OnBehalfOf: &e.Requester}, request, parameters)
}
