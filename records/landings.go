package records

import (
	"errors"

	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/schemas"
)

const landings table[schemas.Landing] = "landing"

// Landing says what has become of a task's latest result since its review. It is nil for a task that is back at
// work, and for one that was accepted in format 1 and has not been landed since.
func (r Tasks) Landing(task schemas.Typed[schemas.Task]) *schemas.Landing {
	status := task.Payload.Status
	landing, found := landings.get(r.v, string(taskKey(task.Ref())))
	if !found || landing.Tree != r.ResultOrZero(task.Ref()).Tree {
		return nil
	}
	// A person may also merge a result that failed or was sent back. That holds until the task moves on.
	mergedAsItIs := landing.Done() && landing.TaskRef == task.Ref()
	if status != schemas.WorkAccepted && status != schemas.WorkReadyForReview && !mergedAsItIs {
		return nil
	}
	// The same files may be submitted again, and an acceptance of them from before does not carry over.
	if status == schemas.WorkReadyForReview && len(landing.AcceptedBy) > 0 {
		return nil
	}
	return &landing
}

// LandingOrNew is Landing for a writer. A result that has none yet gets one that is awaited.
func (r Tasks) LandingOrNew(task schemas.Typed[schemas.Task]) schemas.Landing {
	if landing := r.Landing(task); landing != nil {
		return *landing
	}
	result := r.ResultOrZero(task.Ref())
	landing := schemas.Landing{TaskRef: task.Ref(), Tree: result.Tree, Status: schemas.LandingAwaited}
	if task.Payload.Status == schemas.WorkAccepted {
		for _, basis := range r.verdicts(task.Ref(), schemas.Approved) {
			landing.AcceptedBy = values.Union(landing.AcceptedBy, basis.Reviewer)
		}
	}
	return landing
}

// SaveLanding records a landing's new state, in the workspace of its result.
func (w TaskWriter) SaveLanding(scope schemas.Scope, landing schemas.Landing) {
	w.tx.Append(Event{Type: schemas.EntryLandingChanged, Scope: scope, Body: landing})
}

// landingChanged also keeps a task among those that wait for a person until its result has landed.
func landingChanged(v *View, entry schemas.Entry, landing schemas.Landing) error {
	ref := landing.TaskRef
	task, exists := v.Records.Current(schemas.KindTask, ref.Scope, ref.ID)
	if result := v.Tasks.ResultOrZero(ref); !exists || result.Tree != landing.Tree || result.Scope != entry.Scope {
		return errors.New("that tree is not the task's latest submission")
	}
	landings.put(v, entry.Seq, row{name: string(taskKey(ref))}, landing)
	heads.put(v, entry.Seq, row{name: join(task.Kind, task.Scope, task.ID), unsettled: !landing.Done()}, task)
	summarize(v, ref)
	return nil
}
