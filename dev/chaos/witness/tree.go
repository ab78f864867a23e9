package witness

import (
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing/fstest"
)

// Tree is the content of each file, by its path.
type Tree map[string]string

// Changes is the new content of some files. That of a deleted file is empty.
type Changes map[string]string

// Folders is how many jobs the repository has a folder for. Their files are enough for Mosaic to watch a workspace,
// and not walk it.
const Folders = 360

// The build is an ordinary one that goes by modification times, so a wrong warm layer gives a wrong listing.
const makefile = "out/listing: $(wildcard src/*/*)\n\t@mkdir -p out\n\t@sha256sum $(sort $^) > $@\n"

// Repository returns the first commit's files.
func Repository() Tree {
	tree := Tree{"Makefile": makefile, ".gitignore": "/deps\n/out\n", "ledger": "opened\n"}
	for job := range Folders {
		for _, name := range []string{"edited", "deleted", "moved"} {
			tree[pathOf(job, name)] = original(job, name)
		}
	}
	return tree
}

func pathOf(job int, name string) string { return fmt.Sprintf("src/%d/%s", job, name) }

func original(job int, name string) string { return fmt.Sprintf("to be %s by job %d\n", name, job) }

// FS gives the files as a file system.
func (t Tree) FS() fstest.MapFS {
	files := fstest.MapFS{}
	for path, content := range t {
		files[path] = &fstest.MapFile{Data: []byte(content)}
	}
	return files
}

// With returns a copy that has the changes.
func (t Tree) With(changes Changes) Tree {
	changed := maps.Clone(t)
	maps.Copy(changed, changes)
	maps.DeleteFunc(changed, func(_, content string) bool { return content == "" })
	return changed
}

// Differences names the paths at which the output of `git ls-tree -r` is not this tree.
func (t Tree) Differences(listing string) (paths []string) {
	unlisted := maps.Clone(t)
	for line := range strings.Lines(listing) {
		entry, path, _ := strings.Cut(strings.TrimSpace(line), "\t") // git always writes the tab
		content, known := t[path]
		if !known || entry != "100644 blob "+blobID(content) {
			paths = append(paths, path)
		}
		delete(unlisted, path)
	}
	return append(paths, slices.Sorted(maps.Keys(unlisted))...)
}

func blobID(content string) string {
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content)))
}

// built is the digest of what the Makefile makes of the tree.
func (t Tree) built() string {
	listing := sha256.New()
	for _, path := range slices.Sorted(maps.Keys(t)) {
		if strings.HasPrefix(path, "src/") {
			fmt.Fprintf(listing, "%x  %s\n", sha256.Sum256([]byte(t[path])), path)
		}
	}
	return fmt.Sprintf("%x", listing.Sum(nil))
}
