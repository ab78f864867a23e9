package publisher

import (
	"cmp"
	"context"
	"slices"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/internal/formats/forgetext"
	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

func passAnswer(ctx context.Context, s *step) error {
	answers, text, err := s.gather(ctx, s.Answers())
	if err != nil {
		return err
	}
	cause := schemas.ForgeCause{Kind: schemas.CausedByAnswer, Login: answers[0].Login}
	relay := s.relay(cause, answers, func(*schemas.Publication) {})
	answer := schemas.AnswerRun{TaskID: s.task.ID, QuestionID: s.Question, Text: text}
	return s.broker.Relaying(relay).AnswerRun(ctx, client.In(s.Scope), answer)
}

// gather joins as much feedback as fits one prompt, and returns the part that it took. The rest gets the next round.
func (s *step) gather(
	ctx context.Context, all []schemas.Feedback,
) (taken []schemas.Feedback, text schemas.Text, err error) {
	err = s.broker.Journal.Read(ctx, func(v *records.View) error {
		for _, heard := range all {
			if taken != nil && len(text)+int(heard.TextRef.Bytes) > forgetext.MaxPrompt {
				break
			}
			text = cmp.Or(text, forgetext.Quoted) + "\n\n" + schemas.Text(v.Artifacts.Text(&heard.TextRef))
			taken = append(taken, heard)
		}
		return nil
	})
	return taken, text, err
}

// relay has a request take some feedback, and mark the round as the forge's doing.
func (s *step) relay(cause schemas.ForgeCause, taken []schemas.Feedback, edit func(*schemas.Publication)) broker.Relay {
	return broker.Relay{Publication: s.Publication, Login: cause.Login, Record: func(tx *records.Tx) {
		cause.Round = tx.Runs.Known(s.ID).AuthorizationRef
		tx.Publications.Take(taken...)
		tx.Publications.Change(s.ID, func(p *schemas.Publication) {
			p.Cause = &cause
			edit(p)
		})
	}}
}

// startRound queues the run again with all that has come up: what people ask, a failure of CI, commits on the branch,
// and a base or a prerequisite that has changed. With nothing to tell the agent, it is asked only if a check fails or
// there is a conflict.
func startRound(ctx context.Context, s *step) error {
	if s.Number != 0 {
		if _, err := s.openPull(ctx); err != nil {
			return err
		}
	}
	branches, err := s.forge.Fetch(ctx)
	if err != nil {
		return err
	}
	u := update{step: s, head: branches[string(s.Branch)], target: branches[string(s.Target)]}
	if err := u.plan(ctx); err != nil {
		return err
	}
	standing, err := s.dropSpent(ctx, u.head)
	if err != nil {
		return err
	}
	feedback, text, err := s.gather(ctx, standing)
	if err != nil {
		return err
	}
	cause := s.causeOf(feedback, u)
	settle := func(p *schemas.Publication) {
		p.Behind = false
		p.BaseMoved = p.BaseMoved && !s.BaseMoved
	}
	if cause.Kind == "" {
		return s.change(ctx, settle)
	}
	relay := s.relay(cause, feedback, func(p *schemas.Publication) {
		settle(p)
		p.TakenIn = cmp.Or(schemas.GitObject(u.head), p.TakenIn)
		if s.Asked() {
			p.Repairs = 0
		} else if feedback != nil {
			p.Repairs++
		}
	})
	crashpoint.At("publish.round.planned")
	err = u.start(ctx, relay, schemas.RetryRun{TaskID: s.task.ID, Text: text, Recheck: text == ""})
	if schemas.ReasonOf(err) != "" && troubleOf(err).Trouble == forge.Refused && s.Asked() {
		key := schemas.Label("refused-" + s.Run.AuthorizationRef)
		unsaid := s.write(ctx, func(tx *records.Tx) {
			tx.Publications.Intend(s.ID, key, forgetext.NotStarted(s.task.ID))
		})
		return cmp.Or(unsaid, err)
	}
	return err
}

// dropSpent returns the feedback that stands. A failure of CI does not once the branch has moved on, or once it has had
// all its repairs.
func (s *step) dropSpent(ctx context.Context, head string) (standing []schemas.Feedback, err error) {
	var dropped []schemas.Feedback
	exhausted := false
	for _, heard := range s.Feedback {
		switch {
		case heard.Login != "":
			standing = append(standing, heard)
		case string(heard.Commit) != head:
			dropped = append(dropped, heard)
		case s.Repairs >= policy.MaxRepairs && !s.Asked():
			dropped = append(dropped, heard)
			exhausted = true
		default:
			standing = append(standing, heard)
		}
	}
	if dropped == nil {
		return standing, nil
	}
	return standing, s.write(ctx, func(tx *records.Tx) {
		tx.Publications.Take(dropped...)
		if exhausted {
			key := schemas.Label("repairs-" + s.Run.AuthorizationRef)
			tx.Publications.Intend(s.ID, key, forgetext.RepairsSpent(s.Repairs))
		}
	})
}

// causeOf has no kind if there is no cause for a round after all.
func (s *step) causeOf(feedback []schemas.Feedback, u update) schemas.ForgeCause {
	person := slices.IndexFunc(feedback, func(heard schemas.Feedback) bool { return heard.Login != "" })
	switch {
	case person >= 0:
		return schemas.ForgeCause{Kind: schemas.CausedByComment, Login: feedback[person].Login}
	case feedback != nil:
		return schemas.ForgeCause{Kind: schemas.CausedByCI}
	case s.Behind && u.theirs():
		return schemas.ForgeCause{Kind: schemas.CausedByCommits}
	case u.needsBase:
		return schemas.ForgeCause{Kind: schemas.CausedByBase}
	case s.Stale:
		return schemas.ForgeCause{Kind: schemas.CausedByPrerequisite}
	}
	return schemas.ForgeCause{}
}
