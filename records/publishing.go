package records

import (
	"slices"

	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Publisher is the origin of what a publication's own steps record.
var Publisher = Origin{Actor: schemas.Actor{Kind: schemas.Service, ID: "publisher"}, Producer: supervisor}

// QuestionKey is the key of the comment that asks a question.
func QuestionKey(question schemas.ID) schemas.Label { return schemas.Label("question-" + question) }

// RoundKey is the key of the comment that says how a run's latest round went.
func RoundKey(run schemas.Run) schemas.Label { return schemas.Label("round-" + run.AuthorizationRef) }

// HoldKey is the key of the comment that says that a run's latest round waits for the owner.
func HoldKey(run schemas.Run) schemas.Label { return schemas.Label("hold-" + run.AuthorizationRef) }

// Facts gathers what decides a publication's next step.
func (r Publications) Facts(p schemas.Publication) policy.Publishing {
	run := r.v.Runs.Known(p.ID)
	task := r.v.Tasks.Known(run.TaskRef)
	result := r.v.Tasks.ResultOrZero(run.TaskRef)
	forge := r.v.Forges.Of(p.Scope)
	verification := policy.Verify(task.Payload.Criteria, &result)
	unsaid := func(key schemas.Label) bool {
		_, intended := r.Comment(p.ID, key)
		return !intended && r.hasThread(p)
	}
	facts := policy.Publishing{
		Publication: p,
		Run:         run,
		Result:      result,
		Connected:   forge.Connected() && forge.ForgeAddress == p.Address,
		GivenUp:     task.Payload.Status == schemas.WorkCanceled,
		Passed: r.v.Tasks.Delivered(task) && result.StandsOn(r.v.Workspaces.Known(p.Scope).Payload) &&
			(verification == schemas.ChecksPassed || verification == schemas.Unchecked),
		Landed:      r.v.Tasks.Landing(task).Done(),
		Stale:       r.v.Tasks.Stale(result.BuildsOn) != nil,
		Feedback:    r.Untaken(p.ID),
		Unposted:    len(r.Unposted(p.ID)) > 0,
		RoundUnsaid: r.CauseOf(run) != nil && unsaid(RoundKey(run)),
		HoldUnsaid:  r.CauseOf(run) != nil && unsaid(HoldKey(run)),
		WantedBase:  p.Target,
	}
	if q, open := r.v.Questions.Get(run.ID); open && q.AnsweredBy == nil && q.TextRef != nil {
		facts.Question = q.ID
		facts.QuestionUnsaid = unsaid(QuestionKey(q.ID))
	}
	for _, layer := range result.BuildsOn {
		under, published := r.OfTask(*layer.TaskRef)
		if under.Status == schemas.PublicationOpen {
			facts.WantedBase = under.Branch
		}
		facts.PrerequisiteBusy = facts.PrerequisiteBusy || r.unready(*layer.TaskRef, under, published)
	}
	return facts
}

// unready reports whether a prerequisite is between results, or has one that its own pull request has yet to get.
func (r Publications) unready(ref schemas.RecordRef, p schemas.Publication, published bool) bool {
	task := r.v.Tasks.Known(ref)
	result := r.v.Tasks.ResultOrZero(ref)
	switch {
	case task.Payload.Status == schemas.WorkCanceled:
		return false
	case !r.v.Tasks.HasResult(task):
		return true
	case !published || p.Status.Ended() || result.FileCount == 0:
		return false
	}
	return p.Number == 0 || p.Pushed.Tree != result.Tree
}

// postToPublications wakes the publications that an entry may have given a step to take.
func (w OutboxWriter) postToPublications(entry schemas.Entry) {
	wake := func(signal Signal, all ...schemas.Publication) {
		for _, p := range all {
			w.mail(Letter{entry.Seq, PublicationWorkflow, p.ID, signal})
		}
	}
	wakeAbout := func(task schemas.RecordRef) {
		if !w.tx.Forges.Of(entry.Scope).Connected() {
			return
		}
		if p, exists := w.tx.Publications.OfTask(task); exists && !p.Status.Ended() {
			wake(SignalResult, p)
		}
		wake(SignalPrerequisite, w.tx.Publications.Dependants(task)...)
	}
	switch v := w.tx.View; entry.Type {
	case schemas.EntryForgeChanged:
		if entry.Producer == broker || BodyOf[schemas.Forge](v, entry).Problem == "" {
			wake(SignalForge, v.Publications.List(Filter{Scope: entry.Scope, Unsettled: true})...)
		}
	case schemas.EntryPublicationChanged:
		p := BodyOf[schemas.Publication](v, entry)
		if entry.Actor != Publisher.Actor { // its own workflow reads the journal next in any case
			wake(SignalForge, p)
		}
		wake(SignalPrerequisite, v.Publications.Dependants(v.Runs.Known(p.ID).TaskRef)...)
	case schemas.EntryFeedbackChanged:
		if f := BodyOf[schemas.Feedback](v, entry); !f.Taken {
			wake(SignalForge, v.Publications.Known(f.PublicationID))
		}
	case schemas.EntryQuestionChanged:
		if q := BodyOf[schemas.Question](v, entry); q.AnsweredBy == nil && !q.Closed {
			wakeAbout(v.Runs.Known(q.RunID).TaskRef)
		}
	case schemas.EntryRunChanged:
		if run := BodyOf[schemas.Run](v, entry); run.Status.Ended() {
			wakeAbout(run.TaskRef)
		}
	case schemas.EntryRecordPublished:
		record := BodyOf[schemas.RecordPublished](v, entry).Record
		task, err := schemas.As[schemas.Task](record)
		decided := []schemas.WorkStatus{schemas.WorkAccepted, schemas.WorkCanceled}
		if err == nil && record.Kind == schemas.KindTask && slices.Contains(decided, task.Payload.Status) {
			wakeAbout(record.Ref())
		}
	}
}
