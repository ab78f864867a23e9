package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/objects"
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
	known, err := w.Snapshots.known()
	if err != nil {
		return err
	}
	b.Local = map[string]string{}
	for _, file := range files {
		if !known.tracked[file.Path] && w.vacant(file.Path) {
			b.Local[file.Path] = objects.Digest(file.Content)
		}
	}
	if len(b.Local) == 0 {
		return nil
	}
	if err := w.saveBase(b); err != nil {
		return err
	}
	w.Snapshots.recall(func(m *memory) { m.known.root = b.root() })
	// They are ignored at the user's commit, and need not be at this one.
	if err := w.intake.putInGit("info/exclude", bytes.NewReader(slices.Concat(b.Exclude, b.localRules()))); err != nil {
		return err
	}
	return w.Refurnish(files)
}

// Refurnish puts back whichever of the files that Furnish added are missing.
func (w *Workspace) Refurnish(files []LocalFile) (err error) {
	defer w.redact(&err)
	b, err := w.loadBase()
	if err != nil {
		return err
	}
	for _, file := range files {
		if b.Local[file.Path] == "" || !w.vacant(file.Path) {
			continue
		}
		mode := uint32(0o644)
		if file.Executable {
			mode = 0o755
		}
		if err := w.Paths.put(file.Path, file.Content, "", mode); err != nil {
			return at(file.Path, err)
		}
	}
	return nil
}

// localRules ignores each local file.
func (b base) localRules() (rules []byte) {
	for _, path := range slices.Sorted(maps.Keys(b.Local)) {
		rules = fmt.Appendf(rules, "\n/%s\n", literally.Replace(path))
	}
	return rules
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

// keepsLocal refuses a result that holds a local file under another name, or that leaves one no place.
// The paths that the result changes are sorted.
func (b *builder) keepsLocal(changed []string) error {
	for _, change := range b.changes {
		if _, taken := slices.BinarySearch(changed, change.path); !taken || !change.after.carried() {
			continue
		}
		for path, digest := range b.base.Local {
			wasCopy := change.before != nil && change.before.Digest == digest
			if strings.HasPrefix(path, change.path+"/") {
				return at(change.path, fmt.Errorf(
					"%w: the user's own file %s needs a folder there", ErrUnsubmittable, path))
			}
			if change.after.Digest == digest && change.after.Size > 0 && !wasCopy {
				return at(change.path, fmt.Errorf(
					"%w: it is a copy of the user's own file %s, which must stay out of the result; remove it",
					ErrUnsubmittable, path))
			}
		}
	}
	return nil
}
