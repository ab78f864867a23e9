package commands

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/sandbox/gate"
	"github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/schemas"
)

// startFolder is where in the workspace a command starts. If an agent's own folder is gone, or is not granted, its
// commands start in the nearest one above, or it could never run another.
func startFolder(j *job, working *workspace.Workspace) string {
	folder := values.OrZero(j.Spec.Cwd)
	if folder == "" || folder != j.execution.Folder {
		return folder.Name()
	}
	for name := folder.Name(); name != "."; name = path.Dir(name) {
		isShown := func(g schemas.PathGrant) bool {
			return g.Root().Within(schemas.PathOf(name)) || schemas.PathOf(name).Within(g.Root())
		}
		info, err := os.Lstat(filepath.Join(working.Files(), name))
		if err == nil && info.IsDir() && slices.ContainsFunc(j.Limits.Paths, isShown) {
			return name
		}
	}
	return ""
}

// keepTmp gives an agent a /tmp that lasts between its calls. Like a home, it is shared only between commands with
// the same paths.
func keepTmp(spec *sandbox.Spec, j *job, working *workspace.Workspace) error {
	if !j.execution.Engine || j.Setup != nil {
		return nil
	}
	owner, err := schemas.Fingerprint([]any{j.execution.AgentID, j.Limits.Paths})
	if err != nil {
		return err
	}
	spec.Tmp, err = working.Tmp(owner.Hex())
	if err != nil || len(spec.Services) == 0 {
		return err
	}
	// Services start empty.
	if j.Background != schemas.BackgroundServices {
		spec.Scratch = append(spec.Scratch, gate.ServicesPath)
		return nil
	}
	tmp, err := os.OpenRoot(spec.Tmp)
	if err != nil {
		return err
	}
	defer tmp.Close()
	return tmp.RemoveAll(path.Base(gate.ServicesPath))
}

// View returns the host's files as the commands of an agent, with these paths granted, would find them.
// The whole workspace is in it, so the caller must hold what lies there to the grants.
func (b Builder) View(ctx context.Context, execution schemas.ID, paths []schemas.PathGrant) (*sandbox.View, error) {
	j := &job{}
	j.Limits.Paths = paths
	err := b.Journal.Read(ctx, func(v *records.View) (err error) {
		j.execution = v.Executions.Known(execution)
		j.Scope = j.execution.Scope
		j.skills = skillsOf(v, j.execution)
		j.project = policy.ProjectPolicyOrZero(v.Records, j.Scope)
		j.profile, _, err = policy.Defined[schemas.SandboxProfile](v.Records, schemas.SandboxProfiles, j.project.Sandbox)
		return err
	})
	if err != nil {
		return nil, err
	}
	working, err := b.filesOf(ctx, j)
	if err != nil {
		return nil, err
	}
	spec, err := b.specOf(ctx, j, working)
	if err != nil {
		return nil, fmt.Errorf("work out what commands see: %w", err)
	}
	spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: working.Files(), Target: sandbox.WorkspacePath})
	return b.Sandbox.View(spec), nil
}
