package broker

import (
	"slices"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/broker/views"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

func cancelRun(req *access.Request, tx *records.Tx, p schemas.CancelRun) (any, error) {
	run, err := req.RunOf(tx.View, p.TaskID)
	if err != nil {
		return nil, err
	} else if run.Status.Ended() {
		return nil, refuse.Invalid("the run of task %s has ended already: it is %s", p.TaskID.Short(), run.Status)
	}
	return struct{}{}, tx.Runs.Advance(run, policy.Cancelled{})
}

// maxReasonBytes bounds what a run's note quotes of its agent.
const maxReasonBytes = 4 << 10

// abandonRun ends the run in the request's own transaction. So no crash can lose the agent's word, and no later
// call or reply of that turn counts.
func abandonRun(req *access.Request, tx *records.Tx, p schemas.AbandonRun) (any, error) {
	run := tx.Runs.OrZero(tx.Executions.Known(req.ExecutionID).RunID)
	if run.AgentID != req.Actor.ID || run.Status != schemas.RunRunning || run.Step != schemas.StepWork {
		return nil, refuse.Forbidden("only the agent that is working on a run can give it up")
	}
	reason := inert.Clip(strings.TrimSpace(string(p.Reason)), maxReasonBytes)
	const again = "You gave this task up, and a person has started it again. Your files are as you left them. " +
		"See whether what stopped you still does, and go on with the task."
	return struct{}{}, tx.Runs.Advance(run, policy.GaveUp{
		Note:   tx.Artifacts.PutText(schemas.ArtifactNote, "its agent gave up, and said: “"+reason+"”"),
		Prompt: tx.Artifacts.PutText(schemas.ArtifactPrompt, again),
	})
}

func retryRun(c *call, tx *records.Tx, p schemas.RetryRun) (any, error) {
	run, err := c.RunOf(tx.View, p.TaskID)
	switch {
	case err != nil:
		return nil, err
	case views.StatusOf(tx.View, run) == schemas.RunWaitingAnswer:
		const text = "the run of task %s waits for an answer; `mosaic task show %[1]s` has the question, " +
			"and `mosaic task answer` answers it"
		return nil, refuse.Conflict(text, p.TaskID.Short())
	case !run.Status.Ended():
		const text = "the run of task %s is still %s; `mosaic task attach %[1]s` steers it"
		return nil, refuse.Conflict(text, p.TaskID.Short(), run.Status)
	case c.Actor.Kind != schemas.Human && c.Caller.relay == nil:
		return nil, refuse.Forbidden("a run is retried by a person")
	}
	task, err := policy.Latest[schemas.Task](tx.Records, run.TaskRef)
	if err != nil {
		return nil, err
	}
	if len(p.Attach) > 0 && p.Text == "" {
		return nil, refuse.Invalid("attachments go with a text, which says what the agent is to do with them")
	}
	if err := setBudget(c.Request, c.Settings.Live, &run, p.Budget); err != nil {
		return nil, err
	}
	if err := mayOnlyCheck(tx.View, run, task, p); err != nil {
		return nil, err
	}
	recheck := p.CheckOnly || p.Recheck && p.Text == "" && workIsDone(tx.View, run, task)
	if field, standing := run.Budget.Spent(tx.Spending.Usage(run.ID)); field != "" && !recheck {
		return nil, refuse.Invalid("its budget is spent (%s); give it a larger one with --budget-%s", standing, field)
	}
	// A request that is part of another comes with files and a conversation to go on from.
	if run.Contest.Undecided() && !c.Composed {
		m := c.compose(tx)
		m.retryCandidates(run, p)
		if m.err != nil {
			return nil, m.err
		}
	} else if p.Text != "" {
		tx.Remarks.Add(run, schemas.RemarkRevision, c.Actor, string(p.Text))
	}
	if err := attach(c, tx, run, p.Attach); err != nil {
		return nil, err
	}
	retried := policy.Retried{
		Submitted:   policy.Submitted{Requester: c.Principal(), AuthorizationRef: tx.AuthorizationRef},
		Recheck:     recheck,
		CheckOnly:   p.CheckOnly,
		Fresh:       p.Fresh,
		FilesLost:   tx.Hosts.WrittenOff(tx.Hosts.OfWorkspace(run.Scope)),
		Endpoints:   p.Endpoints,
		Compactions: tx.Spending.Usage(run.ID).Compactions,
	}
	// What the agent was to be told next stands, unless there is more recent news.
	prompt := run.PromptRef
	if !policy.SamePlan(tx.Records, run.TaskRef, task.Ref()) {
		retried.NewPlan = new(task.Ref())
		prompt = nil
	} else if run.Status == schemas.RunCompleted || run.Step != schemas.StepWork {
		prompt = new(tx.Artifacts.PutText(schemas.ArtifactPrompt, tx.Tasks.SentBack(run.TaskRef)))
		retried.Prompt = prompt
	}
	if retried.FilesLost {
		news, err := rehome(tx, run, p.Fresh)
		if err != nil {
			return nil, err
		}
		retried.Prompt = new(tx.Artifacts.PutText(schemas.ArtifactPrompt, news+tx.Artifacts.Text(prompt)))
	}
	if retried.Assignment, err = assignAgain(c, tx, run); err != nil {
		return nil, err
	}
	return struct{}{}, queueRun(c.Request, tx, run, retried)
}

func mayOnlyCheck(v *records.View, run schemas.Run, task schemas.Typed[schemas.Task], p schemas.RetryRun) error {
	_, submitted := v.Tasks.Result(run.TaskRef)
	switch {
	case !p.CheckOnly:
		return nil
	case p.Text != "" || p.Fresh:
		return refuse.Invalid("checkOnly asks no model, so it does not go with text or fresh")
	case !submitted || !policy.SamePlan(v.Records, run.TaskRef, task.Ref()):
		const text = "task %[1]s has no result for its present plan; `mosaic task retry %[1]s` has its agent make one"
		return refuse.Missing(text, task.ID.Short())
	}
	return v.Hosts.Local(run.Scope)
}

// assignAgain gives a run a new assignment if an acceptance has ended its last, and otherwise returns "".
func assignAgain(c *call, tx *records.Tx, run schemas.Run) (schemas.ID, error) {
	last := policy.FindOrZero[schemas.Assignment](tx.Records, run.Scope, run.AssignmentID).Payload
	if last.EndReason == nil || *last.EndReason != schemas.EndCompleted {
		return "", nil
	}
	if err := tx.Tasks.Move(run.TaskRef, schemas.WorkActive); err != nil {
		return "", err
	}
	task := tx.Tasks.Known(run.TaskRef)
	m := c.compose(tx)
	again := schemas.NewAssignment(schemas.NewID(), run.AgentID, task.Ref(), *task.Payload.IntentRef, m.delegationRef())
	m.part(in(run.Scope, schemas.OpAssignmentChange), again)
	return again.ID, m.err
}

// workIsDone reports whether an ended run's agent had finished, and has nothing new to be told.
func workIsDone(v *records.View, run schemas.Run, task schemas.Typed[schemas.Task]) bool {
	workspace := v.Workspaces.Known(run.Scope)
	conflicted := len(v.Workspaces.Conflicts(run.Scope)) > 0 && run.BriefedOn != workspace.Payload.StorageID
	reviewed := run.Status == schemas.RunCompleted || run.Step == schemas.StepReview
	stands := task.Payload.Status == schemas.WorkReadyForReview || task.Payload.Status == schemas.WorkAccepted
	rejected := reviewed && !stands
	samePlan := policy.SamePlan(v.Records, run.TaskRef, task.Ref())
	return run.Step != schemas.StepWork && !conflicted && !rejected && samePlan
}

func resumeAccount(_ *access.Request, tx *records.Tx, p schemas.ResumeAccount) (any, error) {
	_, _, err := policy.Defined[struct{}](tx.Records, schemas.Accounts, p.Account)
	waits := slices.DeleteFunc(tx.Accounts.Waits(), func(w schemas.AccountWait) bool { return w.Account != p.Account })
	if err != nil || len(waits) == 0 {
		return struct{}{}, err
	}
	for _, wait := range waits {
		// A wait that is over lets one request through at a time.
		over := wait.Ended()
		over.Until = schemas.At(time.Now())
		over.Cause = wait.Cause
		tx.Accounts.SaveWait(over)
	}
	for _, run := range tx.Runs.List(records.Filter{Unsettled: true}) {
		if run.Status != schemas.RunWaitingQuota {
			continue
		}
		if err := tx.Runs.Advance(run, policy.AccountResumed{}); err != nil {
			return nil, err
		}
	}
	return struct{}{}, nil
}
