package checkout

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/internal/formats/supplement"
)

// lfsStore is a repository's folder of Git LFS objects.
type lfsStore string

func (c Checkout) lfsStore(ctx context.Context, settings config) (lfsStore, error) {
	dir := cmp.Or(settings["lfs.storage"], "lfs")
	if filepath.IsAbs(dir) {
		return lfsStore(dir), nil
	}
	common, err := c.text(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	return lfsStore(filepath.Join(common, dir)), err
}

func (s lfsStore) path(oid string) string {
	return filepath.Join(string(s), "objects", oid[:2], oid[2:4], oid)
}

var pointer = lazy.Regexp(`(?m)^version https://git-lfs\.github\.com/spec/v1\r?\n` +
	`(?:ext-.*\n)*` +
	`oid sha256:([0-9a-f]{64})\r?$`)

// maxPointerBytes is the size from which a file is no pointer.
const maxPointerBytes = 1024

// lfsObjects lists the objects that a commit or some blobs point to and the store has, and counts those that it lacks.
func (src Sources) lfsObjects(
	ctx context.Context,
	store lfsStore,
	roots ...string,
) (present []string, missing int, err error) {
	if _, err := os.Stat(string(store)); err != nil {
		return nil, 0, nil // git-lfs has never run here
	}
	onlySmall := fmt.Sprint("--filter=blob:limit=", maxPointerBytes)
	small, _, err := src.objects(ctx, roots, "--no-object-names", onlySmall, "--filter-provided-objects")
	if err != nil {
		return nil, 0, err
	}
	contents, err := src.output(ctx, invocation{args: []string{"cat-file", "--batch"}, stdin: ended(small, "\n")})
	for _, match := range pointer().FindAllStringSubmatch(contents, -1) {
		if _, err := os.Stat(store.path(match[1])); err == nil {
			present = append(present, match[1])
		} else {
			missing++
		}
	}
	slices.Sort(present)
	return slices.Compact(present), missing, err
}

// withoutPointers returns the entries whose blobs are too large to be pointers, or are not.
func (c Checkout) withoutPointers(ctx context.Context, entries []entry) (raw []entry, err error) {
	var objects []string
	for _, e := range entries {
		objects = append(objects, e.object)
	}
	sizes, err := c.output(ctx, invocation{
		args:  []string{"cat-file", "--batch-check=%(objectsize)"},
		stdin: ended(objects, "\n"),
	})
	for i, size := range strings.Fields(sizes) {
		content := ""
		if len(size) <= len("999") && err == nil {
			content, err = c.text(ctx, "cat-file", "blob", objects[i])
		}
		if !pointer().MatchString(content) {
			raw = append(raw, entries[i])
		}
	}
	return raw, err
}

// addTo puts objects in a supplement, as those of the repository in dir.
func (s lfsStore) addTo(archive supplement.Writer, dir string, oids []string) error {
	for _, oid := range oids {
		file, err := os.Open(s.path(oid))
		if err == nil {
			err = archive.AddFile(supplement.LFSPath(dir, oid), file)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// take stores the objects of a supplement.
func (s lfsStore) take(write func(io.Writer) error) error {
	archive := piped(write)
	defer archive.Close()
	_, err := supplement.Read(archive, func(name string, content io.Reader) error {
		_, oid := supplement.LFSObject(name)
		if oid == "" {
			return fmt.Errorf("%q is no LFS object", name)
		}
		return s.put(oid, content)
	})
	return err
}

func (s lfsStore) put(oid string, content io.Reader) error {
	path := s.path(oid)
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	temp := fmt.Sprintf("%s-%d.tmp", path, os.Getpid())
	file, err := os.Create(temp)
	if err != nil {
		return err
	}
	defer os.Remove(temp)
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, hash), content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != oid {
		return fmt.Errorf("the LFS object %.12s of the result is damaged; run `mosaic audit verify`", oid)
	}
	return os.Rename(temp, path)
}
