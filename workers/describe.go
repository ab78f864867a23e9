package workers

import (
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/workflows"
)

// description is what Temporal is told of a workflow. It is made of IDs, digests, numbers and closed codes.
type description struct {
	input   any
	summary string
	// settled means that its subject needs no workflow any more.
	settled bool
	scope   schemas.Scope
	// run and engine are those that it belongs to, if any.
	run, engine schemas.ID
}

func describe(v *records.View, kind records.Workflow, subject workflows.Subject, queues workflows.Queues) description {
	switch id := subject.ID; kind {
	case records.CommandWorkflow:
		return describeCommand(v, subject)
	case records.LaunchWorkflow:
		e := v.Executions.OrZero(id)
		return description{
			input:   workflows.LaunchInput{Subject: subject, Agent: e.AgentID, Engine: e.Engine, CopyOf: e.CopyOf},
			summary: fmt.Sprintf("%s in %s", purposeOf(e), e.Scope),
			settled: e.Phase == schemas.ExecutionIsStopped,
			scope:   e.Scope,
			run:     e.RunID,
		}
	case records.RunWorkflow:
		run := v.Runs.OrZero(id)
		return description{
			input: workflows.RunInput{
				Subject:  subject,
				Task:     run.TaskRef.ID,
				Agent:    run.AgentID,
				Reviewer: run.ReviewerID,
				Priority: run.Priority,
				Queues:   queues,
			},
			summary: fmt.Sprintf("Task %s by %s in %s", run.TaskRef.ID.Short(), run.AgentID, run.Scope),
			settled: run.Status.Ended(),
			scope:   run.Scope,
			run:     id,
		}
	case records.TransferWorkflow:
		e := v.Executions.OrZero(id)
		input := workflows.TransferInput{Subject: subject}
		if e.Control.Transfer != nil {
			input.To = e.Control.Transfer.To.Actor
		}
		return description{
			input:   input,
			summary: fmt.Sprintf("Transfer of control over %s in %s", e.AgentID, e.Scope),
			settled: e.Control.Transfer == nil,
			scope:   e.Scope,
			run:     e.RunID,
			engine:  id,
		}
	case records.DeliveryWorkflow:
		m := v.Messages.OrZero(id)
		return description{
			input: workflows.DeliveryInput{
				Subject:   subject,
				From:      m.From,
				To:        m.AgentID,
				Class:     m.Class,
				ExpiresAt: m.ExpiresAt,
			},
			summary: fmt.Sprintf("Message from %s to %s in %s", m.From, m.AgentID, m.Scope),
			settled: m.Status.Settled(),
			scope:   m.Scope,
		}
	case records.CapabilityWorkflow:
		call := v.Calls.OrZero(id)
		input := workflows.CapabilityInput{Subject: subject, Requester: call.Requester, Action: call.Digest}
		kind := "Privileged call"
		if call.Tool != nil {
			input.Tool = true
			kind = "MCP call"
		}
		return description{
			input:   input,
			summary: fmt.Sprintf("%s of %s in %s", kind, call.Requester, call.Scope),
			settled: call.Status.Settled(),
			scope:   call.Scope,
			run:     call.RunID,
		}
	case records.NotificationWorkflow:
		n := v.Notices.OrZero(id)
		settled := n.Status != schemas.NoticePending
		return description{input: subject, summary: "Notice of " + n.Event, settled: settled, scope: n.Scope}
	case records.PublicationWorkflow:
		p := v.Publications.OrZero(id)
		summary := fmt.Sprintf("Pull request of task %s in %s", v.Runs.OrZero(id).TaskRef.ID.Short(), p.Scope)
		return description{input: subject, summary: summary, settled: p.Status.Ended(), scope: p.Scope, run: id}
	case records.FiringWorkflow:
		t := v.Triggers.OrZero(id)
		return description{input: subject, summary: firingSummary(t), scope: t.Scope}
	}
	workspace, retiring := v.Workspaces.Retiring(subject.ID)
	summary := fmt.Sprintf("Retirement of %s", workspace.Scope)
	return description{input: subject, summary: summary, settled: !retiring, scope: workspace.Scope}
}

func describeCommand(v *records.View, subject workflows.Subject) description {
	c := v.Commands.OrZero(subject.ID)
	e := v.Executions.OrZero(c.ExecutionID)
	input := workflows.CommandInput{
		Subject:   subject,
		Requester: c.Requester,
		Execution: c.ExecutionID,
		Entry:     c.Seq,
		Writes:    c.Writes,
	}
	what := fmt.Sprintf("Command of %s", c.Requester)
	switch {
	case c.Setup != nil:
		input.SetUp = c.Setup.Stage
		what = fmt.Sprintf("Set-up (%s)", c.Setup.Stage)
	case e.RunID != "" && e.Baseline:
		what = "Check before any work"
	case e.RunID != "" && e.Trial != "":
		what = fmt.Sprintf("Check in a trial (%s)", e.Trial)
	case e.RunID != "" && e.CopyOf != "":
		what = "Check"
	}
	found := description{
		input:   input,
		summary: fmt.Sprintf("%s in %s", what, c.Scope),
		settled: c.Phase == schemas.CommandIsSettled,
		scope:   c.Scope,
		run:     e.RunID,
	}
	if e.Engine {
		found.engine = e.ID
	}
	return found
}

func purposeOf(e schemas.Execution) string {
	switch {
	case e.Engine:
		return fmt.Sprintf("Engine of %s", e.AgentID)
	case e.Baseline:
		return "Checks before any work"
	case e.Trial != "":
		return fmt.Sprintf("Checks in a trial (%s)", e.Trial)
	case e.CopyOf != "":
		return "Checks"
	}
	return "Commands with no model"
}

func firingSummary(t schemas.TriggerView) string {
	return fmt.Sprintf("Schedule %s of %s", t.Name, t.Scope)
}

// label gives a workflow its summary, its links and those of its search attributes that the namespace has.
func (d *dispatcher) label(v *records.View, found description, options *client.StartWorkflowOptions, has []string) {
	task := v.Runs.OrZero(found.run).TaskRef.ID
	var attributes []temporal.SearchAttributeUpdate
	for name, value := range map[string]schemas.ID{
		projectAttribute:   found.scope.ProjectID,
		workspaceAttribute: found.scope.WorkspaceID,
		taskAttribute:      task,
	} {
		if value != "" && slices.Contains(has, name) {
			attributes = append(attributes, temporal.NewSearchAttributeKeyKeyword(name).ValueSet(string(value)))
		}
	}
	options.TypedSearchAttributes = temporal.NewSearchAttributes(attributes...)
	options.StaticSummary = found.summary

	var links []string
	namespace := d.link.Namespace
	if run := d.journal.WorkflowID(records.RunWorkflow, found.run); run == options.ID {
		if !slices.Contains(has, taskAttribute) {
			task = ""
		}
		links = append(links, workflows.RunLinks(namespace, run, task))
	} else if found.run != "" {
		links = append(links, workflows.Link("Its run", namespace, run))
	}
	if found.engine != "" {
		launch := d.journal.WorkflowID(records.LaunchWorkflow, found.engine)
		links = append(links, workflows.Link("Its launch", namespace, launch))
	}
	options.StaticDetails = strings.Join(links, " · ")
}
