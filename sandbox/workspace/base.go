package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/mosaic-agents/mosaic/internal/basics/durable"
	"github.com/mosaic-agents/mosaic/internal/basics/objects"
	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/ignore"
)

// base is where a workspace started. The .git in its snapshot, which no agent had yet touched, is
// the runtime's own git metadata: being in the store, it is durable and verified at every use.
type base struct {
	// Commit is the user's, and "" for an empty repository. Start, if set, has earlier work merged into it.
	Commit string `json:"commit"`
	Start  string `json:"start,omitempty"`
	// Given, if set, has only the results that it builds on merged in, and none of its own earlier work.
	Given string `json:"given,omitempty"`
	// Snapshot holds the checkout of the start.
	Snapshot string   `json:"snapshot"`
	Modules  []module `json:"modules,omitempty"`
	// Exclude has the ignore rules that are not committed, and LFS says that the user's git has that filter.
	Exclude []byte `json:"exclude,omitempty"`
	LFS     bool   `json:"lfs,omitempty"`
	// Local has the digest of each local file, by path.
	Local map[string]string `json:"local,omitempty"`
}

// module is a submodule that was checked out, with its git folder below .git. Neither need be UTF-8.
// The zero value is the workspace's own repository.
type module struct {
	Path []byte `json:"path"`
	Dir  []byte `json:"dir"`
}

func (b base) start() string { return cmp.Or(b.Start, b.Commit) }

func (b base) given() string { return cmp.Or(b.Given, b.Commit) }

// root is the top of the files, under the rules that are not committed.
func (b base) root() position {
	rules := slices.Concat(b.Exclude, b.localRules())
	return position{rules: ignore.Rules{}.With("", rules), rulesID: objects.Digest(rules)}
}

func (f folder) basePath() string { return filepath.Join(f.dir, "base.json") }

func (f folder) saveBase(b base) error {
	data, err := json.Marshal(b)
	if err != nil {
		return err
	}
	return durable.WriteFile(f.basePath(), data, 0o600)
}

func (f folder) loadBase() (b base, err error) {
	data, err := os.ReadFile(f.basePath())
	if errors.Is(err, fs.ErrNotExist) {
		return b, errors.New("the workspace has not been seeded, or has been removed")
	}
	if err != nil {
		return b, err
	}
	if err := json.Unmarshal(data, &b); err != nil || b.Snapshot == "" {
		return b, fmt.Errorf("%w: the record of the workspace's base commit is unreadable", ErrCorrupt)
	}
	return b, nil
}

// extractMetadata makes dest the runtime's own git folder, or the paths of that which only accepts.
func (f folder) extractMetadata(ctx context.Context, dest string, b base, only func(string) bool) error {
	metadata, err := f.store.lookup(b.Snapshot, gitDir)
	if err != nil {
		return err
	}
	if !metadata.listed() {
		return fmt.Errorf("%w: the base snapshot has no .git", ErrCorrupt)
	}
	if err := f.makeShared(dest); err != nil {
		return err
	}
	r := restorer{w: f, ctx: ctx, only: only}
	return r.restore(dest, "", metadata.Digest)
}
