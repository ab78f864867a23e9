// Package workspace keeps the files that an agent works on: seeding, contained file operations,
// snapshots, undo and frozen submissions. It knows no journal, and is not API.
//
// Everything below Files and Home is hostile. The host follows no symlink there and runs no program
// there; git runs in a sandbox, and never with the agent's own metadata.
//
// Paths are slash-separated, relative and need not be UTF-8; "" is the root. Digests read
// "sha256:<hex>".
package workspace

import (
	"path/filepath"

	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/nofollow"
)

// Workspace is one directory of working files. Its own methods fill it and remove it, and its parts do the rest.
// Keep one value for each directory. Exclude commands and other callers while anything changes its files or takes a
// snapshot.
type Workspace struct {
	folder

	Snapshots *Snapshots
	Paths     Paths
	Results   Results
	Start     Start
	Shelf     Shelf
	intake    intake
}

// Open returns the workspace in dir, which need not exist until Seed.
func Open(dir string, store *Store, host *sandbox.Host) *Workspace {
	f := folder{dir: absolute(dir), store: store, host: host}
	snapshots := &Snapshots{folder: f}
	return &Workspace{
		folder:    f,
		Snapshots: snapshots,
		Paths:     Paths{f, snapshots},
		Results:   Results{f},
		Start:     Start{f, snapshots},
		Shelf:     Shelf{f, snapshots},
		intake:    intake{f},
	}
}

// Remove deletes the workspace. Its snapshots stay in the store.
func (w *Workspace) Remove() (err error) {
	defer w.redact(&err)
	w.Snapshots.Forget()
	return nofollow.RemoveAll(w.dir)
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}
