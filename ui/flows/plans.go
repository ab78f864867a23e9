package flows

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/schemas"
)

// RejectPlan gives up a mission with its tasks and its planner, each at the revision that it has here.
func RejectPlan(
	ctx context.Context,
	api client.Operations,
	ref schemas.RecordRef,
	mission schemas.Mission,
	tasks []schemas.TaskView,
) (batch client.Batch, err error) {
	for _, task := range tasks {
		if task.Status == schemas.WorkAccepted || task.Status == schemas.WorkCanceled {
			continue
		}
		if err := GiveUp(ctx, api, &batch, task, task.Ref.Revision); err != nil {
			return batch, err
		}
	}
	MoveMission(&batch, ref, mission, schemas.WorkCanceled)
	return batch, nil
}

// AcceptMission makes a revision of a mission ready for review, if it was not, and accepts it.
func AcceptMission(
	ctx context.Context, api client.Operations, ref schemas.RecordRef, mission schemas.Mission, reason schemas.Text,
) (schemas.RecordRef, error) {
	var batch client.Batch
	if mission.Status == schemas.WorkActive || mission.Status == schemas.WorkBlocked {
		ref = MoveMission(&batch, ref, mission, schemas.WorkReadyForReview)
	}
	p := schemas.AcceptMission{MissionRef: ref, Verdict: schemas.Accept, Reason: reason}
	batch.AcceptMission(client.In(ref.Scope), p)
	return batch.Send(ctx, api)
}

// Limits says in a line each how restrictions, which may be nil, narrow an agent, and which capabilities it is named.
func Limits(r *schemas.Restrictions, capabilities []schemas.ID) (lines []string) {
	r = cmp.Or(r, &schemas.Restrictions{})
	only := func(what string, restricted bool, allowed []string) {
		if restricted {
			lines = append(lines, what+": "+cmp.Or(strings.Join(allowed, ", "), "none"))
		}
	}
	var paths []string
	for _, grant := range r.Paths {
		paths = append(paths, fmt.Sprint(grant.Access, " ", cmp.Or(grant.Root(), "everything")))
	}
	only("only these files", r.Paths != nil, paths)
	only("only these operations", r.Operations != nil, values.Strings(r.Operations))
	only("only these endpoints", r.Endpoints != nil, values.Strings(r.Endpoints))
	only("only these capabilities", r.Capabilities != nil, values.Strings(r.Capabilities))
	only("may ask for the privileged", len(capabilities) > 0, values.Strings(capabilities))
	return lines
}
