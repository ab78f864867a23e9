package sandbox

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/mosaic-agents/mosaic/sandbox/internal/diskwatch"
)

// TmpPath is where a program finds its temporary files.
const TmpPath = "/tmp"

// watched returns the ceilings on a spec's disk, or nil if it has none.
func (s Spec) watched() *diskwatch.Config {
	var writable []string
	for _, mount := range s.Mounts {
		if mount.Writable {
			writable = append(writable, mount.Source)
		}
	}
	if s.Limits.DiskBytes == 0 || len(writable) == 0 {
		return nil
	}
	config := &diskwatch.Config{Dir: writable[0], Reserve: s.Limits.ReserveBytes}
	config.Quotas = []diskwatch.Quota{{Name: string(LimitDisk), Dirs: writable, Bytes: s.Limits.DiskBytes}}
	if s.Tmp != "" {
		config.Quotas = append(config.Quotas, diskwatch.Quota{
			Name:  string(LimitScratch),
			Dirs:  []string{s.Tmp},
			Bytes: cmp.Or(s.Limits.ScratchBytes, DefaultScratchBytes),
		})
	}
	return config
}

func limitOf(cause string) Limit {
	switch cause {
	case diskwatch.Reserve:
		return LimitReserve
	case diskwatch.Full:
		return LimitFullDisk
	}
	return Limit(cause)
}

// clearWay readies a lasting /tmp for a mount at target. An earlier program may have left anything there, and
// bubblewrap would follow a link with the daemon's rights.
func clearWay(tmp, target string) error {
	below, inTmp := strings.CutPrefix(path.Clean(target), TmpPath+"/")
	if tmp == "" || !inTmp {
		return nil
	}
	root, err := os.OpenRoot(tmp)
	if err != nil {
		return err
	}
	defer root.Close()
	at := ""
	for name := range strings.SplitSeq(below, "/") {
		at = path.Join(at, name)
		info, err := root.Lstat(at)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case !info.IsDir():
			return root.Remove(at)
		}
		if err := root.Chmod(at, 0o755); err != nil {
			return err
		}
	}
	return root.RemoveAll(below)
}
