// Package gitlab is the [forge.Client] for GitLab, where a pull request is called a merge request. It is not API.
package gitlab

import (
	"context"
	"net/http"
	"slices"
	"time"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/schemas"
)

const perPage = 100

type client struct {
	api     *gl.Client
	project string
}

// unpaced replaces the library's limiter, since the transport keeps to the limits.
type unpaced struct{}

func (unpaced) Wait(context.Context) error { return nil }

// New makes a client. It sends nothing yet.
func New(address schemas.ForgeAddress, token string, transport *forge.Transport) (forge.Client, error) {
	api, err := gl.NewClient(token,
		gl.WithBaseURL(forge.APIOf(address)),
		gl.WithHTTPClient(transport.Client()),
		gl.WithoutRetries(), // it would post a comment again after a 502
		gl.WithCustomLimiter(unpaced{}),
	)
	return &client{api, string(address.Repository)}, err
}

// all reads every page of a listing. A full page that has not changed comes from the cache, where it may lack the
// link to a page that has been added since.
func all[T any](list func(gl.ListOptions) ([]T, *gl.Response, error)) ([]T, error) {
	return forge.Pages(func(number int) ([]T, bool, error) {
		items, response, err := list(gl.ListOptions{Page: int64(number), PerPage: perPage})
		return items, err == nil && (response.NextPage != 0 || len(items) == perPage), err
	})
}

func timeOf(t *time.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	return *t
}

func (c *client) Check(ctx context.Context) (forge.Access, error) {
	user, _, err := c.api.Users.CurrentUser(gl.WithContext(ctx))
	if err != nil {
		return forge.Access{}, forge.Lacking(err, "use the API; give it the scope api")
	}
	project, _, err := c.api.Projects.GetProject(c.project, nil, gl.WithContext(ctx))
	if err != nil {
		return forge.Access{}, forge.Lacking(err, "see the project, or there is none of that name")
	}
	access := forge.Access{Login: user.Username, DefaultBranch: project.DefaultBranch}
	// Only an access token can describe itself, so a failure here says nothing.
	token, _, err := c.api.PersonalAccessTokens.GetSinglePersonalAccessToken(gl.WithContext(ctx))
	if err == nil && !slices.Contains(token.Scopes, "api") {
		return access, forge.Refusal("the token may not open merge requests or comment; give it the scope api")
	}
	writes, err := c.Writes(ctx, forge.Person{ID: user.ID})
	if err == nil && (!writes || project.Archived) {
		err = forge.Refusal("%s may not push to the project; give that account the role Developer", access.Login)
	}
	return access, err
}

func (c *client) Writes(ctx context.Context, who forge.Person) (bool, error) {
	member, _, err := c.api.ProjectMembers.GetInheritedProjectMember(c.project, who.ID, gl.WithContext(ctx))
	if forge.Answered(err, http.StatusNotFound) {
		return false, nil
	}
	return err == nil && member.AccessLevel >= gl.DeveloperPermissions, err
}

func issueOf(issue *gl.Issue) forge.Issue {
	found := forge.Issue{
		Number:    issue.IID,
		Title:     issue.Title,
		Body:      issue.Description,
		Closed:    issue.State == "closed",
		UpdatedAt: timeOf(issue.UpdatedAt),
	}
	if issue.Author != nil {
		found.Author = forge.Person{Login: issue.Author.Username, ID: issue.Author.ID}
	}
	return found
}

func (c *client) Issue(ctx context.Context, number int64) (forge.Issue, error) {
	issue, _, err := c.api.Issues.GetIssue(c.project, number, gl.WithContext(ctx))
	if err != nil {
		return forge.Issue{}, err
	}
	return issueOf(issue), nil
}

// Labelled leaves out confidential issues, since a merge request would show their title and their fix to everyone.
func (c *client) Labelled(ctx context.Context, label string) (found []forge.Issue, err error) {
	issues, err := all(func(page gl.ListOptions) ([]*gl.Issue, *gl.Response, error) {
		return c.api.Issues.ListProjectIssues(c.project, &gl.ListProjectIssuesOptions{
			ListOptions: page,
			State:       new("opened"),
			Labels:      &gl.LabelOptions{label},
			Sort:        new("asc"),
		}, gl.WithContext(ctx))
	})
	for _, issue := range issues {
		if !issue.Confidential {
			found = append(found, issueOf(issue))
		}
	}
	return found, err
}

func (c *client) Labellings(ctx context.Context, issue int64) (found []forge.Labelling, err error) {
	events, err := all(func(page gl.ListOptions) ([]*gl.LabelEvent, *gl.Response, error) {
		options := &gl.ListLabelEventsOptions{ListOptions: page}
		return c.api.ResourceLabelEvents.ListIssueLabelEvents(c.project, issue, options, gl.WithContext(ctx))
	})
	for _, event := range events {
		if event.Action == "add" {
			found = append(found, forge.Labelling{
				ID:    event.ID,
				Label: event.Label.Name,
				By:    forge.Person{Login: event.User.Username, ID: event.User.ID},
				At:    timeOf(event.CreatedAt),
			})
		}
	}
	return found, err
}
