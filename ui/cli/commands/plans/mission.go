package plans

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/flags"
	"github.com/mosaic-agents/mosaic/ui/cli/lookup"
	"github.com/mosaic-agents/mosaic/ui/cli/seen"
	"github.com/mosaic-agents/mosaic/ui/cli/show"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

type missionOptions struct {
	api       client.Operations
	notes     seen.Notes
	announcer show.Announcer

	plan   flags.Plan
	reason string
}

// Mission makes the command mission.
func Mission(f *command.Factory) *cobra.Command {
	o := &missionOptions{api: f.API, notes: f.Notes, announcer: f.Announcer, plan: flags.Plan{Finder: f.Finder}}
	named := lookup.RecordArg[schemas.Mission](f.Finder)
	create := command.New(command.Spec{
		Use:     "create OBJECTIVE",
		Short:   "Propose a mission in the project or, with --workspace, there",
		Example: `mission create "document the API" --only-write docs`,
		Run:     command.In(f.Scopes.Named, o.create),
	})
	change := command.New(command.Spec{
		Use:     "change MISSION",
		Short:   "Revise a mission; a changed plan pauses the assignments under it",
		Example: "mission change 7b --status ready-for-review",
		Run:     command.On(named, o.change),
	})
	judge := func(verdict schemas.Judgement, short string) *cobra.Command {
		run := func(ctx context.Context, m schemas.Typed[schemas.Mission]) error { return o.judge(ctx, m, verdict) }
		cmd := command.New(command.Spec{
			Use:     string(verdict) + " MISSION",
			Short:   short,
			Example: "mission " + string(verdict) + ` 7b --reason "…"`,
			Run:     command.On(named, run),
		})
		cmd.Flags().StringVar(&o.reason, "reason", "", "why, for the record")
		return cmd
	}
	return command.Group("mission", "Group tasks under an objective whose restrictions bind them all",
		o.plan.Declare(create, schemas.KindMission),
		o.plan.Declare(change, schemas.KindMission),
		judge(schemas.Accept, "Accept a mission whose tasks are all accepted"),
		judge(schemas.Reject, "Send a mission back"),
		command.ListRecords(f, f.Scopes.Widest, "STATUS OBJECTIVE", func(m schemas.Mission) []string {
			return []string{string(m.Status), inert.Line(string(m.Objective), 70)}
		}))
}

func (o *missionOptions) create(ctx context.Context, scope schemas.Scope, args []string) error {
	mission, err := o.plan.Mission(ctx, schemas.Mission{Objective: schemas.Text(args[0])})
	if err != nil {
		return err
	}
	p := schemas.PutMission{ID: o.plan.NewID(), Mission: mission}
	return o.announcer.Published(o.api.CreateMission(ctx, client.In(scope), p))
}

func (o *missionOptions) change(ctx context.Context, current schemas.Typed[schemas.Mission]) error {
	mission, err := o.plan.Mission(ctx, current.Payload)
	if err != nil {
		return err
	}
	p := schemas.PutMission{ID: current.ID, Mission: mission}
	changed, err := o.api.ChangeMission(ctx, client.In(current.Scope, current.Ref()), p)
	if err != nil {
		return err
	}
	o.notes.SawRevision(changed.Ref, mission.Status)
	return o.announcer.Print(changed.Ref)
}

func (o *missionOptions) judge(
	ctx context.Context, mission schemas.Typed[schemas.Mission], verdict schemas.Judgement,
) error {
	shown, err := seen.AsShown[schemas.Mission](ctx, o.api, o.notes, mission.Ref())
	if err != nil {
		return err
	}
	if verdict == schemas.Accept {
		decision, err := flows.AcceptMission(ctx, o.api, shown, mission.Payload, schemas.Text(o.reason))
		if err == nil {
			o.notes.Forget(shown)
		}
		return o.announcer.Revision(decision, seen.LookAgain(err, "mission list"))
	}
	p := schemas.AcceptMission{MissionRef: shown, Verdict: verdict, Reason: schemas.Text(o.reason)}
	decision, err := o.api.AcceptMission(ctx, client.In(mission.Scope), p)
	return o.announcer.Published(decision, seen.LookAgain(err, "mission list"))
}
