package workspace

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Copy is a clean checkout for checks to run on, with an empty home and a .git that owes nothing to the
// agent's. Whoever makes one removes it.
type Copy struct {
	*Workspace
	// Clean is the snapshot of the checkout, and mark that to which PutBack returns.
	Clean, mark string
}

// InUse lists the snapshots that the store must keep for as long as the copy is in use.
func (c *Copy) InUse() []string { return []string{c.Clean, c.mark} }

// CheckOut replaces whatever is in dir with a checkout of a result, as one commit on the base commit.
func (rs Results) CheckOut(ctx context.Context, result Result, dir string, local []LocalFile) (*Copy, error) {
	return rs.copy(ctx, dir, local, func(c *Copy, b base) (string, error) {
		return c.intake.apply(ctx, result, gitRun{
			script: thenCheckOut(script("rebuild")),
			vars:   vars{"base": b.Commit, "after": "", "message": "The result"},
		})
	})
}

// CheckOutFiles does the same for what git would commit of the files, which must be as in snapshot.
func (rs Results) CheckOutFiles(ctx context.Context, snapshot, dir string, local []LocalFile) (_ *Copy, err error) {
	defer rs.redact(&err)
	b, err := rs.loadBase()
	if err != nil {
		return nil, err
	}
	changes, err := rs.store.differences(b.Snapshot, snapshot)
	if err != nil {
		return nil, err
	}
	changed := func(change difference) bool { return b.Local[change.path] == "" && !change.after.listed() }
	if !slices.ContainsFunc(changes, changed) {
		return rs.copy(ctx, dir, local, func(c *Copy, b base) (string, error) {
			populated, err := c.intake.checkOut(ctx, b.start())
			return b.start() + "\n" + populated, err
		})
	}
	submission, err := rs.Freeze(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	defer submission.Discard()
	return rs.CheckOut(ctx, submission.Result, dir, local)
}

// checkingOutCopy makes the files of a copy that has only .git. It returns their commit on a line, and then what the
// script "checkout" prints.
type checkingOutCopy func(*Copy, base) (string, error)

// thenCheckOut extends a script that prints a commit, so that it does that.
func thenCheckOut(text string) string {
	return "start=$(\n" + text + ")\necho \"$start\"\n" + script("checkout")
}

func (rs Results) copy(ctx context.Context, dir string, local []LocalFile, checkOut checkingOutCopy) (_ *Copy, err error) {
	c := &Copy{Workspace: Open(dir, rs.store, rs.host)}
	defer c.redact(&err)
	defer rs.redact(&err)
	b, err := rs.loadBase()
	if err != nil {
		return nil, err
	}
	if err := c.fill(ctx, b, local, checkOut); err != nil {
		_ = c.Remove()
		return nil, fmt.Errorf("make a clean checkout: %w", err)
	}
	return c, nil
}

func (c *Copy) fill(ctx context.Context, b base, local []LocalFile, checkOut checkingOutCopy) error {
	if err := c.reset(); err != nil {
		return err
	}
	if err := c.extractMetadata(ctx, filepath.Join(c.Files(), gitDir), b, nil); err != nil {
		return err
	}
	output, err := checkOut(c, b)
	if err != nil {
		return err
	}
	var populated string
	b.Start, populated, _ = strings.Cut(output, "\n")
	b.Local = nil
	c.Clean, err = c.adopt(ctx, b, populated)
	if err != nil {
		return err
	}
	return c.Furnish(local)
}

// Mark notes the state of all that git does not ignore, .git included.
func (c *Copy) Mark(ctx context.Context) (err error) {
	defer c.redact(&err)
	c.mark, err = c.scanUnignored(ctx)
	return err
}

func (c *Copy) scanUnignored(ctx context.Context) (string, error) {
	known, err := c.Snapshots.known()
	if err != nil {
		return "", err
	}
	return c.Snapshots.scan(ctx, &scanner{root: known.root, tracked: known.tracks, skipIgnored: true})
}

// Changed lists the files that differ from the mark. With putBack, it also returns them and .git to that state.
func (c *Copy) Changed(ctx context.Context, putBack bool) (files []string, err error) {
	defer c.redact(&err)
	// What is ignored depends on the ignore files, so those come first.
	now, rules, err := c.changedSinceMark(ctx, func(name string) bool { return path.Base(name) == ignoreFile })
	if err == nil && len(rules) > 0 {
		err = c.restoreMark(ctx, now, withParents(rules))
	}
	if err != nil {
		return nil, err
	}
	now, files, err = c.changedSinceMark(ctx, func(string) bool { return true })
	files = slices.Compact(slices.Sorted(slices.Values(append(files, rules...))))
	if err != nil || !putBack {
		return files, err
	}
	if err := c.restoreMark(ctx, now, nil); err != nil || len(files) == 0 {
		return files, err
	}
	// A file that was put back is a new one to git's index.
	const refresh = `git update-index -q --refresh || :; ` +
		`git submodule -q foreach --recursive 'git update-index -q --refresh' || :`
	_, err = c.git(ctx, gitRun{script: refresh, writes: true})
	return files, err
}

func (c *Copy) changedSinceMark(
	ctx context.Context,
	include func(string) bool,
) (now string, files []string, err error) {
	now, err = c.scanUnignored(ctx)
	if err != nil {
		return "", nil, err
	}
	changes, err := c.store.differences(c.mark, now)
	for _, change := range changes {
		if (change.before.carried() || change.after.carried()) && include(change.path) {
			files = append(files, change.path)
		}
	}
	return now, files, err
}

func (c *Copy) restoreMark(ctx context.Context, now string, only func(string) bool) error {
	r := restorer{w: c.folder, ctx: ctx, only: only, sparing: true}
	return r.restore(c.Files(), now, c.mark)
}

// withParents accepts some paths, and the folders that lead to them.
func withParents(paths []string) func(string) bool {
	listed := map[string]bool{}
	for _, name := range paths {
		for ; name != "."; name = path.Dir(name) {
			listed[name] = true
		}
	}
	return func(name string) bool { return listed[name] }
}
