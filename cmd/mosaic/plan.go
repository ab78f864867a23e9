package main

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
			if err := a.enrol(project, plannerAgent, "planner"); err != nil {
				return err
			} else if p.Source, err = a.seed(from); err != nil {
				return err
			}
			view, err := a.order(project, p)
			if err != nil {
				return err
			} else if detach {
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

// onPlan makes a command about a planning task or, with none named, the latest.
func (a *app) onPlan(verb, short string, run func(schemas.TaskView) error) *cobra.Command {
	return a.command(verb+" [TASK]", short, "plan "+verb+" 3f2a", func(args []string) error {
		found, err := a.tasks(strings.Join(args, ""))
		found = slices.DeleteFunc(found, func(view schemas.TaskView) bool { return view.Run == nil || view.Run.MissionID == "" })
		if len(args) == 0 {
			found = found[max(0, len(found)-1):]
		}
		view, err := only("plan", strings.Join(args, ""), found, func(view schemas.TaskView) schemas.ID { return view.ID }, err)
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

func (a *app) approvePlanCommand() *cobra.Command {
	var f termsFlags
	var from sourceFlags
	var agent string
	cmd := a.onPlan("approve", "Approve a plan, and queue its tasks", func(view schemas.TaskView) error {
		plan, err := a.proposalOf(view)
		p := schemas.ApprovePlan{MissionRef: plan.Mission.Ref(), AgentID: schemas.ID(agent)}
		for _, task := range plan.Tasks {
			p.TaskRefs = append(p.TaskRefs, task.Ref)
		}
		if err == nil {
			p.Terms, err = f.terms()
		}
		if err == nil {
			p.Source, err = a.seed(from)
		}
		if err == nil {
			err = a.admitReviewer(plan.Mission.Scope, p.ReviewerID)
		}
		if err == nil {
			_, err = a.publish(on(schemas.OpPlanApprove, plan.Mission.Scope), p)
		}
		if err == nil && view.Status == schemas.WorkReadyForReview {
			_, err = a.publish(on(schemas.OpTaskAccept, view.Result.Scope), schemas.AcceptTask{TaskRef: view.Ref, Tree: view.Result.Tree, Verdict: schemas.Accept})
		}
		if err == nil {
			plan, err = a.proposalOf(view)
		}
		if err != nil {
			return err
		}
		return list(a, plan.Tasks, "ID STATUS RUN CHECKS PURPOSE", taskRow)
	})
	f.declare(cmd)
	from.declare(cmd)
	cmd.Flags().StringVar(&agent, "agent", string(defaultAgent), "the agent that does the work")
	return cmd
}

func (a *app) rejectPlan(view schemas.TaskView) error {
	p, err := a.proposalOf(view)
	if err != nil || p.Mission.Payload.Status != schemas.WorkProposed {
		return cmp.Or(err, schemas.Refuse(schemas.ReasonInvalidRequest, "the plan is %s; `mosaic task cancel` stops its tasks", p.Mission.Payload.Status))
	}
	for _, task := range append(p.Tasks, view) {
		if err := a.giveUp(task); err != nil {
			return err
		}
	}
	p.Mission.Payload.Status = schemas.WorkCanceled
	return a.announce(a.publish(on(schemas.OpMissionChange, p.Mission.Scope, p.Mission.Ref()), schemas.PutMission{ID: p.Mission.ID, Mission: p.Mission.Payload}))
}
