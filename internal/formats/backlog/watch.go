package backlog

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
)

// quiet is how long a file must rest before a save counts as complete.
const quiet = 200 * time.Millisecond

// Watch calls saved once it is watching, so that no earlier save is missed, and again after each save
// of the file at path, or of the file that it links to. Calls never overlap, and none is made while
// the file is missing. It returns nil when ctx ends, and an error if the file's folder goes away.
func Watch(ctx context.Context, path string, saved func()) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("cannot watch %s: %w; raise fs.inotify.max_user_instances", path, err)
	}
	defer watcher.Close()
	// A save by rename replaces the file, so only its folder can be watched.
	dir := filepath.Dir(path)
	if err := watcher.Add(dir); err != nil {
		return fmt.Errorf("cannot watch the folder %s: %w", dir, err)
	}
	rested := time.NewTimer(0)
	defer rested.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case event := <-watcher.Events:
			if event.Name == dir && event.Has(fsnotify.Remove|fsnotify.Rename) {
				return fmt.Errorf("the folder %s was moved or removed; watch the backlog at its new place", dir)
			}
			if event.Name == path && event.Op != fsnotify.Chmod {
				rested.Reset(quiet)
			}
		case err := <-watcher.Errors:
			if !errors.Is(err, fsnotify.ErrEventOverflow) {
				return fmt.Errorf("watching %s: %w", path, err)
			}
			rested.Reset(quiet)
		case <-rested.C:
			if _, err := os.Stat(path); err == nil {
				saved()
			}
		}
	}
}
