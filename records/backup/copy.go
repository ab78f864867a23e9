package backup

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const sessionFile = "session.jsonl"

// What is copied beside the journal. Working files are not: their snapshots are.
var (
	dataFiles = []string{
		"host", "artifacts", "objects/objects", "workspaces/*/base.json", "sessions/*/" + sessionFile,
	}
	settingsFiles = []string{"config.yaml", "config.yml"}
	// A match is followed if it is a link, as a policy file or an agent's folder from a repository of dotfiles is.
	configFiles = append([]string{"policy/*/*/*", "policy/*/*", "policy", "checkouts"}, settingsFiles...)
)

// eachFile visits, once each, the regular files that match or lie under a match. It follows no link below a match.
func eachFile(ctx context.Context, dir string, patterns []string, visit func(name string) error) error {
	source, seen := os.DirFS(dir), map[string]bool{}
	step := func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !seen[name] {
			seen[name] = true
			err = visit(name)
		}
		if errors.Is(err, fs.ErrNotExist) {
			err = nil // a temporary file that has gone
		}
		return errors.Join(err, ctx.Err())
	}
	for _, pattern := range patterns {
		matches, _ := fs.Glob(source, pattern) // the patterns are valid
		for _, match := range matches {
			if err := fs.WalkDir(source, match, step); err != nil {
				return err
			}
		}
	}
	return nil
}

func copyAll(ctx context.Context, from, to string, patterns []string) error {
	return eachFile(ctx, from, patterns, func(name string) error {
		return copyFile(filepath.Join(from, name), filepath.Join(to, name))
	})
}

// copyFile leaves a file that is there already as it is.
func copyFile(from, to string) error {
	flags := os.O_RDONLY
	if filepath.Base(from) == sessionFile { // an engine can write there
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
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
