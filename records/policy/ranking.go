package policy

import (
	"cmp"
	"slices"

	"github.com/mosaic-agents/mosaic/schemas"
)

// Rank gives a rank to each candidate that has ended with a change. The earlier of two that are alike goes first.
func Rank(candidates []schemas.Candidate) {
	var ranked []*schemas.Candidate
	for i, c := range candidates {
		if c.Status.Ended() && c.Files > 0 {
			ranked = append(ranked, &candidates[i])
		}
	}
	slices.SortStableFunc(ranked, func(a, b *schemas.Candidate) int {
		return cmp.Or(
			cmp.Compare(checksPlace[a.Verification], checksPlace[b.Verification]),
			cmp.Compare(verdictPlace[a.Verdict], verdictPlace[b.Verdict]),
			cmp.Compare(testsPlace(a.Tests), testsPlace(b.Tests)),
			cmp.Compare(a.Flags, b.Flags),
			cmp.Compare(a.Added+a.Deleted, b.Added+b.Deleted),
			cmp.Compare(a.Files, b.Files),
		)
	})
	for i, c := range ranked {
		c.Rank = i + 1
	}
}

// In each of these, the lower place is the better.
var (
	checksPlace  = map[schemas.Verification]int{schemas.ChecksPending: 1, schemas.ChecksFailed: 2}
	verdictPlace = map[schemas.Judgement]int{schemas.Accept: -1, schemas.Reject: 1}
)

func testsPlace(tests *schemas.Tests) int {
	switch {
	case tests == nil:
		return 0
	case tests.OriginalsPass != nil && !*tests.OriginalsPass:
		return 1
	case tests.FailWithoutFix != nil && *tests.FailWithoutFix:
		return -1
	}
	return 0
}
