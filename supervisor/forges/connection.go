package forges

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/formats/forgetext"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/background"
)

// Connection is one project's way to its forge. It is safe for concurrent use.
type Connection struct {
	schemas.Forge
	API    forge.Client
	Mirror *checkout.Mirror

	remote    checkout.Remote
	transport *forge.Transport
	transfers *background.Locks
	// outsiders has the time at which each was last found to lack write access.
	outsiders sync.Map
}

// Charged counts the requests so far that an hourly limit counts. Only GitHub has one.
func (c *Connection) Charged() int {
	if c.Kind != schemas.GitHub {
		return 0
	}
	return c.transport.Charged()
}

// outsiderMemory keeps a stranger's comments from using up the rate limit.
const outsiderMemory = 5 * time.Minute

// Trusts reports whether a person may start or steer work, which takes write access. A yes is never remembered.
func (c *Connection) Trusts(ctx context.Context, who forge.Person) (bool, error) {
	since, known := c.outsiders.Load(who)
	if who.Login == "" || known && time.Since(since.(time.Time)) < outsiderMemory {
		return false, nil
	}
	writes, err := c.API.Writes(ctx, who)
	if err == nil && !writes {
		c.outsiders.Store(who, time.Now())
	}
	return writes, err
}

// Trusted keeps the posts of people who are trusted. It asks about each person once.
func (c *Connection) Trusted(ctx context.Context, posts []forge.Post) (kept []forge.Post, err error) {
	trusted := map[forge.Person]bool{}
	for _, post := range posts {
		if _, asked := trusted[post.Author]; !asked {
			if trusted[post.Author], err = c.Trusts(ctx, post.Author); err != nil {
				return nil, err
			}
		}
		if trusted[post.Author] {
			kept = append(kept, post)
		}
	}
	return kept, nil
}

// IndexOfMarker finds Mosaic's comment with a marker, or returns -1.
func (c *Connection) IndexOfMarker(posts []forge.Post, marker string) int {
	return slices.IndexFunc(posts, func(post forge.Post) bool { return c.markerOf(post) == marker })
}

// ByPeople leaves out Mosaic's own comments.
func (c *Connection) ByPeople(posts []forge.Post) []forge.Post {
	return slices.DeleteFunc(slices.Clone(posts), func(post forge.Post) bool { return c.markerOf(post) != "" })
}

// markerOf gives the marker of a post that Mosaic made, or "". The token's account may be a person's own too.
func (c *Connection) markerOf(post forge.Post) string {
	if post.Author.Login != string(c.Login) {
		return ""
	}
	return forgetext.MarkerOf(post.Body)
}

// ReadIssue fetches an issue, and words it as a task.
func (c *Connection) ReadIssue(ctx context.Context, number int64) (schemas.IssueTask, error) {
	issue, err := c.API.Issue(ctx, number)
	switch {
	case forge.Answered(err, http.StatusNotFound, http.StatusGone):
		return schemas.IssueTask{}, forge.Refusal("%s has no issue %d that the token may read", c.Repository, number)
	case err != nil:
		return schemas.IssueTask{}, err
	case issue.IsPull:
		return schemas.IssueTask{}, forge.Refusal("#%d is a pull request; give the number of an issue", number)
	}
	task, _, err := c.TaskOf(ctx, issue)
	return task, err
}

// TaskOf words an issue as a task, and returns the comments that it took.
func (c *Connection) TaskOf(ctx context.Context, issue forge.Issue) (schemas.IssueTask, []forge.Post, error) {
	posts, err := c.API.Posts(ctx, forge.Thread{Number: issue.Number})
	if err != nil {
		return schemas.IssueTask{}, nil, err
	}
	byPeople := c.ByPeople(posts)
	trusted, err := c.Trusted(ctx, byPeople)
	return schemas.IssueTask{
		Issue:   schemas.Issue{Number: issue.Number, Title: forgetext.TitleOf(issue)},
		Purpose: schemas.Text(forgetext.Purpose(issue, trusted)),
		LeftOut: len(byPeople) - len(trusted),
		Closed:  issue.Closed,
	}, trusted, err
}

// Fetch brings the mirror up to date.
func (c *Connection) Fetch(ctx context.Context) (checkout.Branches, error) {
	unlock, err := c.transfers.Lock(ctx, string(c.Scope.ProjectID))
	if err != nil {
		return nil, err
	}
	defer unlock()
	branches, err := c.Mirror.Fetch(ctx)
	return branches, troubleOf(err)
}

// Push moves a branch forward to a commit of the mirror, after any LFS objects that this needs.
func (c *Connection) Push(ctx context.Context, commit, branch string) error {
	unlock, err := c.transfers.Lock(ctx, string(c.Scope.ProjectID))
	if err != nil {
		return err
	}
	defer unlock()
	if err := c.Mirror.PushLFS(ctx, commit); err != nil {
		return troubleOf(err)
	}
	err = c.Mirror.Push(ctx, commit, branch)
	if refusal, refused := errors.AsType[*checkout.PushRefusal](err); refused {
		const text = "the forge refused the push to %s (%s); let %s push to that branch"
		return forge.Refusal(text, branch, inert.Line(refusal.Reason, 300), c.Login)
	}
	return troubleOf(err)
}
