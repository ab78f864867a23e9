package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/internal/durable"
	"github.com/mosaic-agents/mosaic/internal/home"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Restored describes a restore.
type Restored struct {
	Backup schemas.BackedUp `json:"backup"`
	Epoch  schemas.ID       `json:"epoch"`
	// SetAside holds whatever was in the data root before.
	SetAside string `json:"setAside,omitzero"`
}

// Restore verifies a backup, and makes it the data root's content under a new epoch. It deletes nothing:
// the old content is set aside, and configuration files that exist are kept. The caller holds the data root.
func Restore(ctx context.Context, h home.Home, dir string) (done Restored, err error) {
	manifest, err := os.ReadFile(filepath.Join(dir, manifestFile))
	if err == nil {
		err = json.Unmarshal(manifest, &done.Backup)
	}
	if err != nil {
		return done, fmt.Errorf("%s is not a complete backup, so nothing was changed: %w", dir, err)
	}
	staged := filepath.Join(h.Data, "restoring")
	defer os.RemoveAll(staged)
	if err := errors.Join(os.RemoveAll(staged), copyAll(ctx, filepath.Join(dir, "data"), staged, append([]string{records.File}, dataFiles...))); err != nil {
		return done, err
	}
	if done.Epoch, err = renew(ctx, staged, done.Backup); err != nil {
		return done, fmt.Errorf("the backup cannot be used, so nothing was changed: %w", err)
	}
	if err := errors.Join(copyAll(ctx, filepath.Join(dir, "config"), h.Config, configFiles), syncAll(h.Config), syncAll(staged)); err != nil {
		return done, err
	}
	aside := filepath.Join(h.Data, "replaced-"+time.Now().UTC().Format("20060102T150405.000"))
	moved, err := moveAll(h.Data, aside, func(name string) bool {
		return name != "restoring" && !strings.HasPrefix(name, "daemon.") && !strings.HasPrefix(name, "replaced-")
	})
	if moved {
		done.SetAside = aside
	}
	if err == nil {
		_, err = moveAll(staged, h.Data, func(name string) bool { return name != records.File })
	}
	if err == nil { // last, so that a journal is never there without what it names
		_, err = moveAll(staged, h.Data, func(string) bool { return true })
	}
	return done, err
}

func renew(ctx context.Context, dir string, backup schemas.BackedUp) (schemas.ID, error) {
	journal, err := records.Open(ctx, dir, backup.Host)
	if err != nil {
		return "", err
	}
	defer journal.Close()
	if verdict, err := journal.Verify(ctx, backup.Head); err != nil {
		return "", err
	} else if !verdict.Intact {
		return "", errors.New(verdict.Problem)
	}
	return journal.BeginEpoch(ctx)
}

func moveAll(from, to string, wanted func(name string) bool) (moved bool, err error) {
	entries, err := os.ReadDir(from)
	if entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !wanted(e.Name()) }); err != nil || len(entries) == 0 {
		return false, err
	}
	err = os.MkdirAll(to, 0o700)
	for _, entry := range entries {
		err = errors.Join(err, os.Rename(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())))
	}
	return true, errors.Join(err, durable.SyncDir(to), durable.SyncDir(from))
}
