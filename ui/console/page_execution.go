package console

import (
	"context"
	"fmt"
	"slices"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

type execution struct {
	schemas.Execution
	History string
}

// executions lists a workspace's latest, newest first.
func (v *visit) executions(scope schemas.Scope) (all []execution) {
	for _, e := range v.read.executions(scope, schemas.ReadWork{Latest: true}) {
		all = append(all, execution{e, v.histories.of(records.LaunchWorkflow, e.ID)})
	}
	return all
}

type executionPage struct {
	execution
	Standing     *schemas.Standing
	Conversation conversation
	// InControl means that this browser gives the input, and Controlled that some connection which is still there does.
	InControl, Controlled bool
}

func showExecution(v *visit) page {
	e := v.execution()
	data := executionPage{execution: execution{e, v.histories.of(records.LaunchWorkflow, e.ID)}}
	data.Standing = get(v.read, v.read.api.ReadStanding, e.Scope, schemas.ReadWork{ID: e.ID})
	data.InControl = e.Control.Holder.ID == v.session.connection && e.Control.Transfer == nil
	if standing := data.Standing; standing != nil && standing.Controller != nil {
		data.Controlled = slices.Contains(standing.Connections, *standing.Controller)
	}
	if e.Engine && e.Started != nil {
		data.Conversation = v.conversation(e, "executions/"+string(e.ID))
	}
	p := page{Template: "execution", Title: fmt.Sprintf("%s in %s", e.AgentID, e.Scope), Section: "agents", Data: data}
	if e.Engine && e.Phase != schemas.ExecutionIsStopped {
		p.Live = liveIn(e.Scope) + "?execution=" + string(e.ID)
	}
	return p
}

var executionActions = map[string]action{
	"take":      takeControl,
	"say":       control(schemas.ControlQueue),
	"interrupt": control(schemas.ControlInterrupt),
	"stop":      control(schemas.ControlStop),
}

func takeControl(ctx context.Context, v *visit) (string, error) {
	e := v.execution()
	_, err := v.submit.TransferExecution(ctx, client.In(e.Scope), schemas.TransferExecution{
		ExecutionID:        e.ID,
		ToConnectionID:     v.session.connection,
		ExpectedGeneration: v.form.number("generation"),
		Seize:              true,
	})
	return "", err
}

// control names the generation that the page showed, so no input slips past a transfer unseen.
func control(input schemas.ControlAction) action {
	return func(ctx context.Context, v *visit) (string, error) {
		e := v.execution()
		p := schemas.ControlExecution{
			ExecutionID:       e.ID,
			Generation:        e.Generation,
			ConnectionID:      v.session.connection,
			ControlGeneration: v.form.number("generation"),
			Action:            input,
		}
		if input == schemas.ControlQueue {
			p.Text = v.form.message()
		}
		_, err := v.submit.ControlExecution(ctx, client.In(e.Scope), p)
		return "", err
	}
}
