package records

import (
	"fmt"

	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// retirements holds each workspace that is retiring, under the ID of its storage.
const retirements table[schemas.Typed[schemas.Workspace]] = "retirement"

// Workspaces reads the records of workspaces, and what keeps one from retiring.
type Workspaces struct{ v *View }

// Known returns the workspace of a scope that was admitted. If there is none, the transaction fails.
func (r Workspaces) Known(scope schemas.Scope) schemas.Typed[schemas.Workspace] {
	workspace, err := policy.Find[schemas.Workspace](r.v.Records, scope, scope.WorkspaceID)
	r.v.require(err == nil, "workspace", scope.WorkspaceID)
	return workspace
}

// Conflicts lists the files that a workspace's present storage began with conflicts in: those of its own
// merge, and those that were unresolved when it was rebased.
func (r Workspaces) Conflicts(scope schemas.Scope) []string {
	workspace := r.Known(scope).Payload
	return values.Union(r.v.Storages.OrZero(workspace.StorageID).Conflicts, workspace.Conflicts...)
}

// Retiring returns the workspace with this storage, if it is retiring.
func (r Workspaces) Retiring(storage schemas.ID) (schemas.Typed[schemas.Workspace], bool) {
	return retirements.get(r.v, string(storage))
}

// Retirements lists the workspaces that are retiring in a scope.
func (r Workspaces) Retirements(scope schemas.Scope) []schemas.Typed[schemas.Workspace] {
	return retirements.list(r.v, Filter{Scope: scope, Unsettled: true})
}

// Outstanding names all in a workspace that can still act, or whose effects are not settled.
func (r Workspaces) Outstanding(scope schemas.Scope) (pending []string) {
	open := Filter{Scope: scope, Unsettled: true}
	for _, c := range r.v.Commands.List(open) {
		pending = append(pending, fmt.Sprintf("command %s is %s", c.ID.Short(), c.Phase))
	}
	for _, change := range r.v.FileChanges.List(open) {
		pending = append(pending, fmt.Sprintf("file change %s is unfinished", change.ID.Short()))
	}
	for _, call := range r.v.Calls.List(open) {
		pending = append(pending, fmt.Sprintf("call %s is %s", call.ID.Short(), call.Status))
	}
	for _, e := range r.v.Executions.List(open) {
		pending = append(pending, fmt.Sprintf("execution %s is %s", e.ID.Short(), e.Phase))
	}
	return pending
}

func trackRetirement(v *View, seq int64, record schemas.Record) error {
	workspace, err := schemas.As[schemas.Workspace](record)
	if name := string(workspace.Payload.StorageID); workspace.Payload.Status == schemas.WorkspaceRetiring {
		retirements.put(v, seq, row{name: name, scope: record.Scope, unsettled: true}, workspace)
	} else {
		retirements.remove(v, name)
	}
	return err
}
