package show

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

var verifications = map[schemas.Verification]string{
	schemas.Unchecked:     "unchecked: the task has no --check",
	schemas.ChecksPending: "not run yet",
	schemas.ChecksPassed:  "passed",
	schemas.ChecksFailed:  "failed",
}

// printTask leads with what a decision needs, and has the run's details after that. Whole adds the task's purpose,
// its terms and its history.
func printTask(out *output.Printer, view schemas.TaskView, here surroundings, whole bool) {
	printStanding(out, view)
	if whole {
		out.Field("purpose", string(view.Purpose))
	}
	printAccount(out, view)
	if len(view.Stale) > 0 {
		out.Field("STALE", Staleness(view))
	}
	out.Field("checks", withCaveat(verifications[view.Verification], view))
	for _, criterion := range view.Criteria {
		if whole && criterion.Check == "" && criterion.Text != schemas.DoesWhatItSays {
			out.Field("criterion", string(criterion.Text))
		}
	}
	if view.Result != nil {
		printChecks(out, view)
		printTests(out, view)
		printResult(out, *view.Result)
	}
	here.print(out)
	printDoubts(out, view)
	printReviews(out, view)
	printForge(out, view)
	printLanding(out, view)
	if view.Run != nil {
		printRun(out, view)
	}
	if whole {
		out.Field("where", flows.ScopeOf(view).String())
		out.Field("base", fmt.Sprintf("%.12s", view.Base))
		out.Field("after", output.ShortIDs(view.After))
		out.Field("limits", strings.Join(flows.Limits(view.Restrictions, view.Capabilities), "\n"))
		out.Field("created", output.Clock(view.CreatedAt))
	}
	if whole && view.Run != nil {
		printHistory(out, *view.Run)
	}
	next := view.Standing.Choices
	if view.Run != nil && view.Run.Origin != nil && view.Run.Origin.Candidates > 0 {
		next = append(slices.Clip(next), "mosaic task compare "+view.ID.Short())
	}
	if len(next) > 0 {
		out.Line("\nNext:\n  %s", strings.Join(next, "\n  "))
	}
}

func printRun(out *output.Printer, view schemas.TaskView) {
	run := view.Run
	out.Field("run", fmt.Sprintf("%s, attempt %d of %d, by %s", run.Status, run.Attempts, run.MaxAttempts, run.AgentID))
	out.Field("origin", flows.OriginOf(view))
	out.Field("model", string(run.Model))
	out.Field("folder", string(run.Folder))
	if !strings.Contains(view.Standing.Why, run.Note) {
		out.Field("note", run.Note)
	}
	if run.NotBefore != "" {
		out.Field("resumes", output.Clock(run.NotBefore))
	}
	if run.Interrupted > 0 {
		commands := output.Count(run.Interrupted, "command")
		out.Field("cut short", fmt.Sprintf("%s: mosaic recover list --workspace %s", commands, view.Workspace))
	}
	for _, said := range run.Unread {
		if said.Kind != schemas.RemarkDrop {
			out.Field("UNREAD", unreadLine(said))
		}
	}
	out.Field("spent", output.Spending(run.Usage))
	out.Field("time", flows.TimeSpent(run.Time))
}

// shownEvents is how many of a run's latest events are listed.
const shownEvents = 20

func printHistory(out *output.Printer, run schemas.RunView) {
	out.Field("budget", fmt.Sprintf("$%g, %d tokens, %d turns", run.Budget.USD, run.Budget.Tokens, run.Budget.Turns))
	out.Field("source", strings.TrimSpace(fmt.Sprint(run.Source.Kind, " ", run.Source.Name)))
	var events []string
	for _, event := range run.Events {
		if event.Status == schemas.RunClaimed {
			continue
		}
		state := output.Choose(event.Status == schemas.RunRunning, string(event.Step), string(event.Status))
		line := fmt.Sprintf("%s  %s  %s", output.Clock(event.Time), state, inert.Line(event.Note, 100))
		events = append(events, strings.TrimSpace(line))
	}
	out.Field("events", strings.Join(events[max(0, len(events)-shownEvents):], "\n"))
	out.Field("history", run.History)
}

func printChecks(out *output.Printer, view schemas.TaskView) {
	if view.Verification == schemas.ChecksPending && len(view.Result.Checks) > 0 {
		out.Field("", "what follows is of the result before")
	}
	for _, check := range view.Result.Checks {
		outcome := output.Choose(check.Passed, "pass", "FAIL")
		script := strings.ReplaceAll(strings.TrimSpace(string(check.Script)), "\n", " ⏎ ")
		out.Field("", fmt.Sprintf("%s  %s  (command %s)", outcome, inert.Line(script, 100), check.CommandID.Short()))
		if check.Changed != nil {
			changed := output.SomeOf(check.Changed.Paths, check.Changed.Count)
			out.Field("", "      it changed "+changed+"; that was put back, and is not in the result")
		}
	}
}

func printResult(out *output.Printer, result schemas.Result) {
	if len(result.Untracked) > 0 {
		untracked := output.SomeOf(result.Untracked, len(result.Untracked))
		out.Field("untracked", "the checks had your untracked "+untracked+", which the branch leaves out")
	}
	out.Field("changed", totalLine(result))
	for _, file := range result.Files[:min(len(result.Files), output.ShownFiles)] {
		out.Field("", statLine(file))
	}
	if result.FileCount > output.ShownFiles {
		out.Field("", fmt.Sprintf("and %d more", result.FileCount-output.ShownFiles))
	}
}

// printDoubts shows what makes passing checks mean less: how they went before any work, and changes to what they rest
// on.
func printDoubts(out *output.Printer, view schemas.TaskView) {
	if view.Run != nil && view.Run.Baseline != nil {
		label := "baseline"
		for _, check := range view.Run.Baseline.Checks {
			outcome := output.Choose(check.Passed, "pass  ", "fail  ")
			remark := "command " + check.CommandID.Short()
			if check.Passed && !view.Result.ProvesFix() {
				remark = "passed before any work, so it proves nothing about the task"
			}
			out.Field(label, fmt.Sprintf("%s%s  (%s)", outcome, inert.Line(string(check.Script), 100), remark))
			label = ""
		}
		if earlier := view.Run.Baseline.TakenFor; earlier != "" {
			out.Field("", "taken for task "+earlier.Short()+", on the same commit")
		}
	}
	if view.Result == nil || len(view.Result.Flags) == 0 {
		return
	}
	flags := view.Result.Flags
	out.Field("FLAGGED", "the work changes what its checks rest on, or adds what git ignores; read these in the diff")
	for _, flag := range flags[:min(len(flags), output.ShownFiles)] {
		out.Field("", fmt.Sprintf("%s %s %s", flag.Kind, flag.Concern, inert.Line(flag.Path, 0)))
	}
	if len(flags) > output.ShownFiles {
		out.Field("", fmt.Sprintf("and %d more, which --json lists", len(flags)-output.ShownFiles))
	}
}

func unreadLine(said schemas.Unread) string {
	line := fmt.Sprintf("%s from %s", said.Kind, said.From.ID)
	if said.Lapsed != "" {
		line += fmt.Sprintf(" (%s, so it will not be given to the agent)", said.Lapsed)
	}
	return strings.TrimSuffix(line+": "+inert.Line(said.Text, 200), ": ")
}

// Staleness says why a task is stale, and what mends that.
func Staleness(view schemas.TaskView) string {
	stale := output.ShortIDs(view.Stale)
	why := "it holds a result of task " + stale + " that was since revised, updated, rejected or canceled"
	if view.Status == schemas.WorkCanceled {
		return why + ", and being " + string(view.Status) + " it cannot be updated"
	}
	return why + "; `mosaic task update " + view.ID.Short() + "` takes that out"
}

func statLine(file schemas.FileStat) string {
	name := inert.Line(file.Path, 0)
	size := fmt.Sprintf("+%d -%d", file.Added, file.Deleted)
	if file.OldPath != "" {
		name = inert.Line(file.OldPath, 0) + " -> " + name
	}
	if file.Binary {
		size = "binary"
	}
	return fmt.Sprintf("%-8s %s (%s)", file.Kind, name, size)
}

// TaskColumns heads the rows of [TaskRow].
const TaskColumns = "ID STATUS RUN CHECKS PURPOSE"

// TaskRow gives a task in a listing.
func TaskRow(view schemas.TaskView) []string {
	run := "-"
	if view.Run != nil && view.Run.Need != nil {
		run = "needs you"
	} else if view.Standing.State == schemas.StateInterrupted {
		run = "resuming"
	} else if view.Run != nil {
		run = string(view.Run.Status)
	}
	checks := withCaveat(string(view.Verification), view)
	if view.Result != nil && len(view.Result.Flags) > 0 {
		checks += ", flagged"
	}
	if len(view.Stale) > 0 {
		checks += ", stale"
	}
	return []string{view.ID.Short(), string(view.Standing.State), run, checks, inert.Line(string(view.Purpose), 60)}
}
