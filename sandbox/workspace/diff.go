package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/nofollow"
)

// maxPatchBytes bounds a patch, which is held in memory.
const maxPatchBytes = 256 << 20

// Stat sums up the patch of one file.
type Stat struct {
	Path, OldPath  string // OldPath is set only for a rename
	Kind           string
	Added, Deleted int // lines
	Binary         bool
}

// refused is the exit status of diffScript when git will not stage a path.
const refused = 3

// diffScript stages only the paths that changed, so every other blob and every gitlink stays as it
// is in the base. update-index merely warns of a path that it skips, so any word from it is fatal.
// The patch is then applied, to be sure that it yields the tree: git cannot apply some of its own
// renames, such as that of a symlink whose name a directory takes.
const diffScript = `
top=$PWD
export GIT_DIR="$top/git" GIT_WORK_TREE="$top/tree" GIT_INDEX_FILE="$top/staged"
cd tree
echo '* !diff' >>"$GIT_DIR/info/attributes"
printf '[core]\nsafecrlf = false\nprotectHFS = true\nprotectNTFS = true\n' >>"$GIT_DIR/config"
base=${1:-$(git mktree </dev/null)}
git read-tree "$base"
git update-index -z --force-remove --stdin <../gone
if ! git update-index -z --add --replace --stdin <../changed 2>../refusals || [ -s ../refusals ]; then
	cat ../refusals >&2
	exit 3
fi
tree=$(git write-tree)
GIT_INDEX_FILE="$top/applied"
for renames in -M --no-renames; do
	git diff-tree -r $renames -p --binary --full-index "$base" "$tree" >../patch
	git read-tree "$base"
	[ ! -s ../patch ] || git apply --cached --whitespace=nowarn ../patch || continue
	[ "$(git write-tree)" = "$tree" ] || continue
	printf '%s\0' "$tree"
	exec git diff-tree -r $renames -z --raw --numstat "$base" "$tree"
done
echo 'no patch reproduces the tree' >&2
exit 1
`

// diff completes a submission, given the pruned tree of its base.
func (w *Workspace) diff(ctx context.Context, b base, original string, submission *Submission) error {
	changes, err := w.store.Changes(original, submission.Tree)
	if err != nil {
		return err
	}
	var gone, changed []byte
	needed := map[string]bool{} // Git finds an unchanged .gitattributes in its index.
	for _, change := range changes {
		if change.After != nil && change.After.Type != TypeDirectory {
			changed = append(append(changed, change.Path...), 0)
			for path := change.Path; path != "."; path = filepath.Dir(path) {
				needed[path] = true
			}
		} else if change.Before != nil && change.Before.Type != TypeDirectory {
			gone = append(append(gone, change.Path...), 0)
		}
	}
	bench := w.tempPath()
	defer func() { _ = nofollow.RemoveAll(bench) }()
	if err := w.makeShared(bench); err != nil {
		return err
	}
	for name, list := range map[string][]byte{"gone": gone, "changed": changed} {
		err = errors.Join(err, w.writeTemp(filepath.Join(bench, name), 0o644, func(f *os.File) error {
			_, err := f.Write(list)
			return err
		}))
	}
	err = errors.Join(err, w.extract(ctx, filepath.Join(bench, "tree"), submission.Tree, needed), w.extractMetadata(ctx, filepath.Join(bench, "git"), b))
	if err != nil {
		return err
	}
	output, err := w.runGit(ctx, bench, nil, diffScript, b.Commit)
	if complaint, ok := failedWith(err, refused); ok {
		return fmt.Errorf("a file %w; rename or remove it: %s", ErrUnsubmittable, complaint)
	} else if err != nil {
		return fmt.Errorf("compare with the base commit: %w", err)
	}
	submission.GitTree, output, _ = strings.Cut(output, "\x00")
	if submission.Files, err = parseStats(output); err != nil {
		return err
	}
	submission.Patch, err = readPatch(bench)
	return err
}

func readPatch(bench string) ([]byte, error) {
	dir, err := nofollow.Open(bench)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	file, stat, err := dir.File("patch")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if stat.Size > maxPatchBytes {
		return nil, fmt.Errorf("the patch is %w: it has %d bytes and the limit is %d; add generated files to .gitignore", ErrTooLarge, stat.Size, maxPatchBytes)
	}
	patch := make([]byte, stat.Size)
	_, err = io.ReadFull(file, patch)
	return patch, err
}

// parseStats reads `--raw --numstat -z`: a raw record for each file, and then a count for each.
func parseStats(output string) ([]Stat, error) {
	fields := strings.Split(output, "\x00")
	next := func() (field string) {
		if len(fields) > 0 {
			field, fields = fields[0], fields[1:]
		}
		return field
	}
	var stats []Stat
	for len(fields) > 0 && strings.HasPrefix(fields[0], ":") {
		raw := next()
		stat := Stat{Kind: Changed, Path: next()}
		switch status := raw[strings.LastIndexByte(raw, ' ')+1:]; {
		case status == "A":
			stat.Kind = Created
		case status == "D":
			stat.Kind = Deleted
		case strings.HasPrefix(status, "R"):
			stat.Kind, stat.OldPath, stat.Path = Renamed, stat.Path, next()
		}
		stats = append(stats, stat)
	}
	for i := range stats {
		counts := strings.SplitN(next(), "\t", 3)
		if len(counts) != 3 {
			return nil, errors.New("git's summary of the patch is malformed")
		}
		if stats[i].Kind == Renamed {
			next()
			next()
		}
		stats[i].Binary = counts[0] == "-"
		stats[i].Added, _ = strconv.Atoi(counts[0])
		stats[i].Deleted, _ = strconv.Atoi(counts[1])
	}
	return stats, nil
}
