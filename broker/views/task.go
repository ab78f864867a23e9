package views

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mosaic-agents/mosaic/broker/presence"
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/briefing"
)

func (w Viewer) TaskView(v *records.View, task schemas.Typed[schemas.Task]) schemas.TaskView {
	view := schemas.TaskView{
		ID: task.ID, Status: task.Payload.Status, Project: task.Scope.ProjectID, Workspace: task.Scope.WorkspaceID,
		Purpose: task.Payload.Purpose, Criteria: task.Payload.Criteria, Ref: task.Ref(), AdHoc: task.Payload.AdHoc,
	}
	created := records.Known[schemas.Task](v, schemas.RecordRef{
		Kind:     task.Kind,
		ID:       task.ID,
		Scope:    task.Scope,
		Revision: 1,
	})
	view.CreatedAt = created.CreatedAt
	view.Restrictions = task.Payload.Restrictions
	view.Capabilities = task.Payload.Capabilities
	run, hasRun := v.Runs.OfTask(task.Ref())
	facts := w.factsOf(v, task, run)
	view.Standing = policy.TaskStanding(facts)
	if result := facts.Result; result != nil {
		view.Result = result
		view.Tests = result.Tests()
		view.Workspace = result.Scope.WorkspaceID
		view.Stale = facts.Stale
		view.Unchanged = result.FileCount == 0 && !view.AdHoc
		view.Landing = facts.Landed
		view.Summary = w.summaryOf(v, *result, run)
		view.EarlierRound = policy.FromEarlierRound(run, facts.Verification) && !v.Tasks.Delivered(task)
	}
	if mission := task.Payload.MissionRef; mission != nil {
		view.MissionID = mission.ID
	}
	for _, prerequisite := range task.Payload.Dependencies {
		view.After = append(view.After, prerequisite.ID)
	}
	view.Verification = policy.Verify(task.Payload.Criteria, view.Result)
	if hasRun && w.May(v, w.Operation, run.Scope) {
		id := w.Journal.WorkflowID(records.RunWorkflow, run.ID)
		view.Workspace = run.Scope.WorkspaceID
		view.Run = &schemas.RunView{
			Status:      facts.Run,
			Step:        run.Step,
			Attempts:    run.Attempts,
			MaxAttempts: run.MaxAttempts,
			AgentID:     run.AgentID,
			ReviewerID:  run.ReviewerID,
			Model:       run.Model,
			Folder:      run.Folder,
			Priority:    run.Priority,
			NotBefore:   run.NotBefore,
			Note:        facts.Note,
			Reason:      run.Reason,
			GaveUp:      run.GaveUp,
			Cold:        run.Cold,
			CheckOnly:   run.CheckOnly,
			Endpoints:   run.Endpoints,
			Usage:       v.Spending.Usage(run.ID),
			Interrupted: len(v.Commands.Interrupted(records.Filter{Scope: run.Scope})),
			BlockedBy:   v.Commands.Undecided(run.Scope),
			Host:        v.Hosts.OfWorkspace(run.Scope),
			WorkflowID:  id,
			History:     w.History(id),
			Source:      run.Source,
			Origin:      originOf(v, run),
			Budget:      run.Budget,
			Need:        facts.Hold,
			Class:       cmp.Or(run.Failure, &schemas.Failure{}).Class,
			MissionID:   cmp.Or(run.Planning, &schemas.Planning{}).MissionID,
		}
		if !run.Status.Ended() {
			view.Run.Budget = run.BudgetUnder(w.Settings.Now().TaskBudget)
		}
		workspace := v.Workspaces.Known(run.Scope)
		view.Base = cmp.Or(workspace.Payload.Source, &schemas.Source{}).Commit
		view.Stale = values.Union(view.Stale, v.Tasks.Stale(workspace.Payload.Prerequisites())...)
		// A verdict is never shown beside a commit that its checks did not run on.
		if moved := view.Result != nil && !view.Result.StandsOn(workspace.Payload); moved && v.Tasks.Delivered(task) {
			view.Base = view.Result.Base
		} else if moved {
			view.Verification = policy.Verify(task.Payload.Criteria, nil)
			view.Tests = nil
		}
		if run.Status == schemas.RunFailed && run.Failure != nil {
			view.Run.BadKey = run.Failure.Account
		} else if q, open := v.Questions.Get(run.ID); open && q.AnsweredBy == nil {
			view.Run.QuestionID = QuestionID(q)
			view.Run.Asked = q.Endpoints
			if w.May(v, schemas.OpRunAnswer, run.Scope) {
				view.Run.Question = v.Artifacts.Text(q.TextRef)
			}
		}
		w.linkToForge(v, run, &view)
		view.Run.Baseline = run.Baseline
		view.Run.Unread = w.unread(v, run)
		view.Run.WaitsFor = facts.WaitsFor
	}
	return view
}

// summaryOf gives the agent's account of a result. The result's own copy may be cut short, and the whole of it is
// part of the conversation.
func (w Viewer) summaryOf(v *records.View, result schemas.Result, run schemas.Run) string {
	if result.SummaryRef == nil || !w.May(v, schemas.OpAuditRead, result.Scope) {
		return ""
	}
	longer := run.SummaryRef != nil && run.SummaryRef.Bytes > briefing.MaxExcerpt
	if longer && run.Step != schemas.StepSubmit && w.May(v, schemas.OpConversationRead, result.Scope) {
		return strings.TrimSpace(v.Artifacts.Text(run.SummaryRef))
	}
	return v.Artifacts.Text(result.SummaryRef)
}

// roundsBefore lists the results that a task had before this one, which may be nil.
func roundsBefore(v *records.View, result *schemas.Result) (rounds []schemas.Round) {
	if result == nil {
		return nil
	}
	all := v.Tasks.Rounds(result.TaskRef)
	for _, round := range all[:max(len(all)-1, 0)] {
		rounds = append(rounds, schemas.Round{
			Tree:        round.Tree,
			Base:        round.Base,
			GitTree:     round.GitTree,
			SubmittedAt: round.SubmittedAt,
			PatchRef:    round.PatchRef,
			ObjectsRef:  round.ObjectsRef,
			SummaryRef:  round.SummaryRef,
		})
	}
	return rounds
}

// withdrawnFrom lists the files that earlier results on the same commit changed, and that this one leaves alone.
func withdrawnFrom(v *records.View, result *schemas.Result) (paths []string) {
	if result == nil || result.FileCount > len(result.Files) {
		return nil
	}
	known := map[string]bool{}
	for _, file := range result.Files {
		known[file.Path] = true
		known[file.OldPath] = true
	}
	for _, round := range v.Tasks.Rounds(result.TaskRef) {
		for _, file := range round.Files {
			if round.Base == result.Base && !known[file.Path] && len(paths) < schemas.MaxListItems {
				known[file.Path] = true
				paths = append(paths, file.Path)
			}
		}
	}
	return paths
}

// StatusOf gives a run's status as it is shown. One that waited for an answer or a call records no change
// until it has a slot, and is queued from the moment that it awaits nothing.
func StatusOf(v *records.View, run schemas.Run) schemas.RunStatus {
	if policy.WaitsForPerson(run.Status) {
		return cmp.Or(v.Runs.WaitsFor(run.ID), schemas.RunQueued)
	}
	return run.Status
}

const unknownEffect = "a command was interrupted, and what it did elsewhere is unknown"

// needOf says what a run that has not ended waits for a person to do, or nil.
func (w Viewer) needOf(v *records.View, run schemas.Run, task schemas.Typed[schemas.Task]) *schemas.Need {
	need := func(kind schemas.NeedKind, subject schemas.ID, text, next string) *schemas.Need {
		return &schemas.Need{
			Kind:    kind,
			Scope:   run.Scope,
			Subject: subject,
			TaskID:  task.ID,
			Text:    text,
			Next:    "mosaic " + next + " " + subject.Short(),
		}
	}
	if run.Status.Ended() {
		return nil
	} else if host := v.Hosts.OfWorkspace(run.Scope); v.Hosts.Away(host) {
		return &schemas.Need{
			Kind:    schemas.NeedHost,
			Scope:   run.Scope,
			Subject: host,
			TaskID:  task.ID,
			Text:    presence.Absence(v, host),
			Next:    "mosaic host list",
		}
	} else if command := v.Commands.Undecided(run.Scope); command != "" {
		return need(schemas.NeedRecovery, command, unknownEffect, "recover show")
	}
	for _, call := range v.Calls.List(records.Filter{Parent: run.ID, Unsettled: true}) {
		blocks := run.Status == schemas.RunWaitingApproval || call.Status == schemas.CallUnknown
		if need := policy.CallNeed(call); need != nil && blocks {
			return need
		}
	}
	q, open := v.Questions.Get(run.ID)
	if open && q.AnsweredBy == nil && policy.WaitsForPerson(run.Status) {
		asked := need(schemas.NeedAnswer, task.ID, "its agent has a question", "task answer")
		asked.QuestionID = QuestionID(q)
		asked.Next += " TEXT --question " + asked.QuestionID.Short()
		if len(q.Endpoints) > 0 {
			// The text may be shown cut short, so the command names all that it grants.
			endpoints := shellWords(q.Endpoints)
			asked.Text = "its agent asks to reach " + endpoints
			asked.Next = "mosaic task allow-net " + task.ID.Short() + " " + endpoints
		}
		if w.May(v, schemas.OpRunAnswer, run.Scope) {
			asked.Text += ": " + v.Artifacts.Text(q.TextRef)
		}
		return asked
	} else if _, stuck := v.Tasks.Prerequisites(task.Payload); stuck != "" && v.Runs.Unstarted(run) {
		const text = "it waits for task %s, which has ended without a result to start from, or with a stale one"
		return need(schemas.NeedPrerequisite, stuck, fmt.Sprintf(text, stuck.Short()), "task show")
	}
	return w.needOfCandidates(v, run)
}

// shellWords quotes each IPv6 endpoint, whose brackets a shell would take for a pattern.
func shellWords(endpoints []schemas.Endpoint) string {
	words := make([]string, len(endpoints))
	for i, endpoint := range endpoints {
		words[i] = string(endpoint)
		if strings.HasPrefix(words[i], "[") {
			words[i] = "'" + words[i] + "'"
		}
	}
	return strings.Join(words, " ")
}

// eventsOf gives a run's changes of status, step and attempt.
func eventsOf(v *records.View, task schemas.RecordRef) (events []schemas.RunEvent) {
	// A task with no run matches no entry.
	current, _ := v.Runs.OfTask(task)
	var last schemas.RunEvent
	changes := records.EntryFilter{
		Scope:  current.Scope,
		Types:  []schemas.EntryType{schemas.EntryRunChanged},
		Latest: true,
		Limit:  schemas.MaxListItems,
	}
	for _, entry := range v.Entries.List(changes) {
		run := records.BodyOf[schemas.Run](v, entry)
		moved := run.Status != last.Status || run.Step != last.Step || run.Attempts != last.Attempt
		if run.ID == current.ID && moved {
			last = schemas.RunEvent{
				Time:    entry.Time,
				Status:  run.Status,
				Step:    run.Step,
				Attempt: run.Attempts,
				Note:    v.Artifacts.Text(run.NoteRef),
			}
			events = append(events, last)
		}
	}
	return events
}

func QuestionID(q schemas.Question) schemas.ID { return cmp.Or(q.ID, q.RunID) }

func (w Viewer) RunView(v *records.View, id schemas.ID) (schemas.TaskView, error) {
	run, err := w.RunOf(v, id)
	if err != nil {
		return schemas.TaskView{}, err
	}
	task, err := policy.Latest[schemas.Task](v.Records, run.TaskRef)
	return w.TaskView(v, task), err
}
