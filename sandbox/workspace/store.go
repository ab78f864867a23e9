package workspace

import (
	"errors"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/objects"
)

// Store holds the snapshots of every workspace. A snapshot is named by the digest of its root
// directory object, and shares with other snapshots whatever did not change.
type Store struct {
	dir     string
	objects *objects.Store
	// Spare, if set, says how much of the disk may still be taken. A large file is not copied into less.
	Spare func() int64
}

// The kinds of Change and Stat.
const (
	Created = "created"
	Changed = "changed"
	Deleted = "deleted"
	Renamed = "renamed" // only in a Stat
)

// Change is the difference at one path. Before is nil if it was created, and After if it was deleted.
type Change struct {
	Path, Kind    string
	Before, After *Entry
	// Ignored means that git ignores it, before and after.
	Ignored bool
}

// errNoSnapshot keeps a caller's empty string from being read as an empty directory.
var errNoSnapshot = errors.New("no snapshot was named")

// OpenStore opens the store in dir, creating it if need be. One process may have it open at a time.
func OpenStore(dir string) (*Store, error) {
	dir = absolute(dir)
	store, err := objects.Open(dir)
	if err != nil {
		return nil, err
	}
	return &Store{dir: dir, objects: store}, nil
}

// Changes lists, by path, what differs between two snapshots outside the top-level .git. A
// directory is listed if it came, went or changed its mode; what was in it is listed as well.
func (s *Store) Changes(from, to string) ([]Change, error) {
	differences, err := s.differences(from, to)
	var changes []Change
	for _, d := range differences {
		change := Change{Path: d.path, Kind: Changed, Before: d.before.public(), After: d.after.public()}
		change.Ignored = (d.before == nil || d.before.ignored) && (d.after == nil || d.after.ignored)
		if d.before == nil {
			change.Kind = Created
		} else if d.after == nil {
			change.Kind = Deleted
		}
		changes = append(changes, change)
	}
	return changes, err
}

// difference is a Change with all that the snapshots know.
type difference struct {
	path          string
	before, after *node
}

func (s *Store) differences(from, to string) ([]difference, error) {
	if from == "" || to == "" {
		return nil, errNoSnapshot
	}
	var found []difference
	var compare func(dir, from, to string) error
	compare = func(dir, from, to string) error {
		return s.differing(from, to, func(name string, before, after *node) error {
			path := join(dir, name)
			if path == gitDir {
				return nil
			}
			if !before.listed() || !after.listed() || before.Mode != after.Mode {
				found = append(found, difference{path, before, after})
			}
			return compare(path, before.children(), after.children())
		})
	}
	if err := compare("", from, to); err != nil {
		return nil, err
	}
	slices.SortFunc(found, func(a, b difference) int { return strings.Compare(a.path, b.path) })
	return found, nil
}

// lookup returns the node at a path of a snapshot, or nil.
func (s *Store) lookup(snapshot, path string) (found *node, err error) {
	directory := snapshot
	for name := range strings.SplitSeq(path, "/") {
		nodes, err := s.tree(directory)
		i := slices.IndexFunc(nodes, func(n node) bool { return n.name == name })
		if i < 0 {
			return nil, err
		}
		found = &nodes[i]
		directory = found.children()
	}
	return found, nil
}

func (n *node) public() *Entry {
	if n == nil {
		return nil
	}
	entry := n.Entry
	if entry.Type == TypeDirectory {
		entry.Digest = ""
	}
	return &entry
}

// tree reads a directory object. The digest "" is an empty directory.
func (s *Store) tree(digest string) ([]node, error) {
	if digest == "" {
		return nil, nil
	}
	var data strings.Builder
	if err := s.objects.Fetch(&data, digest); err != nil {
		return nil, err
	}
	return decodeTree(data.String())
}

// walk visits every node below a directory object, parents first.
func (s *Store) walk(dir, digest string, visit func(path string, n node) error) error {
	nodes, err := s.tree(digest)
	if err != nil {
		return err
	}
	for _, n := range nodes {
		path := join(dir, n.name)
		if err := visit(path, n); err != nil {
			return err
		}
		if err := s.walk(path, n.children(), visit); err != nil {
			return err
		}
	}
	return nil
}

// differing visits each name at which two directory objects differ. A side that lacks it is nil.
func (s *Store) differing(from, to string, visit func(name string, before, after *node) error) error {
	if from == to {
		return nil
	}
	befores, err := s.tree(from)
	if err != nil {
		return err
	}
	afters, err := s.tree(to)
	for err == nil && len(befores)+len(afters) > 0 {
		switch {
		case len(afters) == 0 || len(befores) > 0 && befores[0].name < afters[0].name:
			err = visit(befores[0].name, &befores[0], nil)
			befores = befores[1:]
		case len(befores) == 0 || afters[0].name < befores[0].name:
			err = visit(afters[0].name, nil, &afters[0])
			afters = afters[1:]
		default:
			if !befores[0].same(afters[0]) {
				err = visit(afters[0].name, &befores[0], &afters[0])
			}
			befores = befores[1:]
			afters = afters[1:]
		}
	}
	return err
}
