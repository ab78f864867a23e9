package publisher

import (
	"context"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/formats/forgetext"
	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// hear records what trusted people have said to the agent in a thread, all in one transaction, so that a review makes
// one round.
func (l *Lookout) hear(ctx context.Context, f followed, thread forge.Thread) error {
	posts, err := l.forge.API.Posts(ctx, thread)
	if err != nil {
		return err
	}
	answers := l.answersIn(f, posts)
	byPeople := l.forge.ByPeople(posts)
	meant := answers
	if thread.IsPull { // what an issue said before the question is in the task already
		meant = slices.Concat(answers, meantForAgent(byPeople))
	}
	var unheard []forge.Post
	err = l.broker.Journal.Read(ctx, func(v *records.View) error {
		for _, post := range byPeople {
			if slices.Contains(meant, post) && !v.Publications.Heard(f.ID, schemas.Label(post.Key)) {
				unheard = append(unheard, post)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if unheard, err = l.forge.Trusted(ctx, unheard); err != nil {
		return err
	}
	slices.SortStableFunc(unheard, func(a, b forge.Post) int { return a.At.Compare(b.At) })
	return l.write(ctx, len(unheard) > 0, func(tx *records.Tx) {
		for _, post := range unheard {
			heard := schemas.Feedback{
				PublicationID: f.ID,
				Key:           schemas.Label(post.Key),
				Login:         schemas.Label(post.Author.Login),
			}
			if slices.Contains(answers, post) {
				heard.Answers = f.question.ID
			}
			tx.Publications.Hear(heard, forgetext.Post(post))
		}
	})
}

// meantForAgent picks the reviews that request changes, and whatever is addressed to the agent. A review comes with
// its author's comments on lines.
func meantForAgent(posts []forge.Post) (meant []forge.Post) {
	reviews := map[string]forge.Person{}
	for _, post := range posts {
		if post.RequestsChanges || forgetext.Addressed(post.Body) {
			reviews[post.Key] = post.Author
		}
	}
	for _, post := range posts {
		_, itself := reviews[post.Key]
		if reviewer, inReview := reviews[post.Review]; itself || inReview && reviewer == post.Author {
			meant = append(meant, post)
		}
	}
	return meant
}

// answersIn picks the comments that follow the open question, but for those that begin by addressing someone else.
// An answer to a request for endpoints amounts to a refusal, so that must be addressed to the agent.
func (l *Lookout) answersIn(f followed, posts []forge.Post) (answers []forge.Post) {
	if f.asking == nil {
		return nil
	}
	marker := forgetext.Marker(f.ID, f.asking.Key)
	asked := l.forge.IndexOfMarker(posts, marker)
	if asked < 0 {
		return nil
	}
	for _, post := range l.forge.ByPeople(posts[asked+1:]) {
		body := strings.TrimSpace(post.Body)
		plain := body != "" && body[0] != '@' && post.Path == "" && len(f.question.Endpoints) == 0
		if !post.At.Before(posts[asked].At) && (plain || forgetext.Addressed(body)) {
			answers = append(answers, post)
		}
	}
	return answers
}
