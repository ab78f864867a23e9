package checkout

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// submodule is a gitlink of a commit, with the name that .gitmodules gives it.
type submodule struct{ name, path, commit string }

func (src Sources) submodules(ctx context.Context, commit string) (found []submodule, err error) {
	// It fails if there is no such file, or no such key.
	listed, _ := src.text(ctx, "config", "-z", "--blob", commit+":.gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	for _, setting := range fields(listed) {
		key, dir, _ := strings.Cut(setting, "\n")
		name := strings.TrimSuffix(strings.TrimPrefix(key, "submodule."), ".path")
		if !fs.ValidPath(path.Clean(dir)) || !fs.ValidPath(path.Clean(name)) {
			continue
		}
		line, err := src.output(ctx, invocation{
			args: []string{"ls-tree", "-z", commit, "--", dir},
			env:  []string{"GIT_LITERAL_PATHSPECS=1"},
		})
		if err != nil {
			return nil, err
		}
		if words := strings.Fields(line); len(words) > 2 && words[1] == "commit" {
			found = append(found, submodule{name: name, path: dir, commit: words[2]})
		}
	}
	return found, nil
}

// holding finds a repository in the user's clone that has a submodule's pinned commit. That is the one which
// is checked out, or else the one that git keeps for it, here or for the main working tree.
func (src Sources) holding(ctx context.Context, s submodule) (Checkout, bool) {
	root := filepath.Join(src.Root, s.path)
	candidates := []Checkout{{Root: root, gitDir: filepath.Join(root, ".git")}}
	// If git fails, there are only fewer folders to look in.
	kept, _ := src.text(ctx, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
	for dir := range strings.SplitSeq(kept, "\n") {
		// It has no working tree, and any folder with no .gitignore in it will do for one.
		dir = filepath.Join(dir, "modules", s.name)
		candidates = append(candidates, Checkout{Root: filepath.Join(dir, "refs"), gitDir: dir})
	}
	for _, candidate := range candidates {
		if _, err := os.Stat(candidate.gitDir); err != nil {
			continue
		}
		if _, missing, err := candidate.Sources().objects(ctx, []string{s.commit}); err == nil && missing == 0 {
			return candidate, true
		}
	}
	return Checkout{}, false
}
