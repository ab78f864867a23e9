package gitlab

import (
	"context"
	"io"
	"slices"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Jobs gives the merge request's own pipeline, which may run on a merge and so have another commit. It lists the
// pipeline's jobs only once that has failed.
func (c *client) Jobs(ctx context.Context, pull int64, commit string) (jobs []forge.Job, err error) {
	request, _, err := c.api.MergeRequests.GetMergeRequest(c.project, pull, nil, gl.WithContext(ctx))
	if err != nil || request.SHA != commit || request.HeadPipeline == nil {
		return nil, err
	}
	pipeline := request.HeadPipeline
	if pipeline.SHA != commit {
		// After a push, the pipeline of the commit before stays in place for a while.
		merge, _, err := c.api.Commits.GetCommit(c.project, pipeline.SHA, nil, gl.WithContext(ctx))
		if err != nil || !slices.Contains(merge.ParentIDs, commit) {
			return nil, err
		}
	}
	whole := forge.Job{
		Name:    "pipeline",
		Summary: pipeline.YamlErrors,
		URL:     pipeline.WebURL,
		State:   stateOf(pipeline.Status),
	}
	if whole.State != schemas.CIFailed {
		return []forge.Job{whole}, nil
	}
	failed, err := all(func(page gl.ListOptions) ([]*gl.Job, *gl.Response, error) {
		options := &gl.ListJobsOptions{ListOptions: page, Scope: &[]gl.BuildStateValue{gl.Failed}}
		return c.api.Jobs.ListPipelineJobs(c.project, pipeline.ID, options, gl.WithContext(ctx))
	})
	for _, job := range failed {
		if !job.AllowFailure {
			jobs = append(jobs, forge.Job{
				ID:      job.ID,
				Name:    job.Name,
				Summary: job.FailureReason,
				URL:     job.WebURL,
				State:   schemas.CIFailed,
			})
		}
	}
	if jobs == nil { // as when an outside service or a child pipeline failed it
		jobs = []forge.Job{whole}
	}
	return jobs, err
}

func stateOf(status string) schemas.CIState {
	switch status {
	case "success":
		return schemas.CIPassed
	case "failed":
		return schemas.CIFailed
	case "canceled", "canceling", "skipped", "manual":
		return schemas.CINone
	}
	return schemas.CIRunning
}

func (c *client) Log(ctx context.Context, _ string, job forge.Job) (string, error) {
	if job.ID == 0 {
		return "", nil
	}
	trace, _, err := c.api.Jobs.GetTraceFile(c.project, job.ID, gl.WithContext(ctx))
	if err != nil {
		return "", err
	}
	log, err := io.ReadAll(trace)
	return string(log), err
}
