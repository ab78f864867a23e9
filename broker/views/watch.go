package views

import (
	"context"
	"time"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// draftInterval is how often a watcher looks at a reply that is still being written.
const draftInterval = 60 * time.Millisecond

// contestInterval is how often a watcher looks at a run's candidates, which work in other workspaces.
const contestInterval = 500 * time.Millisecond

// Watch tells a run's story from the journal, if emit is set, and returns its task. The watcher pulls, so a slow
// one holds up nobody.
func (w Viewer) Watch(ctx context.Context, p schemas.WatchRun, emit func(schemas.Frame) error) (any, error) {
	changed, stop := w.Journal.Watch(w.Scope)
	defer stop()
	regranted, stopRights := w.Journal.Watch(records.Rights)
	defer stopRights()
	var tick <-chan time.Time
	if emit != nil {
		ticker := time.NewTicker(draftInterval)
		defer ticker.Stop()
		tick = ticker.C
	}
	s := story{scope: w.Scope, emit: emit, after: p.After}
	for {
		var run schemas.Run
		var view schemas.TaskView
		more, over := false, false
		err := w.Journal.Read(ctx, func(v *records.View) (err error) {
			if err := w.StillAllowed(v); err != nil {
				return err
			}
			if run, err = w.RunOf(v, p.TaskID); err != nil {
				return err
			}
			if emit != nil {
				s.run = run.ID
				s.private = !w.readsConversationAndFiles()
				more = s.read(v)
			}
			if emit != nil && run.Contest.Undecided() {
				s.readCandidates(v, run)
			}
			task := v.Tasks.Known(run.TaskRef)
			over = !more && (!p.Follow || run.Status.Ended() || w.needOf(v, run, task) != nil)
			if over {
				view = w.TaskView(v, task)
			}
			return nil
		})
		if err == nil {
			err = s.flush()
		}
		if err != nil || over {
			return view, err
		}
		var lookAgain <-chan time.Time
		if run.Contest.Undecided() {
			lookAgain = time.After(contestInterval)
		}
		for !more {
			select {
			case <-lookAgain:
				more = true
			case <-changed:
				more = true
			case <-regranted:
				more = true
			case <-tick:
				// The draft is read first: if nothing has changed since, it follows all that was told.
				if draft := w.Drafts.Of(run.ExecutionID); len(changed) == 0 && !s.private {
					s.draft(draft)
				}
				if err := s.flush(); err != nil {
					return nil, err
				}
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
	}
}

func (w Viewer) readsConversationAndFiles() bool {
	conversation := w.Stack.Check(policy.Action{Operation: schemas.OpConversationRead})
	return conversation == nil && w.Stack.Check(policy.OnPath(schemas.OpFileRead, "", schemas.ReadAccess)) == nil
}
