package records

import (
	"fmt"

	"github.com/mosaic-agents/mosaic/schemas"
)

// retirements holds each workspace that is retiring, under the ID of its storage.
const retirements table[schemas.Typed[schemas.Workspace]] = "retirement"

// Retiring returns the workspace with this storage, if it is retiring.
func (v *View) Retiring(storage schemas.ID) (schemas.Typed[schemas.Workspace], bool) {
	return retirements.get(v, string(storage))
}

// Retirements lists the workspaces that are retiring in a scope.
func (v *View) Retirements(scope schemas.Scope) []schemas.Typed[schemas.Workspace] {
	return retirements.list(v, Filter{Scope: scope, Unsettled: true})
}

// Outstanding names all in a workspace that can still act, or whose effects are not settled.
func (v *View) Outstanding(scope schemas.Scope) (pending []string) {
	open := Filter{Scope: scope, Unsettled: true}
	for _, c := range v.Commands(open) {
		pending = append(pending, fmt.Sprintf("command %s is %s", c.ID.Short(), c.Phase))
	}
	for _, change := range v.FileChanges(open) {
		pending = append(pending, fmt.Sprintf("file change %s is unfinished", change.ID.Short()))
	}
	for _, call := range v.Calls(open) {
		pending = append(pending, fmt.Sprintf("privileged call %s is %s", call.ID.Short(), call.Status))
	}
	for _, e := range v.Executions(open) {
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
