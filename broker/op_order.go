package broker

import (
	"cmp"
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

func orderRun(ctx context.Context, c *call, p schemas.OrderRun) (any, error) {
	source := schemas.RunSource{Kind: schemas.FromPerson}
	if p.Item != nil {
		source = schemas.RunSource{Kind: schemas.FromBacklog, Name: p.Item.File, Key: p.Item.Key}
	}
	answer, err := c.admit(ctx, func(tx *records.Tx) (any, error) {
		if earlier, ok := tx.Tasks.Ordered(c.Scope.ProjectID, source); ok {
			return schemas.Published{Ref: earlier}, c.Visible(tx.View, earlier)
		}
		m := c.compose(tx)
		m.sourceOf = p.SourceOf
		task := m.order(c.Scope, p, source)
		for _, prerequisite := range p.After {
			if m.err == nil && stranded(tx.View, prerequisite, nil) {
				const text = "task %[1]s is stale and, being pruned, cannot be updated, " +
					"so nothing can start from it; merge it with `mosaic task branch --stale %[1]s` " +
					"if you want it as it is, and run without --after"
				return nil, schemas.Refuse(schemas.ReasonStaleRevision, text, prerequisite.ID.Short())
			}
		}
		if run, queued := tx.Runs.OfTask(task); queued && m.err == nil {
			m.err = attach(c, tx, run, p.Attach)
		}
		return schemas.Published{Ref: task}, m.err
	})
	var ordered schemas.Published
	if err := cmp.Or(err, json.Unmarshal(answer, &ordered)); err != nil {
		return nil, err
	}
	return records.Get(ctx, c.Journal, func(v *records.View) (any, error) {
		task, err := policy.Latest[schemas.Task](v.Records, ordered.Ref)
		return pending{c.viewer().TaskView(v, task)}, err
	})
}

// A planner may propose maxPlannedTasks tasks, within planningTime.
const (
	maxPlannedTasks = 20
	planningTime    = 7 * 24 * time.Hour
)

// order makes the requests that take a task from nothing to its run, and returns the task.
func (m *composition) order(project schemas.Scope, p schemas.OrderRun, source schemas.RunSource) schemas.RecordRef {
	if p.BestOf > 0 {
		return m.orderContest(project, p, source)
	} else if p.Models != nil {
		m.err = refuse.Invalid("several models need bestOf")
	}
	return m.orderAs(schemas.NewID(), project, p, schemas.Run{Source: source})
}

// orderAs orders one task with this ID, whose run starts out as seed has it.
func (m *composition) orderAs(id schemas.ID, project schemas.Scope, p schemas.OrderRun, seed schemas.Run) schemas.RecordRef {
	if p.Plan {
		m.registerIfNew(project, p.AgentID, "planner")
	}
	scope := m.workspace(project, id, p.Purpose, p.Source, p.AgentID, p.ReviewerID)
	if !p.Plan && MayUseShell(m.tx.View, p.AgentID) {
		p.Criteria = withDefaultChecks(m.tx.View, project, p.Criteria)
	}
	put := schemas.PutTask{
		ID: id,
		Task: schemas.Task{
			Purpose:      p.Purpose,
			Criteria:     p.Criteria,
			Restrictions: p.Restrictions,
			Dependencies: p.After,
			Capabilities: p.Capabilities,
			Status:       schemas.WorkProposed,
		},
	}
	task := m.part(in(scope, schemas.OpTaskCreate), put)
	intent := m.approve(scope, task)
	if p.Plan {
		basis := schemas.DelegationBasis{
			Grantee:    schemas.Actor{Kind: schemas.Agent, ID: p.AgentID},
			Operations: []schemas.Operation{schemas.OpPlanPropose, schemas.OpMissionCreate, schemas.OpTaskCreate},
			ExpiresAt:  schemas.At(time.Now().Add(planningTime)),
			MaxUses:    maxPlannedTasks + 2,
		}
		for range maxPlannedTasks + 1 {
			basis.TargetIDs = append(basis.TargetIDs, schemas.NewID())
		}
		seed.Planning = &schemas.Planning{MissionID: basis.TargetIDs[0], DelegationRef: m.delegate(project, basis)}
	}
	request := in(scope, schemas.OpRunSubmit)
	submit := schemas.SubmitRun{Terms: p.Terms}
	if len(p.After) > 0 {
		submit.Deferred = &schemas.Deferred{TaskRef: task, IntentRef: intent, AgentID: p.AgentID}
	} else {
		put.Task.Status = schemas.WorkReady
		put.Task.IntentRef = &intent
		task = m.part(in(scope, schemas.OpTaskChange, task), put)
		assignment := schemas.NewAssignment(schemas.NewID(), p.AgentID, task, intent, m.delegationRef())
		request.AssignmentRef = new(m.part(in(scope, schemas.OpAssignmentChange), assignment))
	}
	m.submit(request, submit, seed)
	return task
}
