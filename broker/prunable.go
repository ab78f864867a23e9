package broker

import (
	"context"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/files"
)

// holding is what a workspace's files are compared with, to tell whether pruning it would lose work.
type holding struct {
	scope   schemas.Scope
	storage records.Storage
	// results has the trees of its results, and carried says that it was seeded with work of its own.
	results []schemas.GitObject
	carried bool
	// certain means that the journal alone shows that nothing would be lost.
	certain bool
}

func holdingOf(v *records.View, w schemas.Typed[schemas.Workspace]) holding {
	h := holding{scope: w.Scope}
	h.storage = v.Storages.OrZero(w.Payload.StorageID)
	h.carried = slices.ContainsFunc(w.Payload.Layers, func(layer schemas.Layer) bool { return layer.TaskRef == nil })
	h.carried = h.carried || h.storage.From != nil
	var submitted int64
	filter := records.EntryFilter{
		Scope:  w.Scope,
		Types:  []schemas.EntryType{schemas.EntryResultSubmitted},
		Latest: true,
		Limit:  schemas.MaxListItems,
	}
	for _, entry := range v.Entries.List(filter) {
		h.results = append(h.results, records.BodyOf[schemas.Submission](v, entry).GitTree)
		submitted = entry.Seq
	}
	// A step changes files, and a storage that follows the last result may begin with changes.
	since := records.EntryFilter{
		Scope: w.Scope,
		After: submitted,
		Types: []schemas.EntryType{schemas.EntryWorkspaceSeeded},
		Limit: 1,
	}
	h.certain = !h.carried || len(v.Entries.List(since)) == 0 && h.storage.ID != ""
	for _, step := range v.Storages.Steps(records.Filter{Parent: w.Payload.StorageID, Latest: true, Limit: 1}) {
		h.certain = h.certain && step.Seq < submitted
	}
	return h
}

// heldSnapshots asks git about the workspaces of a prune that the journal leaves in doubt. It returns the
// snapshots at which they have no change that a result lacks. One that git cannot vouch for is not among them.
func heldSnapshots(
	ctx context.Context, req *access.Request, journal *records.Journal, workspaces *files.Workspaces, p schemas.Prune,
) (map[schemas.Digest]bool, error) {
	doubtful, err := records.Get(ctx, journal, func(v *records.View) (doubtful []holding, _ error) {
		candidates, err := prunable(req, v, p)
		for _, w := range candidates {
			if h := holdingOf(v, w); !h.certain && !p.Discard {
				doubtful = append(doubtful, h)
			}
		}
		return doubtful, err
	})
	held := map[schemas.Digest]bool{}
	for _, h := range doubtful {
		if snapshot, ok := isHeld(ctx, journal, workspaces, h); ok {
			held[snapshot] = true
		}
	}
	return held, err
}

func isHeld(
	ctx context.Context, journal *records.Journal, workspaces *files.Workspaces, h holding,
) (snapshot schemas.Digest, held bool) {
	working, storageID, err := workspaces.Open(ctx, h.scope)
	if err != nil {
		return "", false
	}
	snapshot, err = records.Get(ctx, journal, func(v *records.View) (schemas.Digest, error) {
		storage := v.Storages.OrZero(storageID)
		return storage.Snapshot, nil
	})
	if err != nil {
		return "", false
	}
	tree, changed, err := working.Results.GitTree(ctx, string(snapshot))
	return snapshot, err == nil && (!changed && !h.carried || slices.Contains(h.results, schemas.GitObject(tree)))
}

// prunable lists the workspaces that a prune covers and no live work needs. It refuses for one that is named.
func prunable(
	req *access.Request, v *records.View, p schemas.Prune,
) (candidates []schemas.Typed[schemas.Workspace], err error) {
	all := records.All[schemas.Workspace](v, records.Filter{Scope: req.Scope})
	for _, id := range p.Workspaces {
		if !slices.ContainsFunc(all, func(w schemas.Typed[schemas.Workspace]) bool { return w.ID == id }) {
			return nil, refuse.Missing("there is no workspace %s in %s", id, req.Scope)
		}
	}
	for _, w := range all {
		named := slices.Contains(p.Workspaces, w.ID)
		if storage := v.Storages.OrZero(w.Payload.StorageID); storage.Pruned || p.Workspaces != nil && !named {
			continue
		}
		tasks, needed := neededBy(v, w.Scope)
		if !req.May(v, req.Operation, w.Scope) {
			needed = refuse.Forbidden("%s may not prune %s", req.Actor.ID, w.Scope)
		}
		disposable := tasks > 0 || strings.HasPrefix(string(w.ID), schemas.LandingWorkspace)
		if named && needed != nil {
			return nil, needed
		} else if needed == nil && (named || disposable) && !v.Storages.UsedWithin(w.Scope, p.IdleFor.Duration()) {
			candidates = append(candidates, w)
		}
	}
	return candidates, nil
}
