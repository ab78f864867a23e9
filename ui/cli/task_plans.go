package cli

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) taskCreate() *cobra.Command {
	var f planFlags
	return f.declare(a.command("create PURPOSE", "Propose a task in the project or, with --workspace, there; it does not run", `task create "add paging" --mission 7b --check "make test"`,
		inScope(a.namedScope, func(scope schemas.Scope, args []string) error {
			t, err := f.task(a, schemas.Task{Purpose: schemas.Text(args[0])})
			if err != nil {
				return err
			}
			ref, err := a.publish(on(schemas.OpTaskCreate, scope), schemas.PutTask{ID: cmp.Or(schemas.ID(f.id), schemas.NewID()), Task: t})
			if err == nil {
				a.started("task", scope.ProjectID, ref.ID)
			}
			return a.announce(ref, err)
		})), schemas.KindTask)
}

func (a *app) taskChange() *cobra.Command {
	var f planFlags
	return f.declare(a.command("change TASK", "Revise a task; a changed plan pauses its assignments", "task change 3f2a --status canceled", onRecord(a, func(task schemas.Typed[schemas.Task]) error {
		t, err := f.task(a, task.Payload)
		if err != nil {
			return err
		}
		return a.announce(a.publish(on(schemas.OpTaskChange, task.Scope, task.Ref()), schemas.PutTask{ID: task.ID, Task: t}))
	})), schemas.KindTask)
}

// assignmentOf finds a task's latest assignment that has not ended, of one agent if that is set.
func (a *app) assignmentOf(args []string, agent schemas.ID) (schemas.RecordRef, error) {
	view, err := a.task(args)
	if err != nil {
		return schemas.RecordRef{}, err
	}
	assignments, err := recordsOf[schemas.Assignment](a, view.Ref.Scope, "")
	for _, assignment := range slices.Backward(assignments) {
		if p := assignment.Payload; p.TaskRef.SameObject(view.Ref) && p.Status != schemas.AssignmentEnded && (agent == "" || p.AgentID == agent) {
			return assignment.Ref(), err
		}
	}
	return schemas.RecordRef{}, cmp.Or(err, schemas.Refuse(schemas.ReasonMissingState,
		"task %[1]s is not assigned to %[2]s; `mosaic assignment create %[1]s --agent %[3]s` assigns it", view.ID.Short(), cmp.Or(agent, "an agent"), cmp.Or(agent, defaultAgent)))
}

func (a *app) taskStart() *cobra.Command {
	var f termsFlags
	var detach bool
	cmd := a.command("start TASK", "Run a task that is already approved and assigned", "task start 3f2a --review reviewer", func(args []string) error {
		terms, err := f.terms()
		if err != nil {
			return err
		}
		assignment, err := a.assignmentOf(args, "")
		if err != nil {
			return err
		}
		view, err := ask[schemas.TaskView](a, under(schemas.OpRunSubmit, assignment), schemas.SubmitRun{Terms: terms})
		if err != nil {
			return err
		}
		a.started("task", view.Project, view.ID)
		return a.follow(view, detach)
	})
	f.declare(cmd)
	cmd.Flags().BoolVar(&detach, "detach", false, detachUsage)
	return cmd
}

func (a *app) taskSubmit() *cobra.Command {
	var summary string
	cmd := a.onTask("submit", "Freeze the workspace as the result of a task that has no run", "submit 3f2a", func(view schemas.TaskView) error {
		assignment, err := a.assignmentOf([]string{string(view.ID)}, "")
		if err != nil {
			return err
		}
		return a.thenShow(view, under(schemas.OpResultSubmit, assignment), schemas.SubmitResult{Summary: schemas.Text(summary)})
	})
	cmd.Flags().StringVar(&summary, "summary", "", "what was done")
	return cmd
}

func (a *app) taskPropose() *cobra.Command {
	return a.command("propose TEXT", "Suggest work, without creating a task", `task propose "the parser needs a fuzz test"`, inScope(a.namedScope, func(scope schemas.Scope, args []string) error {
		proposed, err := ask[schemas.Proposed](a, on(schemas.OpWorkPropose, scope), schemas.ProposeWork{Proposal: schemas.Text(args[0])})
		if err != nil {
			return err
		}
		return a.result(proposed, func() { a.out.line("proposal %s", proposed.ID) })
	}))
}

func (a *app) missionCommands() *cobra.Command {
	var f planFlags
	var reason string
	put := func(request schemas.Request, id schemas.ID, before schemas.Mission) error {
		m := before
		if err := f.apply(a, &m.Objective, &m.Criteria, &m.Restrictions, &m.ParentRef); err != nil {
			return err
		}
		m.Status = f.statusOf(before.Status, reflect.DeepEqual(m, before))
		return a.announce(a.publish(request, schemas.PutMission{ID: id, Mission: m}))
	}
	judge := func(verdict schemas.Judgement, short string) *cobra.Command {
		cmd := a.command(string(verdict)+" MISSION", short, "mission "+string(verdict)+` 7b --reason "…"`, onRecord(a, func(m schemas.Typed[schemas.Mission]) error {
			ref, err := asSeen[schemas.Mission](a, m.Ref())
			if err == nil {
				ref, err = a.publish(on(schemas.OpMissionAccept, m.Scope), schemas.AcceptMission{MissionRef: ref, Verdict: verdict, Reason: schemas.Text(reason)})
			}
			return a.announce(ref, lookAgain(err, "mission list"))
		}))
		cmd.Flags().StringVar(&reason, "reason", "", "why, for the record")
		return cmd
	}
	return group("mission", "Group tasks under an objective whose restrictions bind them all",
		f.declare(a.command("create OBJECTIVE", "Propose a mission in the project or, with --workspace, there", `mission create "document the API" --only-write docs`,
			inScope(a.namedScope, func(scope schemas.Scope, args []string) error {
				return put(on(schemas.OpMissionCreate, scope), cmp.Or(schemas.ID(f.id), schemas.NewID()), schemas.Mission{Objective: schemas.Text(args[0])})
			})), schemas.KindMission),
		f.declare(a.command("change MISSION", "Revise a mission; a changed plan pauses the assignments under it", "mission change 7b --status ready-for-review",
			onRecord(a, func(m schemas.Typed[schemas.Mission]) error {
				return put(on(schemas.OpMissionChange, m.Scope, m.Ref()), m.ID, m.Payload)
			})), schemas.KindMission),
		judge(schemas.Accept, "Accept a mission whose tasks are all accepted"), judge(schemas.Reject, "Send a mission back"),
		lister(a, a.widestScope, "STATUS OBJECTIVE", func(m schemas.Mission) []string {
			return []string{string(m.Status), inert.Line(string(m.Objective), 70)}
		}))
}
