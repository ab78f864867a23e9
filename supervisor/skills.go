package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/engine"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/briefing"
)

var skillTool = engine.Tool{
	Name: "skill", Description: "Read one of your skills, or another file in its folder.",
	Parameters: []byte(`{"type": "object", "required": ["name"], "properties": {"name": {"type": "string"},
		"file": {"type": "string", "description": "A path in the skill's folder. SKILL.md by default."}}}`),
}

// readSkill serves what the launch was given, so it needs no further right.
func (c *conversation) readSkill(ctx context.Context, call engine.Call) schemas.ToolResult {
	var arguments struct {
		Name schemas.ID `json:"name"`
		File string     `json:"file"`
	}
	_ = json.Unmarshal(call.Arguments, &arguments) // the engine has held them to the schema
	file := strings.TrimPrefix(path.Clean(cmp.Or(arguments.File, "SKILL.md")), path.Join(briefing.SkillsPath, string(arguments.Name))+"/")
	result := schemas.ToolResult{Tool: call.Tool, Subject: path.Join(string(arguments.Name), file), Outcome: "not found", IsError: true}
	i := slices.IndexFunc(c.skills, func(skill schemas.Skill) bool { return skill.ID == arguments.Name })
	if i < 0 {
		result.Text = "You have no skill of that name."
		return result
	}
	files, err := c.skillFiles(ctx, c.skills[i])
	text, found := files[file]
	listing := "The skill's files: " + strings.Join(slices.Sorted(maps.Keys(files)), ", ")
	switch {
	case err != nil:
		result.Text = err.Error()
	case !found:
		result.Text = "There is no such file. " + listing
	case file == "SKILL.md" && len(files) > 1:
		result.Outcome, result.IsError, result.Text = "read", false, briefing.Clip(text, briefing.MaxPrompt)+"\n\n["+listing+"]"
	default:
		result.Outcome, result.IsError, result.Text = "read", false, briefing.Clip(text, briefing.MaxPrompt)
	}
	return result
}

func (s *Supervisor) skillFiles(ctx context.Context, skill schemas.Skill) (map[string]string, error) {
	return records.Get(ctx, s.Journal, func(v *records.View) (map[string]string, error) {
		return records.Document[map[string]string](v, skill.ContentRef), nil
	})
}

// skillMounts shows a command the skills that its agent was launched with.
func (s *Supervisor) skillMounts(ctx context.Context, skills []schemas.Skill) (mounts []sandbox.Mount, err error) {
	for _, skill := range skills {
		dir := s.dir("skills", schemas.ID(skill.ContentRef.Digest.Hex()))
		if err := s.Do(ctx, "unpack "+dir, func(ctx context.Context) error { return s.unpack(ctx, skill, dir) }); err != nil {
			return nil, fmt.Errorf("unpack the skill %s: %w", skill.ID, err)
		}
		mounts = append(mounts, sandbox.Mount{Source: dir, Target: path.Join(briefing.SkillsPath, string(skill.ID))})
	}
	return mounts, nil
}

func (s *Supervisor) unpack(ctx context.Context, skill schemas.Skill, dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	files, err := s.skillFiles(ctx, skill)
	staging := dir + ".new"
	for name, text := range files {
		file := filepath.Join(staging, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o600))
	}
	// The sandbox's user may be another than the daemon's, whatever the umask.
	err = cmp.Or(err, filepath.WalkDir(staging, func(name string, _ fs.DirEntry, err error) error { return cmp.Or(err, os.Chmod(name, 0o755)) }))
	if err != nil {
		return err
	}
	return os.Rename(staging, dir)
}
