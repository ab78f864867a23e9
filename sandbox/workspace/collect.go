package workspace

import (
	"context"
	"errors"
	"math"
)

// Collect removes every object that none of the snapshots needs. If one of them cannot be read, nothing
// is removed. What the wanted ones need stays too, as far as it is still there.
// The caller excludes all that writes to the store, and then has each open workspace
// [Snapshots.Forget] what it believed to be stored.
func (s *Store) Collect(ctx context.Context, snapshots []string, wanted ...string) error {
	// A file can have the bytes of a directory object, so being kept does not mean having been read.
	sweeper := s.objects.Sweeper()
	read := map[string]bool{"": true}
	var mark func(directory string) error
	mark = func(directory string) error {
		if read[directory] {
			return nil
		}
		read[directory] = true
		nodes, err := s.tree(directory)
		if err != nil {
			return err
		}
		if err := sweeper.Keep(directory, math.MaxInt64); err != nil {
			return err
		}
		for _, n := range nodes {
			if n.Type == TypeFile && n.Stored {
				err = sweeper.Keep(n.Digest, n.Size)
			} else {
				err = mark(n.children())
			}
			if err != nil {
				return err
			}
		}
		return ctx.Err()
	}
	for _, snapshot := range snapshots {
		if err := mark(snapshot); err != nil {
			return err
		}
	}
	for _, snapshot := range wanted {
		if err := mark(snapshot); err != nil && !errors.Is(err, ErrCorrupt) {
			return err
		}
	}
	return sweeper.Sweep()
}
