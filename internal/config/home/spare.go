package home

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/internal/basics/diskroom"
)

// The spare is a file that holds room on the disk, for when something else has filled it. Even a request that only
// looks is recorded, so without room the owner could neither see what is wrong nor free anything.
const (
	// spareBytes is its size, but for a tiny disk, of which it takes a tenth.
	spareBytes = 32 << 20
	// requestBytes is enough for a request and what follows from it, and startBytes for a daemon's start.
	requestBytes = 3 << 20
	startBytes   = 8 << 20
)

func (h Home) spareFile() string { return filepath.Join(h.Data, "spare", "room") }

// FreeBytes is what is left on the data root's disk, or -1 if that is not known.
func (h Home) FreeBytes() int64 {
	free, _ := h.measure()
	return free
}

func (h Home) measure() (free, size int64) {
	room, known := diskroom.Of(h.Data)
	if !known {
		return -1, 0
	}
	return room.Free, room.Size
}

// MakeRoom gives up enough of the spare for one request if the disk is full. Once more than reserve is free again,
// it takes all of it back. If it can do neither, the request that follows says what is wrong.
func (h Home) MakeRoom(reserve int64) {
	free, size := h.measure()
	h.release(requestBytes, free)
	whole := min(spareBytes, size/10)
	if lacking := whole - h.spareSize(); lacking > 0 && free > reserve+lacking+startBytes {
		_ = h.fillSpare(whole)
	}
}

func (h Home) spareSize() int64 {
	info, err := os.Stat(h.spareFile())
	if err != nil {
		return 0
	}
	return info.Size()
}

func (h Home) release(wanted, free int64) {
	if free < 0 || free >= wanted {
		return
	}
	file, err := os.OpenFile(h.spareFile(), os.O_WRONLY, 0)
	if err != nil {
		return
	}
	defer file.Close()
	if file.Truncate(max(h.spareSize()-(wanted-free), 0)) == nil {
		_ = file.Sync() // some file systems free the blocks only then
	}
}

func (h Home) fillSpare(size int64) error {
	if err := os.MkdirAll(filepath.Dir(h.spareFile()), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(h.spareFile(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Fallocate(int(file.Fd()), 0, 0, size)
}
