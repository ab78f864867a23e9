// Package gitea is the [forge.Client] for Gitea and Forgejo. It is not API.
package gitea

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "gitea.dev/sdk"
	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/schemas"
)

// perPage is the most that a server gives by default. One may be set to give fewer.
const perPage = 50

type client struct {
	api         *sdk.Client
	owner, name string

	// These serve the one listing that the library cannot decode.
	http        *http.Client
	root, token string
}

// New makes a client. It sends nothing yet.
func New(address schemas.ForgeAddress, token string, transport *forge.Transport) (forge.Client, error) {
	c := &client{http: transport.Client(), root: forge.APIOf(address), token: token}
	c.owner, c.name, _ = strings.Cut(string(address.Repository), "/")
	// Forgejo numbers its versions in its own way, so the library is told not to go by them.
	api, err := sdk.NewClient(string(address.URL),
		sdk.SetHTTPClient(c.http), sdk.SetToken(token), sdk.SetGiteaVersion(""))
	c.api = api
	return c, err
}

// all reads every page of a listing. Some have no link to their next page, but each has its total.
func all[T any](list func(sdk.ListOptions) ([]T, *sdk.Response, error)) ([]T, error) {
	read := 0
	return forge.Pages(func(number int) ([]T, bool, error) {
		items, response, err := list(sdk.ListOptions{Page: number, PageSize: perPage})
		if err != nil {
			return nil, false, err
		}
		read += len(items)
		total, _ := strconv.Atoi(response.Header.Get("X-Total-Count")) // with none, only a link leads on
		return items, len(items) > 0 && (read < total || response.NextPage != 0), nil
	})
}

func personOf(user *sdk.User) forge.Person {
	if user == nil {
		return forge.Person{}
	}
	return forge.Person{Login: user.UserName}
}

func (c *client) Check(ctx context.Context) (forge.Access, error) {
	user, _, err := c.api.Users.GetMyUserInfo(ctx)
	if err != nil {
		return forge.Access{}, forge.Lacking(err, "read its own account; give it the scope read:user")
	}
	repository, _, err := c.api.Repositories.GetRepo(ctx, c.owner, c.name)
	if err != nil {
		return forge.Access{}, forge.Lacking(err, "see the repository, or there is none of that name")
	}
	access := forge.Access{Login: user.UserName, DefaultBranch: repository.DefaultBranch}
	rights := repository.Permissions
	if rights == nil || !rights.Push || repository.Archived {
		return access, forge.Refusal("%s may not push to the repository; give that account write access", access.Login)
	}
	if !repository.HasPullRequests {
		return access, forge.Refusal("the repository takes no pull requests; turn them on in its settings")
	}
	// A token cannot list its scopes. They are checked before the request is found to name no comment.
	_, _, err = c.api.Issues.EditIssueComment(ctx, c.owner, c.name, 0, sdk.EditIssueCommentOption{Body: "-"})
	if forge.Answered(err, http.StatusForbidden) {
		return access, forge.Lacking(err, "comment; give it the scope write:issue")
	}
	_, err = c.writesByTeamOrAssignment(ctx, forge.Person{})
	return access, err
}

func issueOf(issue *sdk.Issue) forge.Issue {
	return forge.Issue{
		Number:    issue.Index,
		Title:     issue.Title,
		Body:      issue.Body,
		Author:    personOf(issue.Poster),
		Closed:    issue.State == sdk.StateClosed,
		IsPull:    issue.PullRequest != nil,
		UpdatedAt: issue.Updated,
	}
}

func (c *client) Issue(ctx context.Context, number int64) (forge.Issue, error) {
	issue, _, err := c.api.Issues.GetIssue(ctx, c.owner, c.name, number)
	if err != nil {
		return forge.Issue{}, err
	}
	return issueOf(issue), nil
}

// Labelled looks at each issue's labels itself, since Gitea lists all issues for a label that it does not have.
func (c *client) Labelled(ctx context.Context, label string) (found []forge.Issue, err error) {
	issues, err := all(func(page sdk.ListOptions) ([]*sdk.Issue, *sdk.Response, error) {
		options := sdk.ListIssueOption{ListOptions: page, Type: sdk.IssueTypeIssue, Labels: []string{label}}
		return c.api.Issues.ListRepoIssues(ctx, c.owner, c.name, options)
	})
	for _, issue := range slices.Backward(issues) {
		if slices.ContainsFunc(issue.Labels, func(l *sdk.Label) bool { return strings.EqualFold(l.Name, label) }) {
			found = append(found, issueOf(issue))
		}
	}
	return found, err
}

func (c *client) Labellings(ctx context.Context, issue int64) (found []forge.Labelling, err error) {
	events, err := c.timeline(ctx, issue)
	for _, e := range events {
		if e.Type == "label" && e.Body == "1" { // the body of a removal is empty
			by := forge.Person{Login: e.User.Login}
			found = append(found, forge.Labelling{ID: e.ID, Label: e.Label.Name, By: by, At: e.At})
		}
	}
	return found, err
}

type event struct {
	ID   int64     `json:"id"`
	Type string    `json:"type"`
	Body string    `json:"body"`
	At   time.Time `json:"created_at"`
	User struct {
		Login string `json:"login"`
	} `json:"user"`
	Label struct {
		Name string `json:"name"`
	} `json:"label"`
}

// timeline is read by hand, since the library expects a list of labels where the server sends one. Only an empty page
// ends it: the server takes comments on lines out of a page, and gives what is left of that page as the total.
func (c *client) timeline(ctx context.Context, number int64) ([]event, error) {
	address := fmt.Sprintf("%s/repos/%s/%s/issues/%d/timeline?limit=%d", c.root, c.owner, c.name, number, perPage)
	return forge.Pages(func(page int) (events []event, more bool, err error) {
		body, err := forge.Get(ctx, c.http, fmt.Sprintf("%s&page=%d", address, page), "token "+c.token)
		if err != nil {
			return nil, false, err
		}
		err = json.Unmarshal(body, &events)
		return events, len(events) > 0, err
	})
}
