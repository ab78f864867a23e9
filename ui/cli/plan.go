package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
)

const plannerAgent schemas.ID = "coordinator"

func (a *app) planCommand() *cobra.Command {
	var f termsFlags
	var from sourceFlags
	var detach bool
	cmd := a.command("plan REQUIREMENT", "Have the coordinator propose a mission and a graph of tasks; nothing runs until you approve", `plan "add paging to the API, with docs"`,
		inScope(a.projectScope, func(project schemas.Scope, args []string) (err error) {
			p := schemas.OrderRun{Plan: true, Template: schemas.Template{Purpose: schemas.Text(args[0]), Criteria: schemas.Criteria(nil, nil), AgentID: plannerAgent}}
			if p.Terms, err = f.terms(); err != nil || strings.TrimSpace(args[0]) == "" {
				return cmp.Or(err, usage("the requirement is empty; say what you want done"))
			}
			if p.Source, err = a.seed(from); err != nil {
				return err
			}
			t := a.together()
			t.enrol(project, plannerAgent, "planner")
			view, err := finish[schemas.TaskView](t, on(schemas.OpRunOrder, project), p)
			if err != nil {
				return err
			}
			a.started("task", view.Project, view.ID)
			a.started("plan", view.Project, view.ID)
			if detach {
				return a.follow(view, true)
			}
			if view, err = a.watch(a.ctx, view, schemas.WatchRun{Follow: true}, (&progress{printer: a.err}).show); err != nil {
				return err
			} else if view.Run.Status != schemas.RunCompleted {
				return a.conclusion(view)
			}
			return a.showPlan(view)
		}))
	f.declare(cmd)
	from.declare(cmd)
	cmd.Flags().BoolVar(&detach, "detach", false, detachUsage)
	cmd.AddCommand(a.onPlan("show", "Show a proposed plan", a.showPlan), a.approvePlanCommand(), a.onPlan("reject", "Cancel a proposed plan's mission and tasks", a.rejectPlan))
	return cmd
}

// onPlan makes a command about a planning task or, with none named, the one that this person last started here.
func (a *app) onPlan(verb, short string, run func(schemas.TaskView) error) *cobra.Command {
	return a.command(verb+" [TASK]", short, "plan "+verb+" 3f2a", func(args []string) error {
		prefix, err := a.named("plan", args)
		if err != nil {
			return err
		}
		found, err := a.tasks(prefix)
		found = slices.DeleteFunc(found, func(view schemas.TaskView) bool { return view.Run == nil || view.Run.MissionID == "" })
		view, err := only("plan", prefix, found, func(view schemas.TaskView) schemas.ID { return view.ID }, err)
		if err != nil {
			return err
		}
		return run(view)
	})
}

// proposal is a mission with its tasks, each after its prerequisites.
type proposal struct {
	ID      schemas.ID                     `json:"id"`
	Mission schemas.Typed[schemas.Mission] `json:"mission"`
	Tasks   []schemas.TaskView             `json:"tasks"`
}

func (a *app) proposalOf(view schemas.TaskView) (p proposal, err error) {
	p.ID = view.ID
	if p.Mission, err = recordAt[schemas.Mission](a, schemas.InProject(view.Project), view.Run.MissionID); err != nil || p.Mission.Revision == 0 {
		return p, cmp.Or(err, schemas.Refuse(schemas.ReasonMissingState, "task %[1]s has proposed no plan; `mosaic task show %[1]s` says where it stands", view.ID.Short()))
	}
	p.Tasks, err = a.tasks("")
	p.Tasks = slices.DeleteFunc(p.Tasks, func(task schemas.TaskView) bool {
		return task.MissionID != p.Mission.ID || task.Status == schemas.WorkCanceled
	})
	return p, err
}

func (a *app) showPlan(view schemas.TaskView) error {
	p, err := a.proposalOf(view)
	if err != nil {
		return err
	}
	if p.Mission.Payload.Status == schemas.WorkProposed {
		a.note(planKey(p), true)
		a.saw(p.Mission.Ref(), sight{Revision: p.Mission.Revision})
		for _, task := range p.Tasks {
			a.sawTask(task)
		}
	}
	return a.result(p, func() {
		a.out.styled(bold, "Mission %s is %s", p.Mission.ID.Short(), p.Mission.Payload.Status)
		a.out.field("objective", string(p.Mission.Payload.Objective))
		for _, task := range p.Tasks {
			a.out.styled(bold, "\nTask %s is %s", task.ID.Short(), task.Status)
			a.out.field("purpose", string(task.Purpose))
			a.out.field("after", shortIDs(task.After))
			for _, criterion := range task.Criteria {
				if a.out.field("check", string(criterion.Check)); criterion.Check == "" && criterion.Text != schemas.DoesWhatItSays {
					a.out.field("criterion", string(criterion.Text))
				}
			}
		}
		if p.Mission.Payload.Status == schemas.WorkProposed {
			a.out.line("\nAn agent wrote this. `mosaic task change` and `task cancel` amend it. Next:\n  mosaic plan approve %s\n  mosaic plan reject %[1]s", view.ID.Short())
		}
	})
}
