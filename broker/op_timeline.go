package broker

import (
	"cmp"
	"context"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/records/timeline"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/files"
)

// threadOf finds the work that a request names. Its steps show the conversation and every file, so the requester must
// be able to read those.
func threadOf(req *access.Request, v *records.View, named schemas.Thread) (records.Thread, error) {
	talks := req.Stack.Check(policy.Action{Operation: schemas.OpConversationRead})
	if err := cmp.Or(talks, req.ReadsFiles(v, req.Scope)); err != nil {
		return records.Thread{}, err
	}
	switch {
	case (named.TaskID == "") == (named.AgentID == ""):
		return records.Thread{}, refuse.Invalid("name either a task or an agent")
	case named.AgentID != "":
		return records.Thread{Scope: req.Scope, AgentID: named.AgentID}, nil
	}
	run, err := req.RunOf(v, named.TaskID)
	return records.ThreadOf(run), err
}

// filesKept refuses a workspace whose snapshots this host does not have.
func filesKept(v *records.View, scope schemas.Scope) error {
	workspace, err := policy.Find[schemas.Workspace](v.Records, scope, scope.WorkspaceID)
	if err == nil && v.Storages.OrZero(workspace.Payload.StorageID).Pruned {
		const text = "the files of %s were pruned; `mosaic task steps` still lists its steps, " +
			"and `mosaic task diff` shows its result"
		return schemas.Refuse(schemas.ReasonRetired, text, scope)
	}
	return cmp.Or(err, v.Hosts.Local(scope))
}

func readTimeline(ctx context.Context, c *call, p schemas.ReadTimeline) (any, error) {
	if _, err := c.admit(ctx, nil); err != nil {
		return nil, err
	}
	var answer schemas.Timeline
	var step *timeline.Step
	var editions []files.Edition
	err := c.Journal.Read(ctx, func(v *records.View) error {
		thread, err := threadOf(c.Request, v, p.Thread)
		if err != nil {
			return err
		}
		if p.View == schemas.ViewCandidates {
			answer.Candidates = v.Runs.Candidates(v.Runs.OrZero(thread.RunID))
			return nil
		}
		past := timeline.Read(v, thread)
		switch p.View {
		case schemas.ViewTimeline:
			answer.Steps = past.Describe()
			return nil
		case schemas.ViewStepDiff:
			step, err = past.Step(p.Step)
		case schemas.ViewVersion:
			editions, err = editionsAround(past, p)
		default:
			editions, err = editionsOf(past)
		}
		return cmp.Or(err, filesKept(v, c.Scope))
	})
	if err != nil {
		return nil, err
	}
	history := c.Supervisor.Disk.History()
	if p.View == schemas.ViewVersion && len(p.Paths) > 0 {
		answer.Version, err = history.Version(ctx, editions, p.Paths[0], string(p.Blob))
		return answer, err
	}
	if step != nil {
		answer.Diff, err = diffOf(ctx, history, step)
	}
	for i := 0; editions != nil && i < len(p.Paths) && err == nil; i++ {
		var blamed schemas.BlamedFile
		blamed, err = history.Blame(ctx, editions, p.Paths[i])
		answer.Blame = append(answer.Blame, blamed)
	}
	return answer, err
}

func diffOf(ctx context.Context, history files.History, step *timeline.Step) (*schemas.StepDiff, error) {
	if len(step.Changes) == 0 {
		return &schemas.StepDiff{Step: step.Number}, nil
	}
	diff, err := history.Diff(ctx, step.Changes[0].Before, step.Changes[len(step.Changes)-1].After)
	diff.Step = step.Number
	return &diff, err
}

// editionsOf lists the states that led to the latest result or, with none, to the files as they are.
func editionsOf(past *timeline.Timeline) (editions []files.Edition, err error) {
	last := past.Submitted
	if last.Snapshot == "" {
		last = past.Now
	}
	for _, version := range past.VersionsTo(last) {
		edition := files.Edition{Snapshot: version.Snapshot}
		if version.By != nil {
			edition.Step = version.By.Number
		}
		editions = append(editions, edition)
	}
	if editions == nil {
		return nil, refuse.Missing("the work has not begun, so it has no files yet")
	}
	return editions, nil
}

// editionsAround lists the states in which a version of a file is to be looked for.
func editionsAround(past *timeline.Timeline, p schemas.ReadTimeline) ([]files.Edition, error) {
	if p.Step == 0 {
		return editionsOf(past)
	}
	step, err := past.Step(p.Step)
	if err != nil || len(step.Changes) == 0 {
		return nil, err
	}
	if p.Before {
		return []files.Edition{{Snapshot: step.Changes[0].Before}}, nil
	}
	return []files.Edition{{Snapshot: step.Changes[len(step.Changes)-1].After}}, nil
}
