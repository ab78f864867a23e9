package console

import (
	"context"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/formats/pulllines"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

// pullRequest is a task's, in words.
type pullRequest struct {
	*schemas.PullRequestView
	State, Obstacle string
	// Checks is CI's state, and Tone that of its badge.
	Checks, Tone string
	History      string
}

var ciTones = map[schemas.CIState]string{schemas.CIPassed: "good", schemas.CIFailed: "bad", schemas.CIRunning: "wait"}

// pullRequestOf returns nil for a task that is not published.
func (v *visit) pullRequestOf(task schemas.TaskView) *pullRequest {
	pull := task.PullRequest
	if pull == nil {
		return nil
	}
	return &pullRequest{
		PullRequestView: pull,
		State:           pulllines.State(pull),
		Obstacle:        pulllines.Obstacle(pull),
		Checks:          pulllines.CI(pull),
		Tone:            ciTones[pull.CI],
		History:         v.histories.of(records.PublicationWorkflow, pull.ID),
	}
}

// publish is for the result that the page showed. Only the button below a hold's reasons lifts that.
func publish(ctx context.Context, v *visit) (string, error) {
	task := v.task()
	p := schemas.PublishTask{
		TaskID: task.ID,
		Tree:   schemas.Digest(v.form.field("tree")),
		Anyway: v.form.field("anyway") != "",
	}
	return "", v.submit.PublishTask(ctx, client.In(flows.ScopeOf(task)), p)
}
