package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/nofollow"
	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/objects"
)

// Submission is a snapshot as git would carry it.
type Submission struct {
	// Tree is a snapshot with no .git at any depth, no ignored file and no empty directory, and with
	// git's modes, so that checks see just what a checkout of the result would hold.
	Tree    string
	GitTree string // what `git apply --cached` of Patch makes of the base commit
	Patch   []byte // empty if nothing changed
	Files   []Stat
	// Omitted lists what is neither ignored nor in Tree: special files, and submodules with content.
	Omitted []string
}

// Freeze makes the submission for a snapshot. A file that belongs in it but was too large to store
// is ErrTooLarge, and a name that git refuses is ErrUnsubmittable.
func (w *Workspace) Freeze(ctx context.Context, snapshot string) (_ Submission, err error) {
	defer w.redact(&err)
	if snapshot == "" {
		return Submission{}, errNoSnapshot
	}
	b, err := w.loadBase()
	if err != nil {
		return Submission{}, err
	}
	p := pruner{store: w.store, batch: w.store.objects.Begin(), submodules: b.Submodules, local: b.Local}
	defer p.batch.Discard()
	original, _, err := p.prune("", b.Snapshot)
	if err != nil {
		return Submission{}, err
	}
	var submission Submission
	if submission.Tree, _, err = p.prune("", snapshot); err != nil {
		return Submission{}, err
	}
	if err := p.batch.Commit(); err != nil {
		return Submission{}, err
	}
	if err := w.keepsLocal(b, original, submission.Tree); err != nil {
		return Submission{}, err
	}
	submission.Omitted = p.omitted
	if err := w.diff(ctx, b, original, &submission); err != nil {
		return Submission{}, err
	}
	return submission, nil
}

// Tree returns the Tree that a submission of the snapshot would have.
func (w *Workspace) Tree(snapshot string) (tree string, err error) {
	defer w.redact(&err)
	b, err := w.loadBase()
	if err != nil {
		return "", err
	}
	p := pruner{store: w.store, batch: w.store.objects.Begin(), submodules: b.Submodules, local: b.Local}
	defer p.batch.Discard()
	if tree, _, err = p.prune("", snapshot); err != nil {
		return "", err
	}
	return tree, p.batch.Commit()
}

// pruner makes the Tree of a Submission.
type pruner struct {
	store      *Store
	batch      *objects.Batch
	submodules [][]byte
	local      map[string]string
	omitted    []string
}

func (p *pruner) prune(dir, digest string) (pruned string, empty bool, err error) {
	nodes, err := p.store.tree(digest)
	if err != nil {
		return "", false, err
	}
	var kept []node
	for _, n := range nodes {
		path, drop := join(dir, n.name), false
		switch {
		case n.name == gitDir || n.ignored || p.local[path] != "":
			drop = true
		case n.Type == TypeSpecial:
			drop, p.omitted = true, append(p.omitted, path)
		case n.Type == TypeDirectory && slices.ContainsFunc(p.submodules, func(s []byte) bool { return string(s) == path }):
			content := n.Digest
			n = node{name: n.name, Entry: Entry{Type: TypeDirectory, Stored: true}}
			if n.Digest, _, err = p.prune(path, ""); n.Digest != content {
				p.omitted = append(p.omitted, path)
			}
		case n.listed():
			n.Digest, drop, err = p.prune(path, n.Digest)
		case n.Type == TypeDirectory:
			err = at(path, fmt.Errorf("%w: it is more than %d directories deep; remove it or add it to .gitignore", ErrUnsubmittable, MaxDepth))
		case !n.Stored:
			err = at(path, fmt.Errorf("%w to submit: it has %d bytes; remove it or add it to .gitignore", ErrTooLarge, n.Size))
		}
		if err != nil {
			return "", false, err
		}
		if !drop {
			n.Mode = gitMode(n.Entry)
			kept = append(kept, n)
		}
	}
	pruned, err = p.batch.AddBytes(encodeTree(kept))
	return pruned, len(kept) == 0, err
}

func gitMode(entry Entry) uint32 {
	switch {
	case entry.Type == TypeSymlink:
		return 0o777
	case entry.Type == TypeDirectory || entry.Mode&0o100 != 0:
		return 0o755
	}
	return 0o644
}

// Copy replaces whatever is in dir with a new workspace that holds a frozen tree, an empty home,
// and a .git at the base commit that owes nothing to the agent's. The caller removes it.
func (w *Workspace) Copy(ctx context.Context, tree, dir string) (_ *Workspace, err error) {
	fresh := Open(dir, w.store, w.host)
	defer fresh.redact(&err)
	defer w.redact(&err)
	if tree == "" {
		return nil, errNoSnapshot
	}
	b, err := w.loadBase()
	if err != nil {
		return nil, err
	}
	if err = fresh.reset(); err == nil {
		err = fresh.extract(ctx, fresh.Files(), tree, nil)
	}
	if err == nil {
		err = fresh.extractMetadata(ctx, filepath.Join(fresh.Files(), gitDir), b)
	}
	if err == nil {
		err = fresh.saveBase(b)
	}
	if err != nil {
		_ = fresh.Remove()
		return nil, err
	}
	return fresh, nil
}

// extractMetadata puts the runtime's own git metadata at dest, in place of anything there.
func (w *Workspace) extractMetadata(ctx context.Context, dest string, b base) error {
	metadata, err := w.store.metadata(b)
	if err == nil {
		err = nofollow.RemoveAll(dest)
	}
	if err != nil {
		return err
	}
	return w.extract(ctx, dest, metadata, nil)
}
