package checkout

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/formats/supplement"
)

// readRules fills in the ignore rules and the attributes that git reads here, and that no commit holds.
func (src Sources) readRules(ctx context.Context, settings config, into *supplement.Repository) error {
	info, err := src.gitPath(ctx, "info")
	if err != nil {
		return err
	}
	into.Attributes = readRules(filepath.Join(info, "attributes"))
	into.UserAttributes = readRules(src.userFile(ctx, settings, "core.attributesfile", "attributes"))
	into.Exclude = slices.Concat(
		readRules(src.userFile(ctx, settings, "core.excludesfile", "ignore")),
		readRules(filepath.Join(info, "exclude")),
		src.uncommittedIgnores(ctx),
	)
	return nil
}

// readRules returns a file's lines in a form that can be joined with another's. Like git, it passes over a
// file that cannot be read.
func readRules(file string) []byte {
	content, _ := os.ReadFile(file) // git also goes on without a file that it cannot read
	if len(content) == 0 {
		return nil
	}
	return append(bytes.TrimPrefix(content, []byte("\uFEFF")), '\n')
}

// userFile returns the file that a setting names, or else the one of this name among the user's own git files.
func (src Sources) userFile(ctx context.Context, settings config, key, name string) string {
	if _, set := settings[key]; !set {
		configHome := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config"))
		return filepath.Join(configHome, "git", name)
	}
	file, _ := src.text(ctx, "config", "--type=path", key) // which expands ~
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(src.Root, file)
}

// uncommittedIgnores returns the lines that the working tree's .gitignore files have and HEAD's lack, as
// rules that start at the root. A repository with no working tree has none.
func (src Sources) uncommittedIgnores(ctx context.Context) (rules []byte) {
	const all = ":(glob)**/.gitignore"
	// One may ignore itself, as those in virtual environments do.
	untracked, _ := src.text(ctx, "ls-files", "-z", "--others", "--exclude-standard", "--exclude=!.gitignore", "--", all)
	edited, _ := src.text(ctx, "diff-index", "-z", "--name-only", "--diff-filter=AM", "HEAD", "--", all)
	for _, name := range fields(untracked + edited) {
		file := filepath.Join(src.Root, name)
		if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
			continue
		}
		committed, _ := src.text(ctx, "cat-file", "blob", "HEAD:"+name) // an untracked file has no committed rules
		known := ruleLines(committed)
		for _, line := range ruleLines(string(readRules(file))) {
			if !slices.Contains(known, line) {
				rules = append(rules, fromRoot(path.Dir(name), line)+"\n"...)
			}
		}
	}
	return rules
}

func ruleLines(content string) (lines []string) {
	for line := range strings.Lines(strings.TrimPrefix(content, "\uFEFF")) {
		line = strings.TrimRight(line, "\r\n")
		if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
			lines = append(lines, line)
		}
	}
	return lines
}

var literally = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "\n", "?")

// fromRoot rewrites a line of the .gitignore in dir, so that it means the same at the root.
func fromRoot(dir, line string) string {
	if dir == "." {
		return line
	}
	pattern, negated := strings.CutPrefix(line, "!")
	if !strings.Contains(strings.TrimRight(pattern, "/ "), "/") {
		pattern = "**/" + pattern
	}
	pattern = "/" + literally.Replace(dir) + "/" + strings.TrimPrefix(pattern, "/")
	if negated {
		return "!" + pattern
	}
	return pattern
}
