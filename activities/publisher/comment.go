package publisher

import (
	"context"
	"net/http"

	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/internal/formats/forgetext"
	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// postComment records the comments that are owed, and posts the oldest unless the forge has its marker already.
func postComment(ctx context.Context, s *step) error {
	var comment schemas.ForgeComment
	var text string
	err := s.write(ctx, func(tx *records.Tx) {
		s.intendOwed(tx)
		if unposted := tx.Publications.Unposted(s.ID); len(unposted) > 0 {
			comment = unposted[0]
			text = tx.Artifacts.Text(&comment.TextRef)
		}
	})
	if err != nil || comment.Key == "" {
		return err
	}
	crashpoint.At("publish.comment.intended")
	thread := threadOf(s.Publication, s.Run, comment)
	marker := forgetext.Marker(s.ID, comment.Key)
	posts, err := s.forge.API.Posts(ctx, thread)
	if err == nil && s.forge.IndexOfMarker(posts, marker) < 0 {
		err = s.forge.API.Comment(ctx, thread, text+"\n\n"+marker)
		crashpoint.At("publish.comment.made")
	}
	problem := ""
	if forge.Answered(err, http.StatusForbidden, http.StatusNotFound, http.StatusGone, http.StatusLocked) {
		problem = forge.Cause(err).Message // a thread that is locked or gone must not hold up the work
		s.broker.Log.Warn("a comment was refused", "task", s.task.ID, "error", problem)
	} else if err != nil {
		return err
	}
	return s.write(ctx, func(tx *records.Tx) { tx.Publications.Settle(comment, problem) })
}

func threadOf(p schemas.Publication, run schemas.Run, comment schemas.ForgeComment) forge.Thread {
	if comment.OnIssue {
		return forge.Thread{Number: run.Issue.Number}
	}
	return forge.Thread{Number: p.Number, IsPull: true}
}

func (s *step) intendOwed(tx *records.Tx) {
	facts := tx.Publications.Facts(tx.Publications.Known(s.ID))
	if q, open := tx.Questions.Get(s.ID); open && facts.QuestionUnsaid {
		asked := s.withoutLocalPaths(tx.Artifacts.Text(q.TextRef))
		tx.Publications.Intend(s.ID, records.QuestionKey(q.ID), forgetext.Question(asked, q.Endpoints, s.task.ID))
	}
	if facts.OwesHold() {
		tx.Publications.Intend(s.ID, records.HoldKey(facts.Run), forgetext.Held(s.task.ID))
	}
	if facts.OwesRound() {
		outcome := forgetext.Outcome{
			TaskID:  s.task.ID,
			Cause:   facts.Cause.Kind,
			Status:  facts.Run.Status,
			Summary: s.withoutLocalPaths(tx.Artifacts.Text(facts.Result.SummaryRef)),
		}
		if facts.Pushed != nil && facts.Pushed.Round == facts.Run.AuthorizationRef {
			outcome.Commit = facts.Pushed.Commit
		}
		tx.Publications.Intend(s.ID, records.RoundKey(facts.Run), outcome.Comment())
	}
}
