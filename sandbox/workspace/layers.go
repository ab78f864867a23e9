package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// Layer is work to be merged into a workspace as it is seeded.
type Layer struct {
	// Patch leads from the commit of Source to Tree.
	Source Source
	Patch  []byte
	Tree   string
	// After lists the trees of the earlier layers that Patch includes.
	After   []string
	Message string
	// Own is the workspace's own earlier work. Only its change is taken, and none of its history.
	Own bool
}

const fetchScript = `
[ $# = 0 ] || printf '%s\n' "$@" >>.git/shallow
git bundle unbundle /dev/stdin >/dev/null
`

// layerScript remakes a layer's commit, with those that it includes as parents so that each merge finds
// its true base. A conflict is committed with its markers, and its files are printed.
const layerScript = `
base=$1 tree=$2 message=$3 own=$4
shift 4
export GIT_INDEX_FILE=/tmp/index
git read-tree "$base"
git apply --cached --whitespace=nowarn --allow-empty
[ "$(git write-tree)" = "$tree" ] || { echo "the patch does not give its tree" >&2; exit 1; }
unset GIT_INDEX_FILE
parents=
for earlier; do parents="$parents -p refs/mosaic/$earlier"; done
commit=$(git commit-tree "$tree" -p "$base" $parents -m "$message")
git update-ref "refs/mosaic/$tree" "$commit"
if [ -n "$own" ]; then
	git cherry-pick --no-commit "$commit" >&2 || [ -n "$(git ls-files -u)" ]
else
	git merge --allow-unrelated-histories -m "Merge: $message" "$commit" >&2 && exit 0
	[ -n "$(git ls-files -u)" ]
fi
git diff -z --name-only --diff-filter=U
git add -u
git commit -q --allow-empty -m "$message"
`

// Merge puts layers into a workspace that was just seeded, which no agent has yet touched. It returns the
// new snapshot, and the files that are left with conflicts. The base of its submissions stays the seeded commit.
func (w *Workspace) Merge(ctx context.Context, layers []Layer) (snapshot string, conflicts []string, err error) {
	defer w.redact(&err)
	for _, layer := range layers {
		if err := w.fetch(ctx, layer.Source); err != nil {
			return "", nil, fmt.Errorf("find the commit that earlier work started from: %w", err)
		}
		args := []string{layer.Source.Commit, layer.Tree, layer.Message, map[bool]string{true: "own"}[layer.Own]}
		unmerged, err := w.runGit(ctx, w.Files(), bytes.NewReader(layer.Patch), layerScript, append(args, layer.After...)...)
		if err != nil {
			return "", nil, fmt.Errorf("merge earlier work: %w", err)
		}
		conflicts = append(conflicts, strings.FieldsFunc(unmerged, func(r rune) bool { return r == 0 })...)
	}
	slices.Sort(conflicts)
	snapshot, err = w.Snapshot(ctx)
	return snapshot, slices.Compact(conflicts), err
}

func (w *Workspace) fetch(ctx context.Context, source Source) error {
	if _, err := w.runGit(ctx, w.Files(), nil, `git cat-file -e "$1^{commit}"`, source.Commit); err == nil {
		return nil
	}
	bundle, err := os.Open(source.Bundle)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer bundle.Close()
	_, err = w.runGit(ctx, w.Files(), bundle, fetchScript, source.Shallow...)
	return err
}
