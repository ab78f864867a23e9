package workspace

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/internal/basics/diskroom"
	"github.com/mosaic-agents/mosaic/sandbox"
)

// gitEnv keeps git from reading any settings but the repository's, and from fetching.
var gitEnv = []string{
	"HOME=/tmp", "LC_ALL=C",
	"GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_NO_LAZY_FETCH=1",
	// Git 3 would keep refs in a table, which the git libraries in many build tools cannot read.
	"GIT_DEFAULT_REF_FORMAT=files",
	"GIT_CONFIG_COUNT=2",
	// What must last is flushed when a snapshot takes it.
	"GIT_CONFIG_KEY_0=core.fsync", "GIT_CONFIG_VALUE_0=none",
	// A large checkout uses every processor.
	"GIT_CONFIG_KEY_1=checkout.workers", "GIT_CONFIG_VALUE_1=0",
}

//go:embed scripts/*.sh
var scripts embed.FS

// script joins files of the scripts folder, which the program always has.
func script(names ...string) (text string) {
	for _, name := range names {
		content, _ := scripts.ReadFile("scripts/" + name + ".sh") // they are embedded
		text += string(content)
	}
	return text
}

// apart runs a script in a shell of its own, so that another can follow it in the same sandbox. Starting a sandbox
// costs more than most scripts do.
func apart(text string) string { return "(\n" + text + ")\n" }

// The exit statuses to which the scripts give a meaning.
const (
	statusRefused  = 3
	statusTooLarge = 4
	statusNoLFS    = 5
	statusOldGit   = 6
	statusNoGit    = 127
)

var unsupported = map[int]*sandbox.UnsupportedError{
	statusNoGit: {
		Problem: "no git on the daemon's PATH runs in a sandbox",
		Fix:     "install your distribution's git package",
	},
	statusNoLFS: {
		Problem: "the repository uses Git LFS, and no git-lfs on the daemon's PATH runs in a sandbox",
		Fix:     "install your distribution's git-lfs package",
	},
	statusOldGit: {Problem: "merging work needs git 2.38 or later", Fix: "upgrade git"},
}

// gitTime ends a git that waits on something which a command left in its way.
const gitTime = 30 * time.Minute

// gitError is a script that ran and failed.
type gitError struct {
	code   int
	stderr string
	// diskFull means that there was no room left when it failed. Git does not always say so.
	diskFull bool
}

func (e *gitError) Error() string {
	return fmt.Sprintf("git ended with status %d: %s", e.code, e.stderr)
}

// Is lets a caller tell a full disk from a fault in the repository.
func (e *gitError) Is(target error) bool {
	return target == unix.ENOSPC && (e.diskFull || strings.Contains(strings.ToLower(e.stderr), unix.ENOSPC.Error()))
}

// vars are a script's variables, which are the only way that a value reaches it.
type vars map[string]string

// gitRun is one run of a fixed shell script, in a sandbox that shows the workspace's files.
type gitRun struct {
	script string
	vars   vars
	stdin  io.Reader
	// stdout, if set, takes what the script prints.
	stdout io.Writer
	// dir is the folder of the workspace in which it starts.
	dir string
	// writes is only for files that no agent has touched, or whose .git is thrown away with them.
	writes bool
	// builderDir is a host folder that it may write to, as builderPath.
	builderDir string
	// handover, if set, has the sandbox of the next run like this one made while this one is under way.
	handover *handover
}

// git returns what a script prints.
func (f folder) git(ctx context.Context, run gitRun) (string, error) {
	var stdout strings.Builder
	stderr := sandbox.NewCapture(4 << 10)
	spec := sandbox.Spec{
		Argv: []string{"/bin/sh", "-euc", run.script}, Dir: path.Join(sandbox.WorkspacePath, run.dir),
		System: true, Limits: sandbox.Limits{Wall: gitTime},
		Mounts: []sandbox.Mount{{Source: f.Files(), Target: sandbox.WorkspacePath, Writable: run.writes}},
		Stdin:  run.stdin, Stdout: &stdout, Stderr: stderr,
	}
	if run.stdout != nil {
		spec.Stdout = run.stdout
	}
	git := whichGit(f.host)
	spec.Mounts = append(slices.Clone(git.mounts), spec.Mounts...)
	spec.Env = append([]string{"PATH=" + git.path}, gitEnv...)
	for name, value := range run.vars {
		spec.Env = append(spec.Env, name+"="+value)
	}
	if run.builderDir != "" {
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: run.builderDir, Target: builderPath, Writable: true})
	}
	exit, err := run.handover.run(ctx, f.host, spec)
	switch {
	case err != nil:
		return "", err
	case unsupported[exit.Code] != nil:
		return "", unsupported[exit.Code]
	case exit.Code != 0 || exit.Signal != 0:
		said := strings.TrimSpace(string(stderr.Head()) + string(stderr.Tail()))
		return "", &gitError{code: cmp.Or(exit.Code, 128+exit.Signal), stderr: said, diskFull: diskroom.IsFull(f.Files())}
	}
	return stdout.String(), nil
}

// failedWith returns what git said, if err is a script that exited with code for another cause than a full disk.
func failedWith(err error, code int) (string, bool) {
	failure, ok := errors.AsType[*gitError](err)
	if !ok || failure.code != code || errors.Is(err, unix.ENOSPC) {
		return "", false
	}
	return failure.stderr, true
}

// fields splits output whose fields each end in NUL.
func fields(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 })
}

// twoLists splits output that has an empty field between two lists of fields.
func twoLists(output string) (first, second []string) {
	before, after, _ := strings.Cut("\x00"+output, "\x00\x00")
	return fields(before), fields(after)
}
