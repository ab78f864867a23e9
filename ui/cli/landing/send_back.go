package landing

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/cli/seen"
	"github.com/mosaic-agents/mosaic/ui/cli/source"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

// sendBack puts each item that has a fault on the branch as that now is, and has its agent mend it there.
func (a *attempt) sendBack(ctx context.Context) {
	for _, it := range a.items {
		h := it.heldBy()
		if h == nil || h.fault == nil {
			continue
		}
		others := a.othersIn(ctx, it, *h.fault)
		h.why = h.fault.summary(others)
		id := it.view.ID.Short()
		if a.uncommitted.Count() > 0 && a.checkout.HoldsUncommitted(ctx, string(it.view.Result.Base)) {
			h.why += ". It started from your uncommitted work, which does not land with it; commit that first"
			continue
		}
		if err := a.revise(ctx, it, *h.fault, others); err != nil {
			h.why += ". It could not go back to its agent: " + err.Error()
			mayUpdate := it.view.Run != nil && schemas.ReasonOf(err) != schemas.ReasonRetired
			h.next = output.Choose(mayUpdate, "mosaic task update ", "mosaic task branch ") + id
			continue
		}
		h.sentBack = true
		h.next = "mosaic task wait " + id
		crashpoint.At("land.sent-back")
	}
}

func (a *attempt) revise(ctx context.Context, it *item, f fault, others []string) error {
	task, err := flows.Revision[schemas.Task](ctx, a.api, it.view.Ref)
	if err != nil {
		return err
	}
	if task.Restrictions != nil && task.Restrictions.Paths != nil && !readsAll(task.Restrictions.Paths) {
		f.failure.Report = "$ " + string(f.failure.script) + "\nIts output is left out, since it may quote any file."
	}
	// What the agent makes of this is a new result, which the next landing must find unread.
	a.notes.Saw(it.view.Ref, seen.Shown{Tree: it.view.Result.Tree})
	quiet := a.workspaces
	quiet.Stderr = output.To(io.Discard)
	_, err = quiet.Rebase(ctx, source.Rebase{
		Scope: flows.ScopeOf(it.view),
		Onto:  "HEAD",
		Task:  &it.view,
		Retry: &schemas.RetryRun{TaskID: it.view.ID, Text: schemas.Text(f.request(a.target.Branch, others))},
	})
	return err
}

func readsAll(grants []schemas.PathGrant) bool {
	return slices.ContainsFunc(grants, func(grant schemas.PathGrant) bool { return grant.Root() == "" })
}

// othersIn names the work that an item's fault comes of meeting: the tasks that the evidence points to, or else all
// that it was not made with.
func (a *attempt) othersIn(ctx context.Context, it *item, f fault) (titles []string) {
	var before []schemas.TaskView
	for _, other := range a.items[:slices.Index(a.items, it)] {
		if !other.there && other.lands() && !slices.Contains(it.after, other) {
			before = append(before, other.view)
		}
	}
	before = append(before, a.neighbours...)
	suspects := slices.DeleteFunc(slices.Clone(before), func(other schemas.TaskView) bool {
		return !f.pointsTo(it.view, other)
	})
	if len(suspects) == 0 && f.conflicts != nil {
		return a.checkout.Log().SubjectsTouching(ctx, it.view.Result.Base, f.conflicts)
	}
	// Only a check of its own is proof that a task is involved, so the others stay in the list.
	proven := f.conflicts != nil || len(suspects) > 0 && !hasCheck(it.view, f.failure.check)
	if !proven {
		suspects = append(suspects, before...)
	}
	for _, other := range suspects {
		if title := titleOf(other); !slices.Contains(titles, title) {
			titles = append(titles, title)
		}
	}
	if titles == nil {
		return a.checkout.Log().SubjectsTouching(ctx, it.view.Result.Base, nil)
	}
	return titles
}

func titleOf(view schemas.TaskView) string {
	first, _, _ := strings.Cut(strings.TrimSpace(string(view.Purpose)), "\n") // a purpose of one line is its own first
	return inert.Line(first, 120)
}

// pointsTo reports whether a fault of one task names a file or a check of another.
func (f fault) pointsTo(own, other schemas.TaskView) bool {
	if f.conflicts == nil && !hasCheck(own, f.failure.check) {
		return hasCheck(other, f.failure.check)
	}
	return slices.ContainsFunc(other.Result.Files, func(file schemas.FileStat) bool {
		if f.conflicts == nil {
			return strings.Contains(f.failure.Report, path.Base(file.Path))
		}
		return slices.Contains(f.conflicts, file.Path) || slices.Contains(f.conflicts, file.OldPath)
	})
}

// summary is for the person, in one line.
func (f fault) summary(others []string) string {
	const shown = 3
	with := "the branch"
	if len(others) > 0 {
		with = `"` + strings.Join(others[:min(len(others), shown)], `", "`) + `"`
	}
	if len(others) > shown {
		with += fmt.Sprintf(" and %d more", len(others)-shown)
	}
	if f.conflicts != nil {
		return fmt.Sprintf("it conflicts with %s in %s", with, inert.Names(f.conflicts))
	}
	return fmt.Sprintf("%s fails when it is put together with %s", f.failure, with)
}

// maxTitles bounds the other work that an agent is told of.
const maxTitles = 20

// request is for the agent.
func (f fault) request(branch string, others []string) string {
	met := fmt.Sprintf("Your work could not land on %s, which has moved on", inert.Line(branch, 0))
	if len(others) > 0 {
		met += " with this:\n- " + strings.Join(others[:min(len(others), maxTitles)], "\n- ")
	}
	if f.conflicts != nil {
		const text = "%s\n\nThe two conflict in %s. Your files now have both. " +
			"Resolve each conflict, and keep what both sides meant."
		return fmt.Sprintf(text, met, inert.Names(f.conflicts))
	}
	const text = "%s\n\nEach passed its checks alone, but together this fails:\n\n%s\n\n" +
		"Your files now have both. Change your work so that this passes too, and keep what the other work does."
	return fmt.Sprintf(text, met, f.failure.Report)
}
