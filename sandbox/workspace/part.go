package workspace

import (
	"context"
	"path"
	"slices"
	"strings"
)

// CheckOutPart is CheckOut with only some of the workspace's own changes: those to the paths that take accepts.
// Every other path is as the workspace was given it, with the results that it builds on.
func (rs Results) CheckOutPart(
	ctx context.Context, result Result, take func(path string) bool, dir string, local []LocalFile,
) (*Copy, error) {
	return rs.copy(ctx, dir, local, func(c *Copy, b base) (string, error) {
		const compare = `git diff-tree -r -z --no-renames --ignore-submodules=none "${given:-$(git mktree </dev/null)}" "$tree"`
		listed, err := c.intake.apply(ctx, result, gitRun{
			script: apart(script("rebuild")) + compare,
			vars:   vars{"base": b.Commit, "given": b.given(), "after": "", "message": "The result"},
		})
		if err != nil {
			return "", err
		}
		_, listed, _ = strings.Cut(listed, "\n")
		return c.git(ctx, gitRun{
			script: thenCheckOut(script("part")),
			vars:   vars{"base": b.Commit, "given": b.given()},
			stdin:  strings.NewReader(entriesOf(fields(listed), take)),
			writes: true,
		})
	})
}

// entriesOf turns the raw differences that take accepts into entries for git's index. It leaves out a file that
// would displace one that is to stay, as happens where a file and a folder have changed places.
func entriesOf(differences []string, take func(path string) bool) string {
	var staying []string
	isStaying := map[string]bool{}
	for change := range slices.Chunk(differences, 2) {
		if name := change[1]; strings.HasSuffix(change[0], " D") && !take(name) {
			staying = append(staying, name)
			isStaying[name] = true
		}
	}
	holdsStaying := withParents(staying)
	var entries strings.Builder
	for change := range slices.Chunk(differences, 2) {
		about, name := strings.Fields(change[0]), change[1]
		displaces := holdsStaying(name)
		for dir := name; dir != "."; dir = path.Dir(dir) {
			displaces = displaces || isStaying[dir]
		}
		if take(name) && !displaces {
			entries.WriteString(about[1] + " " + about[3] + "\t" + name + "\x00")
		}
	}
	return entries.String()
}
