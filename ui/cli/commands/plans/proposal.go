package plans

import (
	"context"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/lookup"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/cli/seen"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

// proposal is a mission with its tasks, each after its prerequisites.
type proposal struct {
	ID      schemas.ID                     `json:"id"`
	Mission schemas.Typed[schemas.Mission] `json:"mission"`
	Tasks   []schemas.TaskView             `json:"tasks"`
	// givenUp lists the tasks of the project that were.
	givenUp []schemas.ID
}

// proposals reads and shows what planning tasks have proposed.
type proposals struct {
	io     *output.Streams
	api    client.Operations
	finder lookup.Finder
	notes  seen.Notes
}

func proposalsOf(f *command.Factory) proposals {
	return proposals{io: f.IO, api: f.API, finder: f.Finder, notes: f.Notes}
}

func (all proposals) read(ctx context.Context, planner schemas.TaskView) (proposal, error) {
	mission, err := lookup.At[schemas.Mission](ctx, all.api, schemas.InProject(planner.Project), planner.Run.MissionID)
	if err != nil {
		return proposal{}, err
	}
	if mission.Revision == 0 {
		return proposal{}, schemas.Refuse(schemas.ReasonMissingState,
			"task %[1]s has proposed no plan; `mosaic task show %[1]s` says where it stands", planner.ID.Short())
	}
	tasks, err := all.finder.Tasks(ctx, "")
	p := proposal{ID: planner.ID, Mission: mission}
	for _, task := range tasks {
		if task.Status == schemas.WorkCanceled {
			p.givenUp = append(p.givenUp, task.ID)
		} else if task.MissionID == mission.ID {
			p.Tasks = append(p.Tasks, task)
		}
	}
	return p, err
}

// undecided returns a plan that waits for a decision.
func (all proposals) undecided(ctx context.Context, planner schemas.TaskView) (proposal, error) {
	p, err := all.read(ctx, planner)
	switch status := p.Mission.Payload.Status; {
	case err != nil || status == schemas.WorkProposed:
		return p, err
	case status == schemas.WorkCanceled:
		return p, schemas.Refuse(schemas.ReasonInvalidRequest,
			"the plan was rejected already; `mosaic plan` makes another")
	}
	return p, schemas.Refuse(schemas.ReasonInvalidRequest,
		"the plan was approved already; `mosaic plan show %s` lists its tasks, and `mosaic task cancel TASK` stops one",
		planner.ID.Short())
}

// asShown names a plan as this person was shown it, if they were. A task that has joined it since is left out.
func (all proposals) asShown(ctx context.Context, p proposal) (schemas.RecordRef, []schemas.RecordRef, error) {
	mission, err := seen.AsShown[schemas.Mission](ctx, all.api, all.notes, p.Mission.Ref())
	if err != nil {
		return mission, nil, err
	}
	var every, shown []schemas.RecordRef
	for _, task := range p.Tasks {
		ref, err := seen.AsShown[schemas.Task](ctx, all.api, all.notes, task.Ref)
		if err != nil {
			return mission, nil, err
		}
		every = append(every, ref)
		if all.notes.Of(task.Ref).Revision > 0 {
			shown = append(shown, ref)
		}
	}
	if shown == nil || !all.notes.HasSeenPlan(mission) {
		return mission, every, nil
	}
	return mission, shown, nil
}

func (all proposals) show(ctx context.Context, planner schemas.TaskView) error {
	p, err := all.read(ctx, planner)
	if err != nil {
		return err
	}
	if p.Mission.Payload.Status == schemas.WorkProposed {
		all.notes.SawPlan(p.Mission.Ref(), p.Tasks)
	} else {
		all.notes.ForgetPlan(p.Mission.Ref()) // it may have been decided in the console
	}
	return all.io.Result(p, func() { p.print(all.io.Out) })
}

func (p proposal) print(out *output.Printer) {
	out.Styled(output.Bold, "Mission %s is %s", p.Mission.ID.Short(), p.Mission.Payload.Status)
	out.Field("objective", string(p.Mission.Payload.Objective))
	out.Field("limits", strings.Join(flows.Limits(p.Mission.Payload.Restrictions, nil), "\n"))
	for _, task := range p.Tasks {
		out.Styled(output.Bold, "\nTask %s is %s", task.ID.Short(), task.Standing.State)
		out.Field("purpose", string(task.Purpose))
		out.Field("after", output.ShortIDs(task.After))
		for _, id := range task.After {
			if slices.Contains(p.givenUp, id) {
				out.Field("STUCK", "task "+id.Short()+" was given up, so this one could never run")
			}
		}
		out.Field("limits", strings.Join(flows.Limits(task.Restrictions, task.Capabilities), "\n"))
		for _, criterion := range task.Criteria {
			out.Field("check", string(criterion.Check))
			if criterion.Check == "" && criterion.Text != schemas.DoesWhatItSays {
				out.Field("criterion", string(criterion.Text))
			}
		}
	}
	if p.Mission.Payload.Status == schemas.WorkProposed {
		out.Line("\nAn agent wrote this. `mosaic task change` and `task cancel` amend it. Next:")
		out.Line("  mosaic plan approve %s\n  mosaic plan reject %[1]s", p.ID.Short())
	}
}
