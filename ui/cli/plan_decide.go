package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) approvePlanCommand() *cobra.Command {
	var f termsFlags
	var from sourceFlags
	var agent string
	cmd := a.onPlan("approve", "Approve a plan, and queue its tasks", func(view schemas.TaskView) error {
		if view.Status == schemas.WorkActive && view.Run.Status == schemas.RunCompleted {
			return schemas.Refuse(schemas.ReasonInvalidRequest, "the task that made this plan was rejected; `mosaic plan reject %s` drops the plan", view.ID.Short())
		}
		plan, err := a.undecided(view)
		p := schemas.ApprovePlan{AgentID: schemas.ID(agent)}
		if err == nil {
			p.MissionRef, p.TaskRefs, err = a.planAsSeen(plan)
		}
		if err == nil {
			p.Terms, err = f.terms()
		}
		if err == nil {
			p.Source, err = a.seed(from)
		}
		if err != nil {
			return err
		}
		t := a.together()
		if view.Status == schemas.WorkReadyForReview {
			t.add(on(schemas.OpTaskAccept, view.Result.Scope), schemas.AcceptTask{TaskRef: view.Ref, Tree: view.Result.Tree, Verdict: schemas.Accept})
		}
		t.add(on(schemas.OpPlanApprove, plan.Mission.Scope), p)
		if _, err := t.send(); err != nil {
			return lookAgain(err, "plan show "+view.ID.Short())
		}
		if len(p.TaskRefs) == 1 {
			a.started("task", view.Project, p.TaskRefs[0].ID)
		} else {
			a.started("task", view.Project, several)
		}
		if plan, err = a.proposalOf(view); err != nil {
			return err
		}
		a.saw(plan.Mission.Ref(), sight{Revision: plan.Mission.Revision})
		for _, task := range plan.Tasks {
			a.saw(task.Ref, sight{Revision: task.Ref.Revision})
		}
		return list(a, plan.Tasks, "ID STATUS RUN CHECKS PURPOSE", taskRow)
	})
	f.declare(cmd)
	from.declare(cmd)
	cmd.Flags().StringVar(&agent, "agent", string(defaultAgent), "the agent that does the work")
	return cmd
}

// undecided returns a plan that waits for a decision.
func (a *app) undecided(view schemas.TaskView) (proposal, error) {
	p, err := a.proposalOf(view)
	switch status := p.Mission.Payload.Status; {
	case err != nil || status == schemas.WorkProposed:
		return p, err
	case status == schemas.WorkCanceled:
		return p, schemas.Refuse(schemas.ReasonInvalidRequest, "the plan was rejected already; `mosaic plan` makes another")
	}
	return p, schemas.Refuse(schemas.ReasonInvalidRequest,
		"the plan was approved already; `mosaic plan show %s` lists its tasks, and `mosaic task cancel TASK` stops one", view.ID.Short())
}

// planAsSeen names a plan as this person was shown it, if they were. A task that has joined it since is left out.
func (a *app) planAsSeen(plan proposal) (mission schemas.RecordRef, tasks []schemas.RecordRef, err error) {
	mission, err = asSeen[schemas.Mission](a, plan.Mission.Ref())
	var all []schemas.RecordRef
	for _, task := range plan.Tasks {
		ref, unread := asSeen[schemas.Task](a, task.Ref)
		all, err = append(all, ref), cmp.Or(err, unread)
		if a.seen(task.Ref).Revision > 0 {
			tasks = append(tasks, ref)
		}
	}
	if !recall[bool](a, planKey(plan)) || tasks == nil {
		tasks = all
	}
	return mission, tasks, err
}

// planKey names the note that a plan has been shown whole.
func planKey(plan proposal) string { return "whole " + sightKey(plan.Mission.Ref()) }

func (a *app) rejectPlan(view schemas.TaskView) error {
	p, err := a.undecided(view)
	if err != nil {
		return err
	}
	mission, tasks, err := a.planAsSeen(p)
	if err != nil {
		return err
	} else if mission != p.Mission.Ref() || !slices.EqualFunc(tasks, p.Tasks, func(seen schemas.RecordRef, now schemas.TaskView) bool { return seen == now.Ref }) {
		return lookAgain(schemas.Refuse(schemas.ReasonStaleRevision, "the plan has changed since you were shown it"), "plan show "+view.ID.Short())
	}
	t := a.together()
	for _, task := range append(p.Tasks, view) {
		if task.Status != schemas.WorkAccepted && task.Status != schemas.WorkCanceled {
			t.giveUp(task)
		}
	}
	p.Mission.Payload.Status = schemas.WorkCanceled
	t.add(on(schemas.OpMissionChange, p.Mission.Scope, p.Mission.Ref()), schemas.PutMission{ID: p.Mission.ID, Mission: p.Mission.Payload})
	ref, err := t.send()
	return a.announce(ref, lookAgain(err, "plan show "+view.ID.Short()))
}
