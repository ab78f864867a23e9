package console

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

// taskPage has the data of one tab only, since each costs requests.
type taskPage struct {
	schemas.TaskView
	Tab  string
	Pull *pullRequest
	// History is the workflow of its run's latest round, and Rounds lists those of all.
	History, Rounds string
	// Brief is the whole purpose, where the title is not all of it.
	Brief string
	// Going means that its run has not ended.
	Going, MayRetry bool
	// Spent means that another round needs a larger budget.
	Spent bool
	// Undecided is the command that waits for a person's decision.
	Undecided *command

	// MayEdit means that its result can be trimmed and commented on.
	MayEdit    bool
	InCheckout *flows.Standing
	// Drops says what was dropped since the agent's last turn, and Unread has all else that it has not read.
	Drops, Unread []schemas.Unread

	Checks []check
	Diff   diff
	News   *news
	// Unshown says why the diff is missing.
	Unshown string

	Conversation conversation
	Timeline     timeline
	Executions   []execution
	Steps        stepsTab
	Candidates   []candidate
}

var taskTabs = []string{"result", "conversation", "steps", "candidates", "commands", "history"}

func showTask(v *visit) page {
	t := taskPage{TaskView: v.task()}
	if v.recordMerged(flows.MergeablesOf(t.TaskView)) {
		t.TaskView = v.task()
	}
	scope := flows.ScopeOf(t.TaskView)
	run := t.Run
	p := page{Template: "task", Title: title(t.Purpose), Section: "tasks", Live: liveIn(scope)}
	if purpose := strings.TrimSpace(string(t.Purpose)); purpose != p.Title {
		t.Brief = purpose
	}
	if run != nil {
		t.History = v.histories.byID(run.WorkflowID)
		t.Rounds = v.histories.where("WorkflowId", run.WorkflowID)
		t.Going = !run.Status.Ended()
		t.MayRetry = t.Standing.Need == schemas.NeedRetry
		spent, _ := run.Budget.Spent(run.Usage)
		t.Spent = spent != ""
		t.MayEdit = !t.Going && t.Result != nil && t.Status != schemas.WorkCanceled && run.MissionID == ""
		for _, said := range run.Unread {
			if said.Kind == schemas.RemarkDrop {
				t.Drops = append(t.Drops, said)
			} else {
				t.Unread = append(t.Unread, said)
			}
		}
		if t.Going && run.Need == nil {
			p.Live += "?task=" + string(t.ID)
		}
		if run.BlockedBy != "" {
			t.Undecided = new(v.command(scope, run.BlockedBy))
		}
	}
	t.InCheckout = v.standingOf(t.TaskView)
	t.Pull = v.pullRequestOf(t.TaskView)
	t.Tab = v.r.PathValue("tab")
	if t.Tab == "" {
		t.Tab = "conversation"
		if run == nil || t.Result != nil && !t.Going {
			t.Tab = "result"
		}
	}
	if schemas.ReasonOf(v.problem) == schemas.ReasonStaleRevision && v.r.PostForm.Has("tree") {
		t.Tab = "result" // which shows what has changed
	}
	path := fmt.Sprintf("tasks/%s/%s", t.ID, t.Tab)
	switch {
	case !slices.Contains(taskTabs, t.Tab):
		v.fail(absent("a task has no page %q", t.Tab))
	case t.Tab == "result":
		v.readResult(&t)
		v.linkToSteps(t.TaskView, t.Diff)
		if run != nil {
			t.Diff.showPictures(t.TaskView, 0)
		}
	case t.Workspace == "" || run == nil && (t.Tab == "steps" || t.Tab == "candidates"):
	case t.Tab == "steps":
		t.Steps = v.steps(t.TaskView)
	case t.Tab == "candidates":
		t.Candidates = v.candidates(t.TaskView)
	case t.Tab == "conversation":
		t.Conversation = v.latestConversation(scope, path)
	case t.Tab == "commands":
		t.Timeline = v.timeline(scope, path)
	default:
		t.Executions = v.executions(scope)
	}
	p.Here = strings.TrimSuffix(path+"?"+v.r.URL.RawQuery, "?")
	if t.Steps.Step != nil { // a live update must not move the page to another step
		p.Here = stepPath(t.ID, t.Steps.Step.Step)
	}
	p.Data = t
	return p
}

// InBaseline reports whether a command was a check before any work.
func (t taskPage) InBaseline(command schemas.ID) bool {
	if t.Run == nil || t.Run.Baseline == nil {
		return false
	}
	return slices.ContainsFunc(t.Run.Baseline.Checks, func(c schemas.CheckResult) bool {
		return c.CommandID == command
	})
}

// OnlyAgentsAccepted reports whether the result has an acceptance, and none by a person.
func (t taskPage) OnlyAgentsAccepted() bool {
	isPerson := func(actor schemas.Actor) bool { return actor.Kind == schemas.Human }
	return t.Landing != nil && len(t.Landing.AcceptedBy) > 0 && !slices.ContainsFunc(t.Landing.AcceptedBy, isPerson)
}
