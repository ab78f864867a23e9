package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/sandbox/provision"
	"github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/files"
)

// proxyPort is where a command finds the egress proxy on its own loopback. The proxy is there even
// with no endpoint granted, so that a refusal can name the grant that is missing.
const proxyPort = 61128

// Builder makes the sandboxes of commands.
type Builder struct {
	Journal     *records.Journal
	Sandbox     *sandbox.Host
	Workspaces  *files.Workspaces
	Copies      *files.Copies
	Setups      *files.Setups
	Standbys    *Standbys
	Backgrounds *Backgrounds
	Skills      Skills
	Disk        *files.Disk
}

// build waits for the command's lease, then makes its sandbox with the gate shut.
func (b Builder) build(ctx context.Context, j *job) (*sandbox.Cohort, error) {
	working, err := b.filesOf(ctx, j)
	if err != nil {
		return nil, err
	}
	if err := files.AwaitLease(ctx, b.Journal, j.Scope, j.StorageID, j.ID, j.Writes); err != nil {
		return nil, err
	}
	spec, err := b.specOf(ctx, j, working)
	if err != nil {
		return nil, err
	}
	paths := j.Limits.Paths
	if j.Background == schemas.BackgroundServices && !j.Writes {
		paths = policy.ReadOnly(paths)
	}
	granted, err := grantedMounts(working, paths)
	if err != nil {
		return nil, err
	}
	spec.Mounts = append(spec.Mounts, granted...)
	if err := b.mayMount(ctx, j, spec); err != nil {
		return nil, err
	}

	j.stdout = newOutput(j.Limits.OutputBytes, j.ToolCallID != "" || j.execution.RunID != "")
	switch r := j.requester; {
	case j.Background == schemas.BackgroundServer:
		spec.Stderr = hiding{io.MultiWriter(j.stdout, j.process), r.Server.Hide}
	case j.Background != "":
		spec.Stdout = io.MultiWriter(j.stdout, j.process)
		spec.Stderr = spec.Stdout
	case !j.Attached || r.Stdout == nil:
		spec.Stdout = j.stdout
		spec.Stderr = j.stdout
	default:
		j.stderr = newOutput(j.Limits.OutputBytes, false)
		spec.Stdin = r.Stdin
		spec.Stdout = io.MultiWriter(j.stdout, relayed{r, r.Stdout})
		spec.Stderr = io.MultiWriter(j.stderr, relayed{r, r.Stderr})
	}
	j.sandbox = spec
	if ready := b.Standbys.take(j.ExecutionID, spec); ready != nil {
		return ready, nil
	}
	return b.Sandbox.Prepare(ctx, spec)
}

// mayMount keeps a sandbox that mounts something inside a writable folder apart from any process in the background,
// which could put a link in that mount's way.
func (b Builder) mayMount(ctx context.Context, j *job, spec sandbox.Spec) error {
	if !spec.MountsInChangeableFolder() {
		return nil
	}
	const why = "its sandbox mounts something inside the workspace, the home or /tmp, as for a grant of only some paths"
	if j.Background != "" {
		return schemas.Refuse(schemas.ReasonUnsupportedCapability, "it cannot run in the background, since "+why)
	}
	return b.Journal.Read(ctx, func(v *records.View) error {
		for _, other := range v.Commands.List(records.Filter{Scope: j.Scope, Unsettled: true}) {
			sharesFolder := other.Writes || other.Background != schemas.BackgroundServer
			if other.Background != "" && other.Finished == nil && other.StorageID == j.StorageID && sharesFolder {
				const text = "it cannot run beside the background process %s, since " + why
				return schemas.Refuse(schemas.ReasonControlConflict, text, other.ID.Short())
			}
		}
		return nil
	})
}

func limitsOf(limits schemas.SandboxLimits) sandbox.Limits {
	return sandbox.Limits{
		Wall:         time.Duration(limits.WallTimeMs) * time.Millisecond,
		ScratchBytes: limits.ScratchBytes,
		MemoryBytes:  values.OrZero(limits.MemoryBytes),
		Processes:    values.OrZero(limits.Processes),
		DiskBytes:    limits.DiskBytes,
	}
}

// specOf describes a job's sandbox, all but its workspace and its streams.
func (b Builder) specOf(ctx context.Context, j *job, working *workspace.Workspace) (sandbox.Spec, error) {
	if j.Background == schemas.BackgroundServer {
		home, err := working.SeparateHome("mcp-" + string(j.requester.Server.Name))
		spec := serverSpec(j, j.requester.Server, home)
		spec.Limits.ReserveBytes = b.Disk.Reserve()
		return spec, err
	}
	home, err := homeOf(working, j.Limits.Paths)
	if err != nil {
		return sandbox.Spec{}, err
	}
	j.files, j.home = working, home
	skills, err := b.Skills.mounts(ctx, j.skills)
	if err != nil {
		return sandbox.Spec{}, err
	}
	attachments, err := b.Skills.attached(ctx, j.execution.Attachments)
	if err != nil {
		return sandbox.Spec{}, fmt.Errorf("unpack the attachments: %w", err)
	}
	spec := sandbox.Spec{
		Mounts: append(skills, attachments...),
		Dir:    path.Join(sandbox.WorkspacePath, startFolder(j, working)),
		System: true, Listen: proxyPort,
		Limits: limitsOf(j.Limits),
	}
	spec.Limits.ReserveBytes = b.Disk.Reserve()
	spec.Argv, spec.Script = program(j.Spec)
	for _, host := range j.profile.Mounts {
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: string(host), Target: string(host), Optional: true})
	}
	b.addPackages(&spec, j, working.Files())
	if err := b.equip(&spec, j); err != nil {
		return sandbox.Spec{}, err
	}
	spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: home, Target: sandbox.HomePath, Writable: true})
	trustWorkplace(&spec, j)
	return spec, keepTmp(&spec, j, working)
}

// filesOf returns what a command runs on: its workspace, its execution's clean checkout, or an install's inputs.
func (b Builder) filesOf(ctx context.Context, j *job) (*workspace.Workspace, error) {
	if j.execution.CopyOf != "" && !j.is(schemas.SetupInstall) {
		made, err := b.Copies.Open(ctx, j.execution)
		if err != nil {
			return nil, err
		}
		return made.Workspace, nil
	}
	working, _, err := b.Workspaces.Open(ctx, j.Scope)
	if err != nil || !j.is(schemas.SetupInstall) {
		return working, err
	}
	j.inputs, err = working.Inputs(string(j.Setup.Tree), provision.Inputs(*j.project.Setup))
	if err != nil {
		return nil, err
	}
	apart := b.Setups.Install(j.ID)
	return apart, apart.Lay(ctx, j.inputs)
}

// homeOf shares a home only between commands with the same paths, or one could act through another.
func homeOf(files *workspace.Workspace, grants []schemas.PathGrant) (string, error) {
	if policy.Covers(grants, schemas.PathGrant{Access: schemas.WriteAccess}) {
		return files.Home(), nil
	}
	digest, err := schemas.Fingerprint(grants)
	if err != nil {
		return "", err
	}
	return files.SeparateHome(digest.Hex())
}

// grantedMounts turns path grants into mounts, outermost first. The caller holds the lease, so no
// other command can put a link in a path between this check and the mount.
func grantedMounts(files *workspace.Workspace, grants []schemas.PathGrant) (mounts []sandbox.Mount, err error) {
	byDepth := func(a, b schemas.PathGrant) int { return cmp.Compare(a.Root().Name(), b.Root().Name()) }
	for _, grant := range slices.SortedFunc(slices.Values(grants), byDepth) {
		root := grant.Root().Name()
		mount := sandbox.Mount{
			Source:   filepath.Join(files.Files(), root),
			Target:   path.Join(sandbox.WorkspacePath, root),
			Writable: grant.Access == schemas.WriteAccess,
		}
		if root != "" {
			if resolved, err := files.Paths.Resolve(root); err != nil || resolved != root {
				const text = "the granted path %s leads through a symbolic link, " +
					"which a sandbox cannot hold to the grant; grant the real path"
				return nil, schemas.Refuse(schemas.ReasonUnsupportedCapability, text, root)
			}
			if _, err := os.Lstat(mount.Source); errors.Is(err, fs.ErrNotExist) && !mount.Writable {
				continue
			} else if err != nil {
				const text = "the granted path %s does not exist, and a sandbox cannot allow creating just that; " +
					"create it with a file change, or grant its folder"
				return nil, schemas.Refuse(schemas.ReasonUnsupportedCapability, text, root)
			}
		}
		mounts = append(mounts, mount)
	}
	return mounts, nil
}
