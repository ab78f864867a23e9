package records

import (
	"errors"

	"github.com/mosaic-agents/mosaic/schemas"
)

const (
	publications table[schemas.Publication]  = "publication"
	feedback     table[schemas.Feedback]     = "feedback"
	comments     table[schemas.ForgeComment] = "comment"
)

// Publications reads the pull requests of runs, with what was heard and said on each. A publication has its run's ID.
type Publications struct{ index[schemas.Publication] }

// PublicationWriter is [Publications] in a transaction that writes.
type PublicationWriter struct {
	Publications
	tx *Tx
}

// OfTask finds the publication of a task's run.
func (r Publications) OfTask(task schemas.RecordRef) (schemas.Publication, bool) {
	run, _ := r.v.Runs.OfTask(task) // with no run, the zero ID names none
	return r.Get(run.ID)
}

// CauseOf says what on a forge started a run's latest round, or made it go on. It is nil if the round is the doing
// of a user of this daemon, or of their schedule or webhook. Whatever must serve only their own activity asks this.
func (r Publications) CauseOf(run schemas.Run) *schemas.ForgeCause {
	if cause := r.OrZero(run.ID).Cause; cause != nil && cause.Round == run.AuthorizationRef {
		return cause
	}
	return nil
}

// TookInAfter reports whether other people's commits on a run's branch came into its workspace after an entry.
func (r Publications) TookInAfter(run schemas.Run, seq int64) bool {
	var had schemas.GitObject
	changes := EntryFilter{Scope: run.Scope, Types: []schemas.EntryType{schemas.EntryPublicationChanged}}
	for _, entry := range r.v.Entries.List(changes) {
		p := BodyOf[schemas.Publication](r.v, entry)
		isOwn := p.Pushed != nil && p.Pushed.Commit == p.TakenIn
		if entry.Seq > seq && p.TakenIn != had && !isOwn {
			return true
		}
		had = p.TakenIn
	}
	return false
}

// Heard reports whether something on the forge was ever recorded as feedback.
func (r Publications) Heard(id schemas.ID, key schemas.Label) bool {
	_, heard := feedback.get(r.v, join(id, key))
	return heard
}

// Untaken lists the feedback that has not been passed to the run, oldest first.
func (r Publications) Untaken(id schemas.ID) []schemas.Feedback {
	return feedback.list(r.v, Filter{Parent: id, Unsettled: true})
}

// Comment finds the comment with a key, posted or not.
func (r Publications) Comment(id schemas.ID, key schemas.Label) (schemas.ForgeComment, bool) {
	return comments.get(r.v, join(id, key))
}

// Unposted lists the comments that are intended and not known to be posted, oldest first.
func (r Publications) Unposted(id schemas.ID) []schemas.ForgeComment {
	return comments.list(r.v, Filter{Parent: id, Unsettled: true})
}

// Dependants lists the unended publications of the tasks that name a task as a prerequisite.
func (r Publications) Dependants(task schemas.RecordRef) (found []schemas.Publication) {
	for _, dependant := range dependants.list(r.v, Filter{Parent: taskKey(task)}) {
		if p, exists := r.OfTask(dependant); exists && !p.Status.Ended() {
			found = append(found, p)
		}
	}
	return found
}

// Save records a publication's new state.
func (w PublicationWriter) Save(p schemas.Publication) {
	w.append(p, schemas.EntryPublicationChanged, p)
}

// Change records what an edit makes of a publication as it is now.
func (w PublicationWriter) Change(id schemas.ID, edit func(*schemas.Publication)) {
	p := w.Known(id)
	edit(&p)
	w.Save(p)
}

// Hear records feedback with its text, unless it was heard before.
func (w PublicationWriter) Hear(f schemas.Feedback, text string) {
	if !w.Heard(f.PublicationID, f.Key) {
		f.TextRef = w.tx.Artifacts.PutText(schemas.ArtifactPrompt, text)
		w.append(w.Known(f.PublicationID), schemas.EntryFeedbackChanged, f)
	}
}

// Take records that some feedback needs nothing more.
func (w PublicationWriter) Take(all ...schemas.Feedback) {
	for _, f := range all {
		f.Taken = true
		w.append(w.Known(f.PublicationID), schemas.EntryFeedbackChanged, f)
	}
}

// Intend records the intent to comment, unless there is one with that key, or nowhere to comment.
func (w PublicationWriter) Intend(id schemas.ID, key schemas.Label, text string) {
	p := w.Known(id)
	if _, intended := w.Comment(id, key); intended || !w.hasThread(p) {
		return
	}
	w.append(p, schemas.EntryCommentChanged, schemas.ForgeComment{
		PublicationID: id,
		Key:           key,
		OnIssue:       p.Number == 0,
		TextRef:       w.tx.Artifacts.PutText(schemas.ArtifactMessage, text),
	})
}

// Settle records that a comment was posted or, with a problem, that it never will be.
func (w PublicationWriter) Settle(comment schemas.ForgeComment, problem string) {
	comment.Settled = true
	comment.Problem = problem
	w.append(w.Known(comment.PublicationID), schemas.EntryCommentChanged, comment)
}

func (r Publications) hasThread(p schemas.Publication) bool {
	return p.Number != 0 || r.v.Runs.Known(p.ID).Issue != nil
}

func (w PublicationWriter) append(p schemas.Publication, kind schemas.EntryType, body any) {
	w.tx.Append(Event{Type: kind, Scope: p.Scope, Under: p.AuthorizationRef, Body: body})
}

func publicationChanged(v *View, entry schemas.Entry, p schemas.Publication) error {
	before, exists := v.Publications.Get(p.ID)
	lifted := func(p schemas.Publication) bool { return p.Hold != nil && p.Hold.Lifted }
	switch {
	case v.Runs.OrZero(p.ID).Scope != entry.Scope || p.Scope != entry.Scope:
		return errors.New("a publication lies in the workspace of its run")
	case entry.Producer != broker && (!exists || lifted(p) && !lifted(before)):
		return errors.New("only the broker admits a publication, or lifts its hold")
	case before.Status.Ended():
		return errors.New("the publication has ended")
	case before.Number != 0 && before.Number != p.Number, before.Branch != "" && before.Branch != p.Branch:
		return errors.New("a publication has one branch and one pull request")
	}
	publications.put(v, entry.Seq, row{name: string(p.ID), id: p.ID, scope: p.Scope, unsettled: !p.Status.Ended()}, p)
	return nil
}

func feedbackChanged(v *View, entry schemas.Entry, f schemas.Feedback) error {
	name := join(f.PublicationID, f.Key)
	if v.Publications.OrZero(f.PublicationID).Scope != entry.Scope || feedback.orZero(v, name).Taken {
		return errors.New("feedback lies in the workspace of its publication, and is taken once")
	}
	feedback.put(v, entry.Seq, row{name: name, parent: f.PublicationID, unsettled: !f.Taken}, f)
	return nil
}

func commentChanged(v *View, entry schemas.Entry, c schemas.ForgeComment) error {
	name := join(c.PublicationID, c.Key)
	if v.Publications.OrZero(c.PublicationID).Scope != entry.Scope || comments.orZero(v, name).Settled {
		return errors.New("a comment lies in the workspace of its publication, and is posted once")
	}
	comments.put(v, entry.Seq, row{name: name, parent: c.PublicationID, unsettled: !c.Settled}, c)
	return nil
}
