// Package warm keeps warm layers: what a set-up and a baseline left in the home, and in files that git ignores. Each
// workspace and each checked copy is lent a private copy of one, and nothing flows back. It knows no journal, and is
// not API.
//
// A repository's own programs wrote a layer, so nothing here follows a link in one.
package warm

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/mosaic-agents/mosaic/internal/basics/durable"
	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/nofollow"
)

const (
	// layersPerKey is how many layers with one key stay, the most recently used first.
	layersPerKey = 4
	// flushAfter is when the kernel has written most of a layer by itself, so that flushing it holds nothing up.
	flushAfter = time.Minute
)

// Config is what a store works with.
type Config struct {
	Dir    string
	BootID string
	// Bound is how much of the disk the layers may take, and Room says how much of it may still be taken.
	Bound int64
	Room  func() int64
	// Background starts work that nobody waits for. Its context ends at shutdown, after which it starts nothing.
	Background func(work func(context.Context) error) (ended <-chan struct{})
}

// Store holds the layers of every project. It is safe for concurrent use.
type Store struct {
	config Config

	mu sync.Mutex
	// layers come in the order of their last use, the latest first.
	layers []*layer
}

// layer is a folder with a record and, unless the baseline left nothing, content that never changes.
type layer struct {
	dir    string
	record record
	// suspected means that the checks are being run without its outputs, to see whether those made them fail.
	suspected bool
	spare     *spare
}

func (l *layer) content() string { return filepath.Join(l.dir, "content") }

// record is what is known of a layer.
type record struct {
	Lineage
	Baseline
	// Whole means that its outputs are all that the set-up and the checks left.
	Whole bool `json:"whole"`
	// Trust says how the checks have done on its outputs.
	Trust trust `json:"trust"`
	// Seal is that of its content, and is empty if it has none.
	Seal  string `json:"seal"`
	Bytes int64  `json:"bytes"`
	// Sources is the digest of its list of sources.
	Sources [sha256.Size]byte `json:"sources"`
	// UnflushedIn is the boot with which it is lost, until it has been flushed.
	UnflushedIn string `json:"unflushedIn"`
}

type trust string

const (
	untried trust = ""
	// repeats means that the checks have passed on the outputs of an earlier run.
	repeats trust = "repeats"
	// misleads means that they have failed on those, and passed without them.
	misleads trust = "misleads"
)

// Open reads the layers that are there, and clears away what an earlier process left half done.
func Open(config Config) (*Store, error) {
	s := &Store{config: config}
	if err := errors.Join(os.MkdirAll(s.path("layers"), 0o700), os.MkdirAll(s.path("scratch"), 0o700)); err != nil {
		return nil, err
	}
	left, err := os.ReadDir(s.path("scratch"))
	for _, entry := range left {
		s.Discard(s.path("scratch", entry.Name()))
	}
	entries, unlisted := os.ReadDir(s.path("layers"))
	usedAt := map[*layer]time.Time{}
	for _, entry := range entries {
		l := &layer{dir: s.path("layers", entry.Name())}
		info, unknown := entry.Info()
		if unknown != nil || l.load() != nil || l.record.UnflushedIn != "" && l.record.UnflushedIn != config.BootID {
			s.Discard(l.dir)
			continue
		}
		usedAt[l] = info.ModTime()
		s.layers = append(s.layers, l)
	}
	slices.SortFunc(s.layers, func(a, b *layer) int { return usedAt[b].Compare(usedAt[a]) })
	s.trim()
	for _, l := range s.layers {
		s.flushLater(l)
	}
	return s, errors.Join(err, unlisted)
}

func (s *Store) path(names ...string) string {
	return filepath.Join(append([]string{s.config.Dir}, names...)...)
}

// scratch names a folder that the next process removes.
func (s *Store) scratch() string { return s.path("scratch", rand.Text()) }

// Discard takes a folder on the store's file system away at once, and deletes it in the background.
func (s *Store) Discard(dir string) {
	doomed := s.scratch()
	if os.Rename(dir, doomed) == nil {
		s.config.Background(func(context.Context) error { return nofollow.RemoveAll(doomed) })
	}
}

func (l *layer) load() error {
	data, err := os.ReadFile(filepath.Join(l.dir, "record.json"))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, &l.record)
}

// save flushes nothing: a record that a power cut has torn costs only its layer.
func (l *layer) save() error {
	data, err := json.Marshal(l.record)
	if err != nil {
		return err
	}
	next := filepath.Join(l.dir, "record.next")
	if err := os.WriteFile(next, data, 0o600); err != nil {
		return err
	}
	return os.Rename(next, filepath.Join(l.dir, "record.json"))
}

// revise changes the record of a layer, unless that has been dropped.
func (s *Store) revise(l *layer, change func(*record)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.layers, l) {
		return nil
	}
	change(&l.record)
	return l.save()
}

// flushLater lets a layer outlast this boot.
func (s *Store) flushLater(l *layer) {
	if l.record.UnflushedIn == "" {
		return
	}
	s.config.Background(func(ctx context.Context) error {
		select {
		case <-time.After(flushAfter):
			return s.flush(l)
		case <-ctx.Done():
			return nil
		}
	})
}

func (s *Store) flush(l *layer) error {
	if err := durable.SyncFileSystem(s.config.Dir); err != nil {
		return err
	}
	return s.revise(l, func(r *record) { r.UnflushedIn = "" })
}

// use makes a layer the last to be dropped. The caller holds the lock.
func (s *Store) use(l *layer) {
	others := slices.DeleteFunc(s.layers, func(other *layer) bool { return other == l })
	s.layers = slices.Insert(others, 0, l)
	_ = os.Chtimes(l.dir, time.Time{}, time.Now()) // it only orders the layers for the next process
}

// trim holds the layers, and then their spares, to the bound. Of one key, only the latest layer keeps a spare. The
// caller holds the lock.
func (s *Store) trim() {
	var bytes int64
	count := map[string]int{}
	for _, l := range slices.Clone(s.layers) {
		count[l.record.Key]++
		if count[l.record.Key] > layersPerKey || bytes+l.record.Bytes > s.config.Bound {
			s.drop(l)
			continue
		}
		bytes += l.record.Bytes
		if count[l.record.Key] > 1 {
			s.dropSpare(l)
		}
	}
	for _, l := range s.layers {
		if l.spare != nil && bytes+l.record.Bytes > s.config.Bound {
			s.dropSpare(l)
		} else if l.spare != nil {
			bytes += l.record.Bytes
		}
	}
}

// drop forgets a layer. Whoever is copying it fails, and goes without. The caller holds the lock.
func (s *Store) drop(l *layer) {
	s.layers = slices.DeleteFunc(s.layers, func(other *layer) bool { return other == l })
	s.dropSpare(l)
	s.Discard(l.dir)
}

// Clear deletes the layers of a project, or of all if none is named. It returns once their room is free.
func (s *Store) Clear(project string) (err error) {
	goes := func(l *layer) bool { return project == "" || l.record.Project == project }
	s.mu.Lock()
	layers := slices.DeleteFunc(slices.Clone(s.layers), func(l *layer) bool { return !goes(l) })
	s.layers = slices.DeleteFunc(s.layers, goes)
	var spares []*spare
	for _, l := range layers {
		if l.spare != nil {
			spares = append(spares, l.spare)
			l.spare = nil
		}
	}
	s.mu.Unlock()
	for _, unwanted := range spares {
		err = errors.Join(err, unwanted.remove())
	}
	for _, l := range layers {
		err = errors.Join(err, nofollow.RemoveAll(l.dir))
	}
	return err
}

// Has reports whether a project has any layer with content.
func (s *Store) Has(project string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.layers, func(l *layer) bool { return l.record.Project == project && l.record.Seal != "" })
}
