package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/sandbox"
)

// gitEnv keeps git from reading any settings but the repository's.
var gitEnv = []string{
	"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=/tmp", "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1",
}

// gitError is a script that ran and failed.
type gitError struct {
	code   int
	stderr string
}

func (e *gitError) Error() string {
	return fmt.Sprintf("git ended with status %d: %s", e.code, e.stderr)
}

// Is lets a caller tell a full disk, which git reports only in words, from a fault in the repository.
func (e *gitError) Is(target error) bool {
	return target == unix.ENOSPC && strings.Contains(strings.ToLower(e.stderr), unix.ENOSPC.Error())
}

// runGit runs a fixed shell script in a sandbox with dir as its workspace, and returns its output.
// Values reach the script only as arguments.
func (w *Workspace) runGit(ctx context.Context, dir string, stdin io.Reader, script string, args ...string) (string, error) {
	var stdout strings.Builder
	stderr := sandbox.NewCapture(4 << 10)
	exit, err := w.host.Run(ctx, sandbox.Spec{
		Argv: append([]string{"/bin/sh", "-euc", script, "sh"}, args...), Env: gitEnv, Dir: sandbox.WorkspacePath,
		System: true, Mounts: []sandbox.Mount{{Source: dir, Target: sandbox.WorkspacePath, Writable: true}},
		Stdin: stdin, Stdout: &stdout, Stderr: stderr,
	})
	switch {
	case err != nil:
		return "", err
	case exit.Code == 127:
		return "", &sandbox.UnsupportedError{Problem: "git is not in /usr/bin or /usr/local/bin", Fix: "install your distribution's git package"}
	case exit.Code != 0:
		return "", &gitError{exit.Code, strings.TrimSpace(string(stderr.Head()) + string(stderr.Tail()))}
	}
	return stdout.String(), nil
}

// failedWith returns what git said, if err is a script that exited with code.
func failedWith(err error, code int) (string, bool) {
	if failure, ok := errors.AsType[*gitError](err); ok && failure.code == code {
		return failure.stderr, true
	}
	return "", false
}
