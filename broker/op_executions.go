package broker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/briefing"
)

func launchExecution(ctx context.Context, c *call, p schemas.LaunchExecution) (any, error) {
	if p.Replaces != nil {
		if err := displace(ctx, c, p); err != nil {
			return nil, err
		}
	}
	id, err := c.admitted(ctx, func(tx *records.Tx) (schemas.ID, error) {
		launch, err := launchOf(c.Request, tx.View, p)
		if err == nil && launch.Engine {
			err = cmp.Or(vacancy(c.Request, tx.View, p), settingsUsable(c.Request, c.Settings.Live))
		}
		if err != nil {
			return "", err
		}
		id := schemas.NewID()
		tx.Append(records.Event{Type: schemas.EntryExecutionAdmitted, Scope: c.Scope, ExecutionID: id, Body: launch})
		return id, nil
	})
	if err != nil {
		return nil, err
	}
	var e schemas.Execution
	err = c.await(ctx, func(v *records.View) (bool, error) {
		e = v.Executions.Known(id)
		if e.Engine && e.Started == nil && !e.Open() {
			return true, stopRefusal(v, e)
		}
		return !e.Engine || e.Started != nil, nil
	})
	return e, err
}

// stopRefusal says why an execution was stopped before it could answer.
func stopRefusal(v *records.View, e schemas.Execution) error {
	stopped := "execution " + e.ID.Short() + " was stopped (" + string(e.Stop.Reason) + ")"
	return schemas.Refuse(cmp.Or(e.Stop.Code, schemas.ReasonControlConflict), "%s",
		cmp.Or(v.Artifacts.Text(e.Stop.DetailRef), stopped))
}

func launchOf(req *access.Request, v *records.View, p schemas.LaunchExecution) (launch schemas.Launch, err error) {
	launch = schemas.Launch{
		AgentID:       p.AgentID,
		Launcher:      req.Principal(),
		Engine:        p.Mode != schemas.LaunchNoEngine,
		Generation:    1,
		AssignmentRef: req.AssignmentRef,
		Restrictions:  p.Restrictions,
		CopyOf:        p.CopyOf,
		Trial:         p.Trial,
		RunID:         req.RunID,
		LeadID:        v.Runs.OrZero(req.RunID).LeadID,
		ConnectionID:  p.ConnectionID,
		Context:       p.Context,
	}
	binding := policy.BindingOf(schemas.Execution{Scope: req.Scope, Launch: launch})
	launch.Endpoints, err = endpointsOf(req, v, binding, p.Endpoints)
	if err != nil {
		return launch, err
	}
	lost := v.Hosts.WrittenOff(v.Hosts.OfWorkspace(req.Scope))
	// An engine is started by its workspace's host. Commands without one come over that host's own socket.
	if err := v.Hosts.Local(req.Scope); err != nil && (!launch.Engine || lost) {
		return launch, err
	}
	if !launch.Engine {
		if req.AssignmentRef == nil {
			return launch, refuse.Forbidden("an execution with no engine only runs commands, so it needs an assignment")
		}
		workspace := v.Workspaces.Known(req.Scope)
		storage := v.Storages.OrZero(workspace.Payload.StorageID)
		launch.Baseline = p.CopyOf != "" && p.CopyOf == storage.Snapshot
		result := v.Tasks.ResultOrZero(req.Assignment.Payload.TaskRef)
		if p.CopyOf != "" && !launch.Baseline && (result.Tree != p.CopyOf || result.Scope != req.Scope) {
			return launch, refuse.Missing("%s is not the latest submission of this task", p.CopyOf)
		}
		if p.Trial != "" && (result.Tree != p.CopyOf || result.TestChanges == nil) {
			return launch, refuse.Invalid("a trial needs copyOf to be the task's latest submission, and that to touch tests")
		}
		return launch, nil
	}

	// Whoever prompts an agent acts through it, so it reaches no further than they do.
	if req.Principal() != policy.Owner {
		reach := append(req.Stack, policy.Layer{Limits: *cmp.Or(p.Restrictions, &schemas.Restrictions{})}).Effective()
		launch.Restrictions = &schemas.Restrictions{
			Operations: cmp.Or(p.Restrictions, &schemas.Restrictions{}).Operations,
			Paths:      append([]schemas.PathGrant{}, reach.Paths...),
			Endpoints:  append([]schemas.EndpointCeiling{}, reach.Endpoints...),
		}
	}
	for _, run := range v.Runs.List(records.Filter{Scope: req.Scope, Unsettled: true}) {
		if run.ID != req.RunID && (run.AgentID == p.AgentID || run.ReviewerID == p.AgentID) {
			const text = "a run has agent %s here; `mosaic task attach %s` talks to it, " +
				"and `mosaic task cancel %[2]s` ends it"
			return launch, refuse.Conflict(text, p.AgentID, run.TaskRef.ID.Short())
		}
	}
	launch.Model = v.Runs.OrZero(req.RunID).ModelOf(p.AgentID)
	if run := v.Runs.OrZero(req.RunID); run.AgentID == p.AgentID {
		launch.Folder = run.Folder
	}
	if run, found := v.Runs.Get(req.RunID); found {
		launch.Attachments = v.Remarks.Attachments(run)
	}
	launch.SettingsID, _ = v.Accounts.Route(routingOf(req, v, p.AgentID), time.Now())
	given := briefing.Sources(v, schemas.Execution{Scope: req.Scope, Launch: launch}, schemas.Grant{})
	for _, id := range p.Context {
		isIt := func(source schemas.Typed[schemas.ContextSource]) bool { return source.ID == id }
		if !slices.ContainsFunc(given, isIt) {
			const text = "you have no context source %s that agent %s may be given here; see `mosaic context list`"
			return launch, refuse.Missing(text, id, p.AgentID)
		}
	}
	session, resumable := v.Sessions.Current(req.Scope, p.AgentID)
	if p.SessionID != "" {
		session, err = policy.Find[schemas.Session](v.Records, req.Scope, p.SessionID)
		if err != nil || session.Payload.AgentID != p.AgentID {
			return launch, refuse.Missing("agent %s has no session %s in %s", p.AgentID, p.SessionID, req.Scope)
		}
	}
	launch.SessionID = session.ID
	launch.Fresh = p.Mode == schemas.LaunchFresh
	if launch.Fresh || !resumable {
		launch.SessionID = schemas.NewID()
		launch.FirstUse = !resumable
		return launch, nil
	}
	return launch, policy.Resumable(v.Records, session)
}

func routingOf(req *access.Request, v *records.View, agent schemas.ID) records.Routing {
	if req.RunID != "" {
		return v.Accounts.RoutingOf(v.Runs.Known(req.RunID), agent)
	}
	cause := func() string { return v.Causes.OfRequest(req.Principal(), req.ExecutionID) }
	return records.Routing{Scope: req.Scope, AgentID: agent, Cause: cause}
}

// vacancy refuses a launch while the agent's one claim is held. Only a proof releases that.
func vacancy(req *access.Request, v *records.View, p schemas.LaunchExecution) error {
	holder, held := v.Executions.Claim(req.Scope, p.AgentID)
	switch {
	case !held:
		return nil
	case p.Mode == schemas.LaunchFresh || p.Replaces != nil:
		const text = "execution %s is not proven stopped; name it as the one to replace, or stop it first"
		return schemas.Refuse(schemas.ReasonUnsafeReplacement, text, holder.ID.Short())
	}
	const active = "agent %s is already active here, as execution %s; " +
		"`mosaic execution connect %[2]s --mode control` joins it"
	return &schemas.Refusal{
		Reason: schemas.ReasonAlreadyActive, ExecutionID: holder.ID,
		Message: fmt.Sprintf(active, p.AgentID, holder.ID.Short()),
	}
}

// displace stops the execution that a launch replaces, as a request of its own, and waits for the proof.
// Nothing is stopped for a launch that would be refused.
func displace(ctx context.Context, c *call, p schemas.LaunchExecution) error {
	var old schemas.Execution
	err := c.Journal.Read(ctx, func(v *records.View) (err error) {
		if _, err := c.Authorize(v); err != nil || c.Replayed {
			return err
		}
		if _, err := launchOf(c.Request, v, p); err != nil {
			return err
		}
		old = v.Executions.OrZero(p.Replaces.ExecutionID)
		switch {
		case old.Scope != c.Scope || old.AgentID != p.AgentID || !old.Engine:
			return refuse.Missing("agent %s has no execution %s in %s", p.AgentID, p.Replaces.ExecutionID, c.Scope)
		case old.Control.Generation != p.Replaces.ControlGeneration:
			return staleControl(old, p.Replaces.ControlGeneration)
		case old.Control.Holder.Actor != c.Principal() && !c.MayOverrule():
			const text = "%s controls execution %s, so only they or the owner may replace it"
			return refuse.Forbidden(text, old.Control.Holder.Actor.ID, old.ID.Short())
		}
		return nil
	})
	if err != nil || c.Replayed {
		return err
	}
	caller := c.Caller
	caller.replacing = true
	stop := schemas.ControlExecution{
		ExecutionID:       old.ID,
		Generation:        old.Generation,
		ControlGeneration: old.Control.Generation,
		Action:            schemas.ControlStop,
	}
	_, err = c.As(caller).ControlExecution(ctx, client.In(c.Scope, c.Presented()...), stop)
	if schemas.ReasonOf(err) == schemas.ReasonUnknownEffects {
		return schemas.Refuse(schemas.ReasonUnsafeReplacement, "execution %s is not replaced: %s", old.ID.Short(), err)
	}
	return err
}

// endpointsOf checks that a binding stands and may be given the endpoints asked for. It returns them
// with those of the project's own that it may use.
func endpointsOf(
	req *access.Request, v *records.View, binding policy.Binding, asked []schemas.Endpoint,
) ([]schemas.Endpoint, error) {
	rights := policy.ForAgent(v.Records, binding, req.Scope, false)
	_, _, err := policy.ProjectPolicy(v.Records, req.Scope)
	if err = cmp.Or(err, rights.Broken()); err == nil && len(asked) > 0 {
		err = cmp.Or(req.Stack.Check(policy.Action{Operation: req.Operation, Endpoints: asked}),
			rights.Check(policy.Action{Operation: schemas.OpCommandExecute, Endpoints: asked}))
	}
	return policy.LaunchEndpoints(v.Records, req.Scope, rights.Effective(), asked), err
}
