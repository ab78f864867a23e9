package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/mosaic-agents/mosaic/engine/tools"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/background"
)

// Skills unpacks agents' skills and attachments into folders that commands can be shown.
type Skills struct {
	Journal *records.Journal
	Jobs    *background.Group
	// Dir is not flushed, so it must be emptied when the daemon starts.
	Dir string
}

// skillsOf returns the skills that an execution's agent was launched with.
func skillsOf(v *records.View, e schemas.Execution) []schemas.Skill {
	if e.Started == nil {
		return nil
	}
	return records.Known[schemas.AgentDefinition](v, e.Started.AgentRef).Payload.Skills
}

// mounts shows a command the skills that its agent was launched with.
func (s Skills) mounts(ctx context.Context, skills []schemas.Skill) (mounts []sandbox.Mount, err error) {
	for _, skill := range skills {
		dir, err := s.folder(ctx, skill.ContentRef.Digest, func(v *records.View) (map[string]string, error) {
			return records.Document[map[string]string](v, skill.ContentRef), nil
		})
		if err != nil {
			return nil, fmt.Errorf("unpack the skill %s: %w", skill.ID, err)
		}
		mounts = append(mounts, sandbox.Mount{Source: dir, Target: path.Join(tools.SkillsPath, string(skill.ID))})
	}
	return mounts, nil
}

// attached shows a command the attachments that its execution was launched with.
func (s Skills) attached(ctx context.Context, attachments []schemas.Attachment) ([]sandbox.Mount, error) {
	if len(attachments) == 0 {
		return nil, nil
	}
	name, err := schemas.Fingerprint(attachments)
	if err != nil {
		return nil, err
	}
	dir, err := s.folder(ctx, name, func(v *records.View) (map[string]string, error) {
		texts := map[string]string{}
		for _, attachment := range attachments {
			texts[string(attachment.Name)] = v.Artifacts.Text(&attachment.Ref)
		}
		return texts, nil
	})
	return []sandbox.Mount{{Source: dir, Target: schemas.AttachmentsPath}}, err
}

// contents reads the files of a folder from the journal, by their paths in it.
type contents func(*records.View) (map[string]string, error)

// folder makes the folder with this name, unless it is there.
func (s Skills) folder(ctx context.Context, name schemas.Digest, read contents) (string, error) {
	dir := filepath.Join(s.Dir, name.Hex())
	return dir, s.Jobs.Do(ctx, "unpack "+dir, func(ctx context.Context) error { return s.unpack(ctx, read, dir) })
}

func (s Skills) unpack(ctx context.Context, read contents, dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	texts, err := records.Get(ctx, s.Journal, read)
	staging := dir + ".new"
	for name, text := range texts {
		file := filepath.Join(staging, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o600))
	}
	if err != nil {
		return err
	}
	// The sandbox's user may be another than the daemon's, whatever the umask.
	err = filepath.WalkDir(staging, func(name string, _ fs.DirEntry, err error) error {
		return cmp.Or(err, os.Chmod(name, 0o755))
	})
	if err != nil {
		return err
	}
	return os.Rename(staging, dir)
}
