package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) messageCommands() *cobra.Command {
	var open bool
	listing := a.command("list", "List messages and what became of them", "message list --open", inScope(a.widestScope, func(scope schemas.Scope, _ []string) error {
		found, err := readAll(a, scope, schemas.ReadWork{View: schemas.ViewMessages, Open: open}, func(w schemas.Work) []schemas.MessageView { return w.Messages })
		if err != nil {
			return err
		}
		return list(a, found, "ID FROM TO WHERE STATUS TEXT", func(m schemas.MessageView) []string {
			if m.Refusal != nil {
				m.Text = "(" + m.Refusal.Message + ") " + m.Text
			}
			return []string{m.ID.Short(), m.From.String(), string(m.AgentID), m.Scope.String(), string(m.Status), inert.Line(m.Text, 200)}
		})
	}))
	listing.Flags().BoolVar(&open, "open", false, "only those that are still on their way")
	return group("message", "Write to agents", a.sendCommand(), listing)
}

func (a *app) sendCommand() *cobra.Command {
	var lasts time.Duration
	var session, execution, decision string
	cmd := a.command("send AGENT TEXT", "Write to an agent, which reads it when it is running and is not started for it", `message send coder "use the v2 API" --for 1h`,
		inScope(a.workspaceScope, func(scope schemas.Scope, args []string) (err error) {
			if lasts <= 0 {
				return usage("say with --for how long the message may wait, such as --for 1h; there is no default")
			} else if session != "" && execution != "" || decision != "" && execution == "" {
				return usage("name either a --session or an --execution; an --approval needs the latter")
			}
			p := schemas.SendMessage{Class: schemas.MessageNotice, Text: schemas.Text(args[1]), ExpiresAt: schemas.At(time.Now().Add(lasts))}
			if p.Recipient, err = a.recipient(scope, schemas.ID(args[0]), session, execution); err != nil {
				return err
			}
			if decision != "" {
				record, err := find[schemas.Decision](a, decision)
				p.Class, p.DecisionRef = schemas.MessageApproval, new(record.Ref())
				if err != nil {
					return err
				}
			}
			sent, err := ask[schemas.Message](a, on(schemas.OpMessageSend, p.Scope), p)
			if err != nil {
				return err
			}
			if a.workspace == "" && session == "" && execution == "" {
				a.err.line("It is for %s in the workspace %s. `mosaic task attach` writes to the agent of a task.", args[0], scope.WorkspaceID)
			}
			return a.result(sent, func() { a.out.line("%s", sent.ID) })
		}))
	flags := cmd.Flags()
	flags.DurationVar(&lasts, "for", 0, "how long it may wait to be read")
	flags.StringVar(&session, "session", "", "only for this conversation, in place of whichever is current")
	flags.StringVar(&execution, "execution", "", "only for this execution")
	flags.StringVar(&decision, "approval", "", "point the execution to this decision about its task")
	return cmd
}

func (a *app) recipient(scope schemas.Scope, agent schemas.ID, session, execution string) (schemas.Recipient, error) {
	switch {
	case session != "":
		record, err := find[schemas.Session](a, session)
		return schemas.Recipient{AgentID: agent, Scope: record.Scope, Routing: schemas.ToExactSession, SessionID: record.ID}, err
	case execution != "":
		found, err := a.executions(execution, false)
		e, err := only("execution", execution, found, func(e schemas.Execution) schemas.ID { return e.ID }, err)
		return schemas.Recipient{AgentID: agent, Scope: e.Scope, Routing: schemas.ToExactExecution, SessionID: e.SessionID, ExecutionID: e.ID}, err
	}
	return schemas.Recipient{AgentID: agent, Scope: scope, Routing: schemas.ToCurrentSession}, nil
}
