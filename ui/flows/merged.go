package flows

import (
	"context"
	"slices"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Merges finds the results that a branch has taken in without Mosaic, and records that they have landed.
type Merges struct {
	API      client.Operations
	Download Download
	Checkout checkout.Checkout
	// Target needs no tree.
	Target checkout.Target
}

// Record returns the tasks that it has recorded. A result about which anything is in doubt is left as it is.
func (m Merges) Record(ctx context.Context, results []schemas.Mergeable) (landed []schemas.ID) {
	// On one of Mosaic's own branches, the person is only trying a result.
	if m.Target.Branch == "" || m.Target.IsMosaics() {
		return nil
	}
	results = slices.DeleteFunc(slices.Clone(results), func(r schemas.Mergeable) bool {
		return string(r.Base) == m.Target.Commit
	})
	if len(results) == 0 {
		return nil
	}
	var tasks []schemas.ID
	for _, result := range results {
		tasks = append(tasks, result.TaskRef.ID)
	}
	arrivals, _ := m.Checkout.Rounds().Arrived(ctx, m.Target.Commit, tasks) // with none, the patches still tell
	changed := map[schemas.GitObject][]string{}
	for _, result := range results {
		commit := Arrivals(arrivals).Commit(result.TaskRef.ID, result.GitTree)
		if commit == "" && m.hasPatch(ctx, result, changed) {
			commit = m.Target.Commit
		}
		if commit != "" && m.record(ctx, result, commit) == nil {
			landed = append(landed, result.TaskRef.ID)
		}
	}
	return landed
}

// hasPatch finds a result that was applied as a patch, or copied. Changed keeps what differs from each base.
func (m Merges) hasPatch(ctx context.Context, result schemas.Mergeable, changed map[schemas.GitObject][]string) bool {
	base := string(result.Base)
	if _, known := changed[result.Base]; !known {
		changed[result.Base], _ = m.Checkout.Log().Changed(ctx, base, m.Target.Commit) // a base that it lacks gives none
	}
	untouched := func(path string) bool { return !slices.Contains(changed[result.Base], schemas.Path(path).Name()) }
	if result.PatchRef.Bytes > maxPreviewBytes || slices.ContainsFunc(result.Paths, untouched) {
		return false
	}
	return m.Checkout.Rounds().HasApplied(ctx, m.Target.Commit, base, m.Download(ctx, result.Scope, &result.PatchRef))
}

func (m Merges) record(ctx context.Context, result schemas.Mergeable, commit string) error {
	return m.API.LandTask(ctx, client.In(result.Scope), schemas.LandTask{
		TaskRef: result.TaskRef,
		Tree:    result.Tree,
		Branch:  schemas.Label(inert.Line(m.Target.Branch, checkout.MaxName)),
		Commit:  schemas.GitObject(commit),
		Done:    true,
	})
}

// MergeablesOf lists the results of some tasks that wait for a person.
func MergeablesOf(tasks ...schemas.TaskView) (results []schemas.Mergeable) {
	for _, task := range tasks {
		waits := task.Standing.Awaits == schemas.PartyPerson && (task.Run == nil || task.Run.Status.Ended())
		if result := schemas.MergeableOf(task.Ref, task.Result); result != nil && waits && !task.EarlierRound {
			results = append(results, *result)
		}
	}
	return results
}

// MergeablesAmong lists the results that some needs are about.
func MergeablesAmong(needs []schemas.Need) (results []schemas.Mergeable) {
	for _, need := range needs {
		if need.Result != nil {
			results = append(results, *need.Result)
		}
	}
	return results
}
