package broker

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	workfiles "github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/schemas"
)

func submitResult(ctx context.Context, c *call, p schemas.SubmitResult) (any, error) {
	if err := c.preflight(ctx); err != nil {
		return nil, err
	}
	return withFrozen(ctx, c, func(tx *records.Tx, f frozen) (any, error) {
		task, noTask := policy.Latest[schemas.Task](tx.Records, c.Assignment.Payload.TaskRef)
		_, workspace, closed := policy.OpenScope(tx.Records, c.Scope)
		run, hasRun := tx.Runs.OfTask(task.Ref())
		running := hasRun && !run.Status.Ended()
		switch err := cmp.Or(noTask, closed); {
		case err != nil:
			return nil, err
		case task.Payload.Status != schemas.WorkActive:
			const text = "task %s is %s; only an active task takes a result"
			return nil, refuse.Invalid(text, task.ID.Short(), task.Payload.Status)
		case running && c.RunID != run.ID:
			return nil, refuse.Conflict("the task has a run, which submits for itself; cancel it first")
		case workspace.Payload.StorageID != f.storageID:
			const text = "the workspace was rebased while it was being frozen; submit again"
			return nil, schemas.Refuse(schemas.ReasonStaleRevision, text)
		case len(tx.Commands.Beside(tx.Storages.OrZero(f.storageID))) > 0:
			const text = "a background process could still change the files; `mosaic execution stop` ends its agent and it"
			return nil, refuse.Conflict(text)
		case f.marked != nil:
			return nil, refuse.Invalid("%s still has conflict markers", f.marked[0])
		}
		submission := f.submission(task, workspace.Payload)
		agent := schemas.Actor{Kind: schemas.Agent, ID: c.Assignment.Payload.AgentID}
		submission.Authors = values.Union(authorsOf(tx.View, workspace.Payload), agent)
		if p.Summary != "" {
			submission.SummaryRef = new(tx.Artifacts.PutText(schemas.ArtifactNote, string(p.Summary)))
		}
		tx.Append(records.Event{
			Type:        schemas.EntryResultSubmitted,
			Scope:       c.Scope,
			ExecutionID: c.ExecutionID,
			Body:        submission,
		})
		answer := schemas.Submitted{Tree: submission.Tree}
		if running {
			return answer, nil // the run checks it first
		}
		return answer, tx.Tasks.Move(task.Ref(), schemas.WorkReadyForReview)
	})
}

// authorsOf lists who has changed a workspace's files, in this storage or in what it was made of.
func authorsOf(v *records.View, workspace schemas.Workspace) []schemas.Actor {
	storage := v.Storages.OrZero(workspace.StorageID)
	authors := storage.Authors
	for _, layer := range workspace.Layers {
		if layer.Excluded == "" {
			authors = values.Union(authors, layer.Authors...)
		}
	}
	return authors
}

func (f frozen) submission(task schemas.Typed[schemas.Task], workspace schemas.Workspace) schemas.Submission {
	source := cmp.Or(workspace.Source, &schemas.Source{})
	submission := schemas.Submission{
		TaskRef:     task.Ref(),
		Tree:        resultDigest(source.Commit, f.gitTree),
		Base:        source.Commit,
		GitTree:     f.gitTree,
		SubmittedAt: schemas.At(time.Now()),
		BuildsOn:    workspace.Prerequisites(),
		PatchRef:    f.patchRef,
		ObjectsRef:  f.objectsRef,
		Untracked:   f.untouched(workspace),
		FileCount:   len(f.files),
		Flags:       f.flags(task.Payload),
		TestChanges: f.tests.Changes(),
	}
	for _, file := range f.files {
		submission.Added += file.Added
		submission.Deleted += file.Deleted
		if len(submission.Files) < schemas.MaxListItems {
			submission.Files = append(submission.Files, statOf(file))
		}
	}
	return submission
}

// resultDigest names a tree on a commit.
func resultDigest(base, tree schemas.GitObject) schemas.Digest {
	return schemas.DigestOf([]byte("result " + base + " " + tree))
}

func statOf(file workfiles.Stat) schemas.FileStat {
	return schemas.FileStat{
		Path: inert.Printable(file.Path), OldPath: inert.Printable(file.OldPath), Kind: schemas.ChangeKind(file.Kind),
		Added: file.Added, Deleted: file.Deleted, Binary: file.Binary,
	}
}

// untouched lists the user's untracked files that came with a workspace, and that its work leaves alone.
func (f frozen) untouched(workspace schemas.Workspace) (names []string) {
	if workspace.Source == nil {
		return nil
	}
	changed := map[string]bool{}
	for _, file := range f.files {
		changed[inert.Line(file.Path, 0)] = true
		changed[inert.Line(file.OldPath, 0)] = true
	}
	names = slices.DeleteFunc(slices.Clone(workspace.Source.Untracked), func(name string) bool { return changed[name] })
	for _, layer := range workspace.Prerequisites() {
		if layer.Source.Commit != workspace.Source.Commit {
			names = values.Union(names, layer.Source.Untracked...)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return names[:min(len(names), schemas.MaxListItems)]
}

// flags marks the changes that bear on a task's checks, and the ignored files that it adds.
func (f frozen) flags(task schemas.Task) (flags []schemas.Flag) {
	flags = f.tests.Flags()
	forced := map[string]bool{}
	for _, path := range f.forced {
		forced[path] = true
	}
	for _, changed := range f.files {
		file := statOf(changed)
		if concern := policy.ConcernOf(file, task.Criteria, f.rust); concern != "" {
			flags = append(flags, schemas.Flag{
				Path:    cmp.Or(file.OldPath, file.Path),
				Kind:    file.Kind,
				Concern: concern,
			})
		}
		if forced[changed.Path] {
			flags = append(flags, schemas.Flag{Path: file.Path, Kind: schemas.Created, Concern: schemas.ConcernIgnored})
		}
	}
	return flags[:min(len(flags), schemas.MaxListItems)]
}

func diffWorkspace(ctx context.Context, c *call, p schemas.DiffWorkspace) (any, error) {
	if err := c.preflight(ctx); err != nil {
		return nil, err
	} else if err := c.Stack.Check(policy.OnPath(schemas.OpFileRead, "", schemas.ReadAccess)); err != nil {
		return nil, err
	}
	var commits ownCommits
	if p.Commits && !c.Replayed {
		if err := commits.read(ctx, c); err != nil {
			return nil, err
		}
	}
	return withFrozen(ctx, c, func(tx *records.Tx, f frozen) (any, error) {
		if err := commits.store(tx); err != nil {
			return nil, err
		}
		workspace, err := policy.Find[schemas.Workspace](tx.Records, c.Scope, c.Scope.WorkspaceID)
		diff := schemas.WorkspaceDiff{
			Base: cmp.Or(workspace.Payload.Source, &schemas.Source{}).Commit, GitTree: f.gitTree,
			PatchRef: f.patchRef, ObjectsRef: f.objectsRef, FileCount: len(f.files), ChangedAt: workspace.CreatedAt,
			Commits: commits.list,
		}
		if workspace.Payload.StorageID != f.storageID || p.Base != "" && p.Base != diff.Base {
			return nil, schemas.Refuse(schemas.ReasonStaleRevision, "the workspace has been rebased; ask again")
		}
		for _, step := range tx.Storages.Steps(records.Filter{Parent: f.storageID, Latest: true, Limit: 1}) {
			diff.ChangedAt = step.Time
		}
		return diff, err
	})
}
