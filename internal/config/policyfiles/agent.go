package policyfiles

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mosaic-agents/mosaic/internal/basics/smallfile"
	"github.com/mosaic-agents/mosaic/internal/formats/instructions"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/schemas/strict"
)

// Instruction is one of an agent's Markdown files.
type Instruction struct {
	ID   schemas.ID `json:"id"`
	Text string     `json:"text"`
}

// Skill is a folder of text files, by their paths in it.
type Skill struct {
	ID      schemas.ID        `json:"id"`
	Version schemas.Label     `json:"version"`
	Files   map[string]string `json:"files"`
}

// readText reads Markdown so that a byte order mark and CRLF make no difference.
func readText(path string) (string, error) {
	content, err := smallfile.Read(path, smallfile.Usual)
	if err != nil {
		return "", err
	}
	if !utf8.Valid(content) {
		return "", fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", path)
	}
	return strings.ReplaceAll(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n", "\n"), nil
}

var notInID = regexp.MustCompile(`[^a-z0-9._-]+`)

func (l Loader) agent(id schemas.ID, d *document) (file File, err error) {
	dir := filepath.Dir(d.path)
	var texts File
	file, err = as(func(_ Loader, _ schemas.ID, agent schemas.AgentPolicy) (err error) {
		texts.Soul, err = readText(filepath.Join(dir, "SOUL.md"))
		if err != nil {
			return err
		}
		if strings.TrimSpace(texts.Soul) == "" {
			return fmt.Errorf("the SOUL.md beside it is empty; say who the agent is")
		}
		for i, name := range agent.Instructions {
			instruction := Instruction{
				ID: schemas.ID(strings.Trim(notInID.ReplaceAllString(strings.ToLower(string(name)), "-"), "._-")),
			}
			instruction.Text, err = readText(filepath.Join(dir, string(name)))
			err = cmp.Or(err, strict.Check(instruction.ID))
			sameID := func(other Instruction) bool { return other.ID == instruction.ID }
			if err == nil && slices.ContainsFunc(texts.Instructions, sameID) {
				err = fmt.Errorf("two instructions are both called %s; rename one", instruction.ID)
			}
			if err != nil {
				return &strict.Error{Pointer: fmt.Sprintf("/instructions/%d", i), Problem: err.Error()}
			}
			texts.Instructions = append(texts.Instructions, instruction)
		}
		for i, name := range agent.Skills {
			skill, err := readSkill(name, filepath.Join(dir, "skills", string(name)))
			if err != nil {
				return &strict.Error{Pointer: fmt.Sprintf("/skills/%d", i), Problem: err.Error()}
			}
			texts.Skills = append(texts.Skills, skill)
		}
		return nil
	})(l, id, d)
	file.Soul = texts.Soul
	file.Instructions = texts.Instructions
	file.Skills = texts.Skills
	return file, err
}

var declaredVersion = regexp.MustCompile(`(?m)^version: *["']?([^"'\s]{1,64})`)

func readSkill(id schemas.ID, dir string) (Skill, error) {
	skill := Skill{ID: id, Version: "0", Files: map[string]string{}}
	if _, err := os.Stat(filepath.Join(dir, "SKILL.md")); err != nil {
		return skill, err
	}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch skipped := name != "." && err == nil && ignored(entry.Name()); {
		case skipped && entry.IsDir():
			return fs.SkipDir
		case err == nil && !skipped && !entry.IsDir():
			skill.Files[name], err = readText(filepath.Join(dir, name))
		}
		return err
	})
	front, _ := instructions.CutFrontMatter(skill.Files["SKILL.md"])
	if match := declaredVersion.FindStringSubmatch(front); match != nil {
		skill.Version = schemas.Label(match[1])
	}
	return skill, err
}
