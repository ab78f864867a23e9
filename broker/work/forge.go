package work

import (
	"fmt"
	"slices"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Merge is a result that a person has merged on a forge, as part of Commit.
type Merge struct {
	Tree   schemas.Digest
	Commit schemas.GitObject
	Branch schemas.Label
	Page   string
}

// AcceptMerge records a merge as an acceptance by the request's actor and, if that was of the task's latest result, as
// its landing. The task's run must have ended.
func AcceptMerge(req *access.Request, tx *records.Tx, ref schemas.RecordRef, merge Merge) error {
	task := tx.Tasks.Known(ref)
	result := tx.Tasks.ResultOrZero(ref)
	basis := schemas.DecisionBasis{
		Subjects: []schemas.RecordRef{task.Ref()},
		Reason:   schemas.Text(fmt.Sprintf("Merged commit %s in %s", merge.Commit, merge.Page)),
		Criteria: task.Payload.Criteria,
		Tree:     merge.Tree,
	}
	if result.Tree == merge.Tree {
		basis.Checks = result.Checks
		basis.Evidence = []schemas.ArtifactRef{result.PatchRef}
		basis.Authors = result.Authors
	}
	landing := tx.Tasks.LandingOrNew(task)
	recordVerdictOf(req.Actor, req.Scope, tx, schemas.Accept, basis)
	status := task.Payload.Status
	way := []schemas.WorkStatus{
		schemas.WorkBlocked, schemas.WorkActive, schemas.WorkReadyForReview, schemas.WorkAccepted,
	}
	if result.Tree != merge.Tree || !slices.Contains(way, status) {
		return nil
	}
	endAssignments(tx, ref, schemas.EndCompleted)
	for _, next := range way[slices.Index(way, status)+1:] {
		if err := tx.Tasks.Move(ref, next); err != nil {
			return err
		}
	}
	landing.Status = schemas.LandingDone
	landing.AcceptedBy = values.Union(landing.AcceptedBy, req.Actor)
	landing.LandedBy = &req.Actor
	landing.Branch = merge.Branch
	landing.Commit = merge.Commit
	landing.CheckID = ""
	tx.Tasks.SaveLanding(req.Scope, landing)
	return nil
}

// CancelTask gives a task up for good, unless that has been done.
func CancelTask(tx *records.Tx, ref schemas.RecordRef) error {
	endAssignments(tx, ref, schemas.EndCanceled)
	return tx.Tasks.Move(ref, schemas.WorkCanceled)
}
