package plans

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/flags"
	"github.com/mosaic-agents/mosaic/ui/cli/lookup"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/cli/seen"
	"github.com/mosaic-agents/mosaic/ui/cli/show"
	"github.com/mosaic-agents/mosaic/ui/cli/source"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

type approveOptions struct {
	io        *output.Streams
	api       client.Operations
	notes     seen.Notes
	seeder    source.Seeder
	proposals proposals

	terms flags.Terms
	from  source.Flags
	agent string
}

func newApprove(f *command.Factory) *cobra.Command {
	o := &approveOptions{io: f.IO, api: f.API, notes: f.Notes, seeder: f.Seeder, proposals: proposalsOf(f)}
	cmd := command.New(command.Spec{
		Use:     "approve [TASK]",
		Short:   "Approve a plan, and queue its tasks",
		Example: "plan approve 3f2a",
		Run:     command.On(f.Finder.PlanArg, o.run),
	})
	o.terms.Declare(cmd)
	o.from.Declare(cmd)
	cmd.Flags().StringVar(&o.agent, "agent", string(lookup.DefaultAgent), "the agent that does the work")
	return cmd
}

func (o *approveOptions) run(ctx context.Context, view schemas.TaskView) error {
	if view.Status == schemas.WorkActive && view.Run.Status == schemas.RunCompleted {
		return schemas.Refuse(schemas.ReasonInvalidRequest,
			"the task that made this plan was rejected; `mosaic plan reject %s` drops the plan", view.ID.Short())
	}
	p, err := o.parameters(ctx, view)
	if err != nil {
		return err
	}
	var planner *flows.Planner
	if view.Status == schemas.WorkReadyForReview {
		planner = &flows.Planner{Scope: view.Result.Scope, TaskRef: view.Ref, Tree: view.Result.Tree}
	}
	if err := flows.ApprovePlan(ctx, o.api, p, planner); err != nil {
		return seen.LookAgain(err, "plan show "+view.ID.Short())
	}
	o.notes.Started(ctx, "task", view.Project, output.Choose(len(p.TaskRefs) == 1, p.TaskRefs[0].ID, seen.Several))
	o.notes.Forget(view.Ref)
	o.notes.ForgetPlan(p.MissionRef)
	plan, err := o.proposals.read(ctx, view)
	if err != nil {
		return err
	}
	o.notes.SawRevision(plan.Mission.Ref(), plan.Mission.Payload.Status)
	for _, task := range plan.Tasks {
		o.notes.SawRevision(task.Ref, task.Status)
	}
	return output.List(o.io, plan.Tasks, show.TaskColumns, show.TaskRow)
}

func (o *approveOptions) parameters(ctx context.Context, view schemas.TaskView) (schemas.ApprovePlan, error) {
	p := schemas.ApprovePlan{AgentID: schemas.ID(o.agent)}
	plan, err := o.proposals.undecided(ctx, view)
	if err != nil {
		return p, err
	}
	p.MissionRef, p.TaskRefs, err = o.proposals.asShown(ctx, plan)
	if err != nil {
		return p, err
	}
	p.Terms, err = o.terms.Value()
	if err != nil {
		return p, err
	}
	p.Source, err = o.seeder.Seed(ctx, o.from)
	return p, err
}

type rejectOptions struct {
	api       client.Operations
	notes     seen.Notes
	announcer show.Announcer
	proposals proposals
}

func newReject(f *command.Factory) *cobra.Command {
	o := &rejectOptions{api: f.API, notes: f.Notes, announcer: f.Announcer, proposals: proposalsOf(f)}
	return command.New(command.Spec{
		Use:     "reject [TASK]",
		Short:   "Cancel a proposed plan's mission and tasks",
		Example: "plan reject 3f2a",
		Run:     command.On(f.Finder.PlanArg, o.run),
	})
}

func (o *rejectOptions) run(ctx context.Context, view schemas.TaskView) error {
	plan, err := o.proposals.undecided(ctx, view)
	if err != nil {
		return err
	}
	tasks := append(slices.Clip(plan.Tasks), view)
	canceled, err := o.cancel(ctx, plan, tasks)
	if err != nil {
		return seen.LookAgain(err, "plan show "+view.ID.Short())
	}
	o.notes.Forget(canceled)
	for _, task := range tasks {
		o.notes.Forget(task.Ref)
	}
	return o.announcer.Print(canceled)
}

// cancel gives up some tasks and a plan's mission, unless the plan has changed since it was shown.
func (o *rejectOptions) cancel(
	ctx context.Context, plan proposal, tasks []schemas.TaskView,
) (schemas.RecordRef, error) {
	mission, shown, err := o.proposals.asShown(ctx, plan)
	if err != nil {
		return mission, err
	}
	isCurrent := func(ref schemas.RecordRef, now schemas.TaskView) bool { return ref == now.Ref }
	if mission != plan.Mission.Ref() || !slices.EqualFunc(shown, plan.Tasks, isCurrent) {
		return mission, schemas.Refuse(schemas.ReasonStaleRevision, "the plan has changed since you were shown it")
	}
	batch, err := flows.RejectPlan(ctx, o.api, mission, plan.Mission.Payload, tasks)
	if err != nil {
		return mission, err
	}
	return batch.Send(ctx, o.api)
}
