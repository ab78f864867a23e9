package workers

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/mosaic-agents/mosaic/activities/runner"
	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor"
	"github.com/mosaic-agents/mosaic/workflows"
)

// dispatcher gets the journal's starts and signals to Temporal.
type dispatcher struct {
	journal    *records.Journal
	supervisor *supervisor.Supervisor
	runner     *runner.Runner
	link       *link
	log        *slog.Logger
	failed     failedLetters
	began      time.Time
	// forgotten tells the sweep that Temporal has lost its workflows.
	forgotten chan struct{}
	// nothingDue and unwoken belong to the sweep.
	nothingDue nothingDue
	// unwoken has the runs that were waiting at start-up. Temporal may have lost their last signal, so each gets one
	// when it is due.
	unwoken map[schemas.ID]bool
}

// deliver sends each letter in order. The outbox is emptied a moment later, to keep that write off a
// command's path. A letter that failed keeps its row.
func (d *dispatcher) deliver(ctx context.Context) {
	var sent, emptied int64
	for failing := false; ; {
		letters, err := records.Get(ctx, d.journal, func(v *records.View) ([]records.Letter, error) {
			return v.Outbox.Letters(sent), nil
		})
		for _, letter := range letters {
			d.dispatch(ctx, letter)
			sent = letter.Seq
		}
		if err != nil && !failing && ctx.Err() == nil {
			d.log.Warn("work is delayed until the journal answers", "error", err)
		}
		failing = err != nil
		var later <-chan time.Time
		if failing || sent > emptied {
			later = time.After(500 * time.Millisecond)
		}
		select {
		case <-d.journal.Mail():
		case <-later:
			if sent > emptied && d.journal.Delivered(records.Lazily(ctx), sent, d.failed.fromOutbox()...) == nil {
				emptied = sent
			}
		case <-ctx.Done():
			return
		}
	}
}

// send makes sure that a letter's workflow is running, and gives it the letter's signal, if that has one.
func (d *dispatcher) send(ctx context.Context, letter records.Letter) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	switch letter.Workflow {
	case records.TemporalSchedule:
		return d.syncSchedule(ctx, letter.Subject)
	case records.Abandonment:
		return d.abandon(ctx, letter.Subject)
	case records.Succession:
		return errors.Join(d.endOlderGenerations(ctx), d.wakeLeftovers(ctx))
	case records.Reclamation:
		d.supervisor.Reclaimer.ReclaimSoon()
		return nil
	}
	options := client.StartWorkflowOptions{
		ID: d.journal.WorkflowID(letter.Workflow, letter.Subject),
		// A workflow task that a dead daemon held is handed out again after this long.
		WorkflowTaskTimeout:                      2 * time.Second,
		WorkflowExecutionErrorWhenAlreadyStarted: true,
	}
	queues := workflows.QueuesOf(d.journal.Epoch())
	attributes := d.link.attributes()
	subject := workflows.Subject{ID: letter.Subject, Indexed: slices.Contains(attributes, workflows.TroubleAttribute)}
	var found description
	err := d.journal.Read(ctx, func(v *records.View) error {
		options.TaskQueue = queues.Of(v.Outbox.Keeper(letter))
		found = describe(v, letter.Workflow, subject, queues)
		d.label(v, found, &options, attributes)
		return nil
	})
	if err != nil {
		return err
	}
	defer crashpoint.At("outbox.sent." + string(letter.Workflow))
	kind, signal, cause := string(letter.Workflow), string(letter.Signal), workflows.Cause{Entry: letter.Seq}
	switch temporal := d.link.client; {
	case found.settled && signal != "":
		err = temporal.SignalWorkflow(ctx, options.ID, "", signal, cause)
	case found.settled:
	case signal != "":
		_, err = temporal.SignalWithStartWorkflow(ctx, options.ID, signal, cause, options, kind, found.input)
	default:
		options.EnableEagerStart = true
		_, err = temporal.ExecuteWorkflow(ctx, options, kind, found.input)
	}
	_, running := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err)
	if _, over := errors.AsType[*serviceerror.NotFound](err); running || over && found.settled {
		return nil
	}
	return err
}
