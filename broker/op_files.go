package broker

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	workfiles "github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/files"
)

// maxFileBytes bounds a file that is read or put whole. Commands handle larger ones.
const maxFileBytes = 16 << 20

// resolvePath follows the links in a path. Both the name and what it leads to must pass check, the name
// first, so that a refusal says nothing about the files.
func resolvePath(
	req *access.Request, working *workfiles.Workspace, name schemas.Path, check func(schemas.Path) error,
) (schemas.Path, error) {
	if err := check(name); err != nil {
		return "", err
	}
	whole := req.Stack.Check(policy.OnPath(req.Operation, "", schemas.ReadAccess)) == nil
	resolved, err := working.Paths.Resolve(name.Name())
	if err != nil && whole {
		return "", err
	}
	real := schemas.PathOf(resolved)
	if err != nil || real != name && (real != "" && !real.Valid() || check(real) != nil) {
		return "", refuse.Forbidden("%s is a link to a path that is not granted", name)
	}
	return real, nil
}

func readFile(ctx context.Context, c *call, p schemas.ReadFile) (any, error) {
	if _, err := c.admit(ctx, nil); err != nil {
		return nil, err
	}
	if c.Replayed { // a retry is answered anew, under all the layers that the first was
		if err := c.Journal.Read(ctx, c.Bind); err != nil {
			return nil, err
		}
	}
	working, storage, err := c.Supervisor.Workspaces.Open(ctx, c.Scope)
	if err != nil {
		return nil, err
	}
	// A read takes no place in the lease. It counts only if no writer came near it.
	for {
		before, err := settledSnapshot(ctx, c.Request, c.Journal, storage)
		if err != nil {
			return nil, err
		}
		answer, failure := lookAnywhere(ctx, c, working, p)
		undisturbed, err := records.Get(ctx, c.Journal, func(v *records.View) (bool, error) {
			now := v.Storages.OrZero(storage)
			return now.Snapshot == before && len(v.Storages.Ahead(storage, "", false)) == 0, nil
		})
		if undisturbed || err != nil {
			return answer, cmp.Or(err, files.Refusal(failure))
		}
	}
}

func lookAt(
	ctx context.Context, req *access.Request, working *workfiles.Workspace, p schemas.ReadFile,
) (answer schemas.Files, err error) {
	grants := req.Stack.Effective().Paths
	readable := func(name string) bool {
		return policy.Covers(grants, *policy.OnPath("", schemas.PathOf(name), schemas.ReadAccess).Path)
	}
	// A folder above a granted path may be listed and searched, for the granted parts alone.
	leadsOn := func(name schemas.Path) bool {
		return slices.ContainsFunc(grants, func(g schemas.PathGrant) bool { return g.Root().Within(name) })
	}
	whole := p.View == schemas.ViewContents || p.View == schemas.ViewDigest
	real, err := resolvePath(req, working, p.Path, func(name schemas.Path) error {
		if !whole && leadsOn(name) {
			return nil
		}
		return req.Stack.Check(policy.OnPath(req.Operation, name, schemas.ReadAccess))
	})
	if err != nil {
		return answer, err
	}
	return lookIn(ctx, p, looking{
		files:    working.Paths,
		path:     real.Name(),
		readable: readable,
		listable: func(name string) bool { return readable(name) || leadsOn(schemas.PathOf(name)) },
		named:    func(name string) string { return name },
	})
}

// looking is where a read looks, and what it may name there.
type looking struct {
	files              workfiles.Reader
	path               string
	readable, listable func(name string) bool
	// named gives a path of files as the answer is to have it.
	named func(name string) string
}

func lookIn(ctx context.Context, p schemas.ReadFile, at looking) (answer schemas.Files, err error) {
	query := workfiles.Query{Path: at.path, Glob: p.Glob, Limit: cmp.Or(p.Limit, 1000), Allowed: at.readable}
	switch p.View {
	case schemas.ViewListing:
		listed, err := at.files.List(at.path)
		answer.Entries = []schemas.Listed{}
		for _, entry := range listed {
			if at.listable(path.Join(at.path, entry.Name)) {
				answer.Entries = append(answer.Entries, schemas.Listed{
					Name: string(schemas.PathOf(entry.Name)),
					Type: entry.Type,
					Size: entry.Size,
				})
			}
		}
		return answer, err
	case schemas.ViewPaths:
		found, err := at.files.Find(ctx, query)
		for _, name := range found.Paths {
			answer.Paths = append(answer.Paths, string(schemas.PathOf(at.named(name))))
		}
		answer.More = found.More
		answer.Skipped = skippedOf(found.Skipped, at.named)
		return answer, err
	case schemas.ViewMatches:
		found, err := at.files.Grep(ctx, workfiles.Search{
			Query:      query,
			Pattern:    p.Pattern,
			IgnoreCase: p.IgnoreCase,
			Literal:    p.Literal,
			Context:    p.Context,
		})
		for _, l := range found.Lines {
			answer.Lines = append(answer.Lines, schemas.Line{
				Path:   string(schemas.PathOf(at.named(l.Path))),
				Number: l.Number,
				Text:   strings.ToValidUTF8(l.Text, "\uFFFD"),
				Match:  l.Match,
			})
		}
		answer.More = found.More
		answer.Skipped = skippedOf(found.Skipped, at.named)
		return answer, err
	}
	content, digest, err := at.files.Read(at.path, maxFileBytes)
	answer.Digest = schemas.Digest(digest)
	if p.View == schemas.ViewContents {
		answer.Content = append([]byte{}, content...)
	}
	return answer, err
}

func skippedOf(skips workfiles.Skips, named func(string) string) (all []schemas.Skipped) {
	for _, skip := range skips {
		skipped := schemas.Skipped{Why: schemas.SkipReason(skip.Why), Count: skip.Count}
		for _, name := range skip.Paths {
			skipped.Paths = append(skipped.Paths, string(schemas.PathOf(named(name))))
		}
		all = append(all, skipped)
	}
	return all
}

func changeFile(ctx context.Context, c *call, p schemas.ChangeFile) (any, error) {
	if err := c.preflight(ctx); err != nil {
		return nil, err
	}
	writable := func(name schemas.Path) error {
		return c.Stack.Check(policy.OnPath(c.Operation, name, schemas.WriteAccess))
	}
	intent := schemas.FileIntent{Action: p.Action, ToolCallID: c.ToolCallID, Before: p.ExpectedDigest}
	if !c.Replayed {
		working, storage, err := c.Supervisor.Workspaces.Open(ctx, c.Scope)
		intent.StorageID = storage
		if err == nil {
			intent.Path, err = resolvePath(c.Request, working, p.Path, writable)
			err = files.Refusal(err)
		}
		if err != nil {
			return nil, err
		} else if intent.Path == "" {
			return nil, refuse.Invalid("%s is the workspace's root", p.Path)
		}
	}
	return changeFiles(ctx, c, func(tx *records.Tx) (schemas.ID, error) {
		if err := cmp.Or(writable(intent.Path), unblocked(tx.View, intent.StorageID, true)); err != nil {
			return "", err
		}
		if p.Content != nil {
			content, err := tx.Artifacts.PutBody(schemas.ArtifactFileContent, *p.Content, maxFileBytes)
			intent.ContentRef = &content
			if err != nil {
				return "", err
			}
		}
		return intendChange(c.Request, tx, intent), nil
	})
}

func intendChange(req *access.Request, tx *records.Tx, intent schemas.FileIntent) schemas.ID {
	return tx.Append(records.Event{
		Type:        schemas.EntryFileIntent,
		Scope:       req.Scope,
		ExecutionID: req.ExecutionID,
		Body:        intent,
	}).ID
}

// unblocked refuses at once when an interrupted command, which only a person can settle, holds the lease.
func unblocked(v *records.View, storage schemas.ID, writes bool) error {
	for _, holder := range v.Storages.Ahead(storage, "", writes) {
		if holder.Undecided {
			return files.Blocked(holder.ID)
		}
	}
	return nil
}

// changeFiles admits a file change, has it published unless it was before, and answers with its outcome.
// If write admits no change, it returns "".
func changeFiles(ctx context.Context, c *call, write func(*records.Tx) (schemas.ID, error)) (any, error) {
	id, err := c.admitted(ctx, write)
	if err != nil || id == "" {
		return schemas.FileOutcome{}, err
	}
	if !c.Replayed {
		if err := c.Supervisor.Changes.Apply(ctx, id); err != nil {
			return nil, &uncertain{Refusal: schemas.Refusal{
				Reason:  schemas.ReasonAuditUnavailable,
				Message: "the change's outcome could not be recorded yet: " + err.Error(),
			}}
		}
	}
	outcome := schemas.FileOutcome{ChangeID: id}
	err = c.Journal.Await(ctx, c.Scope, func(v *records.View) (bool, error) {
		change := v.FileChanges.Known(id)
		if change.Finished == nil {
			return false, nil
		} else if !change.Finished.Applied {
			return true, change.Finished.Refusal
		}
		outcome.FileEffects = v.Storages.Listed(change.Finished.Effects)
		return true, nil
	})
	return outcome, err
}

// openFiles has the workspace repaired, if a reboot calls for that, before a request relies on its last snapshot.
func openFiles(ctx context.Context, c *call) error {
	err := c.preflight(ctx)
	if err == nil && !c.Replayed {
		_, _, err = c.Supervisor.Workspaces.Open(ctx, c.Scope)
	}
	return err
}

func undo(ctx context.Context, c *call, p schemas.Undo) (any, error) {
	if err := openFiles(ctx, c); err != nil {
		return nil, err
	}
	return changeFiles(ctx, c, func(tx *records.Tx) (schemas.ID, error) {
		_, workspace, err := policy.OpenScope(tx.Records, c.Scope)
		id := workspace.Payload.StorageID
		allowed := c.Stack.Check(policy.OnPath(c.Operation, "", schemas.WriteAccess))
		if err := cmp.Or(err, allowed, unblocked(tx.View, id, true)); err != nil {
			return "", err
		}
		steps := tx.Storages.Steps(records.Filter{Parent: id, ID: p.Since})
		if len(steps) == 0 && p.Since != "" {
			const text = "no step %s changed files in %s; `mosaic undo --list` shows those that did"
			return "", refuse.Missing(text, p.Since, c.Scope)
		} else if len(steps) == 0 {
			return "", refuse.Missing("nothing has changed files in %s, so there is nothing to undo", c.Scope)
		}
		storage := tx.Storages.OrZero(id)
		return intendChange(c.Request, tx, schemas.FileIntent{
			Action:    schemas.FileUndo,
			StorageID: id,
			Before:    &storage.Snapshot,
			Restore:   steps[len(steps)-1].Before,
		}), nil
	})
}
