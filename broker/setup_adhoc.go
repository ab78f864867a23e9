package broker

import (
	"cmp"
	"context"
	"slices"

	"github.com/mosaic-agents/mosaic/broker/diagnosis"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/briefing"
	"github.com/mosaic-agents/mosaic/supervisor/files"
)

// setUpFirst runs the project's set-up before the first command in a workspace that no run has prepared: that
// of `exec`, or of an agent in a conversation. One that fails refuses this command and no later one, so that
// it can be looked into. A requester who lacks the rights for a set-up goes without.
func setUpFirst(ctx context.Context, c *call, p schemas.ExecuteCommand) error {
	declined := p.Setup == schemas.SetupSkip || p.Setup == "" && (p.ReadOnly || p.Detach)
	if c.Caller.step != nil || c.RunID != "" || declined {
		return nil
	}
	var e schemas.Execution
	due := func(v *records.View) (bool, error) {
		e = v.Executions.OrZero(p.ExecutionID)
		// Policy that does not resolve gives no plan, and the admission then says what is wrong.
		plan, _ := setupOf(v, c.Scope)
		if plan.digest == "" || e.Scope != c.Scope || e.Generation != p.Generation || e.RunID != "" || e.CopyOf != "" {
			return false, nil // whatever is wrong with the request is for its admission to say
		}
		workspace := v.Workspaces.Known(c.Scope)
		storage := v.Storages.OrZero(workspace.Payload.StorageID)
		done := storage.SetUp == plan.digest && storage.BootID == c.Supervisor.Disk.BootID()
		if p.Setup == "" && (done || !MayUseShell(v, e.AgentID)) {
			return false, nil
		}
		if undecided := v.Commands.Undecided(c.Scope); undecided != "" {
			return false, files.Blocked(undecided)
		}
		return true, nil
	}
	if isDue, err := records.Get(ctx, c.Journal, due); !isDue && err == nil {
		return nil
	} else if err := cmp.Or(c.preflight(ctx), err); err != nil || c.Replayed {
		return err
	}
	if p.Setup == "" && !policy.Covers(c.Stack.Effective().Paths, schemas.PathGrant{Access: schemas.WriteAccess}) {
		return nil
	}
	done, err := c.setupLocks.Lock(ctx, c.Scope.String())
	if err != nil {
		return err
	}
	defer done()
	if isDue, err := records.Get(ctx, c.Journal, due); !isDue {
		return err
	}
	caller := c.Caller
	caller.Stdin = nil
	caller.ToolCallID = ""
	if c.Caller.Emit != nil {
		caller.Emit = func(f schemas.Frame) error {
			return c.Caller.Emit(schemas.Frame{Stderr: slices.Concat(f.Stdout, f.Stderr)})
		}
		notice := schemas.Frame{Stderr: []byte("mosaic: running the project's set-up first\n")}
		if err := caller.Emit(notice); err != nil {
			return err
		}
	}
	failed, err := c.SetUp(ctx, caller, schemas.Request{
		Operation:     c.Operation,
		Scope:         c.Scope,
		AssignmentRef: c.AssignmentRef,
		ExpectedRefs:  c.ExpectedRefs,
	}, e, Terms{Cold: true})
	if p.Setup == "" && schemas.ReasonOf(err) == schemas.ReasonNotAuthorized {
		return nil
	} else if err != nil || failed == nil {
		return err
	}
	const text = "%s. The command was not run. " +
		"Give it again to run it without the set-up; `mosaic exec --setup` tries the set-up again.\n%s"
	return refuse.Missing(text, diagnosis.Setup(*failed), briefing.Describe(*failed))
}
