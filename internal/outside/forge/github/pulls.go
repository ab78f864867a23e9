package github

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	gh "github.com/google/go-github/v93/github"

	"github.com/mosaic-agents/mosaic/internal/outside/forge"
)

// recentPerPage is small, since each item carries its repository twice.
const recentPerPage = 30

func pullOf(pull *gh.PullRequest) forge.Pull {
	return forge.Pull{
		Number:    int64(pull.GetNumber()),
		Body:      pull.GetBody(),
		Base:      pull.GetBase().GetRef(),
		Head:      pull.GetHead().GetSHA(),
		Closed:    pull.GetState() == "closed",
		Merged:    !pull.GetMergedAt().IsZero(), // a listing has no other sign
		EndedBy:   pull.GetMergedBy().GetLogin(),
		UpdatedAt: pull.GetUpdatedAt().Time,
	}
}

func (c *client) Pull(ctx context.Context, number int64) (forge.Pull, error) {
	found, _, err := c.api.PullRequests.Get(ctx, c.owner, c.name, int(number))
	pull := pullOf(found)
	if err != nil || !pull.Closed || pull.Merged {
		return pull, err
	}
	asIssue, _, err := c.api.Issues.Get(ctx, c.owner, c.name, int(number))
	pull.EndedBy = asIssue.GetClosedBy().GetLogin()
	return pull, err
}

func (c *client) PullFrom(ctx context.Context, branch, _ string) (forge.Pull, error) {
	options := &gh.PullRequestListOptions{State: "all", Head: c.owner + ":" + branch}
	pulls, _, err := c.api.PullRequests.List(ctx, c.owner, c.name, options)
	for _, pull := range pulls {
		if pull.GetHead().GetRef() == branch { // GitHub ignores a filter that it cannot resolve
			return pullOf(pull), nil
		}
	}
	return forge.Pull{}, err
}

func (c *client) Recent(ctx context.Context, since time.Time) ([]forge.Pull, error) {
	return forge.Pages(func(number int) (page []forge.Pull, more bool, err error) {
		pulls, response, err := c.api.PullRequests.List(ctx, c.owner, c.name, &gh.PullRequestListOptions{
			State:       "all",
			Sort:        "updated",
			Direction:   "desc",
			ListOptions: gh.ListOptions{Page: number, PerPage: recentPerPage},
		})
		for _, pull := range pulls {
			page = append(page, pullOf(pull))
		}
		return page, err == nil && response.NextPage != 0 && !forge.ReachesBack(page, since), err
	})
}

// Open opens an ordinary pull request where the repository's plan has no drafts.
func (c *client) Open(ctx context.Context, draft forge.Draft) (forge.Pull, error) {
	wanted := gh.CreatePullRequest{
		Title: &draft.Title,
		Body:  &draft.Body,
		Head:  draft.Branch,
		Base:  draft.Base,
		Draft: new(true),
	}
	pull, _, err := c.api.PullRequests.Create(ctx, c.owner, c.name, wanted)
	if forge.Answered(err, http.StatusUnprocessableEntity) && strings.Contains(err.Error(), "Draft pull requests") {
		wanted.Draft = nil
		pull, _, err = c.api.PullRequests.Create(ctx, c.owner, c.name, wanted)
	}
	return pullOf(pull), err
}

func (c *client) Edit(ctx context.Context, number int64, body, base string) error {
	edit := &gh.PullRequest{Body: &body, Base: &gh.PullRequestBranch{Ref: &base}}
	_, _, err := c.api.PullRequests.Edit(ctx, c.owner, c.name, int(number), edit)
	return err
}

func (c *client) Close(ctx context.Context, number int64) error {
	_, _, err := c.api.PullRequests.Edit(ctx, c.owner, c.name, int(number), &gh.PullRequest{State: new("closed")})
	return err
}

func (c *client) Comment(ctx context.Context, in forge.Thread, body string) error {
	_, _, err := c.api.Issues.CreateComment(ctx, c.owner, c.name, int(in.Number), gh.IssueCommentRequest{Body: body})
	return err
}

func (c *client) Posts(ctx context.Context, in forge.Thread) (posts []forge.Post, err error) {
	comments, err := all(func(page gh.ListOptions) ([]*gh.IssueComment, *gh.Response, error) {
		options := &gh.IssueListCommentsOptions{ListOptions: page}
		return c.api.Issues.ListComments(ctx, c.owner, c.name, int(in.Number), options)
	})
	for _, comment := range comments {
		posts = append(posts, forge.Post{
			Key:    fmt.Sprint("comment-", comment.GetID()),
			Author: personOf(comment.GetUser()),
			Body:   comment.GetBody(),
			At:     comment.GetCreatedAt().Time,
		})
	}
	if err != nil || !in.IsPull {
		return posts, err
	}
	reviews, err := c.reviews(ctx, int(in.Number))
	return append(posts, reviews...), err
}

// reviews lists those that were submitted, and their comments on lines. The token sees its own drafts too.
func (c *client) reviews(ctx context.Context, number int) (posts []forge.Post, err error) {
	reviews, err := all(func(page gh.ListOptions) ([]*gh.PullRequestReview, *gh.Response, error) {
		return c.api.PullRequests.ListReviews(ctx, c.owner, c.name, number, &page)
	})
	if err != nil || len(reviews) == 0 {
		return nil, err
	}
	submitted := map[int64]forge.Post{}
	for _, review := range reviews {
		if review.GetState() == "PENDING" {
			continue
		}
		submitted[review.GetID()] = forge.Post{
			Key:             fmt.Sprint("review-", review.GetID()),
			Author:          personOf(review.GetUser()),
			Body:            review.GetBody(),
			At:              review.GetSubmittedAt().Time,
			RequestsChanges: review.GetState() == "CHANGES_REQUESTED",
		}
		posts = append(posts, submitted[review.GetID()])
	}
	comments, err := all(func(page gh.ListOptions) ([]*gh.PullRequestComment, *gh.Response, error) {
		options := &gh.PullRequestListCommentsOptions{ListOptions: page}
		return c.api.PullRequests.ListComments(ctx, c.owner, c.name, number, options)
	})
	for _, comment := range comments {
		review, visible := submitted[comment.GetPullRequestReviewID()]
		if !visible {
			continue
		}
		line := int64(comment.GetOriginalLine()) // the hunk is of that commit too
		if comment.GetSide() == "LEFT" {
			line = -line
		}
		posts = append(posts, forge.Post{
			Key:    fmt.Sprint("line-", comment.GetID()),
			Author: personOf(comment.GetUser()),
			Body:   comment.GetBody(),
			At:     review.At,
			Review: review.Key,
			Path:   comment.GetPath(),
			Line:   line,
			Hunk:   comment.GetDiffHunk(),
		})
	}
	return posts, err
}
