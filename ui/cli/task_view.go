package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

// conclusion prints a task whose run has ended or needs a person, and gives the exit code for that.
func (a *app) conclusion(view schemas.TaskView) error {
	a.err.endLine()
	a.sawTask(view)
	err := a.result(view, func() {
		a.err.line("")
		a.printTask(view, false)
	})
	switch run := view.Run; {
	case err != nil:
		return err
	case run.Need != nil:
		return &exit{exitNeedsPerson, "the run waits for you: " + run.Need.Text + "; see `" + run.Need.Next + "`"}
	case run.Status != schemas.RunCompleted && a.json:
		return &exit{exitFailed, strings.TrimSuffix(fmt.Sprintf("the run is %s: %s", run.Status, run.Note), ": ")}
	case run.Status != schemas.RunCompleted:
		return &exit{code: exitFailed}
	}
	return nil
}

var verifications = map[schemas.Verification]string{
	schemas.Unchecked: "unchecked: the task has no --check", schemas.ChecksPending: "not run yet", schemas.ChecksPassed: "passed", schemas.ChecksFailed: "failed",
}

// shownFiles is how many changed files are listed.
const shownFiles = 30

func (a *app) printTask(view schemas.TaskView, whole bool) {
	out := a.out
	if view.Status == schemas.WorkBlocked && view.Run != nil && view.Run.Status.Ended() {
		out.styled(bold, "Task %s is blocked until you retry it", view.ID)
	} else {
		out.styled(bold, "Task %s is %s", view.ID, view.Status)
	}
	if whole {
		out.field("purpose", string(view.Purpose))
		out.field("where", scopeOf(view).String())
		out.field("base", fmt.Sprintf("%.12s", view.Base))
		out.field("after", shortIDs(view.After))
		out.field("created", view.CreatedAt.Time().Local().Format(time.DateTime))
	}
	if run := view.Run; run != nil {
		out.field("run", fmt.Sprintf("%s, attempt %d of %d, by %s", run.Status, run.Attempts, run.MaxAttempts, run.AgentID))
		out.field("because", run.Note)
		if run.Need != nil {
			out.field("needs", run.Need.Text)
		} else if len(run.WaitsFor) > 0 {
			out.field("waits for", shortIDs(run.WaitsFor))
		}
		if run.NotBefore != "" {
			out.field("resumes", run.NotBefore.Time().Local().Format(time.DateTime))
		}
		if run.Interrupted > 0 {
			commands := count(run.Interrupted, "command")
			out.field("cut short", fmt.Sprintf("%s: mosaic recover list --workspace %s", commands, view.Workspace))
		}
		for _, said := range run.Unread {
			out.field("UNREAD", unreadLine(said))
		}
		out.field("spent", spending(run.Usage))
		if whole {
			out.field("budget", fmt.Sprintf("$%g, %d tokens, %d turns", run.Budget.USD, run.Budget.Tokens, run.Budget.Turns))
			out.field("source", strings.TrimSpace(fmt.Sprint(run.Source.Kind, " ", run.Source.Name)))
			var events []string
			for _, event := range slices.DeleteFunc(run.Events, func(event schemas.RunEvent) bool { return event.Status == schemas.RunClaimed }) {
				state := map[bool]string{true: string(event.Step), false: string(event.Status)}[event.Status == schemas.RunRunning]
				events = append(events, strings.TrimSpace(fmt.Sprintf("%s  %s  %s", event.Time.Time().Local().Format(time.DateTime), state, inert.Line(event.Note, 100))))
			}
			out.field("events", strings.Join(events[max(0, len(events)-20):], "\n"))
			out.field("history", run.History)
		}
	}
	if len(view.Stale) > 0 {
		out.field("STALE", staleness(view))
	}
	out.field("checks", verifications[view.Verification])
	for _, criterion := range view.Criteria {
		if whole && criterion.Check == "" && criterion.Text != schemas.DoesWhatItSays {
			out.field("criterion", string(criterion.Text))
		}
	}
	if result := view.Result; result != nil {
		if view.Verification == schemas.ChecksPending && len(result.Checks) > 0 {
			out.field("", "what follows is of the result before")
		}
		for _, check := range result.Checks {
			script := strings.ReplaceAll(strings.TrimSpace(string(check.Script)), "\n", " ⏎ ")
			out.field("", map[bool]string{true: "pass  ", false: "FAIL  "}[check.Passed]+inert.Line(script, 100)+"  (command "+check.CommandID.Short()+")")
			if check.Changed != nil {
				out.field("", "      it changed "+someOf(check.Changed.Paths, check.Changed.Count)+"; that was put back, and is not in the result")
			}
		}
		if len(result.Untracked) > 0 {
			out.field("untracked", "the checks had your untracked "+someOf(result.Untracked, len(result.Untracked))+", which the branch leaves out")
		}
		out.field("changed", count(result.FileCount, "file"))
		for _, file := range result.Files[:min(len(result.Files), shownFiles)] {
			out.field("", statLine(file))
		}
		if result.FileCount > shownFiles {
			out.field("", fmt.Sprintf("and %d more", result.FileCount-shownFiles))
		}
	}
	a.printDoubts(view)
	if next := nextCommands(view); next != nil {
		out.line("\nNext:\n  mosaic %s", strings.Join(next, "\n  mosaic "))
	}
}

func unreadLine(said schemas.Unread) string {
	line := fmt.Sprintf("%s from %s", said.Kind, said.From.ID)
	if said.Lapsed != "" {
		line += fmt.Sprintf(" (%s, so it will not be given to the agent)", said.Lapsed)
	}
	return strings.TrimSuffix(line+": "+inert.Line(said.Text, 200), ": ")
}

// staleness says why a task is stale, and what mends that.
func staleness(view schemas.TaskView) string {
	why := "it holds a result of task " + shortIDs(view.Stale) + " that was since revised, updated, rejected or canceled"
	if view.Status == schemas.WorkAccepted || view.Status == schemas.WorkCanceled {
		return why + ", and being " + string(view.Status) + " it cannot be updated"
	}
	return why + "; `mosaic task update " + view.ID.Short() + "` takes that out"
}

// someOf joins as many of the first names of a list as a task's view shows.
func someOf(names []string, total int) string {
	list := inert.Line(strings.Join(names[:min(len(names), shownFiles)], ", "), 0)
	if total > shownFiles {
		list += fmt.Sprintf(" and %d more", total-shownFiles)
	}
	return list
}

func statLine(file schemas.FileStat) string {
	name, size := inert.Line(file.Path, 0), fmt.Sprintf("+%d -%d", file.Added, file.Deleted)
	if file.OldPath != "" {
		name = inert.Line(file.OldPath, 0) + " -> " + name
	}
	if file.Binary {
		size = "binary"
	}
	return fmt.Sprintf("%-8s %s (%s)", file.Kind, name, size)
}

func nextCommands(view schemas.TaskView) (commands []string) {
	var verbs []string
	switch run := view.Run; {
	case run != nil && run.Need != nil:
		return []string{strings.TrimPrefix(run.Need.Next, "mosaic ")}
	case run != nil && run.MissionID != "" && view.Status == schemas.WorkReadyForReview:
		return []string{"plan show " + view.ID.Short(), "plan approve " + view.ID.Short()}
	case view.Status == schemas.WorkReadyForReview && len(view.Stale) > 0:
		verbs = []string{"update"}
	case view.Status == schemas.WorkReadyForReview && view.Result != nil && view.Result.FileCount == 0:
		verbs = []string{"log", "accept", "reject"}
	case view.Status == schemas.WorkReadyForReview:
		verbs = []string{"diff", "accept", "branch"}
	case view.Status == schemas.WorkAccepted:
		verbs = []string{"diff", "branch"}
	case run == nil || view.Status == schemas.WorkCanceled:
	case !run.Status.Ended():
		verbs = []string{"log -f", "cancel"}
	case view.Result != nil:
		verbs = []string{"log", "diff", "retry"}
	default:
		verbs = []string{"log", "retry"}
	}
	for _, verb := range verbs {
		commands = append(commands, "task "+verb+" "+view.ID.Short())
	}
	return commands
}

func taskRow(view schemas.TaskView) []string {
	run := "-"
	if view.Run != nil && view.Run.Need != nil {
		run = "needs you"
	} else if view.Run != nil {
		run = string(view.Run.Status)
	}
	checks := string(view.Verification)
	if view.Result != nil && len(view.Result.Flags) > 0 {
		checks += ", flagged"
	}
	if len(view.Stale) > 0 {
		checks += ", stale"
	}
	return []string{view.ID.Short(), string(view.Status), run, checks, inert.Line(string(view.Purpose), 60)}
}

func shortIDs(ids []schemas.ID) string {
	var short []string
	for _, id := range ids {
		short = append(short, id.Short())
	}
	return strings.Join(short, ", ")
}
