package checkout

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/internal/basics/durable"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Lock is the right to land in a repository. The kernel holds it, so no crash leaves it behind.
type Lock struct {
	checkout Checkout
	folder   *os.File
	// gitDir is the working tree's own, and refTable means that its refs are not files.
	gitDir   string
	refTable bool
}

// lockPatience is how often a landing that waits for another looks again.
const lockPatience = 50 * time.Millisecond

// Lock takes the lock, and calls waiting first if another landing has it.
func (c Checkout) Lock(ctx context.Context, waiting func()) (l *Lock, err error) {
	l = &Lock{checkout: c}
	if l.gitDir, err = c.text(ctx, "rev-parse", "--absolute-git-dir"); err != nil {
		return nil, err
	}
	_, absent := os.Stat(filepath.Join(c.Repository, "reftable"))
	l.refTable = absent == nil
	if l.folder, err = os.Open(c.Repository); err != nil {
		return nil, err
	}
	// A file system that has no such locks gives another error. Git's own checks then keep two landings apart.
	for first := true; errors.Is(l.try(), syscall.EWOULDBLOCK); first = false {
		if first {
			waiting()
		}
		select {
		case <-ctx.Done():
			l.Release()
			return nil, ctx.Err()
		case <-time.After(lockPatience):
		}
	}
	return l, nil
}

func (l *Lock) try() error { return syscall.Flock(int(l.folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) }

// Release lets the next landing go, even if a program that git started still has the folder open.
func (l *Lock) Release() {
	_ = syscall.Flock(int(l.folder.Fd()), syscall.LOCK_UN) // closing it does the same in all but that case
	l.folder.Close()
}

// ErrMoved means that the branch is no longer where it was, or no longer checked out.
var ErrMoved = errors.New("the branch has moved")

// marker is the file that names both commits while the working tree is on its way from one to the other.
func (l *Lock) marker() string { return filepath.Join(l.gitDir, "MOSAIC_LANDING") }

// Advance fast-forwards the branch, with its index and its files. If it fails, they are as they were.
func (l *Lock) Advance(ctx context.Context, from Target, to string) error {
	ctx = context.WithoutCancel(ctx)
	if err := l.stillAt(ctx, from); err != nil {
		return err
	}
	// Git would bring back a file that the user has just deleted, and the undoing below must find only git's work.
	uncommitted, err := l.checkout.Files().Uncommitted(ctx)
	if err != nil {
		return err
	}
	endangered, err := l.checkout.Files().Endangered(ctx, uncommitted, from.Commit, to)
	if err != nil {
		return err
	}
	if endangered != nil {
		return ErrMoved
	}
	if err := durable.WriteFile(l.marker(), []byte(from.Commit+" "+to+"\n"), 0o644); err != nil {
		return err
	}
	crashpoint.At("land.marked")
	said, failure := l.merge(ctx, to)
	crashpoint.At("land.moved")
	if failure == nil {
		return os.Remove(l.marker())
	}
	if err := errors.Join(l.stillAt(ctx, from), l.Mend(ctx)); err != nil {
		return err
	}
	return schemas.Refuse(schemas.ReasonUnsafeReplacement, "git would not move %s, which is as it was: %s",
		from.Branch, said)
}

func (l *Lock) stillAt(ctx context.Context, was Target) error {
	now, err := l.Ready(ctx)
	if err == nil && now != was {
		return ErrMoved
	}
	return err
}

// merge has git finish even if this process is killed or its terminal closes. So git gets a session of its own and
// no pipe, and it shares the lock, for which the next landing then waits.
func (l *Lock) merge(ctx context.Context, to string) (said string, err error) {
	output, err := os.CreateTemp("", "mosaic-merge")
	if err != nil {
		return err.Error(), err
	}
	defer output.Close()
	_ = os.Remove(output.Name()) // at worst it stays in the folder for temporary files
	cmd := l.checkout.command(ctx, invocation{
		args: []string{
			"merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore",
			"--no-verify-signatures", to,
		},
		// Each of these would leave a process behind.
		settings: []string{"maintenance.auto=false", "gc.auto=0", "core.fsmonitor=false"},
		env:      []string{"GIT_REFLOG_ACTION=mosaic task land"},
		stdout:   output,
	})
	cmd.Stderr = output
	cmd.ExtraFiles = []*os.File{l.folder}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err = cmd.Run()
	text, _ := io.ReadAll(io.NewSectionReader(output, 0, 16<<10)) // the status says enough without it
	return strings.TrimSpace(string(text)), err
}
