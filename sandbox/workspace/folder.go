package workspace

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/nofollow"
)

// folder is where a workspace lies on disk. Each of its parts has one.
type folder struct {
	dir   string
	store *Store
	host  *sandbox.Host
	// foreign is set for the files of [Workspace.Foreign].
	foreign string
}

// Files returns the host path to mount at sandbox.WorkspacePath.
func (f folder) Files() string { return cmp.Or(f.foreign, filepath.Join(f.dir, "files")) }

// Home returns the host path to mount at sandbox.HomePath.
func (f folder) Home() string { return filepath.Join(f.dir, "home") }

// SeparateHome returns another home, made if need be, for commands that must not share the first:
// what one leaves in its home can make the next run a program. The name must be a plain file name.
func (f folder) SeparateHome(name string) (string, error) {
	dir := filepath.Join(f.separateHomes(), name)
	return dir, f.makeShared(dir)
}

// Tmp returns a directory, made if need be, for commands whose /tmp lasts. The name must be a plain file name.
func (f folder) Tmp(name string) (string, error) { return f.SeparateHome("tmp-" + name) }

func (f folder) separateHomes() string { return filepath.Join(f.dir, "homes") }

// private is where files are made before they are renamed into Files. No sandbox sees it whole.
func (f folder) private() string { return filepath.Join(f.dir, "tmp") }

// Tidy removes the temporary files that a killed process left. Nothing else may be using the workspace.
func (f folder) Tidy() (err error) {
	defer f.redact(&err)
	return errors.Join(nofollow.RemoveAll(f.private()), os.Mkdir(f.private(), 0o700))
}

// layOut makes whichever of the workspace's directories are missing.
func (f folder) layOut() error {
	if err := os.MkdirAll(f.private(), 0o700); err != nil {
		return err
	}
	return errors.Join(f.makeShared(f.Files()), f.makeShared(f.Home()))
}

// makeShared makes dir a directory that sandboxes can write to.
func (f folder) makeShared(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	user := f.host.User()
	return errors.Join(os.Chown(dir, user.UID, user.GID), os.Chmod(dir, 0o755))
}
