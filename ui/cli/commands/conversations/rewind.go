package conversations

import (
	"context"
	"fmt"
	"strings"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

func (c *conversation) timeline(step int) (*schemas.Request, schemas.ReadTimeline) {
	e := c.currentExecution()
	return client.In(e.Scope), schemas.ReadTimeline{Thread: schemas.Thread{AgentID: e.AgentID}, Step: step}
}

func (c *conversation) Steps(ctx context.Context) ([]schemas.AgentStep, error) {
	request, p := c.timeline(0)
	return c.api.ReadAgentSteps(output.InBackground(ctx), request, p)
}

func (c *conversation) Diff(ctx context.Context, step int) (string, error) {
	ctx = output.InBackground(ctx)
	request, p := c.timeline(step)
	if step > 0 {
		diff, err := c.api.ReadStepDiff(ctx, request, p)
		if err != nil {
			return "", err
		}
		return string(diff.Patch), nil
	}
	diff, err := c.api.DiffWorkspace(ctx, request, schemas.DiffWorkspace{})
	if err != nil {
		return "", err
	}
	patch, err := c.transfers.Artifact(ctx, request.Scope, diff.PatchRef)
	return string(patch), err
}

// Rewind only stops the agent. [conversation.goBack] does the rest, once the terminal has closed.
func (c *conversation) Rewind(ctx context.Context, step int) error {
	e := c.currentExecution()
	if e.RunID != "" {
		return schemas.Refuse(schemas.ReasonInvalidRequest, "a task is taken back with `mosaic task rewind`")
	}
	steps, err := c.Steps(ctx)
	if err != nil {
		return err
	}
	if step > len(steps) {
		return schemas.Refuse(schemas.ReasonMissingState, "there is no step %d; /rewind lists them", step)
	}
	c.rewinding.Store(&schemas.RewindWorkspace{Thread: schemas.Thread{AgentID: e.AgentID}, Step: step, Undo: step == 0})
	err = c.Stop(ctx)
	if err != nil && ctx.Err() == nil {
		c.rewinding.Store(nil)
	}
	return err
}

// goBack rewinds, and launches the agent again on the same terms. If the rewind is refused, the conversation goes on
// as it was.
func (c *conversation) goBack(ctx context.Context, p schemas.RewindWorkspace) error {
	e := c.currentExecution()
	// Whoever stops an execution is answered once it is proven gone.
	if _, err := control(ctx, c.api, e, schemas.ControlStop, ""); err != nil {
		return err
	}
	launch := schemas.LaunchExecution{AgentID: e.AgentID, Mode: schemas.LaunchResume, ConnectionID: c.id}
	launch.Context = e.Context
	went, refusal := c.api.RewindWorkspace(ctx, client.In(e.Scope), p)
	c.news = fmt.Sprintf("files and the conversation are back at step %d. /rewind undo takes that back.", went.Step)
	if went.NotUndone != nil {
		c.news += " These effects are not undone: " + strings.Join(went.NotUndone, "; ") + "."
	}
	if refusal != nil {
		c.news = "rewind was refused: " + refusal.Error()
		launch.SessionID = e.SessionID
	}
	launch.Endpoints = e.Endpoints
	launch.Restrictions = e.Restrictions
	request := client.In(e.Scope)
	request.AssignmentRef = e.AssignmentRef
	next, err := c.api.LaunchExecution(ctx, request, launch)
	c.set(next, 0)
	return err
}
