package workspace

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mosaic-agents/mosaic/internal/durable"
)

// base is where a workspace started. The .git in its snapshot, which no agent had yet touched, is
// the runtime's own git metadata: being in the store, it is durable and verified at every use.
type base struct {
	Commit     string   `json:"commit"` // "" for an empty repository
	Snapshot   string   `json:"snapshot"`
	Submodules [][]byte `json:"submodules"` // bytes, since a path need not be UTF-8
	// Local has the digest of each local file, by path.
	Local map[string]string `json:"local,omitempty"`
}

func (w *Workspace) basePath() string { return filepath.Join(w.dir, "base.json") }

func (w *Workspace) saveBase(b base) error {
	data, err := json.Marshal(b)
	if err != nil {
		return err
	}
	return durable.WriteFile(w.basePath(), data, 0o600)
}

func (w *Workspace) loadBase() (b base, err error) {
	data, err := os.ReadFile(w.basePath())
	if errors.Is(err, fs.ErrNotExist) {
		return b, errors.New("the workspace has not been seeded, or has been removed")
	} else if err != nil {
		return b, err
	}
	if err := json.Unmarshal(data, &b); err != nil || b.Snapshot == "" {
		return b, fmt.Errorf("%w: the record of the workspace's base commit is unreadable", ErrCorrupt)
	}
	return b, nil
}

// metadata returns the directory object of the base's .git.
func (s *Store) metadata(b base) (string, error) {
	nodes, err := s.tree(b.Snapshot)
	for _, n := range nodes {
		if n.name == gitDir && n.listed() {
			return n.Digest, nil
		}
	}
	if err == nil {
		err = fmt.Errorf("%w: the base snapshot has no .git", ErrCorrupt)
	}
	return "", err
}

// tracked returns the paths of the base commit, with their directories. No ignore rule applies to
// them.
func (w *Workspace) tracked() (map[string]bool, error) {
	if paths := w.recall(nil).tracked; paths != nil {
		return paths, nil
	}
	b, err := w.loadBase()
	if err != nil {
		return nil, err
	}
	paths := map[string]bool{}
	err = w.store.walk("", b.Snapshot, func(path string, _ node) error {
		paths[path] = true
		return nil
	})
	if err != nil {
		return nil, err
	}
	return w.recall(func(m *memory) { m.tracked = paths }).tracked, nil
}
