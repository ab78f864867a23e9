// Package diskroom measures what is free on a disk, and says when it counts as full. It is not API.
package diskroom

import "golang.org/x/sys/unix"

// Least is the room below which a disk counts as full, however small its reserve.
const Least = 16 << 20

// inodeBytes is what a free inode counts for, since a disk that has none is as full as one with no blocks.
const inodeBytes = 16 << 10

// Room is a disk's, in bytes.
type Room struct {
	Free, Size int64
	// Usable is less than Free where inodes would run out first.
	Usable int64
}

// Of measures the disk that holds a folder. Some file systems do not say.
func Of(dir string) (room Room, known bool) {
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) != nil || disk.Blocks == 0 {
		return Room{}, false
	}
	room.Size = int64(disk.Blocks) * disk.Bsize
	room.Free = int64(disk.Bavail) * disk.Bsize
	room.Usable = room.Free
	if disk.Files > 0 && disk.Ffree < uint64(room.Free/inodeBytes) {
		room.Usable = int64(disk.Ffree) * inodeBytes
	}
	return room, true
}

// IsFull reports whether a folder's disk has so little room that any work there may fail, and in any way.
func IsFull(dir string) bool {
	room, known := Of(dir)
	return known && room.Usable < Least
}
