package broker

import (
	"cmp"
	"slices"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/broker/work"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

func proposePlan(c *call, tx *records.Tx, p schemas.ProposePlan) (any, error) {
	ids := c.Delegation.SetAside()
	if len(ids) <= len(p.Tasks) {
		const text = "a plan needs a delegation that sets aside an ID for its mission and for each of its %d tasks"
		return nil, refuse.Forbidden(text, len(p.Tasks))
	}
	tasks, err := inOrder(p.Tasks)
	if _, proposed := tx.Records.Current(schemas.KindMission, c.Scope, ids[0]); err != nil || proposed {
		return nil, cmp.Or(err, refuse.Conflict("the plan is proposed already, and waits for a person"))
	}
	m, refs := c.compose(tx), map[schemas.ID]schemas.RecordRef{}
	mission := m.part(in(c.Scope, schemas.OpMissionCreate), schemas.PutMission{ID: ids[0], Mission: schemas.Mission{
		Objective: p.Objective, Criteria: schemas.Criteria(nil, p.Criteria), Status: schemas.WorkProposed,
	}})
	for i, planned := range tasks {
		task := schemas.Task{
			Purpose:    planned.Purpose,
			Criteria:   withDefaultChecks(tx.View, c.Scope, schemas.Criteria(planned.Checks, nil)),
			Status:     schemas.WorkProposed,
			MissionRef: &mission,
		}
		for _, key := range planned.After {
			task.Dependencies = append(task.Dependencies, refs[key])
		}
		refs[planned.Key] = m.part(in(c.Scope, schemas.OpTaskCreate), schemas.PutTask{ID: ids[i+1], Task: task})
	}
	return schemas.Published{Ref: mission}, m.err
}

// inOrder puts each task after its prerequisites.
func inOrder(tasks []schemas.PlannedTask) (ordered []schemas.PlannedTask, err error) {
	placed := map[schemas.ID]bool{}
	for _, task := range tasks {
		if _, twice := placed[task.Key]; twice {
			return nil, refuse.Invalid("two tasks have the key %s", task.Key)
		}
		placed[task.Key] = false
	}
	for rest := slices.Clone(tasks); len(rest) > 0; {
		i := slices.IndexFunc(rest, func(task schemas.PlannedTask) bool {
			return !slices.ContainsFunc(task.After, func(key schemas.ID) bool { return !placed[key] })
		})
		if i < 0 {
			const text = "task %s comes after %v, which leads in a circle or to a key that no task has"
			return nil, refuse.Invalid(text, rest[0].Key, rest[0].After)
		}
		placed[rest[i].Key] = true
		ordered = append(ordered, rest[i])
		rest = slices.Delete(rest, i, i+1)
	}
	return ordered, nil
}

func approvePlan(c *call, tx *records.Tx, p schemas.ApprovePlan) (any, error) {
	if p.MissionRef.Scope != c.Scope {
		return nil, refuse.Invalid("the mission lies in %s, and the request in %s", p.MissionRef.Scope, c.Scope)
	}
	if err := c.Current(tx.View, p.MissionRef); err != nil {
		return nil, err
	}
	mission, err := policy.Exact[schemas.Mission](tx.Records, p.MissionRef)
	if err != nil || mission.Payload.Status != schemas.WorkProposed {
		const text = "mission %s is %s, not proposed"
		return nil, cmp.Or(err, refuse.Invalid(text, mission.ID.Short(), mission.Payload.Status))
	}
	tasks, err := plannedTasks(c.Request, tx.View, p)
	if err != nil {
		return nil, err
	}
	p.PullRequest = p.PullRequest || plannedWithPullRequests(tx.View, p.MissionRef)
	m := c.compose(tx)
	m.sourceOf = p.SourceOf
	var refs []schemas.RecordRef
	for _, task := range tasks {
		ref := task.Ref()
		if !policy.SamePlan(tx.Records, *task.Payload.MissionRef, p.MissionRef) { // the mission was amended since
			task.Payload.MissionRef = &p.MissionRef
			ref = m.part(in(ref.Scope, schemas.OpTaskChange, ref), schemas.PutTask{ID: task.ID, Task: task.Payload})
		}
		refs = append(refs, ref)
	}
	intent := m.approve(c.Scope, append([]schemas.RecordRef{p.MissionRef}, refs...)...)
	mission.Payload.Status = schemas.WorkActive
	mission.Payload.IntentRef = &intent
	approved := m.part(in(c.Scope, schemas.OpMissionChange, p.MissionRef), schemas.PutMission{
		ID: mission.ID, Mission: mission.Payload,
	})
	for i, task := range tasks {
		scope := m.workspace(c.Scope, task.ID, task.Payload.Purpose, p.Source, p.AgentID, p.ReviewerID)
		m.submit(in(scope, schemas.OpRunSubmit), schemas.SubmitRun{
			Terms: p.Terms, Deferred: &schemas.Deferred{TaskRef: refs[i], IntentRef: intent, AgentID: p.AgentID},
		},
			schemas.Run{Source: schemas.RunSource{Kind: schemas.FromPlan, Name: schemas.Label(mission.ID)}})
	}
	return schemas.Published{Ref: approved}, m.err
}

// plannedTasks reads the tasks that an approval names. They must be those that the mission has now.
func plannedTasks(
	req *access.Request, v *records.View, p schemas.ApprovePlan,
) (tasks []schemas.Typed[schemas.Task], err error) {
	for _, ref := range p.TaskRefs {
		if err := req.Current(v, ref); err != nil {
			return nil, err
		}
		task, err := policy.Exact[schemas.Task](v.Records, ref)
		if err != nil || !work.SameOwner(task.Payload.MissionRef, &p.MissionRef) {
			return nil, cmp.Or(err, refuse.Invalid("task %s does not serve that mission", task.ID.Short()))
		}
		for _, before := range task.Payload.Dependencies {
			if prerequisite := v.Tasks.Known(before); prerequisite.Payload.Status == schemas.WorkCanceled {
				const text = "task %[1]s comes after task %[2]s, which is canceled, so it could never run; " +
					"cancel it too, and add it anew with `mosaic task create --mission` if it can do without"
				return nil, refuse.Invalid(text, task.ID.Short(), before.ID.Short())
			}
		}
		tasks = append(tasks, task)
	}
	for _, task := range work.TasksOf(v, p.MissionRef) {
		if task.Payload.Status != schemas.WorkCanceled && !slices.Contains(p.TaskRefs, task.Ref()) {
			const text = "the plan has a task that this approval does not name; " +
				"read the plan again, and approve it or cancel that task"
			return nil, schemas.Refuse(schemas.ReasonStaleRevision, text)
		}
	}
	return tasks, nil
}
