package workspace

import (
	"context"
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/nofollow"
	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/watch"
)

// What a snapshot lists but does not read.
const (
	// MaxFileBytes is the size of the largest new file that is stored.
	MaxFileBytes = 128 << 20
	// maxRepositoryBytes applies instead to the files of the base commit, and to git's packs.
	maxRepositoryBytes = 8 << 30
	// MaxDepth is how many directories deep a snapshot looks. One that lies deeper is a single
	// unstored entry, and changes far inside it go unseen.
	MaxDepth = 256
)

// Take records the working files, .git included, and returns once the record is durable.
// Git-ignored and very large files are listed but not stored. It clears setuid and setgid bits,
// and resets the mode of the root.
//
// Nor is new content stored that the disk has no room to copy, the largest first: until there is a
// snapshot no command can run, so nothing could delete it.
func (sn *Snapshots) Take(ctx context.Context) (snapshot string, err error) {
	defer sn.redact(&err)
	known, err := sn.known()
	if err != nil {
		return "", err
	}
	snapshot, err = sn.scanWithin(ctx, known)
	if err != nil {
		return "", err
	}
	found, err := sn.learnForced(ctx, known)
	if err != nil || !found {
		return snapshot, err
	}
	return sn.Take(ctx)
}

// scanWithin scans, and stores less each time that the disk is full.
func (sn *Snapshots) scanWithin(ctx context.Context, known knowledge) (snapshot string, err error) {
	for _, room := range []*int64{nil, new(int64(smallFileBytes)), new(int64(1))} {
		snapshot, err = sn.scan(ctx, &scanner{room: room, spare: sn.store.Spare, root: known.root, tracked: known.tracks})
		if !errors.Is(err, unix.ENOSPC) && !errors.Is(err, unix.EDQUOT) {
			break
		}
	}
	return snapshot, err
}

// index remembers one directory as the last scan saw it, so that the next reads only what changed.
type index struct {
	digest  string
	rules   string // identifies the ignore rules behind each verdict below
	entries map[string]indexed
	// under is how the directories above made it ignore things.
	under inheritance
	// size counts the entries here and below, and linked says that one is a file with several names.
	size   int
	linked bool
	// unstored counts the ignored files here and below.
	unstored int
}

// find returns the zero value for a path that the index, which may be nil, lacks.
func (i *index) find(path string) (found indexed) {
	for name := range strings.SplitSeq(path, "/") {
		if i == nil {
			return indexed{}
		}
		found = i.entries[name]
		i = found.below
	}
	return found
}

type inheritance struct {
	rules   string
	ignored bool
}

// watchFrom is the number of entries from which a workspace is watched. Fewer take a few milliseconds to walk.
const watchFrom = 1000

type indexed struct {
	status  Status // zero if the file was too fresh to trust
	digest  string
	stored  bool
	ignored bool // by the rules alone
	leftOut bool // a file that is ignored, and not tracked
	below   *index
}

// Status changes whenever a file does: a program can set its mtime, but not its ctime.
type Status struct {
	Inode              uint64
	Size, Mtime, Ctime int64
}

func statusOf(stat unix.Stat_t) Status {
	return Status{stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()}
}

// Digests has the digests of some files, for as long as they stay as they are.
type Digests map[Status]string

// Vouch spares the next snapshot the reading of ignored files whose digests are known.
func (sn *Snapshots) Vouch(digests Digests) {
	sn.recall(func(m *memory) { m.vouched = digests })
}

// scan completes s and runs it over the working files. The index is replaced only after the
// commit, so whatever it calls stored is durable.
func (sn *Snapshots) scan(ctx context.Context, s *scanner) (string, error) {
	if err := os.Chmod(sn.Files(), 0o755); err != nil {
		return "", err
	}
	root, err := nofollow.Open(sn.Files())
	if err != nil {
		return "", at("", err)
	}
	defer root.Close()
	// That chmod read the filesystem's own clock, at its own granularity.
	stat, err := root.Stat(".")
	if err != nil {
		return "", at("", err)
	}
	s.ctx = ctx
	s.began = stat.Ctim.Nano()
	s.batch = sn.store.objects.Begin()
	defer s.batch.Discard()
	last := sn.recall(nil)
	s.vouched = last.vouched
	next, watcher, err := s.survey(root, last)
	if err == nil {
		err = s.batch.Commit()
	}
	// What a scan left out for want of room, the next must come across again.
	if err != nil || s.distrust || s.room != nil || s.cramped || next.size < watchFrom {
		watcher.GiveUp()
	}
	if err != nil {
		return "", err
	}
	watcher.Overlook()
	if !s.distrust {
		sn.recall(func(m *memory) {
			m.index = next
			m.watcher = watcher
			m.vouched = nil
		})
	}
	return next.digest, nil
}

// errLinked means that a file has changed whose other names may lie in directories that were not touched.
var errLinked = errors.New("a file with several names has changed")

// survey looks only at what was touched since the last scan or, on any doubt, at everything.
func (s *scanner) survey(root nofollow.Dir, last memory) (*index, *watch.Watcher, error) {
	// The scan's own chmod of the root shows that this filesystem reports changes.
	if touched, sure := last.watcher.Take(); sure && touched[""] {
		s.touched = map[string]bool{}
		for dir := range touched {
			for ; !s.touched[dir]; dir = strings.TrimSuffix(dir[:strings.LastIndex(dir, "/")+1], "/") {
				s.touched[dir] = true
			}
		}
		if next, err := s.directory(root, s.root, last.index); !errors.Is(err, errLinked) {
			return next, last.watcher, err
		}
	}
	last.watcher.GiveUp()
	s.touched = nil
	if last.index == nil || last.index.size >= watchFrom {
		s.watcher = watch.New()
	}
	next, err := s.directory(root, s.root, last.index)
	return next, s.watcher, err
}

// Unwatch has the next snapshot walk all the files. A watch overlooks what happens during a scan, so it cannot be
// trusted once something has run beside one.
func (sn *Snapshots) Unwatch() {
	sn.recall(func(m *memory) {
		m.watcher.GiveUp()
		m.watcher = nil
	})
}
