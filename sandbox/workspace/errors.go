package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/internal/basics/objects"
	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/nofollow"
)

// Errors to test for with errors.Is, beside fs.ErrNotExist and fs.ErrPermission.
var (
	ErrOutside      = errors.New("the path leads outside the workspace")
	ErrConflict     = errors.New("the file is not as expected; read it again")
	ErrNotRegular   = nofollow.ErrNotRegular
	ErrIsDirectory  = errors.New("is a directory")
	ErrNotDirectory = errors.New("not a directory")
	ErrTooLarge     = errors.New("too large")
	ErrPattern      = errors.New("bad pattern")
	// ErrUnsubmittable means that git cannot hold what is in the workspace. The agent can fix it.
	ErrUnsubmittable = errors.New("cannot be submitted")
	// ErrCorrupt means that the store has lost or damaged an object.
	ErrCorrupt = objects.ErrCorrupt
)

// at names the workspace path that err is about. It returns nil for nil.
func at(path string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, unix.EISDIR):
		err = ErrIsDirectory
	case errors.Is(err, unix.ENOTDIR):
		err = ErrNotDirectory
	}
	return fmt.Errorf("%q: %w", cmp.Or(path, "."), err)
}

// redacted is an error that an agent may read: its text names no host path.
type redacted struct {
	text  string
	cause error
}

func (r *redacted) Error() string { return r.text }
func (r *redacted) Unwrap() error { return r.cause }

// redact is deferred by every exported method that touches the workspace's or the store's own files.
func (f folder) redact(err *error) {
	if *err != nil {
		*err = &redacted{
			strings.NewReplacer(f.store.dir, "<store>", f.dir, "<workspace>").Replace((*err).Error()),
			*err,
		}
	}
}
