package broker

import (
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// sourceHolders knows which workspaces still need each source, during one prune. Many workspaces share a source, so
// the journal is asked about each only once.
type sourceHolders map[schemas.ArtifactRef]map[schemas.Scope]bool

// release gives up a workspace's hold on the sources of all its revisions, and returns those that no other needs.
func (h sourceHolders) release(v *records.View, w schemas.Typed[schemas.Workspace]) (unneeded []schemas.ArtifactRef) {
	for ref := w.Ref(); ref.Revision > 0; ref.Revision-- {
		then := records.Known[schemas.Workspace](v, ref).Payload
		for _, source := range sourceArtifacts(then) {
			holders := h.of(v, source)
			delete(holders, w.Scope)
			if len(holders) == 0 {
				unneeded = values.Union(unneeded, source)
			}
		}
	}
	return unneeded
}

func (h sourceHolders) of(v *records.View, source schemas.ArtifactRef) map[schemas.Scope]bool {
	if h[source] != nil {
		return h[source]
	}
	holders := map[schemas.Scope]bool{}
	for _, published := range v.Artifacts.Publications(schemas.System(), source) {
		other := policy.FindOrZero[schemas.Workspace](v.Records, published.Scope, published.Scope.WorkspaceID)
		if !v.Storages.OrZero(other.Payload.StorageID).Pruned {
			holders[published.Scope] = true
		}
	}
	h[source] = holders
	return holders
}
