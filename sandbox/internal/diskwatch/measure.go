package diskwatch

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// clockTick is how far a file's time may lag behind the clock.
const clockTick = 10 * time.Millisecond

// changedSince adds up the room taken by what has changed in some folders since a time. It follows no link.
func changedSince(ctx context.Context, since time.Time, dirs []string) (bytes int64) {
	const leastBytes = 4 << 10
	after := since.Add(-clockTick).UnixNano()
	linked := map[uint64]bool{}
	visit := func(_ string, entry fs.DirEntry, unreadable error) error {
		if unreadable != nil {
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return nil // it has gone
		}
		stat := info.Sys().(*syscall.Stat_t)
		if stat.Ctim.Nano() >= after && !linked[stat.Ino] {
			bytes += max(stat.Blocks*512, leastBytes)
			if stat.Nlink > 1 {
				linked[stat.Ino] = true
			}
		}
		return ctx.Err()
	}
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, visit) // only ctx ends it early
	}
	return bytes
}

// writtenBy adds up what the processes below pid, and the children that they have waited for, have written.
func writtenBy(pid int) (bytes int64) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid)) // the pattern is valid
	for _, list := range lists {
		children, _ := os.ReadFile(list) // a thread that has gone has none
		for _, name := range strings.Fields(string(children)) {
			if child, err := strconv.Atoi(name); err == nil {
				bytes += writtenByOne(child) + writtenBy(child)
			}
		}
	}
	return bytes
}

// writtenByOne takes the larger of two counts: some file systems keep none of pages, and the other misses mapped files.
func writtenByOne(pid int) (bytes int64) {
	counts, _ := os.ReadFile(fmt.Sprintf("/proc/%d/io", pid)) // a process that has gone has none
	for line := range strings.Lines(string(counts)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		if n, err := strconv.ParseInt(value, 10, 64); err == nil && (name == "wchar" || name == "write_bytes") {
			bytes = max(bytes, n)
		}
	}
	return bytes
}
