package cli

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) control(e schemas.Execution, action schemas.ControlAction, text string) (schemas.Controlled, error) {
	return ask[schemas.Controlled](a, on(schemas.OpExecutionControl, e.Scope), schemas.ControlExecution{ExecutionID: e.ID, Generation: e.Generation, Action: action, Text: schemas.Text(text)})
}

func (a *app) executions(prefix string, open bool) ([]schemas.Execution, error) {
	scope, err := a.widestScope()
	if err != nil {
		return nil, err
	}
	return readAll(a, scope, schemas.ReadWork{View: schemas.ViewExecutions, Prefix: schemas.ID(prefix), Open: open}, func(w schemas.Work) []schemas.Execution { return w.Executions })
}

// onExecution makes a command about the execution that a prefix means or, with none, the one agent that this person has active in this workspace.
func (a *app) onExecution(verb, short, example string, run func(schemas.Execution) error) *cobra.Command {
	return a.command(verb+" [EXECUTION]", short, "execution "+verb+" e81b"+example, func(args []string) error {
		prefix := strings.Join(args, "")
		if prefix == "" {
			return a.onOwnExecution(run)
		}
		found, err := a.executions(prefix, false)
		e, err := only("execution", prefix, found, func(e schemas.Execution) schemas.ID { return e.ID }, err)
		if err != nil {
			return err
		}
		return run(e)
	})
}

func (a *app) onOwnExecution(run func(schemas.Execution) error) error {
	here, err := a.workspaceScope()
	if err != nil {
		return err
	}
	found, err := readAll(a, here, schemas.ReadWork{View: schemas.ViewExecutions, Open: true}, func(w schemas.Work) []schemas.Execution {
		// A workspace that was named says which run's agent is meant, whoever started it.
		return slices.DeleteFunc(w.Executions, func(e schemas.Execution) bool { return !e.Engine || e.Launcher != w.Reader && a.workspace == "" })
	})
	if err != nil || len(found) != 1 {
		return cmp.Or(err, usage("you have %s active in %s; name an execution from `mosaic execution list`", count(len(found), "agent"), here))
	}
	return run(found[0])
}

func (a *app) standingOf(e schemas.Execution) (schemas.Standing, error) {
	work, err := ask[schemas.Work](a, on(schemas.OpWorkRead, e.Scope), schemas.ReadWork{View: schemas.ViewStanding, ID: e.ID})
	return *cmp.Or(work.Standing, &schemas.Standing{}), err
}

func (a *app) transferCommand() *cobra.Command {
	var p schemas.TransferExecution
	cmd := a.onExecution("transfer", "Hand control to an open connection, and drop the input that is queued", " --to-connection 4d2c --expected-generation 1", func(e schemas.Execution) error {
		if p.ToConnectionID == "" || p.ExpectedGeneration < 1 {
			return usage("give --to-connection and --expected-generation; `mosaic execution show %s` has both", e.ID.Short())
		}
		standing, _ := a.standingOf(e) // only to complete the ID
		if meant := slices.DeleteFunc(standing.Connections, func(c schemas.Connection) bool { return !strings.HasPrefix(string(c.ID), string(p.ToConnectionID)) }); len(meant) > 0 {
			connection, err := only("connection", string(p.ToConnectionID), meant, func(c schemas.Connection) schemas.ID { return c.ID }, nil)
			p.ToConnectionID = connection.ID
			if err != nil {
				return err
			}
		}
		p.ExecutionID = e.ID
		e, err := ask[schemas.Execution](a, on(schemas.OpExecutionTransfer, e.Scope), p)
		if err != nil {
			return err
		}
		return a.result(e, func() {
			a.out.line("%s is in control, at generation %d.", e.Control.Holder.Actor.ID, e.Control.Generation)
		})
	})
	cmd.Flags().StringVar((*string)(&p.ToConnectionID), "to-connection", "", "the connection")
	cmd.Flags().Int64Var(&p.ExpectedGeneration, "expected-generation", 0, "the generation of control that must still be current")
	cmd.Flags().BoolVar(&p.Seize, "seize", false, "take control from someone else")
	return cmd
}

func (a *app) executionCommands() *cobra.Command {
	var all bool
	listing := a.command("list", "List the executions that have not stopped", "execution list --all", func([]string) error {
		found, err := a.executions("", !all)
		if err != nil {
			return err
		}
		return list(a, found, "ID WHERE AGENT KIND PHASE STARTED", func(e schemas.Execution) []string {
			kind := map[bool]string{true: "engine", false: "commands"}[e.Engine]
			return []string{e.ID.Short(), e.Scope.String(), string(e.AgentID), kind, string(e.Phase), e.AdmittedAt.Time().Local().Format(time.DateTime)}
		})
	})
	listing.Flags().BoolVar(&all, "all", false, "include stopped ones")
	return group("execution", "Look at, join and stop executions", listing,
		a.onExecution("show", "Show an execution, with its open connections", "", func(e schemas.Execution) error {
			standing, err := a.standingOf(e)
			return cmp.Or(err, a.document(executionResult{e, standing.Connections}))
		}),
		a.onExecution("stop", "Stop an execution, and wait for the proof", "", func(e schemas.Execution) error {
			stopped, err := a.control(e, schemas.ControlStop, "")
			if err != nil {
				return err
			}
			return a.result(stopped.Execution, func() {
				a.out.line("Execution %s is stopped (proof: %s).", e.ID.Short(), stopped.Execution.Proof.Method)
			})
		}),
		a.onExecution("config-check", "Compare its configuration at launch with what is published now", "", func(e schemas.Execution) error {
			work, err := ask[schemas.Work](a, on(schemas.OpWorkRead, e.Scope), schemas.ReadWork{View: schemas.ViewConfiguration, ID: e.ID})
			if err != nil {
				return err
			}
			return a.result(work.Configuration, func() { a.out.line("%s", work.Configuration.Status) })
		}),
		a.connectCommand(), a.transferCommand())
}
