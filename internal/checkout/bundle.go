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

// Bundle describes the bundle of the commit that a ref, such as HEAD, names.
func (c Checkout) Bundle(ctx context.Context, ref string) (Bundle, error) {
	commit, err := c.Resolve(ctx, ref)
	if err != nil {
		return Bundle{}, err
	}
	branch := strings.TrimPrefix(c.FullName(ctx, ref), "refs/heads/")
	if branch == "HEAD" || strings.HasPrefix(branch, "refs/") {
		branch = ""
	}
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

// BundleDirty describes the bundle of a new commit on top of HEAD, which holds the working tree without its
// ignored files. A ref under refs/mosaic keeps it; the index, HEAD and the files stay as they are.
func (c Checkout) BundleDirty(ctx context.Context) (Bundle, error) {
	env, done, err := c.scratchIndex(ctx)
	if err != nil {
		return Bundle{}, err
	}
	defer done()
	if err := cmp.Or(c.run(ctx, invocation{env: env, args: []string{"read-tree", "HEAD"}}), c.run(ctx, invocation{env: env, args: []string{"add", "--all"}})); err != nil {
		return Bundle{}, err
	}
	tree, err := c.output(ctx, invocation{env: env, args: []string{"write-tree"}})
	if err != nil {
		return Bundle{}, err
	}
	commit, err := c.output(ctx, invocation{env: env, args: []string{"commit-tree", tree, "-p", "HEAD", "-m", "Uncommitted changes that a task started from"}})
	if err == nil { // so that git does not collect it before a branch is made on it
		_, err = c.text(ctx, "update-ref", "refs/mosaic/dirty/"+commit, commit)
	}
	if err != nil {
		return Bundle{}, err
	}
	return c.Bundle(ctx, commit)
}

// exact makes git read objects as they are stored.
var exact = []string{"GIT_NO_REPLACE_OBJECTS=1"}

// Open streams the bundle.
func (b Bundle) Open(ctx context.Context) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(b.Write(ctx, writer)) }()
	return reader
}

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
