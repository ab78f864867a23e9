// Package backup copies a running installation, and brings such a copy back as a new epoch. It is not API.
//
// The journal is copied first. All that it names was durable before it, and is never rewritten, so
// copying those files afterwards gives at least what it needs.
package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/internal/basics/durable"
	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// A backup's folder has unfinishedFile from first to last. Then that is filled in, and renamed to manifestFile.
const (
	manifestFile   = "backup.json"
	unfinishedFile = "backup.unfinished"
)

type manifest struct {
	schemas.BackedUp
	// RequestID is the request that made the backup.
	RequestID schemas.RequestID `json:"requestId"`
	Channels  []channel         `json:"channels"`
	// Config lists the configuration files that were copied.
	Config []string `json:"config"`
}

func readManifest(dir string) (m manifest, err error) {
	content, err := os.ReadFile(filepath.Join(dir, manifestFile))
	if err != nil {
		return m, err
	}
	return m, json.Unmarshal(content, &m)
}

// Write makes a backup in dir, which must be new or empty, or hold a backup that was cut short. If the same
// request has finished one there, that is the answer. Nothing may be pruned meanwhile.
func Write(
	ctx context.Context,
	journal *records.Journal,
	h home.Home,
	dir string,
	request schemas.RequestID,
	open OpenVerifier,
) (schemas.BackedUp, error) {
	if earlier, err := readManifest(dir); err == nil && earlier.RequestID == request {
		return earlier.BackedUp, durable.SyncDir(dir)
	}
	for _, own := range []string{h.Data, h.Policy()} {
		if inside, err := filepath.Rel(own, dir); err == nil && filepath.IsLocal(inside) {
			return schemas.BackedUp{}, refuse("%s lies inside what it would copy; name a folder elsewhere", dir)
		}
	}
	unfinished, err := claim(dir)
	if err != nil {
		return schemas.BackedUp{}, err
	}
	defer unfinished.Close()
	done, err := fill(ctx, journal, h, dir, open)
	m := manifest{BackedUp: done, RequestID: request, Channels: channelsOf(h)}
	if err == nil {
		err = eachFile(ctx, filepath.Join(dir, "config"), configFiles, func(name string) error {
			m.Config = append(m.Config, strings.ToValidUTF8(name, "?"))
			return nil
		})
	}
	if err == nil {
		crashpoint.At("backup.copied")
		err = finish(unfinished, m)
	}
	if err != nil {
		return done, fmt.Errorf("the backup in %s is incomplete, and the same command starts it again: %w", dir, err)
	}
	crashpoint.At("backup.finished")
	return done, nil
}

func refuse(format string, args ...any) error {
	return schemas.Refuse(schemas.ReasonInvalidRequest, format, args...)
}

// claim marks a folder as holding an unfinished backup, and clears it of an earlier one. It returns the mark, locked.
func claim(dir string) (*os.File, error) {
	path := filepath.Join(dir, unfinishedFile)
	present, _ := os.ReadDir(dir) // one that cannot be read cannot be written below
	if _, err := os.Lstat(path); err != nil && len(present) > 0 {
		return nil, refuse("%s is not empty; name a new folder", dir)
	}
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700)); err != nil {
		return nil, err
	}
	mark, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(mark.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		mark.Close()
		return nil, refuse("another daemon is writing a backup to %s; name a new folder", dir)
	}
	data := filepath.Join(dir, "data")
	config := filepath.Join(dir, "config")
	err = errors.Join(mark.Truncate(0), durable.SyncDir(dir),
		os.RemoveAll(data), os.RemoveAll(config), os.Mkdir(data, 0o700))
	if err != nil {
		return nil, errors.Join(err, mark.Close())
	}
	return mark, nil
}

// fill copies all that a backup holds, and verifies the copy.
func fill(
	ctx context.Context, journal *records.Journal, h home.Home, dir string, open OpenVerifier,
) (done schemas.BackedUp, err error) {
	var refs references
	err = journal.Read(ctx, func(v *records.View) error {
		head := v.Entries.Head()
		done = schemas.BackedUp{
			Epoch: journal.Epoch(), Host: journal.Host(), Seq: head.Seq, Head: head.Hash, Time: schemas.At(time.Now()),
		}
		refs = referencesOf(v, journal.Host())
		return nil
	})
	if err != nil {
		return done, err
	}
	data := filepath.Join(dir, "data")
	// Without the flush, the copy could outlive entries that the journal loses.
	if err := errors.Join(journal.CopyTo(ctx, data), journal.Flush(ctx)); err != nil {
		return done, err
	}
	err = errors.Join(copyAll(ctx, h.Data, data, dataFiles),
		copyAll(ctx, h.Config, filepath.Join(dir, "config"), configFiles))
	if err != nil {
		return done, err
	}
	damaged, err := refs.verify(ctx, data, open)
	for _, d := range damaged {
		done.Damaged = append(done.Damaged, d.what)
	}
	return done, errors.Join(err, durable.SyncFileSystem(dir))
}

func finish(unfinished *os.File, m manifest) error {
	content, err := json.Marshal(m)
	if err != nil {
		return err
	}
	_, err = unfinished.Write(append(content, '\n'))
	if err := errors.Join(err, unfinished.Sync()); err != nil {
		return err
	}
	dir := filepath.Dir(unfinished.Name())
	return errors.Join(os.Rename(unfinished.Name(), filepath.Join(dir, manifestFile)), durable.SyncDir(dir))
}
