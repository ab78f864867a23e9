package objects

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Sweep removes every object that keep does not hold. No batch may be open, or about to be relied on.
func (s *Store) Sweep(keep map[string]bool) error {
	return filepath.WalkDir(s.objects, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || keep[algorithm+filepath.Base(filepath.Dir(path))+entry.Name()] {
			return err
		}
		return os.Remove(path)
	})
}
