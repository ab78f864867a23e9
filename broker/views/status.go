package views

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// shown bounds each list of an overview.
const shown = 50

func (w Viewer) Status(v *records.View, p schemas.ReadStatus) (any, error) {
	overview := schemas.Overview{Counts: map[string]int{}, States: map[string]int{}}
	w.surveyEffects(v, &overview)
	w.surveyForges(v, &overview)
	w.surveyRuns(v, &overview)
	open := v.Tasks.Summaries(records.Filter{Scope: w.Scope, Unsettled: true, Latest: true}, records.Search{})
	w.surveyTasks(v, &overview, open, cmp.Or(p.Each, shown))
	w.surveyMissions(v, &overview, open)
	for _, t := range v.Triggers.List(records.Filter{Scope: w.Scope, Unsettled: true}) {
		if need := policy.TriggerNeed(AsItStands(v, t)); need != nil {
			overview.Needs = append(overview.Needs, *need)
		}
	}
	if w.Principal() == policy.Owner {
		w.Host.survey(v, &overview, p)
	}
	overview.Needs = seen(w.Request, v, overview.Needs, func(need schemas.Need) schemas.Scope { return need.Scope })
	slices.SortStableFunc(overview.Needs, func(a, b schemas.Need) int {
		return slices.Index(urgency, a.Kind) - slices.Index(urgency, b.Kind)
	})
	if more := len(overview.Needs) - schemas.MaxListItems; more > 0 {
		overview.Needs = overview.Needs[:schemas.MaxListItems]
		overview.MoreNeeds += more
	}
	return overview, nil
}

var urgency = []schemas.NeedKind{
	schemas.NeedApproval,
	schemas.NeedRecovery,
	schemas.NeedHost,
	schemas.NeedTemporal,
	schemas.NeedAnswer,
	schemas.NeedDisk,
	schemas.NeedAccount,
	schemas.NeedConfig,
	schemas.NeedRetry,
	schemas.NeedPrerequisite,
	schemas.NeedTrigger,
	schemas.NeedForge,
	schemas.NeedChannel,
	schemas.NeedPlan,
	schemas.NeedReview,
	schemas.NeedLanding,
	schemas.NeedMission,
	schemas.NeedStart,
}

// titled gives a need the title of the work that it is about.
func titled(need schemas.Need, purpose schemas.Text) schemas.Need {
	first, _, _ := strings.Cut(strings.TrimSpace(string(purpose)), "\n") // a text of one line is its own first
	need.Title = inert.Line(first, 120)
	need.Why = need.Text
	need.Text = strings.TrimPrefix(inert.Line(string(purpose), 60)+": "+need.Text, ": ")
	return need
}

// maxWhyBytes bounds the reason of a need, whose task has all of it.
const maxWhyBytes = 600

func needOfStanding(
	scope schemas.Scope, subject schemas.ID, purpose schemas.Text, standing schemas.WorkStanding,
) schemas.Need {
	return titled(schemas.Need{
		Kind:    standing.Need,
		Scope:   scope,
		Subject: subject,
		State:   standing.State,
		Text:    inert.Line(standing.Why, maxWhyBytes),
		Next:    standing.Next,
	}, purpose)
}

// surveyEffects finds the privileged calls that wait, and the interrupted commands that hold up no run.
func (w Viewer) surveyEffects(v *records.View, overview *schemas.Overview) {
	open := records.Filter{Scope: w.Scope, Unsettled: true}
	for _, command := range v.Commands.List(open) {
		runs := records.Filter{Scope: command.Scope, Unsettled: true}
		if command.Phase == schemas.CommandIsUndecided && len(v.Runs.List(runs)) == 0 {
			overview.Needs = append(overview.Needs, schemas.Need{
				Kind:    schemas.NeedRecovery,
				Scope:   command.Scope,
				Subject: command.ID,
				Text:    unknownEffect,
				Next:    "mosaic recover show " + command.ID.Short(),
			})
		}
	}
	for _, call := range v.Calls.List(open) {
		if need := policy.CallNeed(call); need != nil {
			task := v.Tasks.OrZero(v.Runs.OrZero(call.RunID).TaskRef)
			overview.Needs = append(overview.Needs, titled(*need, task.Payload.Purpose))
		}
	}
}

func (w Viewer) surveyRuns(v *records.View, overview *schemas.Overview) {
	open := v.Runs.List(records.Filter{Scope: w.Scope, Unsettled: true})
	runs := seen(w.Request, v, open, func(run schemas.Run) schemas.Scope {
		return run.Scope
	})
	rank := func(run schemas.Run) int {
		if run.Status == schemas.RunRunning || run.Status == schemas.RunClaimed {
			return -1
		}
		return run.Priority
	}
	slices.SortStableFunc(runs, func(a, b schemas.Run) int { return rank(a) - rank(b) })
	for i, run := range runs {
		status := StatusOf(v, run)
		overview.Counts[string(status)]++
		if i >= shown && status == schemas.RunWaitingQuota {
			overview.States[string(schemas.StateWaitingQuota)]++
			continue
		}
		task := v.Tasks.Known(run.TaskRef)
		facts := w.factsOf(v, task, run)
		standing := policy.TaskStanding(facts)
		overview.States[string(standing.State)]++
		same := func(other schemas.Need) bool {
			hold := facts.Hold
			return other.Kind == hold.Kind && other.Subject == hold.Subject && other.TaskID == hold.TaskID
		}
		if facts.Hold != nil && !slices.ContainsFunc(overview.Needs, same) {
			facts.Hold.State = standing.State
			overview.Needs = append(overview.Needs, titled(*facts.Hold, task.Payload.Purpose))
		}
		if i < shown {
			standing.Why = inert.Line(standing.Why, maxWhyBytes)
			overview.Runs = append(overview.Runs, schemas.ActiveRun{
				TaskID:    task.ID,
				Scope:     run.Scope,
				Purpose:   inert.Line(string(task.Payload.Purpose), 60),
				Standing:  standing,
				Status:    status,
				Step:      run.Step,
				Priority:  run.Priority,
				NotBefore: run.NotBefore,
				Usage:     v.Spending.Usage(run.ID),
				Heartbeat: w.Presence.HeartbeatOf(v, run),
			})
		}
	}
}

// surveyTasks finds the tasks that have no run under way and wait for a person. It lists so many of each kind, and
// counts the rest. Those of a plan that waits are left to the plan.
func (w Viewer) surveyTasks(v *records.View, overview *schemas.Overview, open []records.TaskSummary, each int) {
	listed := map[schemas.NeedKind]int{}
	for _, summary := range open {
		if summary.Run != "" && !summary.Idle() || !w.May(v, w.Operation, summary.Ref().Scope) {
			continue
		}
		rough := w.roughStanding(v, summary)
		if rough.Awaits != schemas.PartyPerson || rough.Need == schemas.NeedPlan && !summary.Plans {
			continue
		}
		if listed[rough.Need]++; listed[rough.Need] > each {
			overview.MoreNeeds++
			continue
		}
		task := v.Tasks.Known(summary.Ref())
		run, _ := v.Runs.OfTask(summary.Ref()) // the zero one stands for none
		facts := w.factsOf(v, task, run)
		need := needOfStanding(cmp.Or(run.Scope, task.Scope), task.ID, task.Payload.Purpose, policy.TaskStanding(facts))
		need.TaskID = task.ID
		if facts.Plans {
			need.MissionID = facts.Mission
		}
		if !policy.FromEarlierRound(run, facts.Verification) {
			need.Result = schemas.MergeableOf(task.Ref(), facts.Result)
		}
		overview.Needs = append(overview.Needs, need)
	}
}
