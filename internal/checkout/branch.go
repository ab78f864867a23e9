package checkout

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/schemas"
)

// Change is a submission, to be made into one commit.
type Change struct {
	Base, Tree schemas.GitObject
	Patch      []byte
	Message    string
	// After lists the commits of the changes that Patch includes.
	After []string
	At    time.Time
}

// scratchIndex returns the environment in which git uses an index of its own, and commits as the user.
func (c Checkout) scratchIndex(ctx context.Context) (env []string, done func(), err error) {
	scratch, err := os.MkdirTemp("", "mosaic-index")
	author, email := c.identity(ctx)
	return []string{
		"GIT_INDEX_FILE=" + filepath.Join(scratch, "index"), exact[0],
		"GIT_AUTHOR_NAME=" + author, "GIT_AUTHOR_EMAIL=" + email, "GIT_COMMITTER_NAME=" + author, "GIT_COMMITTER_EMAIL=" + email,
	}, func() { os.RemoveAll(scratch) }, err
}

// Commit makes a commit of exactly the submitted tree. The same change always gives the same commit, so the
// branches of tasks that build on each other share their history. The working tree, the index and HEAD are left alone.
func (c Checkout) Commit(ctx context.Context, change Change) (string, error) {
	env, done, err := c.scratchIndex(ctx)
	if err != nil {
		return "", err
	}
	defer done()
	date := fmt.Sprintf("%d +0000", change.At.Unix())
	env = append(env, "GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date)
	commit := []string{"commit-tree", string(change.Tree)}
	if change.Base != "" {
		if c.run(ctx, invocation{env: env, args: []string{"read-tree", string(change.Base)}}) != nil {
			return "", fmt.Errorf("this checkout lacks the commit %.12s that the task started from; fetch it, or use the checkout that ran the task", change.Base)
		}
		parents, err := c.text(ctx, append([]string{"merge-base", "--independent", string(change.Base)}, change.After...)...)
		if err != nil {
			return "", err
		}
		for parent := range strings.FieldsSeq(parents) {
			commit = append(commit, "-p", parent)
		}
	}
	err = c.run(ctx, invocation{env: env, stdin: bytes.NewReader(change.Patch), args: []string{"apply", "--cached", "--whitespace=nowarn", "--allow-empty"}})
	if err != nil {
		return "", err
	}
	if tree, err := c.output(ctx, invocation{env: env, args: []string{"write-tree"}}); err != nil {
		return "", err
	} else if tree != string(change.Tree) {
		return "", fmt.Errorf("the patch gives the tree %.12s here, not the submitted %.12s, so no branch was made", tree, change.Tree)
	}
	return c.output(ctx, invocation{env: env, args: commit, stdin: strings.NewReader(change.Message)})
}

// Branch points a branch at a commit that [Checkout.Commit] made. One that is there already is moved only
// if it is still where Mosaic last put it, or with force.
func (c Checkout) Branch(ctx context.Context, name, commit string, force bool) error {
	mark := "refs/mosaic/branches/" + strings.TrimPrefix(name, "mosaic/")
	existing, absent := c.Resolve(ctx, "refs/heads/"+name)
	last, _ := c.Resolve(ctx, mark)
	switch {
	case existing == commit:
		return nil
	case absent == nil && existing != last && !force:
		return fmt.Errorf("the branch %s exists with other content; --force replaces it", name)
	}
	if _, err := c.text(ctx, "branch", "--force", "--no-track", name, commit); err != nil {
		return err
	}
	_, err := c.text(ctx, "update-ref", mark, commit)
	return err
}
