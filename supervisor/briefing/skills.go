package briefing

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mosaic-agents/mosaic/engine/tools"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/internal/config/yamlfile"
	"github.com/mosaic-agents/mosaic/internal/formats/instructions"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// skillIndex names each skill with its description. The model reads one only when it has a use for it.
// Of two with one name, the agent's own counts.
func skillIndex(v *records.View, own []schemas.Skill, ofRepository []schemas.RepositorySkill) string {
	if len(own)+len(ofRepository) == 0 {
		return ""
	}
	index := "# Your skills\n\nWhen one fits what you are doing, read it with the skill tool first."
	if len(own) > 0 {
		index += " Commands find its files under " + tools.SkillsPath + "/NAME, unless that tool names another place."
	}
	var all []described
	for _, skill := range own {
		texts := records.Document[map[string]string](v, skill.ContentRef)
		all = append(all, described{string(skill.ID), description(texts["SKILL.md"])})
	}
	return index + "\n\n" + listSkills(append(all, describeAll(ofRepository)...))
}

type described struct{ name, description string }

func describeAll(skills []schemas.RepositorySkill) (all []described) {
	for _, skill := range skills {
		all = append(all, described{skill.Name, description(skill.Text)})
	}
	return all
}

// maxIndexBytes is shared between the descriptions of all skills, so that many do not crowd the prompt.
const maxIndexBytes = 12 << 10

func listSkills(skills []described) string {
	var rows []string
	listed := map[string]bool{}
	for _, skill := range skills {
		if !listed[skill.name] {
			listed[skill.name] = true
			short := inert.Line(skill.description, maxIndexBytes/len(skills))
			rows = append(rows, fmt.Sprintf("- %s: %s", skill.name, short))
		}
	}
	return strings.Join(rows, "\n")
}

// description is the one that a skill declares, or else the start of its text.
func description(text string) string {
	front, body := instructions.CutFrontMatter(text)
	return inert.Line(cmp.Or(declaredIn(front), body), 1024)
}

var descriptionLines = lazy.Regexp(`(?m)^description:(.*(?:\n[ \t].*)*)`)

// declaredIn takes a description as it was typed where YAML would refuse or change it, since skills are
// written for programs that are less strict.
func declaredIn(frontMatter string) string {
	typed := descriptionLines().FindStringSubmatch(frontMatter)
	if typed == nil {
		return ""
	}
	var declared struct{ Description string }
	root, fault := yamlfile.Parse([]byte(typed[0]))
	if fault != nil || root.Decode(&declared) != nil {
		return strings.Join(strings.Fields(typed[1]), " ")
	}
	return declared.Description
}
