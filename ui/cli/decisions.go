package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) decisionCommands() *cobra.Command {
	var reason string
	approve := a.command("approve TASK|MISSION", "Approve a proposed plan, which makes a task ready and a mission active", "decision approve 3f2a", func(args []string) error {
		if task, err := find[schemas.Task](a, args[0]); err == nil {
			return a.approveTask(task, reason)
		} else if schemas.ReasonOf(err) != schemas.ReasonMissingState {
			return err
		}
		mission, err := find[schemas.Mission](a, args[0])
		if err != nil {
			return fmt.Errorf("%w, and no task does", err)
		}
		return a.approveMission(mission, reason)
	})
	revoke := a.command("revoke DECISION", "Revoke an approval or a delegation; work that rests on it stops at once", "decision revoke 51d0", onRecord(a, func(d schemas.Typed[schemas.Decision]) error {
		return a.announce(a.publish(on(schemas.OpDecisionIssue, d.Scope, d.Ref()), schemas.IssueDecision{
			ID: d.ID, DecisionKind: d.Payload.DecisionKind, Outcome: schemas.Revoked, Reason: schemas.Text(reason),
		}))
	}))
	for _, cmd := range []*cobra.Command{approve, revoke} {
		cmd.Flags().StringVar(&reason, "reason", "", "why, for the record")
	}
	return group("decision", "Approve plans and delegate authority", approve, a.delegateCommand(), revoke,
		lister(a, a.widestScope, "KIND OUTCOME ABOUT", func(d schemas.Decision) []string {
			var subjects []string
			for _, subject := range d.Subjects {
				subjects = append(subjects, fmt.Sprintf("%s %s", subject.Kind, subject.ID.Short()))
			}
			return []string{string(d.DecisionKind), string(d.Outcome), strings.Join(subjects, ", ")}
		}))
}

func (a *app) approveTask(task schemas.Typed[schemas.Task], reason string) error {
	ref, err := asSeen[schemas.Task](a, task.Ref())
	if err != nil {
		return err
	}
	t := a.together()
	t.ready(ref, task.Payload, reason)
	ref, err = t.send()
	return a.announce(ref, lookAgain(err, "task show "+task.ID.Short()))
}

func (a *app) approveMission(mission schemas.Typed[schemas.Mission], reason string) error {
	ref, err := asSeen[schemas.Mission](a, mission.Ref())
	if err != nil {
		return err
	}
	t := a.together()
	mission.Payload.Status, mission.Payload.IntentRef = schemas.WorkActive, new(t.approve(ref, reason))
	t.add(on(schemas.OpMissionChange, mission.Scope, ref), schemas.PutMission{ID: mission.ID, Mission: mission.Payload})
	ref, err = t.send()
	return a.announce(ref, lookAgain(err, "mission list"))
}

func (a *app) delegateCommand() *cobra.Command {
	var operations, ids, roles []string
	var lasts time.Duration
	var uses int64
	cmd := a.command("delegate GRANTEE", "Let agent:ID or human:ID use some operations here, for a time and a number of uses",
		"decision delegate agent:planner --operations task.create --ids docs-1,docs-2 --for 2h --uses 2", inScope(a.namedScope, func(scope schemas.Scope, args []string) error {
			kind, id, ok := strings.Cut(args[0], ":")
			if !ok || len(operations) == 0 || lasts <= 0 || uses < 1 {
				return usage("a delegation needs a grantee such as agent:planner, and --operations, --for and --uses: none has a default")
			}
			request := on(schemas.OpDecisionIssue, scope)
			if err := a.present(&schemas.Request{}); err != nil {
				return err
			}
			ref, err := a.publish(request, schemas.IssueDecision{ID: schemas.NewID(), DecisionKind: schemas.DecideDelegation, Outcome: schemas.Approved, Delegation: &schemas.DelegationBasis{
				Grantee: schemas.Actor{Kind: schemas.ActorKind(kind), ID: schemas.ID(id)}, Operations: as[schemas.Operation](operations), Scopes: []schemas.Scope{scope},
				TargetIDs: as[schemas.ID](ids), Roles: as[schemas.ID](roles), ParentRef: a.delegationRef(), ExpiresAt: schemas.At(time.Now().Add(lasts)), MaxUses: uses,
			}})
			if err != nil {
				return err
			}
			return a.result(ref, func() { a.out.line("%s/%s", ref.Scope, ref.ID) })
		}))
	flags := cmd.Flags()
	flags.StringSliceVar(&operations, "operations", nil, "what the grantee may do; the CLI itself also needs work.read")
	flags.StringSliceVar(&ids, "ids", nil, "the only IDs that it may give to new records")
	flags.StringSliceVar(&roles, "roles", nil, "the only roles that it may register an agent in")
	flags.DurationVar(&lasts, "for", 0, "how long it lasts")
	flags.Int64Var(&uses, "uses", 0, "how many requests it covers")
	return cmd
}

func (a *app) assignmentCommands() *cobra.Command {
	var agent, id, why string
	create := a.command("create TASK", "Assign an approved task to an agent in a workspace", "assignment create 3f2a --agent coder --workspace spike",
		inScope(a.workspaceScope, func(scope schemas.Scope, args []string) error {
			a.workspace = "" // the task may be the project's
			task, err := find[schemas.Task](a, args[0])
			if err != nil {
				return err
			} else if task.Payload.IntentRef == nil {
				return schemas.Refuse(schemas.ReasonNotAuthorized, "task %[1]s is not approved; `mosaic decision approve %[1]s` does that", task.ID.Short())
			} else if task.Scope.Kind == schemas.WorkspaceScope {
				scope = task.Scope
			}
			t := a.together()
			t.assign(scope, cmp.Or(schemas.ID(id), schemas.NewID()), task.Ref(), *task.Payload.IntentRef, schemas.ID(agent))
			return a.announce(t.send())
		}))
	create.Flags().StringVar(&agent, "agent", string(defaultAgent), "the agent")
	create.Flags().StringVar(&id, "id", "", "its ID, in place of a new UUID")
	move := func(verb, short string, change func(*schemas.Assignment) error) *cobra.Command {
		return a.command(verb+" ASSIGNMENT", short, "assignment "+verb+" c04d", onRecord(a, func(current schemas.Typed[schemas.Assignment]) error {
			if err := change(&current.Payload); err != nil {
				return err
			}
			return a.announce(a.publish(on(schemas.OpAssignmentChange, current.Scope), schemas.ChangeAssignment{ID: current.ID, Current: new(current.Ref()), Assignment: current.Payload}))
		}))
	}
	end := move("end", "End an assignment for good; its task stays", func(p *schemas.Assignment) error {
		p.Status, p.EndReason = schemas.AssignmentEnded, new(schemas.EndReason(why))
		return nil
	})
	end.Flags().StringVar(&why, "reason", string(schemas.EndAbandoned), "abandoned, revoked, reassigned, canceled or completed")
	return group("assignment", "Bind agents to tasks", create, end,
		move("pause", "Pause an assignment; its work stops at once", func(p *schemas.Assignment) error {
			p.Status = schemas.AssignmentPaused
			return nil
		}),
		move("select", "Take up a paused assignment, on the task's plan as it is now", a.reselect),
		lister(a, a.widestScope, "AGENT STATUS TASK", func(p schemas.Assignment) []string {
			return []string{string(p.AgentID), string(p.Status), p.TaskRef.ID.Short()}
		}))
}
