package workspace

import (
	"bytes"
	"slices"
)

// Version is a file or a symbolic link that git does not ignore, as one snapshot has it. The zero value is none.
type Version struct{ Entry }

// Exists reports whether there is such a file.
func (v Version) Exists() bool { return v.Type != "" }

func versionOf(n *node) Version {
	if !n.carried() || n.ignored {
		return Version{}
	}
	return Version{n.Entry}
}

// Version finds a path in a snapshot.
func (s *Store) Version(snapshot, path string) (Version, error) {
	if slices.Contains(components(path), gitDir) {
		return Version{}, nil
	}
	n, err := s.lookup(snapshot, path)
	return versionOf(n), err
}

// Content returns a version's bytes, which for a link are its target. It must be stored, and fit in memory.
func (s *Store) Content(v Version) ([]byte, error) {
	if v.Type != TypeFile {
		return []byte(v.Target), nil
	}
	var content bytes.Buffer
	err := s.objects.Fetch(&content, v.Digest)
	return content.Bytes(), err
}

// Revision is what became of one file between two snapshots.
type Revision struct {
	Path          string
	Before, After Version
}

// Revisions lists, by path, the files that differ between two snapshots, and that git does not ignore.
func (s *Store) Revisions(from, to string) (revisions []Revision, err error) {
	differences, err := s.differences(from, to)
	for _, d := range differences {
		revision := Revision{d.path, versionOf(d.before), versionOf(d.after)}
		inGit := slices.Contains(components(d.path), gitDir)
		if !inGit && (revision.Before.Exists() || revision.After.Exists()) {
			revisions = append(revisions, revision)
		}
	}
	return revisions, err
}
