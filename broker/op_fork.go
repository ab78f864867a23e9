package broker

import (
	"cmp"
	"context"

	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/records/timeline"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/files"
)

const forkNews = "This is a fork of earlier work, with the files as they stood at this point of the conversation. " +
	"Ignored files and your home folder are new: they have only what the project's set-up makes."

// forkRun makes the new task's files first, and then all its records in one transaction.
func forkRun(ctx context.Context, c *call, p schemas.ForkRun) (any, error) {
	if err := c.preflight(ctx); err != nil {
		return nil, err
	} else if c.Replayed {
		return c.admit(ctx, nil)
	}
	var original schemas.Run
	next, err := records.Get(ctx, c.Journal, func(v *records.View) (*continuation, error) {
		thread, err := threadOf(c.Request, v, schemas.Thread{TaskID: p.TaskID})
		if err != nil {
			return nil, err
		}
		original = v.Runs.Known(thread.RunID)
		past := timeline.Read(v, thread)
		step, err := past.Step(p.Step)
		if err := cmp.Or(mayGoBack(original), filesKept(v, c.Scope), err); err != nil {
			return nil, err
		}
		next, err := continuationAt(c, v, past, step.Moment)
		if err == nil && next.was.LocalRef != nil {
			_, err = c.Readable(v, *next.was.LocalRef)
		}
		return next, err
	})
	if err != nil {
		return nil, err
	}
	id := schemas.NewID()
	scope := taskScope(c.Scope, id)
	return next.makeFiles(ctx, c, scope, "", func(tx *records.Tx, seeded files.Seeded) error {
		m := c.compose(tx)
		m.policyRef = tx.Workspaces.Known(c.Scope).Payload.PolicyRef
		seed := schemas.Run{ID: schemas.NewID(), Source: schemas.RunSource{Kind: schemas.FromPerson}}
		task := m.orderAs(id, c.Scope.Project(), schemas.OrderRun{Template: templateOfFork(tx.View, original, p)}, seed)
		if m.err != nil {
			return m.err
		}
		next.answer.TaskRef = &task
		next.record(tx, scope, seeded, c.Principal(), forkNews)
		run := tx.Runs.Known(seed.ID)
		if p.Text != "" {
			tx.Remarks.Add(run, schemas.RemarkRevision, c.Principal(), string(p.Text))
		}
		event := next.event(tx, next.isFinished(p.Text))
		event.CheckOnly = event.Finished
		return tx.Runs.Advance(run, event)
	})
}

func mayGoBack(run schemas.Run) error {
	if run.Planning != nil {
		return refuse.Invalid("task %s proposes a plan, and cannot go back; ask for another", run.TaskRef.ID.Short())
	}
	return nil
}

// templateOfFork repeats a task's terms. A fork serves no mission, so it takes over what its missions restrict.
func templateOfFork(v *records.View, run schemas.Run, p schemas.ForkRun) schemas.Template {
	task := v.Tasks.Known(run.TaskRef).Payload
	template := schemas.Template{
		Purpose:      task.Purpose,
		Criteria:     task.Criteria,
		Restrictions: policy.RestrictionsOf(v.Records, task),
		Capabilities: task.Capabilities,
		AgentID:      run.AgentID,
		Terms:        withoutPullRequest(run.Terms),
	}
	template.Model = cmp.Or(p.Model, run.Model)
	template.Budget = p.Budget.Or(*cmp.Or(run.OwnBudget, &run.Budget))
	return template
}
