package runner

import (
	"cmp"
	"context"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// prepare runs the project's set-up in the workspace, once in each boot.
func (e *effort) prepare(ctx context.Context) error {
	setup, err := e.setup(ctx)
	if err != nil || setup == nil || e.Planning != nil {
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

// setup returns the project's set-up, or nil if it has none.
func (e *effort) setup(ctx context.Context) (*schemas.Setup, error) {
	return records.Get(ctx, e.broker.Journal, func(v *records.View) (*schemas.Setup, error) {
		place, _, err := policy.PlacePolicy(v, e.Scope)
		return place.Setup, err
	})
}
