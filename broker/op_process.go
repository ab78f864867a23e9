package broker

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// maxProcesses bounds the background processes that one agent has at a time.
const maxProcesses = 8

// backgroundOf lists an execution's commands of one kind in the background.
func backgroundOf(v *records.View, f records.Filter, kind schemas.BackgroundKind) []schemas.Command {
	return slices.DeleteFunc(v.Commands.List(f), func(c schemas.Command) bool { return c.Background != kind })
}

func servicesOf(v *records.View, scope schemas.Scope) []schemas.Server {
	project := policy.ProjectPolicyOrZero(v.Records, scope)
	return policy.DefinedOrZero[schemas.SandboxProfile](v.Records, schemas.SandboxProfiles, project.Sandbox).Services
}

// inBackground makes an intent that of a background process, or of the command that holds the project's services.
func inBackground(v *records.View, e schemas.Execution, holdsServices bool, intent *schemas.CommandIntent) error {
	intent.Attached = false
	intent.Background = schemas.BackgroundProcess
	running := backgroundOf(v, records.Filter{Parent: e.ID, Unsettled: true}, schemas.BackgroundProcess)
	switch {
	case !e.Engine:
		return refuse.Invalid("only an agent has background processes; detach runs a command without waiting for it")
	case holdsServices:
		isCustom := func(service schemas.Server) bool { return service.Start != "" }
		intent.Background = schemas.BackgroundServices
		intent.Writes = intent.Writes && slices.ContainsFunc(servicesOf(v, e.Scope), isCustom)
	case len(running) >= maxProcesses:
		return refuse.Conflict("you have %d background processes already; stop one of %s", len(running), nameAll(v, running))
	}
	return nil
}

func nameAll(v *records.View, processes []schemas.Command) string {
	names := []string{}
	for _, c := range processes {
		line := records.Document[schemas.CommandSpec](v, c.SpecRef).Line()
		names = append(names, fmt.Sprintf("%s (%s)", c.ID.Short(), inert.Line(line, 60)))
	}
	return "[" + strings.Join(names, ", ") + "]"
}

// holdServices starts the command in which an agent's services last, unless it runs. If that cannot be, each command has
// services of its own.
func (d agentDoor) holdServices(ctx context.Context, request schemas.Request) error {
	var e schemas.Execution
	due, err := records.Get(ctx, d.broker.Journal, func(v *records.View) (bool, error) {
		e = v.Executions.Known(d.caller.ExecutionID)
		earlier := backgroundOf(v, records.Filter{Parent: e.ID}, schemas.BackgroundServices)
		return !slices.ContainsFunc(earlier, func(c schemas.Command) bool { return c.Finished == nil || c.Fence != nil }), nil
	})
	if !due {
		return err
	}
	caller := d.caller
	caller.services = true
	hold := schemas.Shell(e, "exec sleep infinity # holds the project's services")
	hold.Background = true
	hold.Setup = schemas.SetupSkip
	envelope := client.In(request.Scope, request.ExpectedRefs...)
	envelope.AssignmentRef = request.AssignmentRef
	_, _ = d.broker.As(caller).ExecuteCommand(ctx, envelope, hold) // the agent's own command reports what is wrong
	return nil
}

func controlProcess(ctx context.Context, c *call, p schemas.ControlProcess) (any, error) {
	var found schemas.Command
	find := func(v *records.View) error {
		own := records.Filter{Scope: c.Scope, Parent: c.ExecutionID}
		open := own
		open.Unsettled = true
		own.Prefix = p.CommandID
		matches := backgroundOf(v, own, schemas.BackgroundProcess)
		if len(matches) != 1 {
			const text = "%s names no background process that you have started in this turn; these are running: %s"
			return refuse.Missing(text, p.CommandID, nameAll(v, backgroundOf(v, open, schemas.BackgroundProcess)))
		}
		found = matches[0]
		return nil
	}
	if _, err := c.admit(ctx, func(tx *records.Tx) (any, error) { return struct{}{}, find(tx.View) }); err != nil {
		return nil, err
	}
	var answer schemas.Process
	if process := c.Supervisor.Commands.Builder.Backgrounds.Find(c.ExecutionID, found.ID); process != nil {
		if p.Stop {
			process.Stop()
		}
		waiting, cancel := context.WithTimeout(ctx, time.Duration(p.WaitMs)*time.Millisecond)
		defer cancel()
		process.Await(waiting)
		answer.Unread, answer.Skipped = process.Unread()
	}
	return records.Get(ctx, c.Journal, func(v *records.View) (any, error) {
		answer.Report = v.Commands.Report(v.Commands.OrZero(found.ID))
		answer.Report.Output = nil
		return answer, nil
	})
}
