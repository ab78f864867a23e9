package tasks

import (
	"context"
	"math"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

// purposeOf gives a run's purpose: its issue, if it has one, and then its objective, if it has one.
func (o *runOptions) purposeOf(
	ctx context.Context, scope schemas.Scope, args []string,
) (string, *schemas.Issue, error) {
	objective := ""
	if len(args) > 0 {
		var err error
		objective, err = objectiveOf(args[0], o.io.In)
		if err != nil || o.issue == 0 {
			return objective, nil, err
		}
	}
	if o.issue < 1 || o.issue > math.MaxInt32 {
		return "", nil, exit.Usage("--issue takes the number of an issue")
	}
	task, err := o.api.ReadIssue(ctx, client.In(scope.Project()), schemas.ReadIssue{Number: o.issue})
	if err != nil {
		return "", nil, err
	}
	if task.Closed {
		o.io.Err.Warn("Note: issue %d is closed.", o.issue)
	}
	if task.LeftOut > 0 {
		o.io.Err.Line("Left out: %s by people without write access.", output.Count(task.LeftOut, "comment"))
	}
	if objective != "" {
		objective = "\n\n" + objective
	}
	return string(task.Purpose) + objective, &task.Issue, nil
}
