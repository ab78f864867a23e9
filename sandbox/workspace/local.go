package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/objects"
)

// LocalFile is a file of the user's that git does not carry.
type LocalFile struct {
	Path       string
	Executable bool
	Content    []byte
}

// Furnish adds local files to a workspace that no agent has yet touched. From then on their paths are in no
// submission, whatever the ignore rules or git's index say. A path that is taken stays the repository's own,
// or changes to it would go unseen.
func (w *Workspace) Furnish(files []LocalFile) (err error) {
	defer w.redact(&err)
	b, err := w.loadBase()
	if err != nil {
		return err
	}
	tracked, err := w.tracked()
	if err != nil {
		return err
	}
	b.Local = map[string]string{}
	for _, file := range files {
		if !tracked[file.Path] && w.vacant(file.Path) {
			b.Local[file.Path] = objects.Digest(file.Content)
		}
	}
	if err := w.saveBase(b); err != nil {
		return err
	}
	return w.Refurnish(files)
}

// Refurnish puts back whichever of the files that Furnish added are missing, as all are from a new Copy.
func (w *Workspace) Refurnish(files []LocalFile) (err error) {
	defer w.redact(&err)
	b, err := w.loadBase()
	if err != nil || len(b.Local) == 0 {
		return err
	}
	// The user's own excludes may be all that hid these from git.
	exclude := LocalFile{Path: gitDir + "/info/exclude"}
	for _, path := range slices.Sorted(maps.Keys(b.Local)) {
		exclude.Content = fmt.Appendf(exclude.Content, "/%s\n", literally.Replace(path))
	}
	for _, file := range append(slices.Clip(files), exclude) {
		if b.Local[file.Path] == "" && file.Path != exclude.Path || !w.vacant(file.Path) {
			continue
		}
		if err := w.put(file.Path, file.Content, "", map[bool]uint32{false: 0o644, true: 0o755}[file.Executable]); err != nil {
			return at(file.Path, err)
		}
	}
	return nil
}

var literally = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")

// vacant reports whether a file can be made at path, through real folders alone.
func (w *Workspace) vacant(path string) bool {
	dir, name, err := w.parent(path, false)
	if err == nil {
		defer dir.Close()
		_, err = dir.Stat(name)
	}
	return errors.Is(err, fs.ErrNotExist)
}

// keepsLocal refuses a tree that holds a local file under another name, or that leaves one no place.
func (w *Workspace) keepsLocal(b base, original, tree string) error {
	if len(b.Local) == 0 {
		return nil
	}
	changes, err := w.store.Changes(original, tree)
	for _, change := range changes {
		if change.After == nil || change.After.Type == TypeDirectory {
			continue
		}
		for path, digest := range b.Local {
			if strings.HasPrefix(path, change.Path+"/") {
				return at(change.Path, fmt.Errorf("%w: the user's own file %s needs a folder there", ErrUnsubmittable, path))
			} else if change.After.Digest == digest && change.After.Size > 0 && (change.Before == nil || change.Before.Digest != digest) {
				return at(change.Path, fmt.Errorf("%w: it is a copy of the user's own file %s, which must stay out of the result; remove it", ErrUnsubmittable, path))
			}
		}
	}
	return err
}
