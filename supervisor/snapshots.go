package supervisor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/mosaic-agents/mosaic/sandbox/provision"
	"github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/schemas"
)

// keptSnapshots is how many set-up snapshots stay, the most recently used first.
const keptSnapshots = 12

// A set-up snapshot is what one install made. An install sees nothing that its key does not cover, and no
// sandbox can write to a snapshot once it has its name, so no task can change what another starts from.
// Snapshots are not flushed, so each boot has its own.
type shelf struct {
	// inUse is held for reading from before a snapshot is looked for until it has been restored.
	inUse sync.RWMutex
	turns sync.Map
}

func (s *Supervisor) shelfDir() string { return s.dir("setups", schemas.ID(s.bootID)) }

func (s *Supervisor) snapshotDir(key schemas.Digest) string {
	return filepath.Join(s.shelfDir(), key.Hex())
}

// Turn waits until nobody else has the turn of this name.
func (s *Supervisor) Turn(ctx context.Context, name string) (done func(), err error) {
	place, _ := s.shelf.turns.LoadOrStore(name, make(chan struct{}, 1))
	turn := place.(chan struct{})
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// UseSnapshots keeps every set-up snapshot in place until done is called.
func (s *Supervisor) UseSnapshots() (done func()) {
	s.shelf.inUse.RLock()
	return func() {
		s.shelf.inUse.RUnlock()
		if err := s.trimSnapshots(keptSnapshots); err != nil {
			s.Log.Warn("old set-up snapshots could not be removed", "error", err)
		}
	}
}

// HasSnapshot reports whether an install with this key has succeeded, and counts that as a use.
func (s *Supervisor) HasSnapshot(key schemas.Digest) bool {
	return os.Chtimes(s.snapshotDir(key), time.Time{}, time.Now()) == nil
}

// trimSnapshots does nothing while a set-up is under way. A snapshot loses its name before any of its files.
func (s *Supervisor) trimSnapshots(keep int) (err error) {
	if !s.shelf.inUse.TryLock() {
		return nil
	}
	var held []fs.FileInfo
	entries, _ := os.ReadDir(s.shelfDir())
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			held = append(held, info)
		}
	}
	slices.SortFunc(held, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var dropped []schemas.ID
	for _, old := range held[min(keep, len(held)):] {
		dropped = append(dropped, schemas.NewID())
		err = errors.Join(err, os.Rename(filepath.Join(s.shelfDir(), old.Name()), s.dir("installs", dropped[len(dropped)-1])))
	}
	s.shelf.inUse.Unlock()
	for _, id := range dropped {
		err = errors.Join(err, s.discard("installs", id))
	}
	return err
}

// openShelf clears away the installs of earlier daemons, and the snapshots of earlier boots.
func (s *Supervisor) openShelf() error {
	stale, _ := os.ReadDir(s.dir("setups", ""))
	err := s.discard("installs", "")
	for _, boot := range stale {
		if boot.Name() != s.bootID {
			err = errors.Join(err, s.discard("setups", schemas.ID(boot.Name())))
		}
	}
	if err != nil {
		s.Log.Warn("stale set-up snapshots could not be removed", "error", err)
	}
	return errors.Join(os.MkdirAll(s.shelfDir(), 0o700), os.MkdirAll(s.dir("installs", ""), 0o700))
}

// layInstall makes the files that an install runs on.
func (s *Supervisor) layInstall(ctx context.Context, j *job) (*workspace.Workspace, error) {
	files, _, err := s.Workspace(ctx, j.Scope)
	if err != nil {
		return nil, err
	}
	if j.inputs, err = files.Inputs(string(j.Setup.Tree), provision.Inputs(*j.place.Setup)); err != nil {
		return nil, err
	}
	apart := workspace.Open(s.dir("installs", j.ID), s.store, s.Sandbox)
	return apart, apart.Lay(ctx, j.inputs)
}

// shelve names what an install made. Its processes are proven gone.
func (s *Supervisor) shelve(j *job) error {
	dir := s.dir("installs", j.ID)
	if err := workspace.Open(dir, s.store, s.Sandbox).Withdraw(j.inputs); err != nil || s.HasSnapshot(j.Setup.Key) {
		return err
	}
	return os.Rename(dir, s.snapshotDir(j.Setup.Key))
}

func (j *job) is(stage schemas.SetupStage) bool { return j.Setup != nil && j.Setup.Stage == stage }
