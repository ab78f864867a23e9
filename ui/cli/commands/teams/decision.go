package teams

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/connect"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/flags"
	"github.com/mosaic-agents/mosaic/ui/cli/issue"
	"github.com/mosaic-agents/mosaic/ui/cli/lookup"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/cli/seen"
	"github.com/mosaic-agents/mosaic/ui/cli/show"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

type decisionOptions struct {
	api       client.Operations
	finder    lookup.Finder
	notes     seen.Notes
	announcer show.Announcer

	reason string
}

// Decision makes the command decision.
func Decision(f *command.Factory) *cobra.Command {
	o := &decisionOptions{api: f.API, finder: f.Finder, notes: f.Notes, announcer: f.Announcer}
	approve := command.New(command.Spec{
		Use:     "approve TASK|MISSION",
		Short:   "Approve a proposed plan, which makes a task ready and a mission active",
		Example: "decision approve 3f2a",
		Run:     o.approve,
	})
	revoke := command.New(command.Spec{
		Use:     "revoke DECISION",
		Short:   "Revoke an approval or a delegation; work that rests on it stops at once",
		Example: "decision revoke 51d0",
		Run:     command.On(lookup.RecordArg[schemas.Decision](f.Finder), o.revoke),
	})
	for _, cmd := range []*cobra.Command{approve, revoke} {
		cmd.Flags().StringVar(&o.reason, "reason", "", "why, for the record")
	}
	list := command.ListRecords(f, f.Scopes.Widest, "KIND OUTCOME ABOUT", decisionColumns)
	return command.Group("decision", "Approve plans and delegate authority", approve, newDelegate(f), revoke, list)
}

func decisionColumns(d schemas.Decision) []string {
	var subjects []string
	for _, subject := range d.Subjects {
		subjects = append(subjects, fmt.Sprintf("%s %s", subject.Kind, subject.ID.Short()))
	}
	return []string{string(d.DecisionKind), string(d.Outcome), strings.Join(subjects, ", ")}
}

func (o *decisionOptions) approve(ctx context.Context, args []string) error {
	task, err := lookup.Record[schemas.Task](ctx, o.finder, args[0])
	if err == nil {
		return o.approveTask(ctx, task)
	}
	if schemas.ReasonOf(err) != schemas.ReasonMissingState {
		return err
	}
	mission, err := lookup.Record[schemas.Mission](ctx, o.finder, args[0])
	if err != nil {
		return fmt.Errorf("%w, and no task does", err)
	}
	return o.approveMission(ctx, mission)
}

func (o *decisionOptions) approveTask(ctx context.Context, task schemas.Typed[schemas.Task]) error {
	shown, err := seen.AsShown[schemas.Task](ctx, o.api, o.notes, task.Ref())
	if err != nil {
		return err
	}
	var batch client.Batch
	issue.MakeReady(&batch, shown, task.Payload, o.reason)
	ready, err := batch.Send(ctx, o.api)
	return o.announcer.Revision(ready, seen.LookAgain(err, "task show "+task.ID.Short()))
}

func (o *decisionOptions) approveMission(ctx context.Context, mission schemas.Typed[schemas.Mission]) error {
	shown, err := seen.AsShown[schemas.Mission](ctx, o.api, o.notes, mission.Ref())
	if err != nil {
		return err
	}
	var batch client.Batch
	mission.Payload.IntentRef = new(issue.Approve(&batch, shown, o.reason))
	flows.MoveMission(&batch, shown, mission.Payload, schemas.WorkActive)
	active, err := batch.Send(ctx, o.api)
	return o.announcer.Revision(active, seen.LookAgain(err, "mission list"))
}

func (o *decisionOptions) revoke(ctx context.Context, d schemas.Typed[schemas.Decision]) error {
	p := schemas.IssueDecision{
		ID:           d.ID,
		DecisionKind: d.Payload.DecisionKind,
		Outcome:      schemas.Revoked,
		Reason:       schemas.Text(o.reason),
	}
	return o.announcer.Published(o.api.IssueDecision(ctx, client.In(d.Scope, d.Ref()), p))
}

type delegateOptions struct {
	io   *output.Streams
	now  func() time.Time
	conn *connect.Connection

	operations, ids, roles []string
	lasts                  time.Duration
	uses                   int64
}

func newDelegate(f *command.Factory) *cobra.Command {
	o := &delegateOptions{io: f.IO, now: f.Now, conn: f.Conn}
	cmd := command.New(command.Spec{
		Use:     "delegate GRANTEE",
		Short:   "Let agent:ID or human:ID use some operations here, for a time and a number of uses",
		Example: "decision delegate agent:coordinator --operations task.create --ids docs-1,docs-2 --for 2h --uses 2",
		Run:     command.In(f.Scopes.Named, o.run),
	})
	set := cmd.Flags()
	set.StringSliceVar(&o.operations, "operations", nil, "what the grantee may do; the CLI itself also needs work.read")
	set.StringSliceVar(&o.ids, "ids", nil, "the only IDs that it may give to new records")
	set.StringSliceVar(&o.roles, "roles", nil, "the only roles that it may register an agent in")
	set.DurationVar(&o.lasts, "for", 0, "how long it lasts")
	set.Int64Var(&o.uses, "uses", 0, "how many requests it covers")
	return cmd
}

func (o *delegateOptions) run(ctx context.Context, scope schemas.Scope, args []string) error {
	kind, id, ok := strings.Cut(args[0], ":")
	if !ok || len(o.operations) == 0 || o.lasts <= 0 || o.uses < 1 {
		return exit.Usage(
			"a delegation needs a grantee such as agent:coordinator, and --operations, --for and --uses: " +
				"none has a default")
	}
	parent, err := o.conn.DelegationRef()
	if err != nil {
		return err
	}
	basis := schemas.DelegationBasis{
		Grantee:    schemas.Actor{Kind: schemas.ActorKind(kind), ID: schemas.ID(id)},
		Operations: flags.As[schemas.Operation](o.operations),
		Scopes:     []schemas.Scope{scope},
		TargetIDs:  flags.As[schemas.ID](o.ids),
		Roles:      flags.As[schemas.ID](o.roles),
		ParentRef:  parent,
		ExpiresAt:  schemas.At(o.now().Add(o.lasts)),
		MaxUses:    o.uses,
	}
	if err := o.withinCeiling(ctx, scope, basis); err != nil {
		return err
	}
	issued, err := o.conn.API().IssueDecision(ctx, client.In(scope), schemas.IssueDecision{
		ID:           schemas.NewID(),
		DecisionKind: schemas.DecideDelegation,
		Outcome:      schemas.Approved,
		Delegation:   &basis,
	})
	if err != nil {
		return err
	}
	return o.io.Say(issued.Ref, "%s/%s", issued.Ref.Scope, issued.Ref.ID)
}

// withinCeiling refuses an operation that an agent could never use. Someone who may not ask is taken at their word.
func (o *delegateOptions) withinCeiling(ctx context.Context, scope schemas.Scope, basis schemas.DelegationBasis) error {
	if basis.Grantee.Kind != schemas.Agent || basis.ParentRef != nil {
		return nil
	}
	workspace := schemas.InWorkspace(scope.ProjectID, cmp.Or(scope.WorkspaceID, lookup.DefaultWorkspace))
	for _, operation := range basis.Operations {
		p := schemas.Explain{AgentID: basis.Grantee.ID, Operation: operation}
		explanation, _ := o.conn.API().ExplainPolicy(ctx, client.In(workspace), p)
		for _, layer := range explanation.Layers {
			if layer.Layer == "agent ceiling" && !layer.Allowed && explanation.Reason == schemas.ReasonNotAuthorized {
				const text = "agent %s could not use that, since its ceiling (%s) %s; " +
					"add it to that role and run `mosaic config apply`, or choose another agent"
				return schemas.Refuse(schemas.ReasonNotAuthorized, text, p.AgentID, layer.Source, layer.Detail)
			}
		}
	}
	return nil
}
