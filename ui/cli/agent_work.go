package cli

import (
	"cmp"

	"github.com/mosaic-agents/mosaic/schemas"
)

// selectWork returns the assignment that a launch is to be bound to, or nil for none.
func (a *app) selectWork(scope schemas.Scope, agent schemas.ID, last schemas.Execution, f launchFlags) (*schemas.RecordRef, error) {
	work := cmp.Or(f.work, map[bool]string{true: "select", false: "continue"}[len(f.tasks) > 0])
	switch named := len(f.tasks); {
	case f.write && (f.work != "" || named > 0):
		return nil, usage("--write makes an assignment of its own, so it goes with neither --work nor --task")
	case f.write:
		ref, err := a.adHoc(scope, agent)
		return &ref, err
	case work == "none" && named == 0:
		return nil, nil
	case work == "continue" && named == 0:
		return a.continuedWork(scope, agent, last)
	case work == "select" && named == 1:
		return a.moveWork(scope, agent, f.tasks, schemas.AssignmentSelected)
	case work == "abandon" && named > 0:
		_, err := a.moveWork(scope, agent, f.tasks, schemas.AssignmentEnded)
		return nil, err
	}
	return nil, usage("--work takes continue or none by itself, select with one --task, or abandon with at least one")
}

// continuedWork is the assignment that the agent last worked under, or else its only one. The standing
// task behind a person's own commands is never taken up unasked.
func (a *app) continuedWork(scope schemas.Scope, agent schemas.ID, last schemas.Execution) (*schemas.RecordRef, error) {
	assignments, err := recordsOf[schemas.Assignment](a, scope, "")
	var open []schemas.RecordRef
	for _, assignment := range assignments {
		if p := assignment.Payload; p.AgentID == agent && p.Status == schemas.AssignmentSelected {
			if last.AssignmentRef != nil && last.AssignmentRef.ID == assignment.ID {
				return new(assignment.Ref()), nil
			}
			task, unread := existing[schemas.Task](a, p.TaskRef.Scope, p.TaskRef.ID)
			if err = cmp.Or(err, unread); !task.Payload.AdHoc {
				open = append(open, assignment.Ref())
			}
		}
	}
	if err != nil || len(open) == 0 {
		return nil, err
	} else if len(open) > 1 {
		return nil, usage("%s has %d assignments here; pick one with --work select --task TASK, or --work none", agent, len(open))
	}
	return &open[0], nil
}

// moveWork selects or abandons an agent's assignments to some tasks, and returns the last. No other assignment changes.
func (a *app) moveWork(scope schemas.Scope, agent schemas.ID, tasks []string, status schemas.AssignmentStatus) (*schemas.RecordRef, error) {
	wide := *a
	wide.workspace = "" // a task may be the project's
	t, moved := a.together(), map[schemas.ID]bool{}
	var last schemas.RecordRef
	for _, task := range tasks {
		ref, err := wide.assignmentOf([]string{task}, agent)
		if err != nil {
			return nil, err
		} else if ref.Scope != scope {
			return nil, usage("that task is assigned in another workspace; add --workspace %s", ref.Scope.WorkspaceID)
		}
		current, err := existing[schemas.Assignment](a, scope, ref.ID)
		last = ref
		if err != nil {
			return nil, err
		} else if current.Payload.Status == status || moved[ref.ID] {
			continue
		}
		current.Payload.Status = status
		if status == schemas.AssignmentEnded {
			current.Payload.EndReason = new(schemas.EndAbandoned)
		} else if err := a.reselect(&current.Payload); err != nil {
			return nil, err
		}
		t.add(on(schemas.OpAssignmentChange, scope), schemas.ChangeAssignment{ID: ref.ID, Current: &ref, Assignment: current.Payload})
		moved[ref.ID] = true
	}
	changed, err := t.send()
	return new(cmp.Or(changed, last)), err
}

// reselect makes an assignment selected, on its task's plan as that is now.
func (a *app) reselect(p *schemas.Assignment) error {
	task, err := existing[schemas.Task](a, p.TaskRef.Scope, p.TaskRef.ID)
	p.Status, p.TaskRef, p.DecisionRef, p.DelegationRef = schemas.AssignmentSelected, task.Ref(), *cmp.Or(task.Payload.IntentRef, &p.DecisionRef), a.delegationRef()
	return err
}
