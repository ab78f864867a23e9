package gitea

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	sdk "gitea.dev/sdk"

	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/internal/outside/forge"
)

// Jobs lists the latest status of each context, which is also how Gitea Actions reports.
func (c *client) Jobs(ctx context.Context, _ int64, commit string) (jobs []forge.Job, err error) {
	statuses, err := all(func(page sdk.ListOptions) ([]*sdk.Status, *sdk.Response, error) {
		return c.api.Repositories.ListStatuses(ctx, c.owner, c.name, commit, sdk.ListStatusesOption{ListOptions: page})
	})
	latest := map[string]int64{}
	for _, status := range statuses {
		latest[status.Context] = max(latest[status.Context], status.ID)
	}
	for _, status := range statuses {
		if status.ID != latest[status.Context] || status.Description == "Has been cancelled" { // given as a failure
			continue
		}
		jobs = append(jobs, forge.Job{
			Name:    status.Context,
			Summary: status.Description,
			URL:     status.TargetURL,
			State:   forge.StateOfStatus(string(status.State)),
		})
	}
	return jobs, err
}

var actionsPage = lazy.Regexp(`/actions/runs/(\d+)/jobs/\d+$`)

// Log finds the job of Gitea Actions that a status links to. It follows no link to another service.
func (c *client) Log(ctx context.Context, commit string, job forge.Job) (string, error) {
	page := actionsPage().FindStringSubmatch(job.URL)
	if page == nil {
		return "", nil
	}
	runs, err := c.runsOf(ctx, commit, page[1])
	if err != nil {
		return "", err
	}
	for _, run := range runs {
		found, _, err := c.api.Actions.ListRepoJobsByRun(ctx, c.owner, c.name, run, sdk.ListRepoActionsJobsOptions{})
		if err != nil {
			return "", err
		}
		for _, candidate := range found.Jobs {
			if candidate.HeadSha == commit && strings.HasSuffix(candidate.HTMLURL, page[0]) {
				log, _, err := c.api.Actions.GetRepoRunJobLogs(ctx, c.owner, c.name, candidate.ID)
				return string(log), err
			}
		}
	}
	return "", nil
}

// runsOf gives the IDs of a commit's runs. Gitea 1.25 lists them only for the repository's owner. Anyone else has
// just the number in the link, which is the ID as long as no other repository has had a run.
func (c *client) runsOf(ctx context.Context, commit, linked string) (ids []int64, err error) {
	runs, _, err := c.api.Actions.ListRepoRuns(ctx, c.owner, c.name, sdk.ListRepoActionsRunsOptions{HeadSHA: commit})
	if forge.Answered(err, http.StatusForbidden) {
		id, err := strconv.ParseInt(linked, 10, 64)
		return []int64{id}, err
	} else if err != nil {
		return nil, err
	}
	for _, run := range runs.WorkflowRuns {
		ids = append(ids, run.ID)
	}
	return ids, nil
}
