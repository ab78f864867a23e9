package checkout

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/mosaic-agents/mosaic/schemas"
)

// historyCommits is how much history a workspace gets: enough to read, without a large repository's whole past.
const historyCommits = 200

// Bundle is a commit with its recent history. It has no stash, no other branch and no configuration.
type Bundle struct {
	schemas.Origin
	checkout Checkout
	commits  []string
}

// Bundle describes the bundle of a commit.
func (c Checkout) Bundle(ctx context.Context, commit string) (Bundle, error) {
	branch, _ := c.text(ctx, "symbolic-ref", "--quiet", "--short", "HEAD")
	name, email := c.identity(ctx)
	b := Bundle{checkout: c, Origin: schemas.Origin{
		Commit: schemas.GitObject(commit), Branch: schemas.Label(cmp.Or(branch, "main")), AuthorName: schemas.Label(name), AuthorEmail: schemas.Label(email),
	}}
	history, err := c.output(ctx, invocation{env: exact, args: []string{"rev-list", "--parents", fmt.Sprint("--max-count=", historyCommits), commit}})
	included := map[string]bool{}
	for line := range strings.Lines(history) {
		b.commits = append(b.commits, strings.Fields(line)[0])
		included[strings.Fields(line)[0]] = true
	}
	// A root counts as a cut if the checkout is itself shallow, since git then hides its parents.
	shallow, _ := c.text(ctx, "rev-parse", "--is-shallow-repository")
	for line := range strings.Lines(history) {
		family := strings.Fields(line)
		cut := len(family) == 1 && shallow == "true"
		for _, parent := range family[1:] {
			cut = cut || !included[parent]
		}
		if cut {
			b.Shallow = append(b.Shallow, schemas.GitObject(family[0]))
		}
	}
	return b, err
}

// exact makes git read objects as they are stored.
var exact = []string{"GIT_NO_REPLACE_OBJECTS=1"}

// Write writes the bundle. git bundle cannot cut history without naming prerequisites, so the header is ours.
func (b Bundle) Write(ctx context.Context, w io.Writer) error {
	header := "# v2 git bundle\n"
	if len(b.Commit) == 64 {
		header = "# v3 git bundle\n@object-format=sha256\n"
	}
	objects, err := b.checkout.output(ctx, invocation{
		env: exact, args: []string{"rev-list", "--objects", "--no-walk", "--stdin"}, stdin: strings.NewReader(strings.Join(b.commits, "\n") + "\n"),
	})
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, "%s%s HEAD\n\n", header, b.Commit); err != nil {
		return err
	}
	return b.checkout.run(ctx, invocation{
		env: exact, args: []string{"pack-objects", "--quiet", "--stdout", "--delta-base-offset"}, stdin: strings.NewReader(objects + "\n"), stdout: w,
	})
}
