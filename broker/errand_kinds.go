package broker

import (
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/schemas"
)

// The operations that may go to the host of their workspace as errands. Each needs its files, and has one answer. A
// command streams, so it is refused on any other host.
var (
	readingErrands = []schemas.Operation{schemas.OpFileRead, schemas.OpTimelineRead, schemas.OpWorkspaceDiff}
	actingErrands  = []schemas.Operation{
		schemas.OpFileChange, schemas.OpWorkspaceUndo, schemas.OpResultDrop, schemas.OpRunFork,
		schemas.OpWorkspaceRewind, schemas.OpWorkspaceRebase, schemas.OpRecoveryResolve,
	}
)

// mayBeErrand reports whether this is a person's own request, and needs the files of its workspace.
func (c *call) mayBeErrand() bool {
	if !c.Journal.Shared() || c.Actor.Kind != schemas.Human || c.Identity != (access.Identity{Actor: c.Actor}) {
		return false
	}
	switch c.Operation {
	case schemas.OpTimelineRead:
		view := peek[schemas.ReadTimeline](c).View
		return view != schemas.ViewTimeline && view != schemas.ViewCandidates
	case schemas.OpRecoveryResolve:
		return peek[schemas.ResolveRecovery](c).Undo
	case schemas.OpWorkspaceRebase: // a workspace follows only the checkout on its own host
		return !peek[schemas.RebaseWorkspace](c).Follow
	default:
		return slices.Contains(readingErrands, c.Operation) || slices.Contains(actingErrands, c.Operation)
	}
}

// uploads lists those that an errand names.
func (c *call) uploads() (digests []schemas.Digest) {
	var bodies []*schemas.Body
	if c.Operation == schemas.OpFileChange {
		bodies = append(bodies, peek[schemas.ChangeFile](c).Content)
	}
	if c.Operation == schemas.OpWorkspaceRebase {
		p := peek[schemas.RebaseWorkspace](c)
		if p.Onto != nil {
			bodies = append(bodies, &p.Onto.Bundle, p.Onto.Supplement, p.Onto.Local)
		}
		if p.Retry != nil {
			for _, attached := range p.Retry.Attach {
				bodies = append(bodies, &attached.Content)
			}
		}
	}
	for _, body := range bodies {
		if body != nil && body.Staged != "" {
			digests = append(digests, body.Staged)
		}
	}
	return digests
}

// peek reads a request's parameters ahead of its handler, which refuses any that do not fit.
func peek[P any](c *call) (p P) {
	_ = json.Unmarshal(c.Parameters, &p)
	return p
}
