package workspace

import (
	"sync"
	"time"

	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/watch"
)

// Snapshots takes a workspace's snapshots, and returns its files to one. It remembers enough to read only what changed.
type Snapshots struct {
	folder

	mu     sync.Mutex
	memory memory
	expiry *time.Timer
}

// memory is what a workspace can work out again. It is never on disk, so no crash can make it lie.
type memory struct {
	index *index
	known knowledge
	// watcher has seen all that happened to the files since index was made.
	watcher *watch.Watcher
	vouched Digests
}

// memoryLife is how long an idle workspace keeps its memory.
const memoryLife = 30 * time.Minute

// recall returns the workspace's memory after applying update, if any, and extends its life.
func (sn *Snapshots) recall(update func(*memory)) memory {
	sn.mu.Lock()
	defer sn.mu.Unlock()
	if update != nil {
		update(&sn.memory)
	}
	if sn.expiry == nil {
		sn.expiry = time.AfterFunc(memoryLife, sn.Forget)
	}
	sn.expiry.Reset(memoryLife)
	return sn.memory
}

// Forget drops what the workspace remembers of its files, so that the next snapshot reads them all.
func (sn *Snapshots) Forget() {
	sn.mu.Lock()
	defer sn.mu.Unlock()
	if sn.expiry != nil {
		sn.expiry.Stop()
	}
	sn.memory.watcher.GiveUp()
	sn.memory = memory{}
	sn.expiry = nil
}
