package supervisor

import (
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// FreeBytes is the room left on the disk that holds the data.
func (s *Supervisor) FreeBytes() int64 {
	var disk unix.Statfs_t
	_ = unix.Statfs(s.DataDir, &disk) // a disk that does not answer has none
	return int64(disk.Bavail) * disk.Bsize
}

// UsedBytes measures the data by its top folders, and the files beside them as "journal". It follows no link.
func (s *Supervisor) UsedBytes() map[string]int64 {
	used := map[string]int64{}
	_ = fs.WalkDir(os.DirFS(s.DataDir), ".", func(name string, entry fs.DirEntry, unreadable error) error {
		if unreadable != nil || entry.IsDir() {
			return nil // what has gone meanwhile takes no room
		}
		if info, err := entry.Info(); err == nil {
			folder, _, nested := strings.Cut(name, "/")
			used[map[bool]string{true: folder, false: "journal"}[nested]] += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return nil
	})
	return used
}
