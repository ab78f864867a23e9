package checkout

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/mosaic-agents/mosaic/schemas"
)

// Change is a submission, to be made into one commit.
type Change struct {
	Base, Tree schemas.GitObject
	Patch      []byte
	Message    string
}

// Branch points a branch at a commit of exactly the submitted tree, and returns that commit. It uses
// an index of its own, so the working tree, the index and HEAD are left alone. A branch that is there
// with another tree is moved only with force.
func (c Checkout) Branch(ctx context.Context, name string, change Change, force bool) (string, error) {
	ref := "refs/heads/" + name
	if existing, err := c.text(ctx, "rev-parse", ref, ref+"^{tree}"); err == nil {
		if commit, tree, _ := strings.Cut(existing, "\n"); tree == string(change.Tree) {
			return commit, nil
		} else if !force {
			return "", fmt.Errorf("the branch %s exists with other content; --force replaces it", name)
		}
	}
	scratch, err := os.MkdirTemp("", "mosaic-branch")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	author, email := c.identity(ctx)
	env := []string{
		"GIT_INDEX_FILE=" + filepath.Join(scratch, "index"), exact[0],
		"GIT_AUTHOR_NAME=" + author, "GIT_AUTHOR_EMAIL=" + email, "GIT_COMMITTER_NAME=" + author, "GIT_COMMITTER_EMAIL=" + email,
	}
	commit := []string{"commit-tree", string(change.Tree)}
	if change.Base != "" {
		if commit = append(commit, "-p", string(change.Base)); c.run(ctx, invocation{env: env, args: []string{"read-tree", string(change.Base)}}) != nil {
			return "", fmt.Errorf("this checkout lacks the commit %.12s that the task started from; fetch it, or use the checkout that ran the task", change.Base)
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
	id, err := c.output(ctx, invocation{env: env, args: commit, stdin: strings.NewReader(change.Message)})
	if err == nil {
		_, err = c.text(ctx, "branch", "--force", "--no-track", name, id)
	}
	return id, err
}
