package policy

import (
	"math/rand/v2"
	"testing"

	"github.com/mosaic-agents/mosaic/schemas"
)

func TestEachGroundOfARankOutweighsAllThatFollow(t *testing.T) {
	proven := &schemas.Tests{FailWithoutFix: new(true), OriginalsPass: new(true)}
	breaking := &schemas.Tests{FailWithoutFix: new(true), OriginalsPass: new(false)}
	const passed, failed = schemas.ChecksPassed, schemas.ChecksFailed
	// Each is better than the one before in all but the one ground that puts it lower.
	candidates := []schemas.Candidate{
		{Verification: passed, Verdict: schemas.Accept, Tests: breaking, Flags: 9, Added: 900},
		{Verification: passed, Tests: proven, Flags: 8, Added: 800},
		{Verification: passed, Flags: 1, Added: 700},
		{Verification: passed, Flags: 2, Added: 50, Deleted: 50},
		{Verification: passed, Flags: 2, Added: 1, Deleted: 100},
		{Verification: passed, Tests: breaking, Added: 3},
		{Verification: passed, Verdict: schemas.Reject, Tests: proven, Added: 2},
		{Verification: failed, Verdict: schemas.Accept, Tests: proven, Added: 1},
	}
	for i := range candidates {
		candidates[i].Candidate = i + 1
		candidates[i].Status = completed
		candidates[i].Files = 1
	}
	unchanged := schemas.Candidate{Status: completed, Verification: passed, Verdict: schemas.Accept}
	atWork := schemas.Candidate{Status: running, Verification: passed, Verdict: schemas.Accept, Files: 1}
	candidates = append(candidates, unchanged, atWork)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(candidates), func(i, j int) {
		candidates[i], candidates[j] = candidates[j], candidates[i]
	})
	Rank(candidates)
	for _, c := range candidates {
		if c.Rank != c.Candidate {
			t.Errorf("rank %d for %+v", c.Rank, c)
		}
	}
}
