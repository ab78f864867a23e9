// Package diskwatch stops a program that takes too much of a disk. It is not API.
//
// Quotas need root and a file system that was prepared for them, so it polls. Asking how much is free costs
// microseconds, and it looks closer only when enough has gone for a ceiling to be in doubt.
package diskwatch

import (
	"context"
	"sync"
	"time"

	"github.com/mosaic-agents/mosaic/internal/basics/diskroom"
)

// Config says what a program may take.
type Config struct {
	// Dir is any folder on the disk, and Reserve what must stay free there.
	Dir     string
	Reserve int64
	Quotas  []Quota
}

// Quota bounds what a program writes to some folders.
type Quota struct {
	Name  string
	Dirs  []string
	Bytes int64
}

const (
	// Reserve is the cause of a stop that no quota called for.
	Reserve = "reserve"
	// Full is the likely cause of a failure while something else had filled the disk.
	Full = "full"
)

const (
	// fastestWriter, in bytes a second, decides how soon to look again.
	fastestWriter = 2 << 30
	shortestPause = 5 * time.Millisecond
	longestPause  = 250 * time.Millisecond
	// widestMargin is how far above the reserve a writer is stopped, to allow for a look that comes late.
	widestMargin = 256 << 20
	// step is the least loss of room that is looked into.
	step = 1 << 20
)

// Watch watches one program and all that it starts.
type Watch struct {
	config Config
	pid    int
	kill   func()
	began  time.Time
	ctx    context.Context
	cancel context.CancelFunc
	walks  sync.WaitGroup

	mu    sync.Mutex
	timer *time.Timer
	cause string
	// last is the room at the last look, and most the most at any. lost adds up every fall between two looks.
	last, most, lost int64
	// ranOut means that a look found no room at all.
	ranOut bool
	// sample is from the last time that the program's own writing was looked into.
	sample sample
	quotas []quota
}

type sample struct {
	at            time.Time
	lost, written int64
}

type quota struct {
	Quota
	// due is the loss at which it could be passed, and so has to be measured.
	due     int64
	walking bool
}

// Start watches the process pid and those below it, until Finish. It calls kill if they pass a ceiling.
func Start(config Config, pid int, kill func()) *Watch {
	w := &Watch{config: config, pid: pid, kill: kill, began: time.Now()}
	w.ctx, w.cancel = context.WithCancel(context.Background())
	w.sample.at = w.began
	for _, q := range config.Quotas {
		w.quotas = append(w.quotas, quota{Quota: q, due: q.Bytes})
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(w.pause(w.look()), w.tick)
	return w
}

// Finish names the quota that the program passed, or Reserve or Full, or returns "". The program must be gone.
// One that came near the reserve and succeeded has done no harm, so only one that failed is told of that.
func (w *Watch) Finish(failed bool) (cause string) {
	if w == nil {
		return ""
	}
	w.cancel()
	w.mu.Lock()
	w.timer.Stop()
	w.mu.Unlock()
	w.walks.Wait()

	w.mu.Lock()
	defer w.mu.Unlock()
	ctx := context.Background()
	floor := w.look()
	if failed && w.ranOut && !w.tookMostOfTheRoom(ctx) {
		return Full
	}
	if w.cause != "" {
		return w.cause
	}
	for _, q := range w.quotas {
		if w.lost >= q.due && changedSince(ctx, w.began, q.Dirs) > q.Bytes {
			return q.Name
		}
	}
	if failed && w.last < floor && changedSince(ctx, w.began, w.dirs()) >= step {
		return Reserve
	}
	return ""
}

func (w *Watch) tookMostOfTheRoom(ctx context.Context) bool {
	took := max(w.sample.written, changedSince(ctx, w.began, w.dirs()))
	return took > max(w.most/2, step)
}

// look notes the room that there is now, and returns the least that the program may leave.
func (w *Watch) look() (floor int64) {
	disk, known := diskroom.Of(w.config.Dir)
	if !known {
		return 0
	}
	room := disk.Usable
	w.lost += max(w.last-room, 0)
	w.last = room
	w.ranOut = w.ranOut || room < step
	w.most = max(w.most, room)
	spare := w.most - w.config.Reserve
	if spare < 2*step {
		return w.most - step // it may still clean up
	}
	return w.config.Reserve + min(widestMargin, disk.Size/8, spare/2)
}

func (w *Watch) pause(floor int64) time.Duration {
	headroom := w.last - floor
	for _, q := range w.quotas {
		headroom = min(headroom, q.due-w.lost)
	}
	pause := time.Duration(float64(headroom) / fastestWriter * float64(time.Second))
	return min(max(pause, shortestPause), longestPause)
}

func (w *Watch) tick() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ctx.Err() != nil {
		return
	}
	floor := w.look()
	if w.lost-w.sample.lost >= step && w.isFilling(w.last < floor) {
		w.stop(Reserve)
		return
	}
	for i := range w.quotas {
		if q := &w.quotas[i]; w.lost >= q.due && !q.walking {
			w.measure(q)
		}
	}
	w.timer.Reset(w.pause(floor))
}

// isFilling takes a sample, and reports whether the disk is low and this program had a part in its latest loss.
// One that only runs while another fills the disk is left alone.
func (w *Watch) isFilling(low bool) bool {
	before := w.sample
	w.sample = sample{at: time.Now(), lost: w.lost, written: writtenBy(w.pid)}
	if !low {
		return false
	}
	share := min((w.lost-before.lost)/32, step/4)
	// The kernel's count is quick and has deleted files, but misses empty files and processes that were orphaned.
	return w.sample.written-before.written >= share || changedSince(w.ctx, before.at, w.dirs()) >= share
}

// measure walks a quota's folders in the background, so that the reserve is watched meanwhile.
func (w *Watch) measure(q *quota) {
	q.walking = true
	lost := w.lost
	w.walks.Go(func() {
		used := changedSince(w.ctx, w.began, q.Dirs)
		w.mu.Lock()
		defer w.mu.Unlock()
		q.walking = false
		if used > q.Bytes {
			w.stop(q.Name)
		} else if w.ctx.Err() == nil {
			q.due = lost + max(q.Bytes-used, q.Bytes/64)
		}
	})
}

func (w *Watch) stop(cause string) {
	if w.cause == "" {
		w.cause = cause
		w.kill()
	}
}

func (w *Watch) dirs() (all []string) {
	for _, q := range w.quotas {
		all = append(all, q.Dirs...)
	}
	return all
}
