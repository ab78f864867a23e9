package workspace

import (
	"context"
	"path/filepath"
)

// Reader reads files that no program of the host may trust. Its methods follow no symlink.
type Reader interface {
	Read(path string, limit int64) (content []byte, digest string, err error)
	List(path string) ([]Listed, error)
	Find(ctx context.Context, query Query) (Found, error)
	Grep(ctx context.Context, search Search) (Matches, error)
}

// Foreign reads a directory that is no workspace, such as a sandbox's home or a toolchain, and whose parents
// are trusted. No ignore rules apply there.
func (w *Workspace) Foreign(dir string) Reader {
	return Paths{folder: folder{dir: w.dir, store: w.store, foreign: filepath.Clean(dir)}}
}
