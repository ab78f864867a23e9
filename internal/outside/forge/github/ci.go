package github

import (
	"context"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v93/github"

	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Jobs lists both of GitHub's kinds: check runs, which Actions makes, and commit statuses.
func (c *client) Jobs(ctx context.Context, _ int64, commit string) ([]forge.Job, error) {
	jobs, err := c.checkRuns(ctx, commit)
	if forge.Answered(err, http.StatusForbidden) { // a fine-grained token may have no right to checks
		jobs, err = c.actionsJobs(ctx, commit)
	}
	if err != nil {
		return nil, err
	}
	statuses, err := all(func(page gh.ListOptions) ([]*gh.RepoStatus, *gh.Response, error) {
		combined, response, err := c.api.Repositories.GetCombinedStatus(ctx, c.owner, c.name, commit, &page)
		return combined.GetStatuses(), response, err
	})
	for _, status := range statuses {
		jobs = append(jobs, forge.Job{
			Name:    status.GetContext(),
			Summary: status.GetDescription(),
			URL:     status.GetTargetURL(),
			State:   forge.StateOfStatus(status.GetState()),
		})
	}
	return jobs, err
}

func (c *client) checkRuns(ctx context.Context, commit string) (jobs []forge.Job, err error) {
	runs, err := all(func(page gh.ListOptions) ([]*gh.CheckRun, *gh.Response, error) {
		options := &gh.ListCheckRunsOptions{ListOptions: page}
		found, response, err := c.api.Checks.ListCheckRunsForRef(ctx, c.owner, c.name, commit, options)
		return found.GetCheckRuns(), response, err
	})
	for _, run := range runs {
		output := run.GetOutput()
		job := forge.Job{
			Name:    run.GetName(),
			Summary: strings.TrimSpace(output.GetTitle() + "\n" + output.GetSummary() + "\n" + output.GetText()),
			URL:     run.GetHTMLURL(),
			State:   stateOf(run.GetConclusion()),
		}
		if run.GetApp().GetSlug() == "github-actions" {
			job.ID = run.GetID() // a job has the ID of its check run
		}
		jobs = append(jobs, job)
	}
	return jobs, err
}

// actionsJobs gives each workflow run as one job, or else its own jobs if any of them failed.
func (c *client) actionsJobs(ctx context.Context, commit string) (jobs []forge.Job, err error) {
	runs, err := all(func(page gh.ListOptions) ([]*gh.WorkflowRun, *gh.Response, error) {
		options := &gh.ListWorkflowRunsOptions{HeadSHA: commit, ListOptions: page}
		found, response, err := c.api.Actions.ListRepositoryWorkflowRuns(ctx, c.owner, c.name, options)
		return found.GetWorkflowRuns(), response, err
	})
	if err != nil {
		return nil, forge.Lacking(err, "read checks or Actions; give it the permission to read Actions")
	}
	for _, run := range runs {
		whole := forge.Job{Name: run.GetName(), URL: run.GetHTMLURL(), State: stateOf(run.GetConclusion())}
		var parts []forge.Job
		if whole.State == schemas.CIFailed {
			parts, err = c.jobsOf(ctx, run.GetID())
		}
		if err != nil {
			return nil, err
		}
		if forge.StateOf(parts) != schemas.CIFailed { // a run whose workflow file is invalid fails with no job
			parts = []forge.Job{whole}
		}
		jobs = append(jobs, parts...)
	}
	return jobs, nil
}

func (c *client) jobsOf(ctx context.Context, run int64) (jobs []forge.Job, err error) {
	listed, err := all(func(page gh.ListOptions) ([]*gh.WorkflowJob, *gh.Response, error) {
		options := &gh.ListWorkflowJobsOptions{ListOptions: page}
		found, response, err := c.api.Actions.ListWorkflowJobs(ctx, c.owner, c.name, run, options)
		return found.GetJobs(), response, err
	})
	for _, job := range listed {
		jobs = append(jobs, forge.Job{
			ID:    job.GetID(),
			Name:  job.GetName(),
			URL:   job.GetHTMLURL(),
			State: stateOf(job.GetConclusion()),
		})
	}
	return jobs, err
}

func stateOf(conclusion string) schemas.CIState {
	switch conclusion {
	case "":
		return schemas.CIRunning
	case "success":
		return schemas.CIPassed
	case "failure", "timed_out", "startup_failure":
		return schemas.CIFailed
	}
	return schemas.CINone
}

// Log follows GitHub's redirect to its storage, and takes no token there.
func (c *client) Log(ctx context.Context, _ string, job forge.Job) (string, error) {
	if job.ID == 0 {
		return "", nil
	}
	stored, _, err := c.api.Actions.GetWorkflowJobLogs(ctx, c.owner, c.name, job.ID, 0)
	if err != nil {
		return "", err
	}
	log, err := forge.Get(ctx, forge.NewTransport(stored.String()).Client(), stored.String(), "")
	return string(log), err
}
