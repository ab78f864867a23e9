// Package github is the [forge.Client] for GitHub and GitHub Enterprise. It is not API.
package github

import (
	"context"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v93/github"

	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/schemas"
)

const perPage = 100

type client struct {
	api         *gh.Client
	owner, name string
}

// New makes a client. It sends nothing yet.
func New(address schemas.ForgeAddress, token string, transport *forge.Transport) (forge.Client, error) {
	root := forge.APIOf(address) + "/"
	api, err := gh.NewClient(
		gh.WithHTTPClient(transport.Client()),
		gh.WithAuthToken(token),
		gh.WithURLs(&root, &root),
		gh.WithDisableRateLimitCheck(), // the transport keeps to the limits
	)
	owner, name, _ := strings.Cut(string(address.Repository), "/")
	return &client{api, owner, name}, err
}

// all reads every page of a listing. A full page that has not changed comes from the cache, where it may lack the
// link to a page that has been added since.
func all[T any](list func(gh.ListOptions) ([]T, *gh.Response, error)) ([]T, error) {
	return forge.Pages(func(number int) ([]T, bool, error) {
		items, response, err := list(gh.ListOptions{Page: number, PerPage: perPage})
		return items, err == nil && (response.NextPage != 0 || len(items) == perPage), err
	})
}

func personOf(user *gh.User) forge.Person { return forge.Person{Login: user.GetLogin()} }

func (c *client) Check(ctx context.Context) (forge.Access, error) {
	user, _, err := c.api.Users.Get(ctx, "")
	if err != nil {
		return forge.Access{}, forge.Lacking(err, "read its own account; use a personal access token")
	}
	repository, _, err := c.api.Repositories.Get(ctx, c.owner, c.name)
	if err != nil {
		return forge.Access{}, forge.Lacking(err, "see the repository, or there is none of that name")
	}
	access := forge.Access{Login: user.GetLogin(), DefaultBranch: repository.GetDefaultBranch()}
	if !repository.GetPermissions().GetPush() || repository.GetArchived() {
		return access, forge.Refusal("%s may not push to the repository; give that account write access", access.Login)
	}
	// A fine-grained token lists its rights nowhere. GitHub checks them before it refuses a request as incomplete.
	_, _, err = c.api.PullRequests.Create(ctx, c.owner, c.name, gh.CreatePullRequest{})
	if forge.Answered(err, http.StatusForbidden) {
		return access, forge.Lacking(err, "open pull requests; give it that permission, to read and write")
	}
	_, _, err = c.api.Issues.CreateComment(ctx, c.owner, c.name, 0, gh.IssueCommentRequest{})
	if forge.Answered(err, http.StatusForbidden) {
		return access, forge.Lacking(err, "comment on issues; give it that permission, to read and write")
	}
	_, _, err = c.api.Repositories.GetCombinedStatus(ctx, c.owner, c.name, access.DefaultBranch, nil)
	if forge.Answered(err, http.StatusForbidden) {
		return access, forge.Lacking(err, "read commit statuses; give it that permission")
	}
	return access, nil
}

func (c *client) Writes(ctx context.Context, who forge.Person) (bool, error) {
	level, _, err := c.api.Repositories.GetPermissionLevel(ctx, c.owner, c.name, who.Login)
	if forge.Answered(err, http.StatusNotFound) { // as for an app, or an account that is gone
		return false, nil
	}
	// The role maintain is given here as write, and triage as read.
	return level.GetPermission() == "admin" || level.GetPermission() == "write", err
}

func issueOf(issue *gh.Issue) forge.Issue {
	return forge.Issue{
		Number:    int64(issue.GetNumber()),
		Title:     issue.GetTitle(),
		Body:      issue.GetBody(),
		Author:    personOf(issue.GetUser()),
		Closed:    issue.GetState() == "closed",
		IsPull:    issue.IsPullRequest(),
		UpdatedAt: issue.GetUpdatedAt().Time,
	}
}

func (c *client) Issue(ctx context.Context, number int64) (forge.Issue, error) {
	issue, _, err := c.api.Issues.Get(ctx, c.owner, c.name, int(number))
	if err != nil {
		return forge.Issue{}, err
	}
	return issueOf(issue), nil
}

// Labelled follows whichever link GitHub gives, since it pages issues by cursor as well as by number.
func (c *client) Labelled(ctx context.Context, label string) ([]forge.Issue, error) {
	options := &gh.IssueListByRepoOptions{State: "open", Labels: []string{label}, Direction: "asc"}
	options.ListOptions.PerPage = perPage
	return forge.Pages(func(number int) (found []forge.Issue, more bool, err error) {
		issues, response, err := c.api.Issues.ListByRepo(ctx, c.owner, c.name, options)
		if err != nil {
			return nil, false, err
		}
		for _, issue := range issues {
			if !issue.IsPullRequest() {
				found = append(found, issueOf(issue))
			}
		}
		options.ListOptions.Page = number + 1
		options.After = response.After
		return found, response.NextPage != 0 || response.After != "" || len(issues) == perPage, nil
	})
}

func (c *client) Labellings(ctx context.Context, issue int64) (found []forge.Labelling, err error) {
	events, err := all(func(page gh.ListOptions) ([]*gh.IssueEvent, *gh.Response, error) {
		return c.api.Issues.ListIssueEvents(ctx, c.owner, c.name, int(issue), &page)
	})
	for _, event := range events {
		if event.GetEvent() == "labeled" {
			found = append(found, forge.Labelling{
				ID:    event.GetID(),
				Label: event.GetLabel().GetName(),
				By:    personOf(event.GetActor()),
				At:    event.GetCreatedAt().Time,
			})
		}
	}
	return found, err
}
