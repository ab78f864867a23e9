package gitea

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	sdk "gitea.dev/sdk"

	"github.com/mosaic-agents/mosaic/internal/outside/forge"
)

// recentPerPage is small, since Gitea runs git for each item.
const recentPerPage = 10

func pullOf(found *sdk.PullRequest) forge.Pull {
	pull := forge.Pull{
		Number:  found.Index,
		Body:    found.Body,
		Closed:  found.State == sdk.StateClosed,
		Merged:  found.HasMerged,
		EndedBy: personOf(found.MergedBy).Login,
	}
	if found.Base != nil && found.Head != nil && found.Updated != nil {
		pull.Base = found.Base.Ref
		pull.Head = found.Head.Sha
		pull.UpdatedAt = *found.Updated
	}
	return pull
}

func (c *client) Pull(ctx context.Context, number int64) (forge.Pull, error) {
	found, _, err := c.api.PullRequests.GetPullRequest(ctx, c.owner, c.name, number)
	if err != nil {
		return forge.Pull{}, err
	}
	pull := pullOf(found)
	if !pull.Closed || pull.Merged {
		return pull, nil
	}
	events, err := c.timeline(ctx, number)
	for _, e := range events {
		if e.Type == "close" {
			pull.EndedBy = e.User.Login
		}
	}
	return pull, err
}

func (c *client) PullFrom(ctx context.Context, branch, base string) (forge.Pull, error) {
	found, _, err := c.api.PullRequests.GetPullRequestByBaseHead(ctx, c.owner, c.name, base, branch)
	switch {
	case forge.Answered(err, http.StatusNotFound):
		return forge.Pull{}, nil
	case err != nil:
		return forge.Pull{}, err
	}
	return pullOf(found), nil
}

func (c *client) Recent(ctx context.Context, since time.Time) ([]forge.Pull, error) {
	return forge.Pages(func(number int) (page []forge.Pull, more bool, err error) {
		options := sdk.ListPullRequestsOptions{
			ListOptions: sdk.ListOptions{Page: number, PageSize: recentPerPage},
			State:       sdk.StateAll,
			Sort:        "recentupdate",
		}
		pulls, response, err := c.api.PullRequests.ListRepoPullRequests(ctx, c.owner, c.name, options)
		for _, pull := range pulls {
			if pull != nil { // as one is whose repository cannot be read
				page = append(page, pullOf(pull))
			}
		}
		return page, err == nil && response.NextPage != 0 && !forge.ReachesBack(page, since), err
	})
}

// Open makes a draft in Gitea's way, by the start of its title.
func (c *client) Open(ctx context.Context, draft forge.Draft) (forge.Pull, error) {
	opened, _, err := c.api.PullRequests.CreatePullRequest(ctx, c.owner, c.name, sdk.CreatePullRequestOption{
		Title: "WIP: " + draft.Title,
		Body:  draft.Body,
		Head:  draft.Branch,
		Base:  draft.Base,
	})
	if err != nil {
		return forge.Pull{}, err
	}
	return pullOf(opened), nil
}

func (c *client) Edit(ctx context.Context, number int64, body, base string) error {
	edit := sdk.EditPullRequestOption{Body: &body, Base: base}
	_, _, err := c.api.PullRequests.EditPullRequest(ctx, c.owner, c.name, number, edit)
	return err
}

func (c *client) Close(ctx context.Context, number int64) error {
	edit := sdk.EditPullRequestOption{State: new(sdk.StateClosed)}
	_, _, err := c.api.PullRequests.EditPullRequest(ctx, c.owner, c.name, number, edit)
	return err
}

func (c *client) Comment(ctx context.Context, in forge.Thread, body string) error {
	comment := sdk.CreateIssueCommentOption{Body: body}
	_, _, err := c.api.Issues.CreateIssueComment(ctx, c.owner, c.name, in.Number, comment)
	return err
}

func (c *client) Posts(ctx context.Context, in forge.Thread) (posts []forge.Post, err error) {
	// Gitea does not page these.
	comments, _, err := c.api.Issues.ListIssueComments(ctx, c.owner, c.name, in.Number, sdk.ListIssueCommentOptions{})
	for _, comment := range comments {
		posts = append(posts, forge.Post{
			Key:    fmt.Sprint("comment-", comment.ID),
			Author: personOf(comment.Poster),
			Body:   comment.Body,
			At:     comment.Created,
		})
	}
	if err != nil || !in.IsPull {
		return posts, err
	}
	reviews, err := all(func(page sdk.ListOptions) ([]*sdk.PullReview, *sdk.Response, error) {
		options := sdk.ListPullReviewsOptions{ListOptions: page}
		return c.api.PullRequests.ListPullReviews(ctx, c.owner, c.name, in.Number, options)
	})
	for _, review := range reviews {
		if review.State == sdk.ReviewStatePending || review.State == sdk.ReviewStateRequestReview {
			continue
		}
		parts, err := c.review(ctx, in.Number, review)
		if err != nil {
			return nil, err
		}
		posts = append(posts, parts...)
	}
	return posts, err
}

// review gives a review, and then its comments on lines.
func (c *client) review(ctx context.Context, number int64, review *sdk.PullReview) ([]forge.Post, error) {
	posts := []forge.Post{{
		Key:             fmt.Sprint("review-", review.ID),
		Author:          personOf(review.Reviewer),
		Body:            review.Body,
		At:              review.Submitted,
		RequestsChanges: review.State == sdk.ReviewStateRequestChanges,
	}}
	if review.CodeCommentsCount == 0 {
		return posts, nil
	}
	comments, _, err := c.api.PullRequests.ListPullReviewComments(ctx, c.owner, c.name, number, review.ID)
	for _, comment := range comments {
		posts = append(posts, forge.Post{
			Key:    fmt.Sprint("line-", comment.ID),
			Author: personOf(comment.Reviewer),
			Body:   comment.Body,
			At:     comment.Created,
			Review: posts[0].Key,
			Path:   comment.Path,
			Line:   cmp.Or(int64(comment.LineNum), -int64(comment.OldLineNum)),
			Hunk:   comment.DiffHunk,
		})
	}
	return posts, err
}
