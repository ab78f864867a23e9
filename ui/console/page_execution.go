package console

import (
	"fmt"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

type execution struct {
	schemas.Execution
	History string
}

// executions lists a workspace's latest, newest first.
func (v *visit) executions(scope schemas.Scope) (all []execution) {
	for _, e := range v.work(scope, schemas.ReadWork{View: schemas.ViewExecutions, Latest: true}).Executions {
		all = append(all, execution{e, v.history(records.LaunchWorkflow, e.ID)})
	}
	return all
}

type executionPage struct {
	execution
	Standing     *schemas.Standing
	Conversation conversation
	// InControl means that this browser gives the input.
	InControl bool
}

func (v *visit) execution() schemas.Execution {
	return only(v, "execution", v.work(schemas.System(), schemas.ReadWork{View: schemas.ViewExecutions, ID: v.id()}).Executions)
}

func showExecution(v *visit) page {
	e := v.execution()
	data := executionPage{execution: execution{e, v.history(records.LaunchWorkflow, e.ID)}}
	data.Standing = v.work(e.Scope, schemas.ReadWork{View: schemas.ViewStanding, ID: e.ID}).Standing
	data.InControl = e.Control.Holder.ID == v.connection && e.Control.Transfer == nil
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
	"take": takeControl, "say": control(schemas.ControlQueue), "interrupt": control(schemas.ControlInterrupt), "stop": control(schemas.ControlStop),
}

func takeControl(v *visit) string {
	e := v.execution()
	submit[struct{}](v, schemas.OpExecutionTransfer, e.Scope, schemas.TransferExecution{
		ExecutionID: e.ID, ToConnectionID: v.connection, ExpectedGeneration: v.number("generation"), Seize: true,
	})
	return ""
}

// control names the generation that the page showed, so no input slips past a transfer unseen.
func control(input schemas.ControlAction) action {
	return func(v *visit) string {
		e := v.execution()
		p := schemas.ControlExecution{ExecutionID: e.ID, Generation: e.Generation, ConnectionID: v.connection, ControlGeneration: v.number("generation"), Action: input}
		if input == schemas.ControlQueue {
			p.Text = v.message()
		}
		submit[struct{}](v, schemas.OpExecutionControl, e.Scope, p)
		return ""
	}
}
