// Package checkout reads a user's git checkout, and adds a branch to it when asked. The daemon uses it only
// to read the repository that a trigger names. It is not API.
package checkout

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

// Checkout is one working tree.
type Checkout struct {
	Root string
	// Repository is the git folder that all its linked working trees share.
	Repository string
}

// ErrNone means that the current folder is not in a git working tree.
var ErrNone = errors.New("this folder is not in a git checkout; go to one, or make one with `git init` and a first commit")

// Find returns the checkout that holds the current folder.
func Find(ctx context.Context) (Checkout, error) {
	out, err := Checkout{}.text(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir")
	if errors.Is(err, exec.ErrNotFound) {
		return Checkout{}, errors.New("git is not installed; install it with your system's package manager")
	} else if err != nil && (strings.Contains(err.Error(), "not a git repository") || strings.Contains(err.Error(), "work tree")) {
		return Checkout{}, ErrNone
	}
	root, repository, _ := strings.Cut(out, "\n")
	return Checkout{Root: root, Repository: repository}, err
}

// invocation is one run of git.
type invocation struct {
	args   []string
	env    []string
	stdin  io.Reader
	stdout io.Writer
}

func (c Checkout) run(ctx context.Context, in invocation) error {
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", in.args...)
	// Without optional locks, git does not refresh the index when it only reads.
	cmd.Env = append(append(os.Environ(), "GIT_OPTIONAL_LOCKS=0", "LC_ALL=C"), in.env...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Root, in.stdin, in.stdout, &complaint
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("git %s: %w: %s", in.args[0], err, strings.TrimSpace(complaint.String()))
	}
	return nil
}

func (c Checkout) output(ctx context.Context, in invocation) (string, error) {
	var out strings.Builder
	in.stdout = &out
	err := c.run(ctx, in)
	return strings.TrimSuffix(out.String(), "\n"), err
}

func (c Checkout) text(ctx context.Context, args ...string) (string, error) {
	return c.output(ctx, invocation{args: args})
}

// Resolve returns the commit that a ref names.
func (c Checkout) Resolve(ctx context.Context, ref string) (string, error) {
	commit, err := c.text(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if _, gone := os.Stat(c.Root); gone != nil {
		return "", gone
	} else if err != nil && ref == "HEAD" {
		return "", errors.New("this checkout has no commit yet, and work starts from one; run `git add -A && git commit --allow-empty -m Start`")
	} else if err != nil {
		return "", fmt.Errorf("%q names no commit in this checkout; check the name, or fetch it", ref)
	}
	return commit, nil
}

// Head returns the commit that is checked out.
func (c Checkout) Head(ctx context.Context) (string, error) { return c.Resolve(ctx, "HEAD") }

// FullName gives a ref as refs/heads/main or the like, and "" for one that is a bare commit.
func (c Checkout) FullName(ctx context.Context, ref string) string {
	name, _ := c.text(ctx, "rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", ref)
	return name
}

// Uncommitted counts the paths that differ from HEAD or are untracked.
func (c Checkout) Uncommitted(ctx context.Context) (int, error) {
	status, err := c.text(ctx, "status", "--porcelain", "-z", "--no-renames")
	return strings.Count(status, "\x00"), err
}

// Limits names what HEAD uses that a workspace does not get.
func (c Checkout) Limits(ctx context.Context) (limits []string) {
	if _, err := c.text(ctx, "cat-file", "-e", "HEAD:.gitmodules"); err == nil {
		limits = append(limits, "submodules are empty folders in the workspace, and stay as they are in the result")
	}
	if attributes, _ := c.text(ctx, "cat-file", "-p", "HEAD:.gitattributes"); strings.Contains(attributes, "filter=lfs") {
		limits = append(limits, "Git LFS files are their pointers in the workspace, not their content")
	}
	return limits
}

// identity returns the user's git identity, or a stand-in for whichever part is not set.
func (c Checkout) identity(ctx context.Context) (name, email string) {
	name, _ = c.text(ctx, "config", "user.name")
	email, _ = c.text(ctx, "config", "user.email")
	return cmp.Or(os.Getenv("GIT_AUTHOR_NAME"), name, "Mosaic"), cmp.Or(os.Getenv("GIT_AUTHOR_EMAIL"), email, "mosaic@localhost")
}
