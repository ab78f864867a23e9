// Package backup copies a running installation, and brings such a copy back as a new epoch. It is not API.
//
// The journal is copied first. All that it names was durable before it, and is never rewritten, so
// copying those files afterwards gives at least what it needs.
package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/internal/durable"
	"github.com/mosaic-agents/mosaic/internal/home"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

const manifestFile = "backup.json"

// What is copied beside the journal. Working files are not: their snapshots are.
var (
	dataFiles   = []string{"host", "artifacts", "objects/objects", "workspaces/*/base.json", "sessions/*/session.jsonl"}
	configFiles = []string{"config.yaml", "policy", "checkouts"}
)

// Write makes a backup in dir, which must not exist or be empty. Nothing may be pruned meanwhile.
func Write(ctx context.Context, journal *records.Journal, h home.Home, dir string) (done schemas.BackedUp, err error) {
	if present, _ := os.ReadDir(dir); len(present) > 0 {
		return done, schemas.Refuse(schemas.ReasonInvalidRequest, "%s is not empty; name a new folder", dir)
	}
	for _, own := range []string{h.Data, h.Policy()} {
		if inside, err := filepath.Rel(own, dir); err == nil && filepath.IsLocal(inside) {
			return done, schemas.Refuse(schemas.ReasonInvalidRequest, "%s lies inside what it would copy; name a folder elsewhere", dir)
		}
	}
	data := filepath.Join(dir, "data")
	if err := errors.Join(os.MkdirAll(data, 0o700), os.Chmod(dir, 0o700)); err != nil {
		return done, err
	}
	err = journal.Read(ctx, func(v *records.View) error {
		head := v.Head()
		done = schemas.BackedUp{Epoch: journal.Epoch(), Host: journal.Host(), Seq: head.Seq, Head: head.Hash, Time: schemas.At(time.Now())}
		return nil
	})
	if err == nil {
		err = errors.Join(journal.CopyTo(ctx, data), journal.Flush(ctx)) // or the copy could outlive entries that the journal loses
	}
	if err == nil {
		err = errors.Join(copyAll(ctx, h.Data, data, dataFiles), copyAll(ctx, h.Config, filepath.Join(dir, "config"), configFiles), syncAll(dir))
	}
	if err != nil {
		return done, fmt.Errorf("the backup in %s is incomplete; remove it and try again: %w", dir, err)
	}
	manifest, err := json.Marshal(done)
	if err != nil {
		return done, err
	}
	return done, durable.WriteFile(filepath.Join(dir, manifestFile), append(manifest, '\n'), 0o600)
}

// copyAll copies the regular files that match, or lie under a match. It follows no link below a match,
// and overwrites nothing.
func copyAll(ctx context.Context, from, to string, patterns []string) error {
	source := os.DirFS(from)
	for _, pattern := range patterns {
		matches, _ := fs.Glob(source, pattern) // the patterns are valid
		for _, match := range matches {
			err := fs.WalkDir(source, match, func(name string, entry fs.DirEntry, err error) error {
				if err == nil && entry.Type().IsRegular() {
					err = copyFile(filepath.Join(from, name), filepath.Join(to, name))
				}
				if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) {
					err = nil // a temporary file that has gone, or a file that is kept
				}
				return errors.Join(err, ctx.Err())
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func copyFile(from, to string) error {
	flags := os.O_RDONLY
	if filepath.Base(from) == "session.jsonl" { // an engine can write there
		flags |= unix.O_NOFOLLOW | unix.O_NONBLOCK
	}
	source, err := os.OpenFile(from, flags, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// syncAll flushes the file system that holds dir, which is one flush in place of one for each file.
func syncAll(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Syncfs(int(file.Fd()))
}
