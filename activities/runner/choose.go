package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// choose has a run go on from the result of its best candidate. That request moves the run to its next step.
func choose(ctx context.Context, s *runStep) error {
	candidates, err := records.Get(ctx, s.journal, func(v *records.View) ([]schemas.Candidate, error) {
		return v.Runs.Candidates(s.Run), nil
	})
	if err != nil {
		return err
	}
	best := slices.IndexFunc(candidates, func(c schemas.Candidate) bool { return c.Rank == 1 })
	if best < 0 {
		return s.fail(ctx, "", noWinner(s.TaskRef.ID, candidates))
	}
	_, err = s.ask.RewindWorkspace(ctx, client.In(s.Scope), schemas.RewindWorkspace{
		Thread:    schemas.Thread{TaskID: s.TaskRef.ID},
		Candidate: candidates[best].TaskID,
	})
	return err
}

func noWinner(task schemas.ID, candidates []schemas.Candidate) string {
	var causes []string
	for _, candidate := range candidates {
		if candidate.Status != schemas.RunCompleted && candidate.Note != "" {
			causes = values.Union(causes, inert.Line(candidate.Note, 400))
		}
	}
	text := fmt.Sprintf("no candidate has a result that changes anything; `mosaic task compare %s` shows each", task.Short())
	if causes == nil {
		return text
	}
	return text + ". They ended with: " + strings.Join(causes, "; ")
}

// siblingsBaseline returns the baseline that another candidate for the same task has taken, or nil. If none has, the
// others wait until done is called.
func siblingsBaseline(ctx context.Context, s *runStep) (taken *schemas.Baseline, done func(), err error) {
	done, err = s.lockBaseline(ctx, string(s.LeadID))
	if err != nil {
		return nil, nil, err
	}
	err = s.journal.Read(ctx, func(v *records.View) error {
		for _, sibling := range v.Runs.Competing(v.Runs.Known(s.LeadID)) {
			if taken == nil && sibling.Baseline != nil {
				taken = new(*sibling.Baseline)
			}
		}
		return nil
	})
	if err != nil {
		done()
	}
	return taken, done, err
}
