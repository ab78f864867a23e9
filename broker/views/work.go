package views

import (
	"cmp"
	"slices"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/agents"
)

// Work answers work.read.
func (w Viewer) Work(v *records.View, p schemas.ReadWork) (any, error) {
	work := schemas.Work{Reader: w.Principal()}
	all := records.Filter{
		Scope:  w.Scope,
		ID:     p.ID,
		Prefix: p.Prefix,
		After:  p.After,
		Before: p.Before,
		Limit:  cmp.Or(p.Limit, defaultPage),
		Latest: p.Latest,
		Next:   &work.Next,
	}
	// Only what has a lifecycle can be narrowed to the open ones.
	f := all
	f.Unsettled = p.Open
	switch p.View {
	case schemas.ViewRecords:
		work.Records = listRecords(w.Request, v, all, p)
	case schemas.ViewTasks:
		work.Tasks = w.listTasks(v, f, p)
	case schemas.ViewMissions:
		work.Missions = w.listMissions(v, all)
	case schemas.ViewAgents:
		if w.Scope.Kind != schemas.ProjectScope {
			return nil, refuse.Invalid("agents are listed for one project")
		}
		work.Agents = agentsFor(v, w.Scope)
	case schemas.ViewExecutions:
		scope := func(e schemas.Execution) schemas.Scope { return e.Scope }
		work.Executions = page(w.Request, v, f, v.Executions.List, scope)
	case schemas.ViewProposals:
		scope := func(p schemas.Proposal) schemas.Scope { return p.Scope }
		work.Proposals = page(w.Request, v, all, v.Records.Proposals, scope)
	case schemas.ViewSteps:
		if w.Scope.Kind != schemas.WorkspaceScope {
			return nil, refuse.Invalid("steps are listed for one workspace")
		}
		work.Steps = v.Storages.Steps(all)
		if w.Stack.Check(policy.OnPath(w.Operation, "", schemas.ReadAccess)) == nil {
			v.Storages.NameUnrestorable(w.Scope, work.Steps)
		}
	case schemas.ViewDefinitions:
		project := policy.ProjectPolicyOrZero(v.Records, w.Scope)
		work.Copy = project.Copy
		work.Packages = project.Packages
		work.Definitions = listDefinitions(w.Request, v.Records)
	case schemas.ViewTriggers:
		scope := func(t schemas.TriggerView) schemas.Scope { return t.Scope }
		view := func(t schemas.TriggerView) schemas.TriggerView { return AsItStands(v, t) }
		work.Triggers = shownAs(page(w.Request, v, f, v.Triggers.List, scope), view)
	case schemas.ViewCalls:
		scope := func(call schemas.Call) schemas.Scope { return call.Scope }
		view := func(call schemas.Call) schemas.CallView { return w.callView(v, call) }
		list := func(f records.Filter) []schemas.Call {
			// The calls of MCP servers are many, and need no approval. Each is found by its ID.
			isTools := func(call schemas.Call) bool { return call.Tool != nil && f.Prefix == "" }
			return slices.DeleteFunc(v.Calls.List(f), isTools)
		}
		work.Calls = shownAs(page(w.Request, v, f, list, scope), view)
	case schemas.ViewMessages:
		scope := func(m schemas.Message) schemas.Scope { return m.Scope }
		view := func(m schemas.Message) schemas.MessageView { return w.messageView(v, m) }
		work.Messages = shownAs(page(w.Request, v, f, v.Messages.List, scope), view)
	case schemas.ViewConfiguration, schemas.ViewStanding:
		e, ok := v.Executions.Get(p.ID)
		if !ok || !w.Scope.Contains(e.Scope) || !w.May(v, w.Operation, e.Scope) {
			return nil, refuse.Missing("there is no execution %s in %s", p.ID, w.Scope)
		}
		if p.View == schemas.ViewStanding {
			work.Standing = new(w.standingOf(v, e))
		} else {
			work.Configuration = new(agents.Compare(v, w.Presence.Harness, e))
		}
	}
	return work, nil
}

// shownAs is never nil, so that an empty list is sent as one.
func shownAs[T, V any](items []T, view func(T) V) []V {
	all := []V{}
	for _, item := range items {
		all = append(all, view(item))
	}
	return all
}

func listRecords(req *access.Request, v *records.View, f records.Filter, p schemas.ReadWork) []schemas.Record {
	f.Parent = schemas.ID(p.Kind)
	listed := page(req, v, f, v.Records.List, func(r schemas.Record) schemas.Scope { return r.Scope })
	if p.Revision > 0 {
		listed = atRevision(v.Records, listed, p.Revision)
	}
	listed = slices.DeleteFunc(listed, func(r schemas.Record) bool { return concealed(req, r) })
	if p.ID == "" && p.Prefix == "" {
		return withoutDiscredited(v.Knowledge, listed)
	}
	return listed
}

// atRevision gives that revision of each record that has it.
func atRevision(world policy.World, latest []schemas.Record, revision schemas.Revision) (earlier []schemas.Record) {
	for _, record := range latest {
		ref := record.Ref()
		ref.Revision = revision
		if then, ok := world.Record(ref); ok {
			earlier = append(earlier, then)
		}
	}
	return earlier
}

// listTasks adds the history of a task that is asked for by its ID.
func (w Viewer) listTasks(v *records.View, f records.Filter, p schemas.ReadWork) []schemas.TaskView {
	return shownAs(w.pageOfTasks(v, f, p), func(task schemas.Typed[schemas.Task]) schemas.TaskView {
		view := w.TaskView(v, task)
		named := p.ID != "" || p.Prefix != ""
		if named {
			view.Rounds = roundsBefore(v, view.Result)
		}
		if view.Result != nil && named {
			view.Reviews = w.reviewsOf(v, task.Ref(), *view.Result)
		}
		if view.Run != nil && named {
			view.Run.Events = eventsOf(v, task.Ref())
			view.Run.Time = timeOf(v, task.Ref())
			view.Withdrawn = withdrawnFrom(v, view.Result)
		}
		return view
	})
}

// listDefinitions shows others the names that they need to refer to, and not the owner's other projects,
// people or accounts.
func listDefinitions(req *access.Request, published records.Records) (refs []schemas.RegistryRef) {
	for _, definition := range published.Definitions("") {
		ref := definition.Ref
		ofProject := ref.Registry == schemas.ProjectPolicies && ref.ID == req.Scope.ProjectID
		if req.Actor == policy.Owner || ofProject || slices.Contains(sharedRegistries, ref.Registry) {
			refs = append(refs, ref)
		}
	}
	return refs
}

func (w Viewer) callView(v *records.View, call schemas.Call) schemas.CallView {
	view := schemas.CallView{Call: call, Note: v.Artifacts.Text(call.NoteRef)}
	if w.May(v, schemas.OpApprovalDecide, call.Scope) || w.May(v, schemas.OpConversationRead, call.Scope) {
		view.Rationale = v.Artifacts.Text(call.RationaleRef)
		view.Output = v.Artifacts.Text(call.OutputRef)
		if call.Tool != nil {
			view.Input = v.Artifacts.Text(&call.Tool.ArgumentsRef)
		}
	}
	return view
}

// concealed reports whether a record is someone else's private context.
func concealed(req *access.Request, record schemas.Record) bool {
	source, err := schemas.As[schemas.ContextSource](record)
	private := err == nil && source.Payload.Sharing == schemas.SharingPrivate
	return private && source.Payload.Owner != req.Principal() && req.Principal() != policy.Owner
}

// withoutDiscredited keeps discredited knowledge out of a listing. It can still be asked for by its ID.
func withoutDiscredited(knowledge records.Knowledge, listed []schemas.Record) []schemas.Record {
	return slices.DeleteFunc(listed, func(record schemas.Record) bool {
		source, err := schemas.As[schemas.ContextSource](record)
		return err == nil && knowledge.Discredited(source)
	})
}

func (w Viewer) pageOfTasks(v *records.View, f records.Filter, p schemas.ReadWork) []schemas.Typed[schemas.Task] {
	if p.MissionID != "" || p.Search != "" || p.State != "" || p.Awaits != "" {
		return shownAs(w.findTasks(v, f, p), func(summary records.TaskSummary) schemas.Typed[schemas.Task] {
			return v.Tasks.Known(summary.Ref())
		})
	}
	named := p.ID != "" || p.Prefix != "" || w.Scope.Kind == schemas.WorkspaceScope
	isHidden := func(task schemas.Typed[schemas.Task]) bool {
		run, _ := v.Runs.OfTask(task.Ref()) // the zero one stands for none
		return run.LeadID != "" && !named
	}
	list := func(f records.Filter) []schemas.Typed[schemas.Task] {
		return slices.DeleteFunc(records.All[schemas.Task](v, f), isHidden)
	}
	return page(w.Request, v, f, list, func(task schemas.Typed[schemas.Task]) schemas.Scope { return task.Scope })
}

func (w Viewer) messageView(v *records.View, m schemas.Message) schemas.MessageView {
	view := schemas.MessageView{Message: m}
	if m.From == w.Principal() || w.May(v, schemas.OpConversationRead, m.Scope) {
		view.Text = v.Artifacts.Text(&m.TextRef)
	}
	return view
}

// sharedRegistries are those whose names anyone may see.
var sharedRegistries = []schemas.Registry{schemas.Roles, schemas.Agents, schemas.CommandProfiles}
