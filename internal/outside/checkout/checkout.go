// Package checkout reads a user's git checkout, and adds a branch to it or lands work on it when asked. The daemon
// only reads a checkout with it, and writes to a [Mirror] of its own. It is not API.
package checkout

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
)

// Checkout is one working tree.
type Checkout struct {
	Root string
	// Repository is the git folder that all its linked working trees share.
	Repository string
	// Folder is the current folder, from Root, and FoundAt was HEAD, if there is one. Only [Find] sets them.
	Folder, FoundAt string
	// gitDir is set for a submodule, which need not be checked out at Root.
	gitDir string
	// quarantine, if set, takes the objects that git writes, in place of the repository.
	quarantine string
	// env is added to git's environment.
	env []string
}

// ErrNone means that the current folder is not in a git working tree.
var ErrNone = errors.New(
	"this folder is not in a git checkout; go to one, or make one with `git init` and a first commit")

// Find returns the checkout that holds the current folder.
func Find(ctx context.Context) (Checkout, error) {
	// With no commit yet, git prints the rest and exits with 1.
	out, err := Checkout{}.text(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir",
		"--show-prefix", "--verify", "--quiet", "HEAD")
	if failed, ok := errors.AsType[*exec.ExitError](err); ok && failed.ExitCode() == 1 && out != "" {
		err = nil
	}
	if errors.Is(err, exec.ErrNotFound) {
		return Checkout{}, errors.New("git is not installed; install it with your system's package manager")
	}
	says := func(words string) bool { return err != nil && strings.Contains(err.Error(), words) }
	if says("not a git repository") || says("work tree") {
		return Checkout{}, ErrNone
	}
	root, rest, _ := strings.Cut(out, "\n")
	repository, rest, _ := strings.Cut(rest, "\n")
	folder, commit, _ := strings.Cut(rest, "\n")
	return Checkout{Root: root, Repository: repository, Folder: strings.TrimSuffix(folder, "/"), FoundAt: commit}, err
}

// NearestFolder returns the current folder if a commit has it, and otherwise the nearest above it that it has.
func (c Checkout) NearestFolder(ctx context.Context, commit string) string {
	for folder := c.Folder; folder != "" && folder != "."; folder = path.Dir(folder) {
		if kind, _ := c.text(ctx, "cat-file", "-t", commit+":"+folder); kind == "tree" { // it fails for what is absent
			return folder
		}
	}
	return ""
}

// invocation is one run of git.
type invocation struct {
	args     []string
	env      []string
	settings []string
	stdin    io.Reader
	stdout   io.Writer
}

// gitEnv has git read objects as they are stored, fetch none that a partial clone lacks, and leave the
// index alone when it only reads.
var gitEnv = []string{
	"GIT_NO_REPLACE_OBJECTS=1", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none", "GIT_OPTIONAL_LOCKS=0", "LC_ALL=C",
}

func (c Checkout) command(ctx context.Context, in invocation) *exec.Cmd {
	// A hook is the repository's own script, and would run on the host with an agent's files at hand.
	args := []string{"-c", "core.hooksPath=/dev/null"}
	// By default git flushes neither new objects nor refs, and a power cut would take a commit that the journal names.
	args = append(args, "-c", "core.fsync=all")
	for _, setting := range in.settings {
		args = append(args, "-c", setting)
	}
	if c.gitDir != "" {
		args = append(args, "--git-dir", c.gitDir, "--work-tree", c.Root)
	}
	cmd := exec.CommandContext(ctx, "git", append(args, in.args...)...)
	cmd.Env = slices.Concat(os.Environ(), gitEnv, c.env, in.env)
	if c.quarantine != "" {
		cmd.Env = append(cmd.Env, "GIT_OBJECT_DIRECTORY="+c.quarantine)
	}
	cmd.Dir = c.Root
	cmd.Stdin = in.stdin
	cmd.Stdout = in.stdout
	return cmd
}

func (c Checkout) run(ctx context.Context, in invocation) error {
	var complaint bytes.Buffer
	cmd := c.command(ctx, in)
	cmd.Stderr = &complaint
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

// words runs git, and splits what it prints at white space.
func (c Checkout) words(ctx context.Context, args ...string) ([]string, error) {
	out, err := c.text(ctx, args...)
	return strings.Fields(out), err
}

// fields splits output whose fields each end in NUL.
func fields(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 })
}

// ended makes input for git, with end after each item.
func ended(items []string, end string) io.Reader {
	return strings.NewReader(strings.Join(append(slices.Clip(items), ""), end))
}

// piped streams what write writes.
func piped(write func(io.Writer) error) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(write(writer)) }()
	return reader
}

// meanwhile starts work beside the caller's own, since each run of git mostly waits. The caller must call wait.
func meanwhile(work func() error) (wait func() error) {
	done := make(chan error, 1)
	go func() { done <- work() }()
	return func() error { return <-done }
}

// gitPath returns the place of a file of the git folder.
func (c Checkout) gitPath(ctx context.Context, name string) (string, error) {
	return c.text(ctx, "rev-parse", "--path-format=absolute", "--git-path", name)
}

// Qualify gives a name that only one remote has a branch for as that remote's, which is how `git switch`
// would take it. Any other name is returned as it is.
func (c Checkout) Qualify(ctx context.Context, ref string) (string, error) {
	if _, err := c.Resolve(ctx, ref); err == nil || ref == "HEAD" {
		return ref, err
	}
	remotes, _ := c.words(ctx, "remote") // if git cannot list them, the ref is simply not found
	var found []string
	for _, remote := range remotes {
		if _, err := c.Resolve(ctx, "refs/remotes/"+remote+"/"+ref); err == nil {
			found = append(found, remote+"/"+ref)
		}
	}
	switch len(found) {
	case 0:
		return ref, nil
	case 1:
		return found[0], nil
	}
	return "", fmt.Errorf("%q is on several remotes; name one of %s", ref, strings.Join(found, ", "))
}

// Resolve returns the commit that a ref names.
func (c Checkout) Resolve(ctx context.Context, ref string) (string, error) {
	commit, err := c.text(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if _, gone := os.Stat(c.Root); gone != nil {
		return "", gone
	}
	if err != nil && ref == "HEAD" {
		return "", errors.New(
			"this checkout has no commit yet, and work starts from one; " +
				"run `git add -A && git commit --allow-empty -m Start`")
	}
	if err != nil {
		return "", fmt.Errorf("%q names no commit in this checkout; check the name, or fetch it", ref)
	}
	return commit, nil
}

// Head returns the commit that is checked out.
func (c Checkout) Head(ctx context.Context) (string, error) { return c.Resolve(ctx, "HEAD") }

// FullName gives a ref as refs/heads/main or the like, and "" for one that is a bare commit.
func (c Checkout) FullName(ctx context.Context, ref string) string {
	// Git prints nothing for a ref that it does not know.
	name, _ := c.text(ctx, "rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", ref)
	return name
}
