package broker

import (
	"cmp"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// subjectKinds says what each kind of decision may be about.
var subjectKinds = map[schemas.DecisionKind][]schemas.RecordKind{
	schemas.DecideIntent:     {schemas.KindMission, schemas.KindTask},
	schemas.DecideAssignment: {schemas.KindTask},
	schemas.DecideCheckpoint: {schemas.KindMission, schemas.KindTask, schemas.KindProject, schemas.KindWorkspace},
	schemas.DecideAdoption:   {schemas.KindWorkspace},
}

func issueDecision(c *call, tx *records.Tx, p schemas.IssueDecision) (any, error) {
	switch p.DecisionKind {
	case schemas.DecideAcceptance:
		return nil, forbidden("an acceptance is made only by task.accept or mission.accept")
	case schemas.DecideCheckpoint, schemas.DecideAdoption:
		if c.Actor != policy.Owner {
			return nil, forbidden("only the owner decides an %s", p.DecisionKind)
		}
	}
	if p.Outcome == schemas.Revoked {
		return revokeDecision(c, tx, p)
	}
	ref, err := c.vacant(tx.View, schemas.KindDecision, c.Scope, p.ID)
	if err == nil && c.Scope.Kind != schemas.SystemScope {
		_, _, err = policy.OpenPlace(tx, c.Scope)
	}
	if err != nil {
		return nil, err
	}
	decision := schemas.Decision{DecisionKind: p.DecisionKind, Outcome: p.Outcome, Subjects: p.Subjects}
	if p.DecisionKind == schemas.DecideDelegation {
		decision.BasisRef, err = c.delegationBasis(tx, p)
	} else {
		decision.BasisRef, err = c.decisionBasis(tx, p)
	}
	if err != nil {
		return nil, err
	}
	return published(tx, ref, decision)
}

func revokeDecision(c *call, tx *records.Tx, p schemas.IssueDecision) (any, error) {
	before, err := expected[schemas.Decision](c, tx.View, p.ID)
	switch err = cmp.Or(err, policy.DecisionLife.Check(before.Payload.Outcome, p.Outcome)); {
	case err != nil:
		return nil, err
	case before.Payload.DecisionKind != p.DecisionKind:
		return nil, invalid("decision %s is of kind %s", p.ID, before.Payload.DecisionKind)
	case c.Actor != policy.Owner && c.Actor != before.CreatedBy:
		return nil, forbidden("only its issuer or the owner may revoke a decision")
	}
	if before.Payload.Outcome = schemas.Revoked; p.Reason != "" {
		tx.PutText(schemas.ArtifactNote, string(p.Reason))
	}
	return published(tx, before.Ref(), before.Payload)
}

func (c *call) decisionBasis(tx *records.Tx, p schemas.IssueDecision) (ref schemas.ArtifactRef, err error) {
	if len(p.Subjects) == 0 {
		return ref, invalid("the decision needs at least one subject")
	}
	for _, subject := range p.Subjects {
		if !slices.Contains(subjectKinds[p.DecisionKind], subject.Kind) || !c.Scope.Contains(subject.Scope) {
			return ref, invalid("a decision of kind %s is about records of kind %v, inside its own scope", p.DecisionKind, subjectKinds[p.DecisionKind])
		}
		if err := c.current(tx.View, subject); err != nil {
			return ref, err
		}
		if !c.may(tx.View, c.Operation, subject.Scope) {
			return ref, forbidden("%s may not decide in %s", c.Actor.ID, subject.Scope)
		}
		if c.Actor.Kind == schemas.Agent && wrote(tx.View, c.Actor, subject) {
			return ref, forbidden("an agent cannot approve a plan that it wrote")
		}
	}
	for _, evidence := range p.Evidence {
		if _, err := c.readable(tx.View, evidence); err != nil {
			return ref, err
		}
	}
	return tx.PutJSON(schemas.ArtifactDecisionBasis, schemas.DecisionBasis{Subjects: p.Subjects, Reason: p.Reason, Evidence: p.Evidence, Reviewer: c.Actor}), nil
}

// wrote reports whether an actor published any revision up to ref.
func wrote(v *records.View, actor schemas.Actor, ref schemas.RecordRef) bool {
	for ; ref.Revision > 0; ref.Revision-- {
		if record, _ := v.Record(ref); record.CreatedBy == actor {
			return true
		}
	}
	return false
}

func (c *call) delegationBasis(tx *records.Tx, p schemas.IssueDecision) (ref schemas.ArtifactRef, err error) {
	if p.Delegation == nil || p.Subjects != nil || p.Evidence != nil {
		return ref, invalid("a delegation takes its bounds in delegation, and no subjects or evidence")
	}
	basis := *p.Delegation
	if used := c.delegation.Ref(); used != nil && !sameOwner(used, basis.ParentRef) {
		return ref, forbidden("a delegation issued under another must name it as its parent")
	}
	if basis.Grantee == c.Actor || basis.Grantee == policy.Owner || basis.Grantee.Kind == schemas.Service {
		return ref, invalid("the grantee must be another agent or person")
	}
	if basis.ParentRef != nil && !sameOwner(c.delegation.Ref(), basis.ParentRef) {
		err = c.visible(tx.View, *basis.ParentRef)
	}
	if err := cmp.Or(err, policy.MayDelegate(tx, c.Actor, basis, time.Now())); err != nil {
		return ref, err
	}
	registry := map[schemas.ActorKind]schemas.Registry{schemas.Agent: schemas.Agents, schemas.Human: schemas.Principals}[basis.Grantee.Kind]
	if _, _, err := policy.Defined[struct{}](tx, registry, basis.Grantee.ID); err != nil {
		return ref, err
	}
	for _, scope := range basis.Scopes {
		if !c.Scope.Contains(scope) {
			return ref, invalid("%s lies outside the decision's own scope", scope)
		} else if scope.Kind != schemas.SystemScope {
			if _, _, err := policy.OpenPlace(tx, scope); err != nil {
				return ref, err
			}
		}
	}
	return tx.PutJSON(schemas.ArtifactDelegationBasis, basis), nil
}

var outcomeOf = map[schemas.Judgement]schemas.DecisionOutcome{schemas.Accept: schemas.Approved, schemas.Reject: schemas.Rejected}

// judge records an acceptance or a rejection, and returns the status that its subject now takes.
func (c *call) judge(tx *records.Tx, verdict schemas.Judgement, basis schemas.DecisionBasis) (schemas.Published, schemas.WorkStatus) {
	basis.Reviewer = c.principal()
	ref := tx.Publish(schemas.RecordRef{ID: schemas.NewID(), Scope: c.Scope}, schemas.Decision{
		DecisionKind: schemas.DecideAcceptance, Outcome: outcomeOf[verdict], Subjects: basis.Subjects,
		BasisRef: tx.PutJSON(schemas.ArtifactDecisionBasis, basis),
	})
	if verdict == schemas.Accept {
		return schemas.Published{Ref: ref}, schemas.WorkAccepted
	}
	return schemas.Published{Ref: ref}, schemas.WorkActive
}

func acceptTask(c *call, tx *records.Tx, p schemas.AcceptTask) (any, error) {
	if err := c.current(tx.View, p.TaskRef); err != nil {
		return nil, err
	}
	task, err := policy.Exact[schemas.Task](tx, p.TaskRef)
	if err != nil {
		return nil, err
	}
	result, submitted := tx.Result(p.TaskRef)
	if !submitted || result.Scope != c.Scope {
		return nil, missing("task %s has no submitted result in %s", task.ID.Short(), c.Scope)
	}
	if err := policy.MayJudge(tx, task, result, c.principal(), p); err != nil {
		return nil, err
	}
	answer, status := c.judge(tx, p.Verdict, schemas.DecisionBasis{
		Subjects: []schemas.RecordRef{p.TaskRef}, Reason: p.Reason, Criteria: task.Payload.Criteria,
		Tree: result.Tree, Checks: result.Checks, Evidence: []schemas.ArtifactRef{result.PatchRef}, Authors: result.Authors,
	})
	if status == schemas.WorkAccepted {
		endAssignments(tx, p.TaskRef, schemas.EndCompleted)
	}
	return answer, tx.MoveTask(p.TaskRef, status)
}

// tasksOf lists the tasks of a mission, and of the missions under it.
func tasksOf(v *records.View, mission schemas.RecordRef) []schemas.Typed[schemas.Task] {
	return slices.DeleteFunc(records.All[schemas.Task](v, records.Filter{Scope: mission.Scope}), func(task schemas.Typed[schemas.Task]) bool {
		return !serves(v, task.Payload.MissionRef, mission)
	})
}

func acceptedTasks(v *records.View, mission schemas.RecordRef) []schemas.Typed[schemas.Task] {
	return slices.DeleteFunc(tasksOf(v, mission), func(task schemas.Typed[schemas.Task]) bool { return task.Payload.Status != schemas.WorkAccepted })
}

func acceptMission(c *call, tx *records.Tx, p schemas.AcceptMission) (any, error) {
	if p.MissionRef.Scope != c.Scope {
		return nil, invalid("the mission lies in %s, and the request in %s", p.MissionRef.Scope, c.Scope)
	}
	mission, err := policy.Fresh[schemas.Mission](tx, p.MissionRef)
	if err != nil {
		return nil, err
	} else if mission.Payload.Status != schemas.WorkReadyForReview {
		return nil, invalid("mission %s is %s, not ready for review", mission.ID, mission.Payload.Status)
	}
	basis := schemas.DecisionBasis{Subjects: []schemas.RecordRef{p.MissionRef}, Reason: p.Reason, Criteria: mission.Payload.Criteria}
	for _, task := range tasksOf(tx.View, p.MissionRef) {
		result, submitted := tx.Result(task.Ref())
		if status := task.Payload.Status; p.Verdict == schemas.Accept && status != schemas.WorkAccepted && status != schemas.WorkCanceled {
			return nil, missing("the mission still has a task that is neither accepted nor canceled")
		} else if status == schemas.WorkCanceled || !submitted {
			continue
		}
		basis.Evidence, basis.Authors = union(basis.Evidence, result.PatchRef), union(basis.Authors, result.Authors...)
	}
	if slices.Contains(basis.Authors, c.principal()) {
		return nil, forbidden("%s changed files in this work, so someone else must review it", c.principal().ID)
	}
	// A mission under an accepted one could never be accepted itself.
	for _, child := range records.All[schemas.Mission](tx.View, records.Filter{Scope: c.Scope}) {
		if m := child.Payload; p.Verdict == schemas.Accept && sameOwner(m.ParentRef, &p.MissionRef) && m.Status != schemas.WorkAccepted && m.Status != schemas.WorkCanceled {
			return nil, missing("the mission still has a mission under it that is neither accepted nor canceled")
		}
	}
	if err := policy.Missions(tx, &p.MissionRef).Broken(); err != nil {
		return nil, err
	}
	answer, status := c.judge(tx, p.Verdict, basis)
	mission.Payload.Status = status
	tx.Publish(mission.Ref(), mission.Payload)
	return answer, nil
}

// union appends the members that set lacks, without touching set's own array.
func union[T comparable](set []T, more ...T) []T {
	set = slices.Clip(set)
	for _, member := range more {
		if !slices.Contains(set, member) {
			set = append(set, member)
		}
	}
	return set
}
