package records

import (
	"slices"

	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Competing lists the runs of a run's candidates, if it has any.
func (r Runs) Competing(lead schemas.Run) (candidates []schemas.Run) {
	if lead.Contest == nil {
		return nil
	}
	for _, id := range lead.Contest.Candidates {
		candidates = append(candidates, r.Known(id))
	}
	return candidates
}

// AwaitsCandidates reports whether a run is to choose among candidates, of which some are still at work.
func (r Runs) AwaitsCandidates(lead schemas.Run) bool {
	atWork := func(candidate schemas.Run) bool { return !candidate.Status.Ended() }
	return lead.Contest.Undecided() && slices.ContainsFunc(r.Competing(lead), atWork)
}

// Candidates compares a run's candidates, in the order in which they were queued.
func (r Runs) Candidates(lead schemas.Run) (all []schemas.Candidate) {
	for i, run := range r.Competing(lead) {
		candidate := schemas.Candidate{
			Candidate:  i + 1,
			Chosen:     run.ID == lead.Contest.Winner,
			TaskID:     run.TaskRef.ID,
			Model:      run.Model,
			Status:     run.Status,
			Note:       r.v.Artifacts.Text(run.NoteRef),
			Usage:      r.v.Spending.Usage(run.ID),
			DurationMs: r.timeAtWork(run),
		}
		for _, e := range r.v.Executions.List(Filter{Parent: run.ID}) {
			if e.Started != nil && e.AgentID == run.AgentID {
				candidate.Model = e.Started.Model
			}
		}
		r.judge(&candidate, r.v.Tasks.Known(run.TaskRef))
		all = append(all, candidate)
	}
	policy.Rank(all)
	return all
}

func (r Runs) judge(candidate *schemas.Candidate, task schemas.Typed[schemas.Task]) {
	result, submitted := r.v.Tasks.Result(task.Ref())
	if !submitted {
		candidate.Verification = policy.Verify(task.Payload.Criteria, nil)
		return
	}
	candidate.Verification = policy.Verify(task.Payload.Criteria, &result)
	candidate.Tests = result.Tests()
	candidate.Flags = len(result.Flags)
	if task.Payload.Status == schemas.WorkAccepted {
		candidate.Verdict = schemas.Accept
	} else if _, rejected := r.v.Tasks.rejection(task.Ref()); rejected {
		candidate.Verdict = schemas.Reject
	}
	addsNothing := func(prerequisite schemas.Layer) bool { return prerequisite.GitTree == result.GitTree }
	if !slices.ContainsFunc(result.BuildsOn, addsNothing) {
		candidate.Files = result.FileCount
		candidate.Added = result.Added
		candidate.Deleted = result.Deleted
	}
}

// timeAtWork sums the time for which a run was running, up to its latest change.
func (r Runs) timeAtWork(run schemas.Run) (milliseconds int64) {
	changes := r.v.Entries.List(EntryFilter{Scope: run.Scope, Types: []schemas.EntryType{schemas.EntryRunChanged}})
	for i := 1; i < len(changes); i++ {
		if BodyOf[schemas.Run](r.v, changes[i-1]).Status == schemas.RunRunning {
			milliseconds += max(0, changes[i].Time.Time().Sub(changes[i-1].Time.Time()).Milliseconds())
		}
	}
	return milliseconds
}

// endContest cancels the candidates that are still at work for a run that has ended.
func (w RunWriter) endContest(lead schemas.Run) error {
	for _, candidate := range w.Competing(lead) {
		if candidate.Status.Ended() {
			continue
		}
		if err := w.Advance(candidate, policy.Cancelled{}); err != nil {
			return err
		}
	}
	return nil
}
