package flows

import (
	"cmp"
	"context"
	"fmt"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Standing is how a result stands to the branch that is checked out.
type Standing struct {
	Branch string
	// Has means that the branch has the result.
	Has bool
	// Ahead counts the branch's commits that the result's base lacks, and Behind the reverse.
	Ahead, Behind int
	// Tried means that a merge was tried, and Conflicts has what came of that.
	Tried     bool
	Conflicts []string
}

// maxPreviewBytes bounds the patch that is merged only to be described.
const maxPreviewBytes = 16 << 20

// AwaitsLanding reports whether a task has a result that is still to be brought into a checkout.
func AwaitsLanding(task schemas.TaskView) bool {
	stands := task.Status == schemas.WorkReadyForReview || task.Status == schemas.WorkAccepted
	return stands && task.Result != nil && task.Result.Base != "" && !task.Unchanged && !task.Landing.Done()
}

// StandingOf compares a task's result with a checkout, and changes nothing there.
func StandingOf(
	ctx context.Context, c checkout.Checkout, target checkout.Target, download Download, task schemas.TaskView,
) (s Standing, err error) {
	base := string(task.Result.Base)
	s.Branch = cmp.Or(target.Branch, "HEAD")
	if target.Commit == base {
		return s, nil
	}
	if s.Ahead, s.Behind, err = c.Log().Distance(ctx, base, target.Commit); err != nil {
		return s, err
	}
	if s.Ahead == 0 && c.HoldsUncommitted(ctx, base) {
		return Standing{Branch: s.Branch}, nil
	}
	arrivals, err := ArrivalsAt(ctx, c, target.Commit, task)
	s.Has = arrivals.Commit(task.ID, task.Result.GitTree) != ""
	if err != nil || s.Has || task.Result.PatchRef.Bytes > maxPreviewBytes {
		return s, err
	}
	stack, err := c.NewPreview(ctx)
	if err != nil {
		return s, err
	}
	defer stack.Close()
	s.Tried = true
	s.Conflicts, err = Stacker{c, stack, arrivals, download}.conflicts(ctx, target.Tree, task)
	return s, err
}

// conflicts merges a result into a tree, after those that it builds on and the branch lacks.
func (s Stacker) conflicts(ctx context.Context, tree string, task schemas.TaskView) (conflicts []string, err error) {
	var pending []checkout.Taken
	for _, layer := range task.Result.BuildsOn {
		taken, err := s.take(ctx, layer)
		if err != nil {
			return nil, err
		}
		if s.Arrivals.Commit(layer.TaskRef.ID, layer.GitTree) == "" {
			pending = append(pending, taken)
		}
	}
	own, err := s.Take(ctx, task)
	for _, taken := range append(pending, own) {
		if err == nil && conflicts == nil {
			tree, conflicts, err = s.Stack.Put(ctx, tree, taken)
		}
	}
	return conflicts, err
}

// String says it in a sentence, without its full stop.
func (s Standing) String() string {
	moved := fmt.Sprintf("%s has moved on by %s", s.Branch, commits(s.Ahead))
	if s.Ahead == 0 {
		moved = fmt.Sprintf("%s lacks %s that the task started from", s.Branch, commits(s.Behind))
	}
	switch {
	case s.Has:
		return s.Branch + " has this result"
	case s.Ahead == 0 && s.Behind == 0:
		return s.Branch + " has not moved since this result's base"
	case s.Conflicts != nil:
		return moved + ", and the result would conflict in " + inert.Names(s.Conflicts)
	case s.Tried:
		return moved + ", and the result merges cleanly"
	}
	return moved
}

func commits(count int) string {
	if count == 1 {
		return "1 commit"
	}
	return fmt.Sprint(count, " commits")
}
