package flows

import (
	"context"
	"io"
	"slices"

	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Download returns a function that streams an artifact, or nil if there is none.
type Download func(context.Context, schemas.Scope, *schemas.ArtifactRef) func(io.Writer) error

// OwnLayer gives a task's result in the form of the results that it builds on.
func OwnLayer(task schemas.TaskView) schemas.Layer {
	result := task.Result
	own := schemas.Layer{
		TaskRef:     &task.Ref,
		PatchRef:    result.PatchRef,
		ObjectsRef:  result.ObjectsRef,
		GitTree:     result.GitTree,
		SubmittedAt: result.SubmittedAt,
	}
	own.Source.Commit = result.Base
	for _, layer := range result.BuildsOn {
		own.After = append(own.After, layer.GitTree)
	}
	return own
}

// Change gives a result in the form that a checkout takes, with no message yet.
func (d Download) Change(ctx context.Context, layer schemas.Layer) checkout.Change {
	project := layer.TaskRef.Scope.Project()
	return checkout.Change{
		Owner:   checkout.TaskOwner(layer.TaskRef.ID),
		At:      layer.SubmittedAt.Time(),
		Base:    layer.Source.Commit,
		Tree:    layer.GitTree,
		Patch:   d(ctx, project, &layer.PatchRef),
		Objects: d(ctx, project, layer.ObjectsRef),
		After:   layer.After,
	}
}

// Arrivals has, for each task, its latest result that a branch has taken in.
type Arrivals map[schemas.ID]checkout.Arrival

// ArrivalsAt looks in a commit for the results of some tasks, and of those that they build on.
func ArrivalsAt(ctx context.Context, c checkout.Checkout, commit string, tasks ...schemas.TaskView) (Arrivals, error) {
	var ids []schemas.ID
	for _, task := range tasks {
		ids = append(ids, task.ID)
		for _, layer := range buildsOn(task) {
			ids = append(ids, layer.TaskRef.ID)
		}
	}
	slices.Sort(ids)
	return c.Rounds().Arrived(ctx, commit, slices.Compact(ids))
}

func buildsOn(task schemas.TaskView) []schemas.Layer {
	if task.Result == nil {
		return nil
	}
	return task.Result.BuildsOn
}

// Commit returns the commit that brought exactly this result, or "".
func (a Arrivals) Commit(task schemas.ID, tree schemas.GitObject) string {
	if a[task].GitTree != tree {
		return ""
	}
	return a[task].Commit
}

// EarlierRound gives the place among a task's rounds of the one that the branch has, or -1.
func (a Arrivals) EarlierRound(task schemas.TaskView) int {
	for i, round := range slices.Backward(task.Rounds) {
		if a.Commit(task.ID, round.GitTree) != "" {
			return i
		}
	}
	return -1
}

// Stacker takes tasks' results into a stack, so that each brings only what the branch does not have from elsewhere.
type Stacker struct {
	Checkout checkout.Checkout
	Stack    *checkout.Stack
	Arrivals Arrivals
	Download Download
}

// Take takes a task's result. Its own change leaves out the results that it builds on, and an earlier round of its
// own that has landed.
func (s Stacker) Take(ctx context.Context, task schemas.TaskView) (checkout.Taken, error) {
	own := OwnLayer(task)
	included := slices.Clone(task.Result.BuildsOn)
	if i := s.Arrivals.EarlierRound(task); i >= 0 && !s.startsAfter(ctx, task, task.Rounds[i]) {
		round := task.Rounds[i]
		earlier := schemas.Layer{
			TaskRef:    &task.Ref,
			PatchRef:   round.PatchRef,
			ObjectsRef: round.ObjectsRef,
			GitTree:    round.GitTree,
			After:      own.After,
		}
		earlier.Source.Commit = round.Base
		included = append(included, earlier)
		own.After = append(slices.Clone(own.After), round.GitTree)
	}
	for _, layer := range included {
		if s.Stack.Has(layer.GitTree) {
			continue
		}
		if _, err := s.take(ctx, layer); err != nil {
			return checkout.Taken{}, err
		}
	}
	return s.take(ctx, own)
}

func (s Stacker) take(ctx context.Context, layer schemas.Layer) (checkout.Taken, error) {
	return s.Stack.Take(ctx, s.Download.Change(ctx, layer), s.Arrivals.Commit(layer.TaskRef.ID, layer.GitTree))
}

// startsAfter reports whether a task's result starts from a commit that has an earlier round of it.
func (s Stacker) startsAfter(ctx context.Context, task schemas.TaskView, round schemas.Round) bool {
	if task.Result.Base == round.Base {
		return false
	}
	// If the base cannot be read, taking the result says so.
	inBase, _ := ArrivalsAt(ctx, s.Checkout, string(task.Result.Base), task)
	return inBase.Commit(task.ID, round.GitTree) != ""
}
