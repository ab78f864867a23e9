package workspace

import (
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/nofollow"
)

// builderPath is where a script finds the builder's folder.
const builderPath = "/builder"

// builder has git work out a result. Its folder holds a copy of the runtime's own git folder, and the
// workspace's files are shown beside it, read-only.
type builder struct {
	w    folder
	base base
	dir  string
	// snapshot is the state of the files, and changes is how that differs from the base.
	snapshot string
	changes  []difference
	handover *handover
}

func (rs Results) newBuilder(ctx context.Context, snapshot string) (*builder, error) {
	if snapshot == "" {
		return nil, errNoSnapshot
	}
	b := &builder{w: rs.folder, dir: rs.tempPath(), snapshot: snapshot}
	var err error
	b.base, err = rs.loadBase()
	if err != nil {
		return nil, err
	}
	b.changes, err = rs.store.differences(b.base.Snapshot, snapshot)
	if err != nil {
		return nil, err
	}
	err = rs.makeShared(b.dir)
	if err == nil {
		err = rs.extractMetadata(ctx, filepath.Join(b.dir, "git"), b.base, b.needs)
	}
	if err != nil {
		b.remove()
		return nil, err
	}
	return b, nil
}

// needs says whether git will read a path of its folder. LFS objects and untouched submodules can be large.
func (b *builder) needs(name string) bool {
	if name == "lfs" {
		return false
	}
	for _, m := range b.base.Modules {
		if dir := string(m.Dir); name == dir+"/lfs" || name == dir && len(below(b.changes, string(m.Path))) == 0 {
			return false
		}
	}
	return true
}

func (b *builder) remove() { _ = nofollow.RemoveAll(b.dir) } // the next Tidy removes what this cannot

// git runs a script on the workspace's own repository, or on a submodule.
func (b *builder) git(ctx context.Context, in module, text string, values vars) (string, error) {
	dir := path.Join(builderPath, "git", string(in.Dir))
	all := vars{
		"GIT_DIR":        dir,
		"GIT_WORK_TREE":  path.Join(sandbox.WorkspacePath, string(in.Path)),
		"GIT_INDEX_FILE": path.Join(dir, "result-index"),
		// The workspace's own copy of that file is the agent's to change.
		"GIT_CONFIG_COUNT":   "3",
		"GIT_CONFIG_KEY_2":   "core.attributesFile",
		"GIT_CONFIG_VALUE_2": path.Join(dir, "info/user-attributes"),
	}
	maps.Copy(all, values)
	return b.w.git(ctx, gitRun{script: text, vars: all, dir: string(in.Path), builderDir: b.dir, handover: b.handover})
}

// putLists writes files whose lines each end in NUL, for a script to read.
func (b *builder) putLists(lists map[string][]string) (err error) {
	for name, lines := range lists {
		file := filepath.Join(b.dir, name)
		content := strings.Join(append(lines, ""), "\x00")
		err = errors.Join(err, nofollow.RemoveAll(file), b.w.writeTemp(file, 0o644, func(f *os.File) error {
			_, err := f.WriteString(content)
			return err
		}))
	}
	return err
}

// open opens a regular file that git has made in the builder's folder.
func (b *builder) open(name string) (*os.File, error) {
	dir, err := nofollow.Open(b.dir)
	names := components(name)
	for _, name := range names[:len(names)-1] {
		if err != nil {
			break
		}
		parent := dir
		dir, err = parent.Dir(name)
		parent.Close()
	}
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	file, _, err := dir.File(names[len(names)-1])
	return file, err
}

// below returns the changes inside a folder, with paths that start there.
func below(changes []difference, dir string) (inside []difference) {
	if dir == "" {
		return changes
	}
	for _, change := range changes {
		if rest, ok := strings.CutPrefix(change.path, dir+"/"); ok {
			change.path = rest
			inside = append(inside, change)
		}
	}
	return inside
}
