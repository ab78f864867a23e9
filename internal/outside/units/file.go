// Package units writes the files that hand Mosaic to systemd, cron, launchd and logrotate. It is not API.
package units

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mosaic-agents/mosaic/internal/basics/durable"
)

// File is a generated file. Its name has no folder.
type File struct {
	Name    string
	Content string
}

// mark is in every generated file.
const mark = "Written by Mosaic, which may replace it."

// Write puts files into dir, and returns the paths of those that were not there already as they are.
// It refuses to replace a file that Mosaic did not write, and then writes none.
func Write(dir string, files ...File) (changed []string, err error) {
	var stale []File
	for _, file := range files {
		path := filepath.Join(dir, file.Name)
		switch old, err := os.ReadFile(path); {
		case os.IsNotExist(err), bytes.Contains(old, []byte(mark)) && string(old) != file.Content:
			stale = append(stale, file)
		case err != nil:
			return nil, err
		case string(old) != file.Content:
			return nil, fmt.Errorf("%s exists, and Mosaic did not write it; move it away and try again", path)
		}
	}
	if err := durable.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	for _, file := range stale {
		path := filepath.Join(dir, file.Name)
		if err := durable.WriteFile(path, []byte(file.Content), 0o644); err != nil {
			return changed, err
		}
		changed = append(changed, path)
	}
	return changed, nil
}
