package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) agentCommands() *cobra.Command {
	converse := func(mode schemas.LaunchMode, short string) *cobra.Command {
		var prompt, task, session string
		cmd := a.command(string(mode)+" AGENT", short, "agent "+string(mode)+` coder -p "where is the retry logic?"`, inScope(a.workspaceScope, func(scope schemas.Scope, args []string) error {
			if prompt == "" {
				return usage("give the prompt with -p; this version has no interactive terminal")
			}
			request, p := on(schemas.OpExecutionLaunch, scope), schemas.LaunchExecution{AgentID: schemas.ID(args[0]), Mode: mode}
			if task != "" {
				assignment, err := a.assignmentOf([]string{task}, p.AgentID)
				if request = under(schemas.OpExecutionLaunch, assignment); err != nil {
					return err
				}
			}
			if session != "" {
				record, err := find[schemas.Session](a, session)
				if p.SessionID = record.ID; err != nil {
					return err
				}
			}
			execution, err := ask[schemas.Execution](a, request, p)
			if err != nil {
				return err
			}
			return a.oneTurn(execution, prompt)
		}))
		cmd.Flags().StringVarP(&prompt, "prompt", "p", "", "take one turn with this text, print the reply, and stop")
		cmd.Flags().StringVar(&task, "task", "", "work under this task's assignment; without one the agent only reads")
		if mode == schemas.LaunchResume {
			cmd.Flags().StringVar(&session, "session", "", "a conversation other than the latest")
		}
		return cmd
	}
	return group("agent", "Ask an agent something",
		converse(schemas.LaunchResume, "Take one turn in the agent's conversation in this workspace"), converse(schemas.LaunchFresh, "Take one turn in a new conversation"),
		lister(a, everywhere, "CEILING NAME", func(d schemas.AgentDefinition) []string {
			return []string{string(d.CeilingRef.ID), string(d.DisplayName)}
		}))
}

func (a *app) control(e schemas.Execution, action schemas.ControlAction, text string) (schemas.Controlled, error) {
	return ask[schemas.Controlled](a, on(schemas.OpExecutionControl, e.Scope), schemas.ControlExecution{ExecutionID: e.ID, Generation: e.Generation, Action: action, Text: schemas.Text(text)})
}

func (a *app) oneTurn(e schemas.Execution, prompt string) error {
	answer, err := a.control(e, schemas.ControlPrompt, prompt)
	// The execution is stopped even after Ctrl-C, or it would keep its claim.
	after := *a
	after.ctx = context.WithoutCancel(a.ctx)
	_, unstopped := after.control(e, schemas.ControlStop, "")
	if err := cmp.Or(err, unstopped); err != nil {
		return err
	} else if turn := answer.Execution.Turn; turn.End != schemas.TurnCompleted && turn.End != schemas.TurnCutShort {
		return &exit{exitFailed, answer.Text}
	}
	return a.result(answer, func() { a.out.line("%s", answer.Text) })
}

func (a *app) executions(prefix string, open bool) ([]schemas.Execution, error) {
	scope, err := a.widestScope()
	if err != nil {
		return nil, err
	}
	return readAll(a, scope, schemas.ReadWork{View: schemas.ViewExecutions, Prefix: schemas.ID(prefix), Open: open}, func(w schemas.Work) []schemas.Execution { return w.Executions })
}

func (a *app) onExecution(verb, short, example string, run func(schemas.Execution) error) *cobra.Command {
	return a.command(verb+" EXECUTION", short, "execution "+verb+" e81b"+example, func(args []string) error {
		found, err := a.executions(args[0], false)
		e, err := only("execution", args[0], found, func(e schemas.Execution) schemas.ID { return e.ID }, err)
		if err != nil {
			return err
		}
		return run(e)
	})
}

// relay sends a request and prints its data as it comes.
func (a *app) relay(request schemas.Request, parameters any) error {
	data, err := ask[jsontext.Value](a, request, parameters)
	if err != nil {
		return err
	}
	return a.document(data)
}

func (a *app) executionCommands() *cobra.Command {
	var all bool
	var transfer schemas.TransferExecution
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
	handOver := a.onExecution("transfer", "Hand control to another connection"+unsupportedNote, " --to-connection 4d2c --expected-generation 1", func(e schemas.Execution) error {
		transfer.ExecutionID = e.ID
		return a.relay(on(schemas.OpExecutionTransfer, e.Scope), transfer)
	})
	handOver.Flags().StringVar((*string)(&transfer.ToConnectionID), "to-connection", "", "the connection")
	handOver.Flags().Int64Var(&transfer.ExpectedGeneration, "expected-generation", 1, "the generation that must still be current")
	return group("execution", "Look at and stop executions", listing,
		a.onExecution("show", "Show an execution", "", func(e schemas.Execution) error { return a.document(e) }),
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
		a.onExecution("connect", "Observe a live execution"+unsupportedNote, "", func(e schemas.Execution) error {
			return a.relay(on(schemas.OpConversationObserve, e.Scope), schemas.ObserveConversation{ExecutionID: e.ID})
		}), handOver)
}

func (a *app) sessionCommands() *cobra.Command {
	return group("session", "Look at conversations",
		lister(a, a.widestScope, "AGENT MODE", func(s schemas.Session) []string { return []string{string(s.AgentID), string(s.Mode)} }),
		a.command("show SESSION", "Read a conversation"+unsupportedNote, "session show 0a77", onRecord(a, func(s schemas.Typed[schemas.Session]) error {
			return a.relay(on(schemas.OpConversationRead, s.Scope), schemas.ReadConversation{SessionID: s.ID})
		})),
		a.command("adopt AGENT FILE DECISION", "Take over a plain Pi session file"+unsupportedNote, "session adopt coder session.jsonl 51d0",
			inScope(a.workspaceScope, func(scope schemas.Scope, args []string) error {
				decision, err := find[schemas.Decision](a, args[2])
				if err != nil {
					return err
				}
				file, err := os.Open(args[1])
				if err != nil {
					return err
				}
				defer file.Close()
				upload, err := a.upload(func(w io.Writer) error { _, err := io.Copy(w, file); return err })
				if err != nil {
					return err
				}
				return a.relay(on(schemas.OpSessionAdopt, scope), schemas.AdoptSession{AgentID: schemas.ID(args[0]), DecisionRef: decision.Ref(), Snapshot: schemas.Body{Staged: upload.Staged}})
			})))
}

func (a *app) messageCommands() *cobra.Command {
	var lasts time.Duration
	send := a.command("send AGENT TEXT", "Write to an agent's current conversation"+unsupportedNote, `message send coder "use the v2 API" --for 1h`,
		inScope(a.workspaceScope, func(scope schemas.Scope, args []string) error {
			if lasts <= 0 {
				return usage("say with --for how long the message may wait; there is no default")
			}
			return a.relay(on(schemas.OpMessageSend, scope), schemas.SendMessage{
				AgentID: schemas.ID(args[0]), Scope: scope, Routing: schemas.ToCurrentSession, Class: schemas.MessageNotice, Text: schemas.Text(args[1]), ExpiresAt: schemas.At(time.Now().Add(lasts)),
			})
		}))
	send.Flags().DurationVar(&lasts, "for", 0, "how long it may wait to be delivered")
	return group("message", "Write to agents", send)
}
