package broker

import (
	"context"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	workfiles "github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/briefing"
	"github.com/mosaic-agents/mosaic/supervisor/files"
)

// ownCommits are the commits that were made in a workspace. The zero value has none.
type ownCommits struct {
	unstored
	list []schemas.OwnCommit
}

func (o *ownCommits) read(ctx context.Context, c *call) error {
	o.unstored = newUnstored(c.Request, c.Journal)
	working, storageID, err := c.Supervisor.Workspaces.Open(ctx, c.Scope)
	if err != nil {
		return err
	}
	snapshot, err := settledSnapshot(ctx, c.Request, c.Journal, storageID)
	if err != nil {
		return err
	}
	return files.Refusal(working.Results.Commits(ctx, string(snapshot), o.add))
}

func (o *ownCommits) add(message string, result workfiles.Result) error {
	patch, err := o.addContent(schemas.ArtifactPatch, result.Patch)
	if err != nil {
		return err
	}
	objects, err := o.addContent(schemas.ArtifactLFSObjects, result.Objects)
	o.list = append(o.list, schemas.OwnCommit{
		Message:    inert.Clip(inert.Valid(message), briefing.MaxExcerpt),
		GitTree:    schemas.GitObject(result.Tree),
		PatchRef:   *patch,
		ObjectsRef: objects,
	})
	return err
}
