package broker

import (
	"cmp"
	"context"
	"slices"

	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/records/timeline"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/files"
)

// What the agent is told.
const (
	rewindNews = "The work was taken back to this point of the conversation, and the files are as they stood here. " +
		"Ignored files and your home folder were not taken back, so they may hold what later work left."
	choiceNews = "Your work was chosen among several attempts at this task, and is now in a new workspace. " +
		"Ignored files and your home folder are not the ones that you left."
)

// rewindWorkspace makes the new files beside the old, and then moves the workspace and the conversation in the one
// transaction that also queues the run. So a failure or a crash leaves all as it was.
func rewindWorkspace(ctx context.Context, c *call, p schemas.RewindWorkspace) (any, error) {
	if err := c.preflight(ctx); err != nil {
		return nil, err
	} else if c.Replayed {
		return c.admit(ctx, nil)
	}
	r := rewind{call: c, p: p}
	if err := c.Journal.Read(ctx, r.prepare); err != nil {
		return nil, err
	}
	if r.leaves.ID != "" { // its ignored files come along, so they must be there
		if _, _, err := c.Supervisor.Workspaces.Open(ctx, c.Scope); err != nil {
			return nil, err
		}
		if err := c.Journal.Read(ctx, r.noteFiles); err != nil {
			return nil, err
		}
	}
	return r.next.makeFiles(ctx, c, c.Scope, r.leaves.ID, r.adopt)
}

type rewind struct {
	call *call
	p    schemas.RewindWorkspace

	thread records.Thread
	// leaves is the storage that the workspace has, if any.
	leaves records.Storage
	next   *continuation
	// winner is the candidate that it goes to, if it does.
	winner schemas.Run
}

func (r *rewind) prepare(v *records.View) (err error) {
	c := r.call
	if r.thread, err = threadOf(c.Request, v, r.p.Thread); err != nil {
		return err
	}
	if err := cmp.Or(r.check(v), filesKept(v, c.Scope), r.idle(v), r.noteFiles(v)); err != nil {
		return err
	}
	past := timeline.Read(v, r.thread)
	moment, err := r.target(v, past)
	if err != nil {
		return err
	}
	if run, hasRun := v.Runs.Get(r.thread.RunID); hasRun && v.Publications.TookInAfter(run, moment.Seq) {
		const text = "someone has pushed to the task's pull request since then, and going back would undo their work; " +
			"`mosaic task fork %s --at N` goes on from there in a new task"
		return refuse.Conflict(text, run.TaskRef.ID.Short())
	}
	r.next, err = continuationAt(c, v, past, moment)
	return err
}

func (r *rewind) noteFiles(v *records.View) error {
	r.leaves = v.Storages.OrZero(v.Workspaces.Known(r.call.Scope).Payload.StorageID)
	return nil
}

func (r *rewind) check(v *records.View) error {
	c, p := r.call, r.p
	targets := slices.DeleteFunc([]bool{p.Step > 0, p.Undo, p.Candidate != ""}, func(given bool) bool { return !given })
	switch {
	case c.Principal().Kind != schemas.Human:
		return refuse.Forbidden("work is rewound by a person")
	case len(targets) != 1:
		return refuse.Invalid("name a step or a candidate, or else ask for an undo")
	case p.TaskID == "" && (p.Text != "" || p.Candidate != ""):
		return refuse.Invalid("a text or a candidate goes only with a task")
	}
	for _, run := range v.Runs.List(records.Filter{Scope: c.Scope}) {
		if p.TaskID == "" && run.AgentID == p.AgentID {
			const text = "these are the files of task %[1]s; `mosaic task rewind %[1]s --to N` takes them back"
			return refuse.Invalid(text, run.TaskRef.ID.Short())
		}
	}
	writes := c.Stack.Check(policy.OnPath(c.Operation, "", schemas.WriteAccess))
	return cmp.Or(writes, mayGoBack(v.Runs.OrZero(r.thread.RunID)))
}

// idle refuses while anything could change the files or the conversation.
func (r *rewind) idle(v *records.View) error {
	open := records.Filter{Scope: r.call.Scope, Unsettled: true}
	for _, run := range v.Runs.List(open) {
		if run.ID != r.call.RunID {
			const text = "task %[1]s is being worked on; try again after `mosaic task wait %[1]s` or `mosaic task cancel %[1]s`"
			return refuse.Conflict(text, run.TaskRef.ID.Short())
		}
	}
	for _, e := range v.Executions.List(open) {
		if e.Engine {
			const text = "agent %s is still active here; try again after `mosaic execution stop %s`"
			return refuse.Conflict(text, e.AgentID, e.ID.Short())
		}
	}
	if len(v.Commands.List(open))+len(v.FileChanges.List(open)) > 0 {
		return refuse.Conflict("a command is running here, or waits to be settled; see `mosaic recover list`")
	}
	return nil
}

func (r *rewind) target(v *records.View, past *timeline.Timeline) (timeline.Moment, error) {
	switch {
	case r.p.Candidate != "":
		return r.resultOfCandidate(v)
	case r.p.Undo && past.Left.Snapshot == "":
		return timeline.Moment{}, refuse.Missing("there is no rewind to take back")
	case r.p.Undo:
		return past.Left, nil
	}
	step, err := past.Step(r.p.Step)
	if err != nil {
		return timeline.Moment{}, err
	}
	return step.Moment, nil
}

func (r *rewind) resultOfCandidate(v *records.View) (timeline.Moment, error) {
	lead := v.Runs.Known(r.thread.RunID)
	for i, candidate := range v.Runs.Candidates(lead) {
		if candidate.TaskID != r.p.Candidate {
			continue
		}
		if candidate.Rank == 0 {
			return timeline.Moment{}, refuse.Invalid("candidate %d has no result that changes anything", i+1)
		}
		r.winner = v.Runs.Competing(lead)[i]
		return timeline.Read(v, records.ThreadOf(r.winner)).Submitted, nil
	}
	return timeline.Moment{}, refuse.Missing("task %s has no candidate %s", r.p.TaskID.Short(), r.p.Candidate.Short())
}

func (r *rewind) adopt(tx *records.Tx, seeded files.Seeded) error {
	c := r.call
	now := tx.Storages.OrZero(tx.Workspaces.Known(c.Scope).Payload.StorageID)
	if now.ID != r.leaves.ID || now.Snapshot != r.leaves.Snapshot {
		return schemas.Refuse(schemas.ReasonStaleRevision, "the files were changed meanwhile; look, and try again")
	}
	if err := r.idle(tx.View); err != nil {
		return err
	}
	news := rewindNews
	if r.winner.ID != "" {
		news = choiceNews
	}
	r.next.record(tx, c.Scope, seeded, c.Principal(), news)
	if r.thread.RunID == "" {
		return nil
	}
	return r.goOn(tx)
}

// goOn queues the run, unless that is asking itself.
func (r *rewind) goOn(tx *records.Tx) error {
	c := r.call
	run := tx.Runs.Known(r.thread.RunID)
	task := tx.Tasks.Known(run.TaskRef)
	r.next.answer.TaskRef = new(task.Ref())
	if tx.Tasks.Landing(task).Done() {
		r.next.answer.NotUndone = append(r.next.answer.NotUndone, "its result has landed")
	}
	finished := r.next.isFinished(r.p.Text)
	checkOnly := r.winner.Status != schemas.RunCompleted
	if c.RunID == "" {
		_, submitted := tx.Tasks.Result(run.TaskRef)
		finished = finished && submitted && policy.SamePlan(tx.Records, run.TaskRef, task.Ref())
		checkOnly = finished
		m := c.compose(tx)
		retry := schemas.RetryRun{TaskID: task.ID, Text: r.p.Text, Budget: r.p.Budget, CheckOnly: checkOnly}
		m.part(in(c.Scope, schemas.OpRunRetry), retry)
		if m.err != nil {
			return m.err
		}
	}
	event := r.next.event(tx, finished)
	event.CheckOnly = checkOnly
	// Whatever moment it goes to, the candidate is the one that this came of.
	for _, stretch := range tx.Storages.Line(r.thread) {
		if source := tx.Runs.OrZero(stretch.RunID); source.LeadID == run.ID {
			event.Winner = &source
		}
	}
	if c.RunID != "" {
		return tx.Runs.Advance(run, policy.Chose{WentBack: event})
	}
	return tx.Runs.Advance(tx.Runs.Known(run.ID), event)
}
