// Package files keeps the working files of this host: workspaces, the clean copies that checks run on, and
// what set-ups have installed. It is not API.
package files

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/internal/basics/diskroom"
	"github.com/mosaic-agents/mosaic/records/backup"
	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/sandbox/packages"
	"github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/schemas"
)

// The folders of the data root, each with a folder for every ID.
const (
	workspacesFolder = "workspaces"
	copiesFolder     = "copies"
	installsFolder   = "installs"
	setupsFolder     = "setups"
	warmFolder       = "warm"
	// unadoptedFolder has a marker for each storage that was made ahead of its record.
	unadoptedFolder = "unadopted"
	sessionsFolder  = "sessions"
)

// Disk is the data root, and the store of snapshots that all files in it share.
type Disk struct {
	root    string
	sandbox *sandbox.Host
	store   *workspace.Store
	bootID  string
	reserve int64
	storing sync.RWMutex
}

// OpenDisk opens the data root of this boot. Reserve is how much of its disk is to stay free.
func OpenDisk(root string, reserve int64, host *sandbox.Host) (*Disk, error) {
	bootID, err := sandbox.BootID()
	if err != nil {
		return nil, err
	}
	d := &Disk{root: root, sandbox: host, bootID: crashpoint.Boot(bootID), reserve: reserve}
	d.store, err = workspace.OpenStore(filepath.Join(root, "objects"))
	if err != nil {
		return nil, err
	}
	d.store.Spare = func() int64 { return d.FreeBytes() - reserve }
	return d, os.MkdirAll(d.path(unadoptedFolder, ""), 0o700)
}

// Reserve is how much of the disk no command may take.
func (d *Disk) Reserve() int64 { return d.reserve }

// BootID identifies this boot of the host.
func (d *Disk) BootID() string { return d.bootID }

// Packages returns the store of what was brought from the host for a project.
func (d *Disk) Packages(project schemas.ID) packages.Store { return packages.StoreOf(d.root, project) }

// SessionDir is where a conversation's file lies.
func (d *Disk) SessionDir(session schemas.ID) string { return d.path(sessionsFolder, session) }

func (d *Disk) path(folder string, id schemas.ID) string {
	return filepath.Join(d.root, folder, string(id))
}

func (d *Disk) files(folder string, id schemas.ID) *workspace.Workspace {
	return d.filesAt(d.path(folder, id))
}

func (d *Disk) filesAt(dir string) *workspace.Workspace {
	return workspace.Open(dir, d.store, d.sandbox)
}

// Storing keeps a [Reclaimer] away from snapshots that the journal does not name yet. Hold it
// from before a snapshot is taken until it is recorded, and wait for no lease meanwhile.
func (d *Disk) Storing() (done func()) {
	d.storing.RLock()
	return d.storing.RUnlock
}

// FreeBytes is the room left on the disk that holds the data.
func (d *Disk) FreeBytes() int64 {
	room, _ := diskroom.Of(d.root) // a disk that does not answer has none
	return room.Free
}

// Full reports whether so little is free that any work may fail, and in any way.
func (d *Disk) Full() bool { return diskroom.IsFull(d.root) }

// UsedBytes measures the data by its top folders, and the files beside them as "journal". It follows no link.
func (d *Disk) UsedBytes() map[string]int64 {
	used := map[string]int64{}
	_ = fs.WalkDir(os.DirFS(d.root), ".", func(name string, entry fs.DirEntry, unreadable error) error {
		if unreadable != nil || entry.IsDir() {
			return nil // what has gone meanwhile takes no room
		}
		folder, _, nested := strings.Cut(name, "/")
		if !nested {
			folder = "journal"
		}
		if info, err := entry.Info(); err == nil {
			used[folder] += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return nil
	})
	return used
}

// OpenVerifier lets a backup check the snapshots in a folder of objects.
func OpenVerifier(objects string) (backup.Verifier, error) {
	store, err := workspace.OpenStore(objects)
	if err != nil {
		return nil, err
	}
	return store.Verifier(), nil
}
