package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/durable"
	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/nofollow"
)

// Source is the commit that a workspace starts from.
type Source struct {
	Bundle  string   // host path of a git bundle that holds Commit; "" for an empty repository
	Commit  string   // in full
	Shallow []string // the commits at which the bundle's history is cut
	Branch  string   // "main" if empty
	// The git identity for the agent's commits.
	AuthorName, AuthorEmail string
}

var objectID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// seedScript reads the bundle from its input, which spares giving the sandbox's user the file.
//
// Apart from line endings, files hold exactly what their blobs hold: a conversion could carry code
// that checks would run and no diff would show. Automatic maintenance is off because it outlives
// its command, and would be killed halfway.
const seedScript = `
format=$1 branch=$2 name=$3 email=$4 commit=$5
shift 5
git init -q --template= --object-format="$format" --initial-branch="$branch"
mkdir .git/info .git/hooks
echo '* -filter -ident -working-tree-encoding' >.git/info/attributes
git config -- user.name "$name"
git config -- user.email "$email"
git config gc.auto 0
git config maintenance.auto false
[ -n "$commit" ] || exit 0
[ $# = 0 ] || printf '%s\n' "$@" >.git/shallow
git bundle unbundle /dev/stdin >/dev/null
git update-ref -m 'base commit' HEAD "$commit"
git read-tree -u --reset HEAD
git ls-files -z --stage
`

// Seed replaces whatever is in the workspace with a checkout of source, and returns its snapshot.
// Submodules are empty directories, and LFS files are their pointers.
func (w *Workspace) Seed(ctx context.Context, source Source) (snapshot string, err error) {
	defer w.redact(&err)
	var bundle io.Reader
	if source.Bundle == "" {
		source.Commit, source.Shallow = "", nil
	} else {
		for _, id := range append([]string{source.Commit}, source.Shallow...) {
			if !objectID.MatchString(id) {
				return "", fmt.Errorf("%q is not a full commit ID", id)
			}
		}
		file, err := os.Open(source.Bundle)
		if err != nil {
			return "", fmt.Errorf("open the bundle: %w", errors.Unwrap(err))
		}
		defer file.Close()
		bundle = file
	}
	if err := w.reset(); err != nil {
		return "", err
	}
	format := "sha1"
	if len(source.Commit) == 64 {
		format = "sha256"
	}
	args := []string{
		format, cmp.Or(source.Branch, "main"), cmp.Or(source.AuthorName, "Mosaic"),
		cmp.Or(source.AuthorEmail, "mosaic@localhost"), source.Commit,
	}
	staged, err := w.runGit(ctx, w.Files(), bundle, seedScript, append(args, source.Shallow...)...)
	if err != nil {
		return "", fmt.Errorf("check out the base commit: %w", err)
	}
	origin := base{Commit: source.Commit}
	for line := range strings.SplitSeq(staged, "\x00") {
		if entry, path, _ := strings.Cut(line, "\t"); strings.HasPrefix(entry, "160000 ") {
			origin.Submodules = append(origin.Submodules, []byte(path))
		}
	}
	// Every file there is came from the commit.
	if origin.Snapshot, err = w.scan(ctx, &scanner{tracked: func(string) bool { return true }}); err != nil {
		return "", err
	}
	if err := w.saveBase(origin); err != nil {
		return "", err
	}
	return origin.Snapshot, nil
}

// reset leaves the workspace empty and unseeded.
func (w *Workspace) reset() error {
	w.Forget()
	if err := nofollow.RemoveAll(w.dir); err != nil {
		return fmt.Errorf("clear the workspace: %w", err)
	}
	if err := durable.MkdirAll(w.dir, 0o700); err != nil {
		return err
	}
	return w.layOut()
}
