package checkout

import (
	"context"
	"fmt"
	"os"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/schemas"
)

// LocalFiles reads the git-ignored files that match patterns, and returns them encoded, or nil if there are none.
// Notes say what was left out. No link is followed, so nothing in the repository can point it elsewhere.
func (src Sources) LocalFiles(ctx context.Context, patterns []schemas.Glob) (encoded []byte, notes []string, err error) {
	if len(patterns) == 0 {
		return nil, nil, nil
	}
	root, err := os.OpenRoot(src.Root)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	var local schemas.LocalFiles
	taken := map[string]bool{}
	room := int64(schemas.MaxLocalBytes)
	for _, pattern := range patterns {
		pathspec := ":(glob)" + string(pattern)
		listed, err := src.text(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", pathspec)
		if err != nil {
			return nil, nil, err
		}
		if listed == "" {
			note := fmt.Sprintf("the project copies in %s, and no ignored file here matches that", pattern)
			notes = append(notes, note)
		}
		for _, name := range fields(listed) {
			info, err := root.Lstat(name)
			switch {
			case err != nil:
				return nil, nil, err
			case taken[name]:
				continue
			case !info.Mode().IsRegular():
				notes = append(notes, fmt.Sprintf("%q is not a regular file, so it is not copied in", name))
				continue
			}
			taken[name] = true
			room -= info.Size()
			if room < 0 || len(taken) > schemas.MaxListItems {
				return nil, nil, fmt.Errorf(
					"with %s, the files to copy in exceed %d MiB or %d files; "+
						"narrow copy in the project's policy, and let its set-up make the rest",
					pattern, schemas.MaxLocalBytes>>20, schemas.MaxListItems)
			}
			content, err := root.ReadFile(name)
			if err != nil {
				return nil, nil, err
			}
			local.Files = append(local.Files, schemas.LocalFile{
				Path:       schemas.Path(name),
				Executable: info.Mode()&0o100 != 0,
				Content:    content,
			})
		}
	}
	if local.Files != nil {
		encoded, err = json.Marshal(local)
	}
	return encoded, notes, err
}
