package workers

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/workflows"
)

// abandon ends the workflows on the queue of a host that was written off. The sweep makes again, elsewhere, any
// that is still needed.
func (d *dispatcher) abandon(ctx context.Context, host schemas.ID) error {
	query := fmt.Sprintf("TaskQueue = '%s'", workflows.QueuesOf(d.journal.Epoch()).Of(host))
	return d.endUnserved(ctx, query, "its host was written off", func(string) bool { return true })
}

// endOlderGenerations ends the workflows that an earlier version left. The sweep has made again those that are
// still needed.
func (d *dispatcher) endOlderGenerations(ctx context.Context) error {
	prefix := workflows.AllQueuesOf(d.journal.Epoch())
	older := func(queue string) bool { return generationOf(strings.TrimPrefix(queue, prefix)) < records.Generation }
	query := fmt.Sprintf("TaskQueue STARTS_WITH '%s'", prefix)
	return d.endUnserved(ctx, query, "a newer version of Mosaic has taken its work over", older)
}

// generationOf reads the generation at the start of a queue's name. That of the first has none.
func generationOf(name string) (generation int) {
	if _, err := fmt.Sscanf(name, "g%d-", &generation); err != nil {
		return 1
	}
	return generation
}

// endUnserved ends the running workflows that a query finds on queues which nobody serves.
func (d *dispatcher) endUnserved(ctx context.Context, query, reason string, unserved func(queue string) bool) error {
	return d.eachRunning(ctx, query, func(w *workflowpb.WorkflowExecutionInfo) error {
		if !unserved(w.TaskQueue) {
			return nil
		}
		return d.link.client.TerminateWorkflow(ctx, w.Execution.WorkflowId, w.Execution.RunId, reason)
	})
}

// wakeLeftovers tells of this start those workflows whose subjects were settled before it. A power cut can take
// Temporal back to when they still waited, and the sweep looks only at what is unsettled.
func (d *dispatcher) wakeLeftovers(ctx context.Context) error {
	queues := workflows.QueuesOf(d.journal.Epoch())
	query := fmt.Sprintf("TaskQueue = '%s'", queues.Of(d.journal.Host()))
	return d.eachRunning(ctx, query, func(w *workflowpb.WorkflowExecutionInfo) error {
		kind := records.Workflow(w.Type.GetName())
		subject, ours := d.journal.SubjectOf(kind, w.Execution.WorkflowId)
		if !ours || w.StartTime.AsTime().After(d.began) {
			return nil
		}
		settled, err := records.Get(ctx, d.journal, func(v *records.View) (bool, error) {
			return describe(v, kind, workflows.Subject{ID: subject}, queues).settled, nil
		})
		if err != nil || !settled {
			return err
		}
		return d.send(ctx, records.Letter{Workflow: kind, Subject: subject, Signal: records.SignalRestart})
	})
}

// eachRunning visits the running workflows that a query finds. It passes over one that has ended meanwhile.
func (d *dispatcher) eachRunning(
	ctx context.Context, query string, visit func(*workflowpb.WorkflowExecutionInfo) error,
) error {
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: query + " AND ExecutionStatus = 'Running'"}
	for {
		page, err := d.link.client.ListWorkflow(ctx, request)
		if err != nil {
			return err
		}
		for _, w := range page.Executions {
			err := visit(w)
			if _, over := errors.AsType[*serviceerror.NotFound](err); err != nil && !over {
				return err
			}
		}
		request.NextPageToken = page.NextPageToken
		if len(page.NextPageToken) == 0 {
			return nil
		}
	}
}
