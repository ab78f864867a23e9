package records

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/formats/testlines"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// newsOf says what, if anything, an entry that is about to be applied has to tell the owner. This is the
// whole list of what may leave the host: IDs, closed codes, names from policy and the first line of a task.
// Never output, a note, or anything that a model wrote but a task's title.
func newsOf(v *View, entry schemas.Entry) (news schemas.Notice) {
	if v.journal.Audience == nil {
		return news
	}
	switch entry.Type {
	case schemas.EntryRunChanged:
		return runNews(v, BodyOf[schemas.Run](v, entry))
	case schemas.EntryCallChanged:
		return callNews(v, BodyOf[schemas.Call](v, entry))
	case schemas.EntryQuestionChanged:
		if q := BodyOf[schemas.Question](v, entry); q.AnsweredBy == nil && !q.Closed {
			return about(v, entry.Scope, q.RunID, "task.waiting_answer", "A task has a question", "task show")
		}
	case schemas.EntryExecutionStopping:
		e := v.Executions.OrZero(entry.ExecutionID)
		interrupted := BodyOf[schemas.ExecutionStopping](v, entry).Reason == schemas.StopInterrupted
		if e.Engine && e.RunID != "" && interrupted {
			const title = "A task was interrupted, and goes on from its checkpoint"
			return about(v, e.Scope, e.RunID, "task.recovered", title, "task log")
		}
	case schemas.EntryCommandAccounted:
		c := v.Commands.OrZero(entry.CommandID)
		if c.Phase == schemas.CommandIsUnknown && len(v.Commands.Unrepeatable(c)) > 0 {
			e := v.Executions.OrZero(c.ExecutionID)
			const title = "A command was interrupted, and what it did is unknown"
			news = about(v, c.Scope, e.RunID, "effect.unknown", title, "")
			news.Next = "mosaic recover show " + c.ID.Short()
		}
	case schemas.EntryAccountChanged:
		if wait := BodyOf[schemas.AccountWait](v, entry); wait.Stalled && !v.Accounts.Wait(wait).Stalled {
			return accountNews(wait)
		}
	case schemas.EntryTriggerChanged:
		if t := BodyOf[schemas.Trigger](v, entry); t.Status == schemas.TriggerEnded {
			title := fmt.Sprintf("The %s %s has ended, and fires no more", t.Kind(), t.Name)
			news = about(v, t.Scope, "", "trigger.ended", title, "")
			news.ID = schemas.ID(join(t.ID, t.Version))
			news.Next = "mosaic status"
		}
	case schemas.EntryForgeChanged, schemas.EntryPublicationChanged:
		return forgeNews(v, entry)
	case schemas.EntryTriggerFired:
		if firing := BodyOf[schemas.Firing](v, entry); firing.Outcome == schemas.FiringFailed {
			t := v.Triggers.OrZero(firing.TriggerID)
			title := fmt.Sprintf("The %s %s failed to fire", t.Kind(), t.Name)
			news = about(v, t.Scope, "", "trigger.failed", title, "")
			news.ID = schemas.ID(join(t.ID, Day(time.Now())))
			news.Next = "mosaic status"
		}
	}
	return news
}

// about starts a notice. With a run, it names the task, and its next command is the verb on that task.
func about(v *View, scope schemas.Scope, runID schemas.ID, event, title, verb string) schemas.Notice {
	run := v.Runs.OrZero(runID)
	return aboutTask(v, scope, run.TaskRef, event, title, verb)
}

func aboutTask(v *View, scope schemas.Scope, ref schemas.RecordRef, event, title, verb string) schemas.Notice {
	news := schemas.Notice{
		Event: event,
		Scope: scope,
		Title: title,
		Facts: []schemas.Fact{{Name: "project", Value: string(scope.ProjectID)}},
	}
	if task, err := policy.Latest[schemas.Task](v.Records, ref); err == nil {
		first, _, _ := strings.Cut(strings.TrimSpace(string(task.Payload.Purpose)), "\n")
		news.Facts = append(news.Facts, schemas.Fact{Name: "task", Value: string(task.ID)}, schemas.Fact{
			Name: "title", Value: inert.Line(first, 80),
		})
		news.Next = fmt.Sprintf("mosaic %s %s --project %s", cmp.Or(verb, "task show"), task.ID.Short(), scope.ProjectID)
	}
	return news
}

var runEvents = map[schemas.RunStatus]struct{ event, title string }{
	schemas.RunQueued:       {"task.queued", "A task is queued"},
	schemas.RunClaimed:      {"task.claimed", "A task is being worked on"},
	schemas.RunWaitingQuota: {"task.waiting_quota", "A task waits for its provider"},
	schemas.RunWaitingDisk:  {"disk.low", "The disk is nearly full, so tasks wait"},
	schemas.RunCompleted:    {"task.completed", "A task is done"},
	schemas.RunFailed:       {"task.failed", "A task has failed"},
	schemas.RunDeadLetter:   {"task.dead_lettered", "A task has used up its attempts"},
}

// stateTitles take the place of "done", for a run that has completed with something other than a change to review.
var stateTitles = map[schemas.WorkState]string{
	schemas.StateNoChange: "A task has ended with no change",
	schemas.StatePlanned:  "A plan waits for your approval",
}

func runNews(v *View, run schemas.Run) (news schemas.Notice) {
	told, notable := runEvents[run.Status]
	if before := v.Runs.OrZero(run.ID); !notable || before.Status == run.Status {
		return news
	}
	news = aboutTask(v, run.Scope, run.TaskRef, told.event, told.title, "")
	standing := policy.TaskStanding(v.Tasks.Facts(v.Tasks.OrZero(run.TaskRef), run))
	if standing.State == schemas.StateCandidate {
		return schemas.Notice{} // the task that it competes for has news of its own
	} else if standing.Next != "" {
		news.Next = fmt.Sprintf("%s --project %s", standing.Next, run.Scope.ProjectID)
	}
	spent, _ := run.Budget.Spent(v.Spending.Usage(run.ID))
	switch today := Day(time.Now()); {
	case run.Status == schemas.RunWaitingDisk:
		news.ID = schemas.ID("disk " + today)
		news.Next = "mosaic status"
	case run.Status == schemas.RunWaitingQuota && run.Reason == schemas.ReasonExpired:
		news.ID = schemas.ID("budget " + today)
		news.Event = "budget.spent"
		news.Title = "Today's budget is spent, so tasks wait"
		news.Next = "mosaic status"
	case run.Status == schemas.RunFailed && run.Reason == schemas.ReasonExpired && spent != "":
		news.Event = "budget.spent"
		news.Title = "A task has spent its budget"
	}
	facts := []schemas.Fact{
		{Name: "state", Value: string(standing.State)},
		{Name: "reason", Value: string(run.Reason)},
		{Name: "until", Value: string(run.NotBefore)},
	}
	if run.Failure != nil && run.Status != schemas.RunCompleted {
		facts = append(facts, schemas.Fact{Name: "failure", Value: string(run.Failure.Class)})
	}
	if run.Status == schemas.RunCompleted {
		news.Title = cmp.Or(stateTitles[standing.State], news.Title)
		result := v.Tasks.ResultOrZero(run.TaskRef)
		facts = append(facts, resultFacts(result)...)
		if result.BreaksOriginals() {
			news.Title += ", but " + testlines.Caveat(&result)
		}
	}
	if run.Status.Ended() {
		usage := v.Spending.Usage(run.ID)
		cost := fmt.Sprintf("$%.2f", usage.CostUSD)
		if usage.OnPlan() {
			cost = fmt.Sprint(usage.Tokens(), " tokens on your plan")
		}
		if usage.Estimated {
			cost += " (estimated)"
		}
		facts = append(facts, schemas.Fact{Name: "cost", Value: cost})
	}
	news.Facts = append(news.Facts, slices.DeleteFunc(facts, func(fact schemas.Fact) bool {
		return fact.Value == ""
	})...)
	return news
}

func accountNews(wait schemas.AccountWait) schemas.Notice {
	title := "An account's provider keeps failing, so tasks wait"
	if wait.NoCredit {
		title = "An account is out of credit, so tasks wait"
	} else if wait.Cause == schemas.TurnQuota {
		title = "An account stays over its quota, so tasks wait"
	}
	return schemas.Notice{
		Event: "account.stalled",
		Scope: schemas.System(),
		Title: title,
		Next:  "mosaic status",
		Facts: []schemas.Fact{
			{Name: "account", Value: string(wait.Account)},
			{Name: "cause", Value: string(wait.Cause)},
			{Name: "until", Value: string(wait.Until)},
		},
	}
}

func callNews(v *View, call schemas.Call) (news schemas.Notice) {
	next := "approval show"
	switch before := v.Calls.OrZero(call.ID); {
	case before.Status == call.Status, call.Tool != nil && call.Status != schemas.CallUnknown:
		return news
	case call.Status == schemas.CallWaiting:
		const title = "A privileged call waits for your approval"
		news = about(v, call.Scope, call.RunID, "task.waiting_approval", title, "")
		news.Facts = append(news.Facts, schemas.Fact{Name: "expires", Value: string(call.ExpiresAt)})
	case call.Status == schemas.CallFinished:
		news = about(v, call.Scope, call.RunID, "audit.privileged_called", "A privileged call was made", "")
	case call.Status == schemas.CallUnknown:
		const title = "A call was interrupted, and what it did is unknown"
		news = about(v, call.Scope, call.RunID, "effect.unknown", title, "")
		next = "recover show"
	default:
		return news
	}
	news.Facts = append(news.Facts, schemas.Fact{Name: "capability", Value: string(call.Capability)})
	news.Next = fmt.Sprintf("mosaic %s %s --project %s", next, call.ID.Short(), call.Scope.ProjectID)
	return news
}

// resultFacts says what a result's tests prove, and counts its flags. A notice leaves the host, so it names no file.
func resultFacts(result schemas.Result) (facts []schemas.Fact) {
	names := map[schemas.Trial]string{schemas.TrialWithoutFix: "its tests", schemas.TrialOriginals: "original tests"}
	for _, line := range testlines.Of(&result) {
		facts = append(facts, schemas.Fact{Name: names[line.Trial], Value: line.Text})
	}
	if len(result.Flags) > 0 {
		facts = append(facts, schemas.Fact{
			Name: "flagged", Value: fmt.Sprint("changes to tests or build files: ", len(result.Flags)),
		})
	}
	return facts
}
