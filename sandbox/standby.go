package sandbox

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Standby is a sandbox that was made before its program was known, since making one takes longer than all else that
// a short command needs. Call one of its methods, once.
type Standby struct {
	host   *Host
	cohort *Cohort
	shape  shape
}

// shape is all of a spec that is settled once its sandbox exists.
type shape struct {
	spec Spec
	// streams says which are there, and whether the two outputs are one.
	streams [4]bool
	// sources has the device and the inode behind each mount, since a path may lead elsewhere by now.
	sources [][2]uint64
}

func shapeOf(spec Spec) shape {
	s := shape{streams: [4]bool{spec.Stdin != nil, spec.Stdout != nil, spec.Stderr != nil, spec.sharesOutput()}}
	for _, mount := range append(slices.Clone(spec.Mounts), Mount{Source: spec.Tmp}) {
		var stat unix.Stat_t
		_ = unix.Stat(mount.Source, &stat) // one that is missing has zeros
		s.sources = append(s.sources, [2]uint64{stat.Dev, stat.Ino})
	}
	s.spec = withoutProgram(spec)
	return s
}

func withoutProgram(spec Spec) Spec {
	spec.Argv, spec.Env, spec.Script, spec.Dir = nil, nil, nil, ""
	spec.Stdin, spec.Stdout, spec.Stderr = nil, nil, nil
	spec.Limits.Wall = 0
	return spec
}

// StandBy makes another sandbox like a spec's. It returns nil for a spec whose sandbox is safe to make only while no
// program runs on its files.
func (h *Host) StandBy(ctx context.Context, like Spec) (*Standby, error) {
	if like.Channel != nil || like.MountsInChangeableFolder() {
		return nil, nil
	}
	standby := &Standby{host: h, shape: shapeOf(like)}
	// It keeps nothing of the last program's, and could start none.
	blank := withoutProgram(like)
	blank.Argv = []string{"/nonexistent"}
	if like.Stdin != nil {
		blank.Stdin = strings.NewReader("")
	}
	if like.Stdout != nil {
		blank.Stdout = io.MultiWriter()
	}
	if like.sharesOutput() {
		blank.Stderr = blank.Stdout
	} else if like.Stderr != nil {
		blank.Stderr = io.MultiWriter()
	}
	var err error
	if standby.cohort, err = h.Prepare(ctx, blank); err != nil {
		return nil, err
	}
	return standby, nil
}

// MountsInChangeableFolder reports whether a running program could put a link in the way of one of a spec's mounts.
func (s Spec) MountsInChangeableFolder() bool {
	changeable := []string{WorkspacePath, HomePath}
	if s.Tmp != "" {
		changeable = append(changeable, TmpPath)
	}
	targets := slices.Clone(s.Scratch)
	for _, mount := range s.Mounts {
		targets = append(targets, mount.Target)
		if mount.Writable {
			changeable = append(changeable, mount.Target)
		}
	}
	for _, file := range s.Files {
		targets = append(targets, file.Target)
	}
	return slices.ContainsFunc(targets, func(target string) bool {
		isAbove := func(dir string) bool { return strings.HasPrefix(filepath.Clean(target), filepath.Clean(dir)+"/") }
		return slices.ContainsFunc(changeable, isAbove)
	})
}

// Take returns the cohort that [Host.Prepare] would for a spec. If the standby is not that, it is dismissed, and the
// result is nil.
func (s *Standby) Take(spec Spec) *Cohort {
	fits := spec.validate() == nil && reflect.DeepEqual(shapeOf(spec), s.shape)
	select {
	case <-s.cohort.decided: // it has ended
		fits = false
	default:
	}
	if fits && spec.Tmp != "" {
		fits = os.Chmod(spec.Tmp, os.ModeSticky|0o777) == nil
	}
	if !fits || s.cohort.assign(s.host, spec) != nil {
		s.Dismiss()
		return nil
	}
	return s.cohort
}

// Dismiss ends a standby. Its gate was never opened, so nothing hangs on a proof that it is gone.
func (s *Standby) Dismiss() {
	s.cohort.Kill()
	_, _, _ = s.cohort.Wait()
}
