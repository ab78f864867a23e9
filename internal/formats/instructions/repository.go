package instructions

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Marks is an extended regular expression for the paths that give a folder guidance. It matches from where the
// folder's own path ends. A folder of skills, or one skill, may be a symlink.
const Marks = `(^|/)(AGENTS\.md|(\.claude/)?CLAUDE\.md|\.(agents|claude)/skills(/[^/]+(/SKILL\.md)?)?)$`

// MarkNames are the names of which a repository with any guidance has at least one.
var MarkNames = []string{"AGENTS.md", "CLAUDE.md", ".agents", ".claude"}

var (
	marks = lazy.Regexp(Marks)
	// manualOnly is the mark of a skill that only a person may start.
	manualOnly = lazy.Regexp(`(?m)^disable-model-invocation: *true\b`)
)

const (
	maxFolders    = 1000
	maxSkills     = 200
	maxSkillBytes = 128 << 10
	// maxRepositoryBytes is the size from which deeper folders are passed over.
	maxRepositoryBytes = 8 << 20
)

// Tree is the files of a commit.
type Tree interface {
	Files
	// Names lists a folder.
	Names(dir string) ([]string, error)
}

// OfRepository reads a commit's guidance, given its paths that match [Marks]. No import leads out of the commit.
func OfRepository(tree Tree, marked []string) (guidance schemas.Guidance, err error) {
	bytes := 0
	for _, dir := range foldersOf(marked) {
		folder := schemas.FolderGuidance{Path: schemas.PathOf(dir)}
		l := loader{from: tree, locate: locateInRepository}
		folder.Files, err = l.first(
			path.Join(dir, "AGENTS.md"), path.Join(dir, "CLAUDE.md"), path.Join(dir, ".claude/CLAUDE.md"))
		if err != nil {
			return guidance, err
		}
		if folder.Skills, err = skillsIn(tree, dir); err != nil {
			return guidance, err
		}
		if folder.Files != nil || folder.Skills != nil {
			guidance.Folders = append(guidance.Folders, folder)
		}
		bytes += l.bytes
		for _, skill := range folder.Skills {
			bytes += len(skill.Text)
		}
		if bytes > maxRepositoryBytes {
			break
		}
	}
	return guidance, nil
}

// foldersOf lists the folders that some paths mark, parents first.
func foldersOf(marked []string) (folders []string) {
	for _, name := range marked {
		if at := marks().FindStringIndex(name); at != nil && !schemas.NeedsEscapes(name) {
			folders = append(folders, name[:at[0]])
		}
	}
	slices.SortFunc(folders, func(a, b string) int {
		return cmp.Or(cmp.Compare(strings.Count(a, "/"), strings.Count(b, "/")), cmp.Compare(a, b))
	})
	folders = slices.Compact(folders)
	return folders[:min(len(folders), maxFolders)]
}

func locateInRepository(importer, name string) string {
	located := path.Join(path.Dir(importer), name)
	outside := path.IsAbs(name) || strings.HasPrefix(name, "~/") || !schemas.Path(located).Valid()
	if outside {
		return ""
	}
	return located
}

// skillsIn lists a folder's skills. Of two with one name, which is usually a link to the other, the first counts.
func skillsIn(tree Tree, folder string) (skills []schemas.RepositorySkill, err error) {
	for _, home := range []string{".agents/skills", ".claude/skills"} {
		names, err := tree.Names(path.Join(folder, home))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, name := range names {
			isKnown := slices.ContainsFunc(skills, func(s schemas.RepositorySkill) bool { return s.Name == name })
			if isKnown || schemas.NeedsEscapes(name) || len(skills) == maxSkills {
				continue
			}
			dir := path.Join(folder, home, name)
			text, err := readText(tree, dir+"/SKILL.md", maxSkillBytes)
			if errors.Is(err, ErrTooLong) {
				text = "This skill is too long to give here. Read its SKILL.md in parts."
			} else if err != nil {
				return nil, err
			}
			front, _ := CutFrontMatter(text)
			if text != "" && !manualOnly().MatchString(front) {
				skills = append(skills, schemas.RepositorySkill{Name: name, Dir: schemas.Path(dir), Text: text})
			}
		}
	}
	return skills, nil
}
