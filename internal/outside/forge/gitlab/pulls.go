package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"time"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/mosaic-agents/mosaic/internal/outside/forge"
)

const recentPerPage = 30

func pullOf(request *gl.BasicMergeRequest) forge.Pull {
	pull := forge.Pull{
		Number:    request.IID,
		Body:      request.Description,
		Base:      request.TargetBranch,
		Head:      request.SHA,
		Closed:    request.State == "closed" || request.State == "merged",
		Merged:    request.State == "merged",
		UpdatedAt: timeOf(request.UpdatedAt),
	}
	by := request.ClosedBy
	if pull.Merged {
		by = request.MergeUser
	}
	if by != nil {
		pull.EndedBy = by.Username
	}
	return pull
}

func (c *client) Pull(ctx context.Context, number int64) (forge.Pull, error) {
	request, _, err := c.api.MergeRequests.GetMergeRequest(c.project, number, nil, gl.WithContext(ctx))
	if err != nil {
		return forge.Pull{}, err
	}
	return pullOf(&request.BasicMergeRequest), nil
}

func (c *client) PullFrom(ctx context.Context, branch, _ string) (forge.Pull, error) {
	options := &gl.ListProjectMergeRequestsOptions{SourceBranch: &branch}
	requests, _, err := c.api.MergeRequests.ListProjectMergeRequests(c.project, options, gl.WithContext(ctx))
	for _, request := range requests {
		if request.SourceProjectID == request.TargetProjectID { // a fork may have a branch of that name
			return pullOf(request), nil
		}
	}
	return forge.Pull{}, err
}

func (c *client) Recent(ctx context.Context, since time.Time) ([]forge.Pull, error) {
	return forge.Pages(func(number int) (page []forge.Pull, more bool, err error) {
		options := &gl.ListProjectMergeRequestsOptions{
			ListOptions: gl.ListOptions{Page: int64(number), PerPage: recentPerPage},
			OrderBy:     new("updated_at"),
			Sort:        new("desc"),
		}
		requests, response, err := c.api.MergeRequests.ListProjectMergeRequests(c.project, options, gl.WithContext(ctx))
		for _, request := range requests {
			page = append(page, pullOf(request))
		}
		return page, err == nil && response.NextPage != 0 && !forge.ReachesBack(page, since), err
	})
}

func (c *client) Open(ctx context.Context, draft forge.Draft) (forge.Pull, error) {
	request, _, err := c.api.MergeRequests.CreateMergeRequest(c.project, &gl.CreateMergeRequestOptions{
		Title:        new("Draft: " + draft.Title),
		Description:  &draft.Body,
		SourceBranch: &draft.Branch,
		TargetBranch: &draft.Base,
	}, gl.WithContext(ctx))
	if err != nil {
		return forge.Pull{}, err
	}
	return pullOf(&request.BasicMergeRequest), nil
}

func (c *client) Edit(ctx context.Context, number int64, body, base string) error {
	options := &gl.UpdateMergeRequestOptions{Description: &body, TargetBranch: &base}
	_, _, err := c.api.MergeRequests.UpdateMergeRequest(c.project, number, options, gl.WithContext(ctx))
	return err
}

func (c *client) Close(ctx context.Context, number int64) error {
	options := &gl.UpdateMergeRequestOptions{StateEvent: new("close")}
	_, _, err := c.api.MergeRequests.UpdateMergeRequest(c.project, number, options, gl.WithContext(ctx))
	return err
}

func (c *client) Comment(ctx context.Context, in forge.Thread, body string) (err error) {
	if in.IsPull {
		options := &gl.CreateMergeRequestNoteOptions{Body: &body}
		_, _, err = c.api.Notes.CreateMergeRequestNote(c.project, in.Number, options, gl.WithContext(ctx))
		return err
	}
	options := &gl.CreateIssueNoteOptions{Body: &body}
	_, _, err = c.api.Notes.CreateIssueNote(c.project, in.Number, options, gl.WithContext(ctx))
	return err
}

func (c *client) Posts(ctx context.Context, in forge.Thread) ([]forge.Post, error) {
	notes, err := all(func(page gl.ListOptions) ([]*gl.Note, *gl.Response, error) {
		if in.IsPull {
			options := &gl.ListMergeRequestNotesOptions{ListOptions: page, Sort: new("asc")}
			return c.api.Notes.ListMergeRequestNotes(c.project, in.Number, options, gl.WithContext(ctx))
		}
		options := &gl.ListIssueNotesOptions{ListOptions: page, Sort: new("asc")}
		return c.api.Notes.ListIssueNotes(c.project, in.Number, options, gl.WithContext(ctx))
	})
	return postsOf(notes), err
}

// summaryLead is how long before a request for changes its summary may have been posted.
const summaryLead = time.Minute

// postsOf makes reviews of notes, which come oldest first. GitLab has only a system note to say that changes were
// requested. Its review is then its author's open comments on lines, and what they wrote just before it.
// Internal notes are left out, since the agent's reply would be public.
func postsOf(notes []*gl.Note) (posts []forge.Post) {
	resolved := map[string]bool{}
	for _, note := range notes {
		post := forge.Post{
			Key:    fmt.Sprint("note-", note.ID),
			Author: forge.Person{Login: note.Author.Username, ID: note.Author.ID},
			Body:   note.Body,
			At:     timeOf(note.CreatedAt),
		}
		if note.Internal || note.System && note.Body != "requested changes" {
			continue
		}
		if at := note.Position; at != nil {
			post.Path = cmp.Or(at.NewPath, at.OldPath)
			post.Line = cmp.Or(at.NewLine, -at.OldLine)
		}
		if note.System {
			post.Body = ""
			post.RequestsChanges = true
			for i, earlier := range posts {
				loose := earlier.Author == post.Author && earlier.Review == "" && !earlier.RequestsChanges
				summary := i == len(posts)-1 && post.At.Sub(earlier.At) < summaryLead
				if loose && !resolved[earlier.Key] && (earlier.Path != "" || summary) {
					posts[i].Review = post.Key
				}
			}
		}
		resolved[post.Key] = note.Resolved
		posts = append(posts, post)
	}
	return posts
}
