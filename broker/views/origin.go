package views

import (
	"fmt"
	"slices"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// originOf is nil for a run that is no fork, and has no part in a contest.
func originOf(v *records.View, run schemas.Run) *schemas.RunOrigin {
	if run.LeadID != "" {
		return &schemas.RunOrigin{CandidateFor: v.Runs.Known(run.LeadID).TaskRef.ID}
	}
	if contest := run.Contest; contest != nil {
		chosen := slices.Index(contest.Candidates, contest.Winner) + 1
		return &schemas.RunOrigin{Candidates: len(contest.Candidates), Chosen: chosen}
	}
	for _, storage := range v.Storages.In(run.Scope) {
		if from := storage.From; from != nil && from.Scope != run.Scope {
			return &schemas.RunOrigin{ForkOf: v.Runs.OrZero(from.RunID).TaskRef.ID, ForkStep: from.Step}
		}
	}
	return nil
}

// needOfCandidates gives the first thing that a person must do for a candidate, since its task waits for them all.
func (w Viewer) needOfCandidates(v *records.View, lead schemas.Run) *schemas.Need {
	for _, candidate := range v.Runs.Competing(lead) {
		if !w.May(v, w.Operation, candidate.Scope) {
			continue
		}
		if need := w.needOf(v, candidate, v.Tasks.Known(candidate.TaskRef)); need != nil {
			return need
		}
	}
	return nil
}

// readCandidates tells of each candidate that has begun or ended since the last reading.
func (s *story) readCandidates(v *records.View, lead schemas.Run) {
	for i, candidate := range v.Runs.Competing(lead) {
		notable := candidate.Status == schemas.RunRunning || candidate.Status.Ended()
		if !notable || s.candidates[i] == candidate.Status {
			continue
		}
		s.candidates[i] = candidate.Status
		s.lines = append(s.lines, schemas.Progress{
			Kind:    schemas.ProgressState,
			Text:    fmt.Sprintf("candidate %d (%s) is %s", i+1, candidate.TaskRef.ID.Short(), candidate.Status),
			Outcome: v.Artifacts.Text(candidate.NoteRef),
		})
	}
}
