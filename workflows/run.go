package workflows

import (
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/mosaic-agents/mosaic/activities/runner"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// RunInput is a run as it was queued, which is in the journal before this starts.
type RunInput struct {
	Subject
	Task     schemas.ID `json:"task,omitzero"`
	Agent    schemas.ID `json:"agent,omitzero"`
	Reviewer schemas.ID `json:"reviewer,omitzero"`
	Priority int        `json:"priority"`
	Queues   Queues     `json:"queues"`
}

// Run is one round of the unattended work on a task: ready the workspace, launch the agent for a turn, submit, check,
// perhaps prove and review, and work again while a check or the review sends it back. Among several hosts, it starts on
// the queue that all serve, and moves to that of the first with room.
func Run(ctx workflow.Context, in RunInput) (runner.Next, error) {
	r := run{life: begin(ctx, in.Subject), in: in}
	defer r.close()
	r.introduce()

	next, err := r.nextStep()
	for err == nil && !next.Status.Ended() {
		queue := in.Queues.Of(next.Host)
		switch {
		case queue != workflow.GetInfo(ctx).TaskQueueName || r.outgrown():
			return next, workflow.NewContinueAsNewError(workflow.WithWorkflowTaskQueue(ctx, queue), Run, in)
		case next.WaitsFor != "":
			r.wait(hindrance(next.WaitsFor), waitLimit(next))
			next, err = r.nextStep()
		default:
			next, err = r.take(next)
		}
	}
	if err != nil {
		return next, err
	}
	return next, r.end(next)
}

type run struct {
	*life
	in RunInput
	// setbacks counts the steps in a row that gave no report.
	setbacks int
	// sentBack is why the work last went back to the agent.
	sentBack runner.Outcome
}

func (r *run) nextStep() (runner.Next, error) {
	return surely(r.life, a.NextStep, "Read what is due")
}

// take runs a step by its name, and returns what is due after it. No step is retried: the journal says what of it
// is left to do.
func (r *run) take(next runner.Next) (runner.Next, error) {
	step, purpose := stepNamed(next.Step)
	options := oneAttempt(r.summary(next, purpose))
	if !next.HasSlot {
		options.TaskQueue = r.in.Queues.Slots(next.Host)
		options.Priority = temporal.Priority{PriorityKey: r.in.Priority + 1}
		if next.UnderWay {
			options.Priority.PriorityKey = 1
		}
	}
	report, err := execute(r.life, step, options, records.SignalCancel, records.SignalFailure)
	signalled := r.takeSignals()
	if err == nil {
		r.setbacks = 0
		r.note(next, report)
	}
	switch {
	case err == nil && !signalled:
		return report.Next, nil
	case err != nil && !signalled && !errors.Is(err, errRestarted):
		r.wait(awaited{what: "a pause after a step that broke off"}, 250*time.Millisecond<<min(r.setbacks, 6))
		r.setbacks++
	}
	return r.nextStep()
}

func stepNamed(step runner.Step) (_ activity[runner.Report], purpose string) {
	switch step {
	case runner.Place:
		return a.Place, "find a host with room"
	case runner.Assign:
		return a.Assign, "merge its prerequisites"
	case runner.Choose:
		return a.Choose, "take up its best candidate"
	case runner.Baseline:
		return a.Baseline, "run the checks before any work"
	case runner.SetUp:
		return a.SetUp, "set the workspace up"
	case runner.Launch:
		return a.Launch, "start the agent"
	case runner.Turn:
		return a.Turn, "let the agent work"
	case runner.Submit:
		return a.Submit, "freeze the result"
	case runner.Check:
		return a.Check, "run the checks on a fresh copy"
	case runner.Prove:
		return a.Prove, "put its tests to the test"
	}
	return a.Review, "have the reviewer judge"
}

func hindrance(waitsFor runner.Hindrance) awaited {
	switch waitsFor {
	case runner.ForRecovery:
		return personsDecision
	case runner.ForApproval:
		return awaited{"a privileged call to be decided and done", records.SignalApproval}
	case runner.ForAnswer:
		return awaited{"a person to answer its question", records.SignalAnswer}
	case runner.ForPrerequisite:
		return awaited{"its prerequisites' results", records.SignalPrerequisite}
	case runner.ForCandidates:
		return awaited{"its candidates to end", records.SignalCandidate}
	case runner.ForAccount:
		return awaited{"its account's quota or outage to end", records.SignalResume}
	case runner.ForBudget:
		return awaited{"the next day's budget", records.SignalBudget}
	case runner.ForDisk:
		return awaited{what: "room on the disk"}
	}
	return awaited{what: "the network to come back"}
}

func waitLimit(next runner.Next) time.Duration {
	if next.Wait == "" {
		return 12 * patience // there may be thousands of these
	}
	return next.Wait.Duration()
}

func (r *run) end(last runner.Next) error {
	switch last.Status {
	case schemas.RunCompleted:
		return r.succeed(fmt.Sprintf("completed on attempt %d", last.Attempt))
	case schemas.RunCancelled:
		return r.cancel(string(last.Status))
	}
	particulars := given(string(last.Reason), string(last.Class))
	if last.GaveUp {
		particulars = append(particulars, "gave-up")
	}
	if last.Status == schemas.RunDeadLetter {
		particulars = append(given(r.sentBack), particulars...)
	}
	particulars = append(particulars, fmt.Sprintf("attempt %d of %d", last.Attempt, last.MaxAttempts))
	r.flag(string(last.Status))
	return r.fail(string(last.Status), particulars...)
}
