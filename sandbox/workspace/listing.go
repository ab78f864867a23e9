package workspace

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/objects"
)

// Start reads what a workspace started from, whatever has been done to its files since.
type Start struct {
	folder
	snapshots *Snapshots
}

// Listing has what a snapshot knows of each path that git does not ignore, outside .git. The root is "".
type Listing = map[string]Entry

// Untouched lists the files that a workspace started with. It returns nil unless they are [Start.IsUntouched].
func (s Start) Untouched(snapshot string) (_ Listing, err error) {
	defer s.redact(&err)
	if untouched, err := s.IsUntouched(snapshot); !untouched {
		return nil, err
	}
	b, err := s.loadBase()
	if err != nil {
		return nil, err
	}
	return s.store.listing(b.Snapshot)
}

// IsUntouched reports whether a snapshot has just the files that the workspace started with, local files aside.
func (s Start) IsUntouched(snapshot string) (_ bool, err error) {
	defer s.redact(&err)
	b, err := s.loadBase()
	if err != nil {
		return false, err
	}
	changes, err := s.store.differences(b.Snapshot, snapshot)
	isWork := func(change difference) bool {
		isLocal := change.after.regular() && change.after.Digest == b.Local[change.path]
		return !isLocal && (change.before != nil || !change.after.listed())
	}
	return err == nil && !slices.ContainsFunc(changes, isWork), err
}

// Unignored lists the files of a copy as they are now. No command may be running on it.
func (c *Copy) Unignored(ctx context.Context) (_ Listing, err error) {
	defer c.redact(&err)
	now, err := c.scanUnignored(ctx)
	if err != nil {
		return nil, err
	}
	return c.store.listing(now)
}

// EditedBeforeMark reports whether a file that git does not ignore was changed between the checkout and the mark.
func (c *Copy) EditedBeforeMark() (_ bool, err error) {
	defer c.redact(&err)
	changes, err := c.store.differences(c.Clean, c.mark)
	return slices.ContainsFunc(changes, func(d difference) bool { return d.before.carried() || d.after.carried() }), err
}

func (s *Store) listing(snapshot string) (Listing, error) {
	listed := Listing{"": {Type: TypeDirectory}}
	top, err := s.tree(snapshot)
	for _, n := range top {
		if n.name == gitDir || err != nil {
			continue
		}
		listed[n.name] = *n.public()
		err = s.walk(n.name, n.children(), func(path string, n node) error {
			listed[path] = *n.public()
			return nil
		})
	}
	return listed, err
}

// Local lists the local files, and returns a digest of them and of the ignore rules that are not committed.
func (s Start) Local() (paths []string, digest string, err error) {
	defer s.redact(&err)
	b, err := s.loadBase()
	paths = slices.Sorted(maps.Keys(b.Local))
	covered := slices.Clone(b.Exclude)
	for _, path := range paths {
		covered = append(covered, "\x00"+path+"\x00"+b.Local[path]...)
	}
	return paths, objects.Digest(covered), err
}

// Digest stands for the files that a workspace started with, outside .git.
func (s Start) Digest() (_ string, err error) {
	defer s.redact(&err)
	b, err := s.loadBase()
	if err != nil {
		return "", err
	}
	top, err := s.store.tree(b.Snapshot)
	return objects.Digest(encodeTree(slices.DeleteFunc(top, func(n node) bool { return n.name == gitDir }))), err
}

// History lists the user's commit and its nearest ancestors. No agent may have touched the workspace's .git.
func (s Start) History(ctx context.Context) (commits []string, err error) {
	defer s.redact(&err)
	b, err := s.loadBase()
	if err != nil || b.Commit == "" {
		return nil, err
	}
	listed, err := s.git(ctx, gitRun{script: `git rev-list --max-count=5000 "$commit"`, vars: vars{"commit": b.Commit}})
	return strings.Fields(listed), err
}
