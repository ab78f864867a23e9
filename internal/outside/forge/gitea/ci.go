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
		candidates, err := c.jobsOf(ctx, run)
		if err != nil {
			return "", err
		}
		for _, candidate := range candidates {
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
	runs, err := counted(func(page sdk.ListOptions) ([]*sdk.ActionsWorkflowRun, int64, error) {
		options := sdk.ListRepoActionsRunsOptions{ListOptions: page, HeadSHA: commit}
		found, _, err := c.api.Actions.ListRepoRuns(ctx, c.owner, c.name, options)
		if err != nil {
			return nil, 0, err
		}
		return found.WorkflowRuns, found.TotalCount, nil
	})
	if forge.Answered(err, http.StatusForbidden) {
		id, err := strconv.ParseInt(linked, 10, 64)
		return []int64{id}, err
	} else if err != nil {
		return nil, err
	}
	for _, run := range runs {
		ids = append(ids, run.ID)
	}
	return ids, nil
}

func (c *client) jobsOf(ctx context.Context, run int64) ([]*sdk.ActionsWorkflowJob, error) {
	return counted(func(page sdk.ListOptions) ([]*sdk.ActionsWorkflowJob, int64, error) {
		options := sdk.ListRepoActionsJobsOptions{ListOptions: page}
		found, _, err := c.api.Actions.ListRepoJobsByRun(ctx, c.owner, c.name, run, options)
		if err != nil {
			return nil, 0, err
		}
		return found.Jobs, found.TotalCount, nil
	})
}

// counted reads every page of a listing that has its total in its body, as those of Actions do.
func counted[T any](list func(sdk.ListOptions) (items []T, total int64, err error)) ([]T, error) {
	var read int64
	return forge.Pages(func(number int) ([]T, bool, error) {
		items, total, err := list(sdk.ListOptions{Page: number, PageSize: perPage})
		read += int64(len(items))
		return items, len(items) > 0 && read < total, err
	})
}
