package runner

import (
	"cmp"
	"context"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// history is what has been done to a run's files. After either, a set-up can fail for a cause that is in them.
type history struct {
	// worked means that the agent has begun, and merged that they combine work which was done apart.
	worked, merged bool
}

func (e *effort) history(v *records.View) (history, error) {
	return history{
		worked: e.BriefedOn != "" || v.Usage(e.ID).Turns > 0,
		merged: len(e.task.Payload.Dependencies) > 1 || len(broker.Conflicts(v, e.Scope)) > 0,
	}, nil
}

// prepare takes the baseline, and then sets the workspace up, once in each boot. A set-up that fails stops the run
// only if the files have no history. Otherwise the agent is told, and it is tried again before each turn.
func (e *effort) prepare(ctx context.Context) error {
	if e.Planning != nil {
		return nil
	}
	past, err := records.Get(ctx, e.broker.Journal, e.history)
	if err == nil && !past.worked {
		err = e.baseline(ctx, past.merged)
	}
	if err != nil {
		return err
	}
	wanted, err := records.Get(ctx, e.broker.Journal, func(v *records.View) (bool, error) { return broker.HasSetup(v, e.Scope) })
	if err != nil || !wanted {
		return err
	}
	_, storage, err := e.broker.Supervisor.Workspace(ctx, e.Scope)
	boot := string(storage) + " " + e.broker.Supervisor.BootID()
	if err != nil || e.SetUpIn == boot {
		return err
	}
	execution, err := e.launch(ctx, schemas.LaunchExecution{AgentID: e.AgentID, Mode: schemas.LaunchNoEngine})
	if err != nil {
		return err
	}
	if e.failedSetup, err = e.setUp(ctx, execution); err != nil {
		return err
	} else if e.failedSetup != nil && !past.worked && !past.merged {
		return e.cannotStart(setupProblem(*e.failedSetup))
	}
	err = e.save(ctx, func(*records.Tx) error {
		e.ExecutionID = ""
		if e.failedSetup == nil {
			e.SetUpIn = boot
		}
		return nil
	})
	return cmp.Or(err, e.stop(ctx, execution))
}

// setUp runs the project's set-up on an execution's files, and returns the stage that failed, if one did.
func (e *effort) setUp(ctx context.Context, execution schemas.Execution) (*schemas.CommandReport, error) {
	assignment, err := records.Get(ctx, e.broker.Journal, func(v *records.View) (schemas.Typed[schemas.Assignment], error) {
		return policy.Find[schemas.Assignment](v, e.Scope, e.AssignmentID)
	})
	if err != nil {
		return nil, err
	}
	request := schemas.Request{Operation: schemas.OpCommandExecute, Scope: e.Scope, AssignmentRef: new(assignment.Ref())}
	failed, err := e.broker.SetUp(ctx, broker.Caller{Actor: actor, RunID: e.ID, OnBehalfOf: &e.Requester}, request, execution)
	return failed, e.cutOff(ctx, execution, failed, err)
}

// cutOff gives an error for a command that was fenced or ended from outside, since that is no verdict.
func (e *effort) cutOff(ctx context.Context, execution schemas.Execution, report *schemas.CommandReport, err error) error {
	if err == nil && report != nil && report.Finished.Cutoff == schemas.CutoffCancelled || schemas.ReasonOf(err) == schemas.ReasonControlConflict {
		err = errInterrupted
	}
	if err != nil {
		err = e.classify(ctx, execution.ID, err)
	}
	return err
}

func setupProblem(failed schemas.CommandReport) string {
	problem := "the project's set-up failed (" + failed.Describe() + ")"
	if refused := failed.Result.Refused; len(refused) > 0 {
		return problem + "; it was refused " + refused[0] + ", which setup.endpoints in the project's policy can allow"
	} else if !policy.Covers(failed.Limits.Paths, schemas.PathGrant{Access: schemas.WriteAccess}) {
		return problem + "; like the task, it may write only to some paths, and those must include where it installs"
	} else if failed.Setup.Stage == schemas.SetupInstall {
		return problem + "; its install sees only lockfiles and manifests, and whatever setup.inputs adds"
	}
	return problem
}

func (e *effort) cannotStart(problem string) error {
	return schemas.Refuse(schemas.ReasonMissingState, "%s. No model was asked; `mosaic task log %s` shows the output", problem, e.TaskRef.ID.Short())
}
