package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/internal/basics/durable"
	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Restored describes a restore.
type Restored struct {
	Backup schemas.BackedUp `json:"backup"`
	Epoch  schemas.ID       `json:"epoch"`
	// SetAside holds whatever was in the data root before.
	SetAside    string                `json:"setAside,omitzero"`
	NotRestored []schemas.NotRestored `json:"notRestored,omitzero"`
}

// Restore verifies a backup, and makes it the data root's content under a new epoch. It deletes nothing:
// the old content is set aside, and configuration files that exist are kept. The caller holds the data root.
func Restore(ctx context.Context, h home.Home, dir string, open OpenVerifier) (done Restored, err error) {
	m, err := readManifest(dir)
	if err != nil {
		return done, fmt.Errorf("%s is not a complete backup, so nothing was changed: %w", dir, err)
	}
	done.Backup = m.BackedUp
	staged := filepath.Join(h.Data, "restoring")
	defer os.RemoveAll(staged)
	names := append([]string{records.File}, dataFiles...)
	if err := errors.Join(os.RemoveAll(staged), copyAll(ctx, filepath.Join(dir, "data"), staged, names)); err != nil {
		return done, err
	}
	if err := done.renew(ctx, h, staged, open); err != nil {
		return done, fmt.Errorf("the backup cannot be used, so nothing was changed: %w", err)
	}
	kept, err := restoreConfig(ctx, filepath.Join(dir, "config"), h)
	err = errors.Join(err, os.MkdirAll(h.Config, 0o700), durable.SyncFileSystem(h.Config), durable.SyncFileSystem(staged))
	if err != nil {
		return done, err
	}
	done.NotRestored = slices.Concat(missingChannels(h, m.Channels), done.NotRestored, kept, missingConfig(h, m.Config))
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

// renew verifies the copy of a backup in staged, and starts its new epoch.
func (r *Restored) renew(ctx context.Context, h home.Home, staged string, open OpenVerifier) error {
	if host, _ := os.ReadFile(filepath.Join(staged, "host")); strings.TrimSpace(string(host)) != string(r.Backup.Host) {
		return errors.New("its file data/host is missing or altered")
	}
	journal, err := records.Open(ctx, staged, r.Backup.Host)
	if err != nil {
		return err
	}
	defer journal.Close()
	if verdict, err := journal.Verify(ctx, r.Backup.Head); err != nil {
		return err
	} else if !verdict.Intact {
		return errors.New(verdict.Problem)
	}
	var refs references
	err = journal.Read(ctx, func(v *records.View) error {
		refs = referencesOf(v, r.Backup.Host)
		r.NotRestored = missingFromJournal(v, h, r.Backup.Host)
		return nil
	})
	if err != nil {
		return err
	}
	damaged, err := refs.verify(ctx, staged, open)
	if err := cmp.Or(err, r.tolerate(damaged)); err != nil {
		return err
	}
	r.Epoch, err = journal.BeginEpoch(ctx)
	return err
}

// shownDamage bounds how much of a backup's damage an error lists.
const shownDamage = 10

// tolerate notes what was lost before the backup was made, which no other copy of it has either. Any other
// damage is an error.
func (r *Restored) tolerate(damaged []damage) error {
	var faults []string
	for _, d := range damaged {
		if d.superseded || slices.Contains(r.Backup.Damaged, d.what) {
			lost := schemas.NotRestored{What: d.what, Next: "only an earlier backup may have it"}
			r.NotRestored = append(r.NotRestored, lost)
		} else {
			faults = append(faults, fmt.Sprintf("%s: %s", d.what, d.cause))
		}
	}
	if len(faults) == 0 {
		return nil
	}
	return fmt.Errorf("%d of the things that its journal refers to are missing or altered; "+
		"copy it again, or use another backup:\n  %s",
		len(faults), strings.Join(faults[:min(len(faults), shownDamage)], "\n  "))
}

func moveAll(from, to string, picked func(name string) bool) (moved bool, err error) {
	entries, err := os.ReadDir(from)
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !picked(e.Name()) })
	if err != nil || len(entries) == 0 {
		return false, err
	}
	err = os.MkdirAll(to, 0o700)
	for _, entry := range entries {
		err = errors.Join(err, os.Rename(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())))
	}
	return true, errors.Join(err, durable.SyncDir(to), durable.SyncDir(from))
}
